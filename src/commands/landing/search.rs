//! Looking for an item's work: on this branch, on others, and in this clone's other worktrees.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::landed::landed;
use crate::commands::Session;
use crate::git::Repo;
use crate::model::hand_in::{self, Candidate, HandIn, Tie, made_for, slug};
use crate::model::record::{Finish, Unpushed, Work};
use crate::model::{ItemState, Place, StatusReason};
use crate::observe::{Branch, PastHold, Snapshot, Traces, Tracker, work};
use crate::store::identity;
use crate::values::text::{shell_word, some_of};
use crate::values::{Error, Holder, Id, Result, Time, short};

pub enum Found {
    Here(Finish),
    Elsewhere(Finish),
    /// Nothing to wait for, and the commit by which the trunk has had the work, if that is known.
    Nothing {
        landed: Option<Id>,
    },
}

/// Fails where the facts do not decide. Without `is_in_ledger`, a commit on the trunk takes the earlier ones along.
pub fn find_work(
    session: &Session,
    snapshot: &Snapshot,
    state: &ItemState,
    chosen: Option<&str>,
    is_in_ledger: bool,
) -> Result<Found> {
    let (id, now) = (&state.id, snapshot.view.now);
    let mut branches = [snapshot.branches.clone(), detached_worktrees(snapshot)?].concat();
    branches.sort_by_key(|branch| (!branch.is_current, branch.is_remote));
    let is_trunk =
        |branch: &Branch| snapshot.view.trunk.as_ref().is_some_and(|trunk| trunk.branch == branch.plain_name);
    branches.retain(|branch| is_in_ledger || !(branch.is_current && is_trunk(branch)));
    let awaited = state.record.as_ref().and_then(|record| record.finish());
    let awaited =
        awaited.filter(|finish| state.status.is_handed_in() && !finish.versions.is_empty() && !state.is_landed);

    let last_lock = state.held_by(&session.me.holder).or(state.locks.first());
    let present =
        last_lock.map(|held| snapshot.as_past(state, held, now + snapshot.view.settings.max_ttl)).transpose()?;
    let earlier = snapshot.past_holds(state)?;
    let mut tied = match chosen {
        Some(name) => named(session.repo, &branches, name)?,
        None => tied(session, snapshot, state, &branches, present.as_ref(), &earlier)?,
    };
    let own_tips = Vec::from_iter(tied.iter().filter(|each| each.is_its_own()).map(|each| each.tip));
    let mut works = Vec::new();
    for each in std::mem::take(&mut tied) {
        if let Some(work) = unlanded_work(snapshot, each.tip)? {
            works.push(work);
            tied.push(each);
        }
    }
    // The branch may be one that this clone cannot see.
    if let Some((finish, last)) = awaited.and_then(|finish| Some((finish, finish.versions.last()?)))
        && chosen.is_none()
        && (state.is_awaited() || state.has_unlanded_work)
    {
        let (branch, tip) = (finish.branch.clone(), last.tip);
        tied.push(Candidate { branch, tip, commits: vec![tip], tie: Tie::Worked, is_spoken_for: false });
        works.push(last.clone());
    }

    let uncommitted = uncommitted(session, snapshot, state)?;
    let holds = Vec::from_iter(present.into_iter().chain(earlier));
    let overrule = format!("`backlock set {} --status done`", id.typed());
    match hand_in::decide(&tied, !uncommitted.is_empty()) {
        HandIn::NoWork => match if chosen.is_none() { out_of_sight(snapshot, state, &holds)? } else { None } {
            None => Ok(Found::Nothing { landed: landed(snapshot, state, &holds, &own_tips)? }),
            Some((holder, branch)) => Err(Error::input(format!(
                "{holder} had {id} on the branch {branch}, which has not been pushed or is gone, and the trunk does \
                 not show that work"
            ))
            .hint(format!("Have them push it. If it has landed, or needs no work: {overrule}."))),
        },
        HandIn::Await(index)
            if tied[index].tie == Tie::Coincidence && landed(snapshot, state, &holds, &own_tips)?.is_some() =>
        {
            Err(Error::input(format!("work for {id} has landed, but more may be on the branch {}", tied[index].name()))
                .hint(format!(
                    "Say which branch has its work: `backlock done {} --branch NAME`. Or else: {overrule}.",
                    id.typed()
                )))
        }
        HandIn::Uncommitted => Err(Error::input(format!(
            "no work is committed for {id}, but there are changes: {}",
            some_of(&uncommitted, 3)
        ))
        .hint(format!("Commit them and run `done` again. If {id} needs no work: {overrule}."))),
        HandIn::Several(all) => {
            let names = all.into_iter().map(|index| tied[index].name());
            Err(Error::input(format!("the work for {id} may be on any of {}", some_of(names.collect::<Vec<_>>(), 10)))
                .hint(format!("Say which: `backlock done {} --branch NAME`.", id.typed())))
        }
        HandIn::Await(index) => {
            if !uncommitted.is_empty() {
                session.warn(format!(
                    "what is not committed does not count as part of the work: {}",
                    some_of(&uncommitted, 3)
                ));
            }
            let Candidate { branch, tip, .. } = tied.swap_remove(index);
            let finish = match awaited.filter(|finish| finish.versions.iter().any(|work| work.tip == tip)) {
                Some(same) => same.clone(),
                None => Finish { branch, versions: vec![works.swap_remove(index)], ..Finish::at(now) },
            };
            Ok(if Some(tip) == snapshot.head { Found::Here(finish) } else { Found::Elsewhere(finish) })
        }
    }
}

