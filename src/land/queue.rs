//! Which work waits to land on the base.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::git::Id;
use crate::model::ItemState;
use crate::model::record::Record;
use crate::observe::Snapshot;
use crate::values::{ItemId, Result, Span, Status, Time};

/// How far the clock of whoever rejects work may be behind that of its author.
const CLOCK_SKEW: Span = Span::minutes(60);

#[derive(Clone)]
pub struct Queued {
    pub id: ItemId,
    /// Its name in the ledger.
    pub record: ItemId,
    pub title: String,
    pub tip: Id,
    /// Whether this very commit has failed to land before.
    pub is_stuck: bool,
    handed_in: Time,
    /// Those that the base lacks.
    commits: Vec<Id>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Left {
    pub item: ItemId,
    pub reason: String,
}

#[derive(Clone)]
pub enum Standing {
    Queued(Queued),
    /// It waits, but cannot be taken now.
    Hindered(String),
    /// It waits until someone lets go of the work that it is built on.
    BehindHeld(String),
    /// It does not wait for this base.
    Outside(String),
}

/// The standing of each item whose work was handed in.
pub struct Queue(BTreeMap<ItemId, Standing>);

impl Queue {
    pub fn of(snapshot: &Snapshot) -> Result<Self> {
        let mut queue = Queue(BTreeMap::new());
        for state in snapshot.items().filter(|state| state.is_awaited()) {
            if let Some(record) = &state.record
                && let Some(finish) = record.finish()
            {
                queue.0.insert(state.id.clone(), standing(snapshot, state, record, finish.at)?);
            }
        }
        for (id, tip) in rejected_work(snapshot, &queue.works())? {
            for standing in queue.0.values_mut() {
                // The very same commit may be handed in for another item, as when the first was a duplicate.
                if matches!(standing, Standing::Queued(work) if work.tip != tip && work.commits.contains(&tip)) {
                    *standing = Standing::Hindered(format!("it has the work of {id}, which is rejected"));
                }
            }
        }
        Ok(queue)
    }

    pub fn standing(&self, state: &ItemState) -> Standing {
        let outside = || Standing::Outside(format!("it is {}, with no work that `done` has handed in", state.status));
        self.0.get(&state.id).cloned().unwrap_or_else(outside)
    }

    /// In the order of handing in, with work before what is stacked on it.
    pub fn works(&self) -> Vec<&Queued> {
        let all = self.0.values().filter_map(|each| if let Standing::Queued(work) = each { Some(work) } else { None });
        let height = |work: &Queued| all.clone().filter(|other| work.commits.contains(&other.tip)).count();
        all.clone().sorted_by_cached_key(|work| (height(work), work.handed_in)).collect()
    }
}

fn standing(snapshot: &Snapshot, state: &ItemState, record: &Record, handed_in: Time) -> Result<Standing> {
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
    let is_below = |other: &&ItemState| other.record.iter().flat_map(tips).any(|tip| commits.contains(&tip));
    for lower in snapshot.items().filter(|other| other.has_unlanded_work && other.id != state.id).filter(is_below) {
        let reason = format!("it has the work of {}, which", lower.id);
        if let Some(held) = lower.live(view.now).next() {
            return Ok(Standing::BehindHeld(format!("{reason} {} holds", held.lock.holder)));
        } else if !lower.is_awaited() {
            return Ok(Standing::Hindered(format!("{reason} is {}", lower.status)));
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
    Ok(Standing::Queued(Queued { id, record: record.id.clone(), title, tip, is_stuck, handed_in, commits }))
}

/// The commits that were handed in for items which are now rejected. The ledger forgets the work of a closed item, so
/// its past is read, as far back as anything that `works` are built on.
fn rejected_work(snapshot: &Snapshot, works: &[&Queued]) -> Result<Vec<(ItemId, Id)>> {
    let (view, repo) = (snapshot.view, snapshot.history.repo);
    let rejected = snapshot.items().filter(|state| state.status == Status::Rejected).collect_vec();
    if rejected.is_empty() {
        return Ok(Vec::new());
    }
    let lower = works.iter().flat_map(|work| work.commits.iter().filter(|id| **id != work.tip));
    let oldest = lower.filter_map(|id| Some(repo.commit(*id).ok()?.committed)).min();
    let Some(oldest) = oldest else { return Ok(Vec::new()) };
    let changes = view.ledger.changes_since(&view.settings, oldest - CLOCK_SKEW)?;
    let mut found = Vec::new();
    for record in changes.iter().flat_map(|change| &change.after).filter(|record| record.finish().is_some()) {
        if let Some(state) = rejected.iter().find(|state| state.ids().contains(&record.id)) {
            found.extend(tips(record).map(|tip| (state.id.clone(), tip)));
        }
    }
    Ok(found)
}

fn tips(record: &Record) -> impl Iterator<Item = Id> {
    record.finish().into_iter().flat_map(|finish| &finish.versions).map(|work| work.tip)
}
