//! `done`: the work is finished, and the item will be as soon as the trunk has it.

use crate::backlog::StatusChange;
use crate::commands::Session;
use crate::commands::locks::acquire::distinct;
use crate::commands::locks::takeover;
use crate::commands::locks::worktree::{made_for, slug};
use crate::commands::write::{self, Move, Onto, Plan};
use crate::git::Id;
use crate::observe::{ItemReport, ItemState, Scope, Snapshot, landing};
use crate::store::identity::Identity;
use crate::store::ledger::{Finish, Work};
use crate::values::message::Verb;
use crate::values::text::some_of;
use crate::values::{Error, ItemId, Kind, Result, Status};

pub fn done(session: &Session, ids: &[ItemId]) -> Result<Vec<ItemReport>> {
    let ids = distinct(ids);
    let changed = write::change_locks(session, Scope::Only(&ids), Onto::Current, |snapshot| {
        let states = snapshot.each_once(&ids, |snapshot, id| snapshot.own_item(id, &session.me.holder))?;
        let (finish, mut moves, mut as_they_were) = (finish(session, snapshot, &states)?, Vec::new(), Vec::new());
        for state in states {
            let elsewhere = match work_left_behind(session, snapshot, state)? {
                None if finish.versions.is_empty() => work_elsewhere(session, snapshot, state)?,
                found => found,
            };
            match finishing(session, snapshot, state, elsewhere.as_ref().unwrap_or(&finish))? {
                Some(change) => moves.push(change),
                None => as_they_were.push(state.report(snapshot.view.now)),
            }
        }
        if !moves.is_empty() {
            warn_of_uncommitted(session, snapshot)?;
        }
        Ok((Plan::of(moves), as_they_were))
    })?;
    Ok([changed.items, changed.answer].concat())
}

fn warn_of_uncommitted(session: &Session, snapshot: &Snapshot) -> Result<()> {
    let mut paths = if session.repo.is_bare() { Vec::new() } else { session.repo.dirty_paths()? };
    paths.retain(|path| !snapshot.view.settings.is_backlog(path));
    if !paths.is_empty() {
        session.warn(format!("what is not committed does not count as part of the work: {}", some_of(&paths, 3)));
    }
    Ok(())
}

/// What the checked-out branch has that the trunk lacks.
fn finish(session: &Session, snapshot: &Snapshot, states: &[&ItemState]) -> Result<Finish> {
    let (repo, view) = (session.repo, snapshot.view);
    let branch = repo.current_branch()?;
    // A lock commit on the trunk takes the earlier commits along.
    let is_advisory = |state: &&ItemState| state.held_by(&session.me.holder).is_some_and(|held| held.is_advisory);
    let commits_here = !view.is_shared() || states.iter().any(is_advisory);
    let goes_along = commits_here && view.trunk.as_ref().map(|trunk| &trunk.branch) == branch.as_ref();
    let versions = Vec::from_iter(unlanded_work(snapshot, snapshot.head.filter(|_| !goes_along))?);
    Ok(Finish { at: view.now, branch: branch.filter(|_| !versions.is_empty()), versions })
}

/// What the commits up to `tip` have that the trunk lacks.
pub fn unlanded_work(snapshot: &Snapshot, tip: Option<Id>) -> Result<Option<Work>> {
    let Some((trunk, tip)) = snapshot.base.zip(tip) else { return Ok(None) };
    let Some(work) = landing::work_of(&snapshot.history, trunk, tip)? else { return Ok(None) };
    Ok((!landing::has_landed(snapshot.history.repo, trunk, &work)?).then_some(work))
}