/// A holder whose work may be in their clone alone, and its branch. That is one who has released the item for review
/// without pushing, or has not given it back and took it on a branch that this clone lacks.
fn out_of_sight(snapshot: &Snapshot, state: &ItemState, holds: &[PastHold]) -> Result<Option<(Holder, String)>> {
    let (repo, Some(record)) = (snapshot.history.repo, &state.record) else { return Ok(None) };
    let (hold, branch, work) = match (record.unpushed().filter(|_| state.status.is_handed_in()), &record.branch) {
        (Some(Unpushed { branch, work }), _) => {
            let is_its = |hold: &&PastHold| hold.traces.branch.as_ref() == Some(branch);
            (holds.iter().find(is_its).or(holds.last()), branch, work.as_ref())
        }
        (None, Some(branch))
            if !state.locks.is_empty()
                && !record.is_of_clone(&identity::clone_tag(repo)?)
                && repo.branches()?.iter().all(|each| each.branch_name() != branch) =>
        {
            (holds.first(), branch, None)
        }
        _ => return Ok(None),
    };
    let Some(PastHold { end, traces }) = hold else { return Ok(None) };
    let is_seen = match work {
        Some(work) => {
            work::is_among(repo, work, &work::pushed_tips(repo, snapshot.view)?)?
                || snapshot.landed_during(traces, work)?.is_some()
        }
        None => snapshot.merge_of(|name| name == branch, traces)?.is_some(),
    };
    Ok((!is_seen).then(|| (end.lock.holder.clone(), branch.clone())))
}

/// What the commits up to `tip` have that the trunk lacks.
pub fn unlanded_work(snapshot: &Snapshot, tip: Id) -> Result<Option<Work>> {
    let Some(trunk) = snapshot.base else { return Ok(None) };
    let Some(work) = work::work_of(&snapshot.history, trunk, tip)? else { return Ok(None) };
    Ok((!work::has_landed(snapshot.history.repo, trunk, &work)?).then_some(work))
}

fn candidate(branch: &Branch, tie: Tie, is_spoken_for: bool) -> Candidate {
    let name = (branch.name != "HEAD").then(|| branch.plain_name.clone());
    Candidate { branch: name, tip: branch.tip, commits: branch.commits.clone(), tie, is_spoken_for }
}

fn named(repo: &Repo, branches: &[Branch], name: &str) -> Result<Vec<Candidate>> {
    let found = branches
        .iter()
        .filter(|branch| [&branch.name, &branch.plain_name, &short(branch.tip)].iter().any(|own| *own == name));
    let found: Vec<Candidate> = found.map(|branch| candidate(branch, Tie::Worked, false)).collect();
    if found.is_empty() && repo.branches()?.iter().all(|each| each.short_name() != name && each.branch_name() != name) {
        return Err(
            Error::input(format!("there is no branch {}", shell_word(name))).hint("List them with `git branch --all`.")
        );
    }
    Ok(found)
}

