//! `done`: the work is finished, and the item will be as soon as the trunk has it.

use super::acquire::distinct;
use super::worktree::{made_for, slug};
use super::write::{self, Move, Onto, Plan};
use super::{Session, takeover};
use crate::backlog::{ItemId, Status, StatusChange};
use crate::board::{Board, ItemReport, Row, Scope};
use crate::error::{Error, Kind, Result};
use crate::git::Id;
use crate::identity::Identity;
use crate::landing;
use crate::ledger::{Finish, Work};
use crate::message::Verb;
use crate::text::some_of;

pub fn done(session: &Session, ids: &[ItemId]) -> Result<Vec<ItemReport>> {
    let ids = distinct(ids);
    let changed = write::change_locks(session, Scope::Only(&ids), Onto::Current, |board| {
        let rows = board.each_once(&ids, |board, id| board.own_row(id, &session.me.holder))?;
        let (finish, mut moves, mut as_they_were) = (finish(session, board, &rows)?, Vec::new(), Vec::new());
        for row in rows {
            let elsewhere = match work_left_behind(session, board, row)? {
                None if finish.versions.is_empty() => work_elsewhere(session, board, row)?,
                found => found,
            };
            match finishing(session, board, row, elsewhere.as_ref().unwrap_or(&finish))? {
                Some(change) => moves.push(change),
                None => as_they_were.push(row.report(board.view.now)),
            }
        }
        if !moves.is_empty() {
            warn_of_uncommitted(session, board)?;
        }
        Ok((Plan::of(moves), as_they_were))
    })?;
    Ok([changed.items, changed.answer].concat())
}

fn warn_of_uncommitted(session: &Session, board: &Board) -> Result<()> {
    let mut paths = if session.repo.is_bare() { Vec::new() } else { session.repo.dirty_paths()? };
    paths.retain(|path| !board.view.settings.is_backlog(path));
    if !paths.is_empty() {
        session.warn(format!("what is not committed does not count as part of the work: {}", some_of(&paths, 3)));
    }
    Ok(())
}

/// What the checked-out branch has that the trunk lacks.
fn finish(session: &Session, board: &Board, rows: &[&Row]) -> Result<Finish> {
    let (repo, view) = (session.repo, board.view);
    let branch = repo.current_branch()?;
    // A lock commit on the trunk takes the earlier commits along.
    let is_advisory = |row: &&Row| row.held_by(&session.me.holder).is_some_and(|held| held.is_advisory);
    let commits_here = !view.is_shared() || rows.iter().any(is_advisory);
    let goes_along = commits_here && view.trunk.as_ref().map(|trunk| &trunk.branch) == branch.as_ref();
    let versions = Vec::from_iter(unlanded_work(board, board.head.filter(|_| !goes_along))?);
    Ok(Finish { at: view.now, branch: branch.filter(|_| !versions.is_empty()), versions })
}

/// What the commits up to `tip` have that the trunk lacks.
pub(super) fn unlanded_work(board: &Board, tip: Option<Id>) -> Result<Option<Work>> {
    let Some((trunk, tip)) = board.base.zip(tip) else { return Ok(None) };
    let Some(work) = landing::work_of(&board.history, trunk, tip)? else { return Ok(None) };
    Ok((!landing::has_landed(board.history.repo, trunk, &work)?).then_some(work))
}

/// The work in the worktree that the holder had made for this item, if they have since moved to another.
fn work_left_behind(session: &Session, board: &Board, row: &Row) -> Result<Option<Finish>> {
    let is_for_it = |branch: &String| made_for(branch) == Some(&slug(&row.id));
    if row.held_by(&session.me.holder).is_none() || session.repo.current_branch()?.as_ref().is_some_and(is_for_it) {
        return Ok(None);
    }
    for other in session.repo.other_worktrees() {
        if let Some(branch) = other.current_branch()?.filter(is_for_it)
            && Identity::of_worktree(&other)?.holder == session.me.holder
            && let Some(work) = unlanded_work(board, other.head()?)?
            && !board.head.map_or(Ok(false), |head| session.repo.is_ancestor(work.tip, head))?
        {
            let top = other.top()?;
            if !board.view.is_shared() {
                return Err(Error::input(format!("the work for {} is in {top}", row.id)).hint("Run `done` there."));
            }
            session.note(format!("the work for {} is on the branch {branch}", row.id));
            return Ok(Some(Finish { at: board.view.now, branch: Some(branch), versions: vec![work] }));
        }
    }
    Ok(None)
}