/// The work in the worktree that the holder had made for this item, if they have since moved to another.
fn work_left_behind(session: &Session, snapshot: &Snapshot, state: &ItemState) -> Result<Option<Finish>> {
    let is_for_it = |branch: &String| made_for(branch) == Some(&slug(&state.id));
    if state.held_by(&session.me.holder).is_none() || session.repo.current_branch()?.as_ref().is_some_and(is_for_it) {
        return Ok(None);
    }
    for other in session.repo.other_worktrees() {
        if let Some(branch) = other.current_branch()?.filter(is_for_it)
            && Identity::of_worktree(&other)?.holder == session.me.holder
            && let Some(work) = unlanded_work(snapshot, other.head()?)?
            && !snapshot.head.map_or(Ok(false), |head| session.repo.is_ancestor(work.tip, head))?
        {
            let top = other.top()?;
            if !snapshot.view.is_shared() {
                return Err(Error::input(format!("the work for {} is in {top}", state.id)).hint("Run `done` there."));
            }
            session.note(format!("the work for {} is on the branch {branch}", state.id));
            return Ok(Some(Finish { at: snapshot.view.now, branch: Some(branch), versions: vec![work] }));
        }
    }
    Ok(None)
}

/// For a `done` with no work of its own. A tester's waits for the branch that was tested, and any other is warned of
/// work that it may have overlooked.
fn work_elsewhere(session: &Session, snapshot: &Snapshot, state: &ItemState) -> Result<Option<Finish>> {
    let (repo, unlanded) = (session.repo, |tip: Id| unlanded_work(snapshot, Some(tip)));
    if state.status == Status::ToBeTested && snapshot.view.is_shared() {
        for left in takeover::with_work(snapshot, state)?.iter().flat_map(|hold| &hold.branches) {
            let Some(branch) = snapshot.branches.iter().find(|each| each.name == left.name) else { continue };
            if let Some(work) = unlanded(branch.tip)? {
                session.note(format!("the work for {} is on the branch {}", state.id, branch.name));
                return Ok(Some(Finish {
                    at: snapshot.view.now,
                    branch: Some(branch.plain_name.clone()),
                    versions: vec![work],
                }));
            }
        }
    }
    let Some(acquired) = state.held_by(&session.me.holder).and_then(|held| held.acquired) else { return Ok(None) };
    for other in repo.other_worktrees() {
        let (Some(head), Ok(top)) = (other.head()?, other.top()) else { continue };
        let is_for_an_item = other.current_branch()?.is_some_and(|name| made_for(&name).is_some());
        if !is_for_an_item && repo.commit(head)?.authored >= acquired && unlanded(head)?.is_some() {
            session.warn(format!(
                "no work is committed here, so {} is done at once. If its work is in {top}, set it to `ready` and run `done` there.",
                state.id
            ));
        }
    }
    Ok(None)
}

/// `None` if the item is done already, and free.
fn finishing(session: &Session, snapshot: &Snapshot, state: &ItemState, finish: &Finish) -> Result<Option<Move>> {
    let (holder, now) = (&session.me.holder, snapshot.view.now);
    if let Some(rival) = state.rival_of(holder, now) {
        return Err(state.refusal(rival, now).hint(format!("Leave that to {}.", rival.lock.holder)));
    }
    let own = state.held_by(holder);
    if own.is_none_or(|held| !held.lock.is_live(now)) {
        state.kin_refusal(holder, now).or_else(|| state.obstacle()).map_or(Ok(()), Err)?;
    }
    if state.status == Status::Rejected {
        let message = format!("{} is rejected, according to {}", state.id, state.status_from);
        let hint = format!("To take it up again on purpose: `backlock acquire {} --reopen`.", state.id.typed());
        return Err(Error::new(Kind::Finished, message).hint(hint));
    }
    let is_done = state.status == Status::Done && state.progress.is_landed;
    if is_done && own.is_none() {
        return Ok(None);
    }
    let change = Move::new(state, Verb::Released, None, own.or(state.locks.first()), StatusChange::Set(Status::Done));
    if !change.belongs_in_ledger(snapshot.view) && state.head.is_none() {
        return Err(Error::input(format!("{} is not committed on this branch, where `done` would write", state.id))
            .hint("Commit it, or merge the branch that has it."));
    }
    Ok(Some(Move { finish: (!is_done).then(|| finish.clone()), ..change }))
}

impl Move {
    /// Whether it calls the item done on the strength of work that the trunk lacks.
    pub fn awaits_landing(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| !finish.versions.is_empty())
    }

    /// The Status that everybody sees afterwards. The branch's own file says `done` at once.
    pub fn shown_status(&self) -> Status {
        if self.awaits_landing() { Status::UnderReview } else { self.new_status() }
    }
}