/// The branches that the present hold or an earlier one has left traces on.
fn tied(
    session: &Session,
    snapshot: &Snapshot,
    state: &ItemState,
    branches: &[Branch],
    present: Option<&PastHold>,
    earlier: &[PastHold],
) -> Result<Vec<Candidate>> {
    if branches.is_empty() {
        return Ok(Vec::new());
    }
    let (tracker, present) =
        (Tracker::new(snapshot, state)?, present.map_or(Traces::default(), |hold| hold.traces.clone()));
    let handed_in_on =
        state.record.as_ref().and_then(|record| record.finish()?.branch.as_ref()).filter(|_| state.has_unlanded_work);
    let mut all = Vec::new();
    for branch in branches {
        let mut signs = tracker.signs(branch, &present)?;
        // In this clone, the holder's commits are on its own branches. Whoever commits there is the holder.
        if signs.is_checked_out || signs.has_hold {
            signs.was_worked_on = tracker.signs(branch, &Traces { author: None, ..present.clone() })?.was_worked_on;
        } else if branch.is_remote && state.held_by(&session.me.holder).is_some() {
            signs.was_worked_on &= signs.names_item;
        }
        let mut tie = signs.tie_now();
        for hold in earlier {
            tie = tie.max(tracker.signs(branch, &hold.traces)?.tie_earlier());
        }
        if handed_in_on == Some(&branch.plain_name) {
            tie = tie.max(Some(if state.status.is_handed_in() { Tie::Worked } else { Tie::Earlier }));
        } else if state.reason == StatusReason::Awaited(Place::Branch(branch.name.clone()))
            || (tie == Some(Tie::Earlier) && state.status.is_handed_in())
        {
            tie = Some(Tie::Worked);
        }
        if let Some(tie) = tie {
            all.push(candidate(branch, tie, tracker.fresh_commits(branch)?.is_empty()));
        }
    }
    Ok(all)
}

fn detached_worktrees(snapshot: &Snapshot) -> Result<Vec<Branch>> {
    let (repo, mut found) = (snapshot.history.repo, Vec::new());
    for other in repo.other_worktrees() {
        if let (None, Some(tip)) = (other.current_branch()?, other.head()?) {
            let commits: Vec<Id> = repo.commits_between(snapshot.base.as_slice(), &[tip])?.into_iter().rev().collect();
            let (name, plain_name) = ("HEAD".into(), "HEAD".into());
            let branch = Branch { name, plain_name, tip, commits, is_current: false, is_remote: false, is_gone: false };
            found.extend((!branch.commits.is_empty()).then_some(branch));
        }
    }
    Ok(found)
}

/// The changes here, and in each worktree that the item was taken in or for. Task files and journals are no work.
fn uncommitted(session: &Session, snapshot: &Snapshot, state: &ItemState) -> Result<Vec<Utf8PathBuf>> {
    let (repo, settings) = (session.repo, &snapshot.view.settings);
    let changes = |repo: &Repo| -> Result<Vec<Utf8PathBuf>> {
        let paths = if repo.top().is_ok_and(|top| top.exists()) { repo.dirty_paths()? } else { Vec::new() };
        // Git lists a worktree inside this one as an untracked folder.
        let is_worktree =
            |path: &Utf8PathBuf| repo.top().is_ok_and(|top| repo.other_worktree_at(&top.join(path)).is_some());
        let is_work =
            |path: &Utf8PathBuf| !settings.is_backlog(path) && !settings.is_append_only(path) && !is_worktree(path);
        Ok(paths.into_iter().filter(is_work).collect())
    };
    let mut paths = changes(repo)?;
    let Some(held) = state.locks.first() else { return Ok(paths) };
    paths.extend(held.acquired.map_or(Ok(None), |acquired| stashed_since(repo, state, acquired))?);
    for other in repo.other_worktrees() {
        let (branch, recorded) =
            (other.current_branch()?, state.record.as_ref().and_then(|record| record.branch.as_ref()));
        let is_its = match branch.as_deref().and_then(made_for) {
            Some(made) => state.ids().any(|id| slug(id) == made),
            None => {
                (branch.is_some() && branch.as_ref() == recorded)
                    || identity::remembered(&other)?.contains(&held.lock.holder)
            }
        };
        if is_its && let Ok(top) = other.top() {
            paths.extend(changes(&other)?.into_iter().map(|path| top.join(path)));
        }
    }
    Ok(paths)
}

/// The name of a stash that was made since then, on this branch or on the item's.
fn stashed_since(repo: &Repo, state: &ItemState, since: Time) -> Result<Option<Utf8PathBuf>> {
    if repo.resolve("refs/stash")?.is_none() {
        return Ok(None);
    }
    let branches = [repo.current_branch()?, state.record.as_ref().and_then(|record| record.branch.clone())];
    let stashes = repo.git(["stash", "list", "--format=%gd %ct %gs"]).run()?.text();
    Ok(stashes.lines().find_map(|line| {
        let (name, at, subject) = line.splitn(3, ' ').collect_tuple()?;
        let is_its = branches.iter().flatten().any(|branch| subject.contains(&format!("n {branch}: ")));
        (is_its && Time::from_seconds(at.parse().ok()?) >= since).then(|| name.into())
    }))
}