/// For a `done` with no work of its own. A tester's waits for the branch that was tested, and any other is warned of
/// work that it may have overlooked.
fn work_elsewhere(session: &Session, board: &Board, row: &Row) -> Result<Option<Finish>> {
    let (repo, unlanded) = (session.repo, |tip: Id| unlanded_work(board, Some(tip)));
    if row.status == Status::ToBeTested && board.view.is_shared() {
        for left in takeover::with_work(board, row)?.iter().flat_map(|hold| &hold.branches) {
            let Some(branch) = board.branches.iter().find(|each| each.name == left.name) else { continue };
            if let Some(work) = unlanded(branch.tip)? {
                session.note(format!("the work for {} is on the branch {}", row.id, branch.name));
                return Ok(Some(Finish {
                    at: board.view.now,
                    branch: Some(branch.plain_name.clone()),
                    versions: vec![work],
                }));
            }
        }
    }
    let Some(acquired) = row.held_by(&session.me.holder).and_then(|held| held.acquired) else { return Ok(None) };
    for other in repo.other_worktrees() {
        let (Some(head), Ok(top)) = (other.head()?, other.top()) else { continue };
        let is_for_an_item = other.current_branch()?.is_some_and(|name| made_for(&name).is_some());
        if !is_for_an_item && repo.commit(head)?.authored >= acquired && unlanded(head)?.is_some() {
            session.warn(format!(
                "no work is committed here, so {} is done at once. If its work is in {top}, set it to `ready` and run `done` there.",
                row.id
            ));
        }
    }
    Ok(None)
}

/// `None` if the item is done already, and free.
fn finishing(session: &Session, board: &Board, row: &Row, finish: &Finish) -> Result<Option<Move>> {
    let (holder, now) = (&session.me.holder, board.view.now);
    if let Some(rival) = row.rival_of(holder, now) {
        return Err(row.refusal(rival, now).hint(format!("Leave that to {}.", rival.lock.holder)));
    }
    let own = row.held_by(holder);
    if own.is_none_or(|held| !held.lock.is_live(now)) {
        row.kin_refusal(holder, now).or_else(|| row.obstacle()).map_or(Ok(()), Err)?;
    }
    if row.status == Status::Rejected {
        let message = format!("{} is rejected, according to {}", row.id, row.status_from);
        let hint = format!("To take it up again on purpose: `backlock acquire {} --reopen`.", row.id.typed());
        return Err(Error::new(Kind::Finished, message).hint(hint));
    }
    let is_done = row.status == Status::Done && row.progress.is_landed;
    if is_done && own.is_none() {
        return Ok(None);
    }
    let change = Move::new(row, Verb::Released, None, own.or(row.holds.first()), StatusChange::Set(Status::Done));
    if !change.belongs_in_ledger(board.view) && row.head.is_none() {
        return Err(Error::input(format!("{} is not committed on this branch, where `done` would write", row.id))
            .hint("Commit it, or merge the branch that has it."));
    }
    Ok(Some(Move { finish: (!is_done).then(|| finish.clone()), ..change }))
}

impl Move {
    /// Whether it calls the item done on the strength of work that the trunk lacks.
    pub(super) fn awaits_landing(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| !finish.versions.is_empty())
    }

    /// The Status that everybody sees afterwards. The branch's own file says `done` at once.
    pub(super) fn shown_status(&self) -> Status {
        if self.awaits_landing() { Status::UnderReview } else { self.new_status() }
    }
}
