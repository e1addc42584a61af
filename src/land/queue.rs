//! Which work waits to land on the base.

use serde::Serialize;

use crate::git::Id;
use crate::model::ItemState;
use crate::model::record::Record;
use crate::observe::Snapshot;
use crate::values::{ItemId, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queued {
    pub id: ItemId,
    /// Its name in the ledger.
    pub record: ItemId,
    pub title: String,
    pub tip: Id,
    /// Whether this very commit has failed to land before.
    pub is_stuck: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Left {
    pub item: ItemId,
    pub reason: String,
}

pub enum Standing {
    Queued(Queued),
    /// It waits, but cannot be taken now.
    Hindered(String),
    /// It waits until someone lets go of the work that it is built on.
    BehindHeld(String),
    /// It does not wait for this base.
    Outside(String),
}

pub fn standing(snapshot: &Snapshot, state: &ItemState) -> Result<Standing> {
    let Some(record) = state.record.as_ref().filter(|record| state.is_awaited() && record.finish().is_some()) else {
        return Ok(Standing::Outside(format!("it is {}, with no work that `done` has handed in", state.status)));
    };
    let (view, repo) = (snapshot.view, snapshot.history.repo);
    let own_base = view.base_branch(repo);
    let exists = |name: &&str| snapshot.branches.iter().any(|each| each.is_remote && each.plain_name == *name);
    if let Some(other) = record.base.as_deref().filter(|name| Some(*name) != own_base).filter(exists) {
        return Ok(Standing::Outside(format!("its work is for the branch {other}")));
    }
    if state.missing.is_some() {
        return Ok(Standing::Hindered("it has been removed from the task files; see `backlock status`".into()));
    }
    if let Some(held) = state.live(view.now).next() {
        return Ok(Standing::Hindered(format!("{} holds it", held.lock.holder)));
    }
    let Some(tip) = snapshot.handed_in_tip(state)? else {
        return Ok(Standing::Hindered("no branch has its work: it has not been pushed, or the branch is gone".into()));
    };
    let commits = repo.commits_between(snapshot.base.as_slice(), &[tip])?;
    for lower in snapshot.items().filter(|other| other.has_unlanded_work && other.id != state.id) {
        let mut versions = lower.record.iter().filter_map(Record::finish).flat_map(|finish| &finish.versions);
        let holder = lower.live(view.now).next().map(|held| format!("{} holds", held.lock.holder));
        if let Some(why) = holder.or((!lower.is_awaited()).then(|| format!("is {}", lower.status)))
            && versions.any(|work| commits.contains(&work.tip))
        {
            let standing =
                if lower.live(view.now).next().is_some() { Standing::BehindHeld } else { Standing::Hindered };
            return Ok(standing(format!("it has the work of {}, which {why}", lower.id)));
        }
    }
    // Work that was begun on the trunk must not bring the trunk into a release branch.
    if let (Some(base), None, true) = (snapshot.base, &record.base, own_base.is_some())
        && let Some(trunk) = view.settings.find_team_trunk(repo)?
        && let Some(fork) = repo.merge_base(trunk.tip, tip)?
        && !repo.is_ancestor(fork, base)?
    {
        return Ok(Standing::Outside(format!("its work has commits of {} that the base lacks", trunk.branch)));
    }
    let (id, title, is_stuck) = (state.id.clone(), state.title().to_owned(), snapshot.stuck(state)?.is_some());
    Ok(Standing::Queued(Queued { id, record: record.id.clone(), title, tip, is_stuck }))
}

/// In the order of handing in, with work before what is stacked on it.
pub fn queue(snapshot: &Snapshot) -> Result<Vec<Queued>> {
    let mut all = Vec::new();
    for state in snapshot.items().filter(|state| state.is_awaited()) {
        if let Standing::Queued(work) = standing(snapshot, state)? {
            let commits = snapshot.history.repo.commits_between(snapshot.base.as_slice(), &[work.tip])?;
            all.push((state.record.as_ref().and_then(|record| Some(record.finish()?.at)), commits, work));
        }
    }
    let below = |commits: &[Id]| all.iter().filter(|(.., other)| commits.contains(&other.tip)).count();
    let mut ranked: Vec<_> = all.iter().map(|(at, commits, work)| ((below(commits), *at), work)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, work)| work.clone()).collect())
}
