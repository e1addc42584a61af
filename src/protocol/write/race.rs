//! The second look of the `branch` protocol. Each racer pushes before it looks, so of any two at least one sees the
//! other, and only one that sees no rival is granted the lock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use super::branch::{BranchChange, Writer};
use super::work_branch::WorkBranch;
use super::{Move, Onto, Plan, publish};
use crate::backlog::{Amendment, ItemId, StatusChange};
use crate::board::{Board, LockCopy, Place, Row, Scope};
use crate::error::{Context, Error, Kind, Result};
use crate::files;
use crate::git::{Push, Repo};
use crate::holds::Basis;
use crate::lock::{Holder, LockValue, Time};
use crate::message::{Ended, Message, Verb};
use crate::protocol::{Reads, Session, fetch};

/// How long the racer that acquired first waits for the others to back off, so that not all of them do.
const GRACE: Duration = Duration::from_secs(5);

struct Rival {
    refusal: Error,
    holder: Holder,
    is_earlier: bool,
}

/// The last hold on each item that passed its second look in this clone. History cannot show that.
type Grants = BTreeMap<ItemId, (Holder, Time)>;

fn grants_file(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("backlock/granted.json")
}

fn grants(repo: &Repo) -> Result<Grants> {
    Ok(serde_json::from_slice(&files::read(&grants_file(repo))?.unwrap_or_default()).unwrap_or_default())
}

pub(super) fn confirm(session: &Session, change: &BranchChange) -> Result<()> {
    let ids: Vec<ItemId> = change.new_holds().map(|each| each.id().clone()).collect();
    if ids.is_empty() || change.remote.is_none() || change.plan.transfer.is_some() {
        return Ok(());
    }
    decide(session, &ids, |winner| withdraw(session, change, winner))
}

/// Those of the rows that `holder` has pushed a lock on, and that it was never seen to be granted.
pub fn ungranted(board: &Board, rows: &[&Row], holder: &Holder) -> Result<Vec<ItemId>> {
    let (grants, mut ids) = (grants(board.history.repo)?, Vec::new());
    let is_pushed =
        |held: &&LockCopy| held.lock.is_live(board.view.now) && held.is_published && held.place != Place::Ledger;
    for row in rows.iter().filter(|_| board.view.remote.is_some() && !board.view.is_shared()) {
        let Some((commit, file, id)) = row.held_by(holder).filter(is_pushed).and_then(|held| held.found_at.as_ref())
        else {
            continue;
        };
        let Some(trace) = board.history.trace(*commit, id, file)? else { continue };
        let is_granted = grants.get(&row.id) == Some(&(holder.clone(), trace.hold.acquired));
        let was_raced = trace.hold.basis == Basis::Stated && !trace.was_handed_on(id);
        ids.extend((was_raced && !is_granted).then(|| row.id.clone()));
    }
    Ok(ids)
}

/// The refusal for a holder who would keep or pass on a lock that it was never granted, and that a rival may have been.
pub fn undecided(board: &Board, row: &Row, holder: &Holder) -> Result<Option<Error>> {
    let Some(rival) = rival_for(row, holder, board.view.now) else { return Ok(None) };
    let hint = format!("Your acquire was not confirmed. Run `backlock acquire {}` to decide the race.", row.id.typed());
    Ok(ungranted(board, &[row], holder)?.pop().map(|_| rival.refusal.hint(hint)))
}

/// Finishes the race of an acquire that was interrupted between its push and its second look.
pub fn decide_again(session: &Session, ids: &[ItemId]) -> Result<()> {
    let give_way = |winner: &Holder| {
        super::change_locks(session, Scope::Only(ids), Onto::Current, |board| {
            let own = ids
                .iter()
                .filter_map(|id| board.get(id))
                .filter_map(|row| Some((row, row.held_by(&session.me.holder)?)));
            let moves =
                own.map(|(row, held)| Ok(Move::new(row, Verb::Released, None, Some(held), board.stop(row, held)?)));
            Ok((Plan { withdrawn_for: Some(winner.clone()), ..Plan::of(moves.collect::<Result<_>>()?) }, ()))
        })
    };
    decide(session, ids, |winner| give_way(winner).map(drop))
}

fn decide(session: &Session, ids: &[ItemId], withdraw: impl Fn(&Holder) -> Result<()>) -> Result<()> {
    let start = Instant::now();
    loop {
        match look(session, ids).or_else(|_| look(session, ids)).map_err(unconfirmed)? {
            None => return Ok(()),
            Some(rival) if !rival.is_earlier && start.elapsed() < GRACE => {
                std::thread::sleep(Duration::from_millis(100) + start.elapsed() / 3)
            }
            Some(rival) => {
                if let Err(error) = withdraw(&rival.holder) {
                    session
                        .warn(format!("your own lock commit could not be taken back; run `backlock release`: {error}"));
                }
                return Err(rival.refusal);
            }
        }
    }
}

/// The strongest live lock of someone else on any of the items. If there is none, they are granted.
fn look(session: &Session, ids: &[ItemId]) -> Result<Option<Rival>> {
    let (view, me) = (fetch::fetch(session, Reads::Backlog)?, &session.me.holder);
    let board = session.board(&view, Scope::Only(ids))?;
    let rows: Vec<&Row> = ids.iter().filter_map(|id| board.own_row(id, me).ok()).collect();
    let rival = rows.iter().filter_map(|row| rival_for(row, me, view.now)).max_by_key(|rival| rival.is_earlier);
    if rival.is_none() {
        let mut grants = grants(session.repo)?;
        for (row, held) in rows.iter().filter_map(|row| Some((row, row.held_by(me)?))) {
            grants.extend(board.traced(held)?.0.acquired.map(|acquired| (row.id.clone(), (me.clone(), acquired))));
        }
        files::write(&grants_file(session.repo), &serde_json::to_vec(&grants).context("note the grant")?)?;
    }
    Ok(rival)
}

fn rival_for(row: &Row, me: &Holder, now: Time) -> Option<Rival> {
    // No merge would settle a race between a task and its parent, so whoever sees one backs off.
    if let Some(refusal) = row.kin_refusal(me, now) {
        return Some(Rival { holder: refusal.holder.clone()?, refusal, is_earlier: true });
    }
    let held = row.live(now).find(|held| held.lock.holder != *me)?;
    let is_earlier = row.rival_of(me, now).is_some();
    Some(Rival { refusal: row.refusal(held, now), holder: held.lock.holder.clone(), is_earlier })
}

/// A pushed commit is never rewritten, since others may have fetched it: a release undoes it. A branch that was
/// made for the lock is deleted.
fn withdraw(session: &Session, change: &BranchChange, winner: &Holder) -> Result<()> {
    let (Some(remote), branch) = (&change.remote, &change.branch) else { return Ok(()) };
    if !branch.is_checked_out {
        let (name, copy) =
            (format!("refs/heads/{}", branch.pushed_as), format!("refs/remotes/{remote}/{}", branch.pushed_as));
        let failure = session.with_remote(remote, |remote| {
            remote.push(&Push::Swap { name: &name, old: Some(change.commit), new: None, copy: &copy })
        })?;
        if failure.is_none() {
            return Ok(());
        }
    }
    let undo = publish::publish(session, Reads::Backlog, |view| {
        let branch = match branch.is_checked_out {
            true => WorkBranch::current(session, view)?,
            false => WorkBranch { tip: change.commit, ..branch.clone() },
        };
        let mut message = Message::default();
        let mut amendments = Vec::new();
        for each in change.new_holds() {
            message.lock(Verb::Released, &each.name, None);
            let acquired = each.acquired.or(each.former.as_ref().and_then(|held| held.acquired));
            if let Some((lock, acquired)) = each.lock.clone().zip(acquired) {
                message.ended(&each.name, &Ended { lock, acquired });
            }
            let status = change
                .branch
                .version_of(each)
                .map_or(StatusChange::Keep, |placed| StatusChange::Set(placed.entry.unit.status.clone()));
            amendments.push(Amendment { lock: Some(LockValue::Free), status, ..change.branch.amendment_of(each) });
        }
        message.withdrawn(winner);
        let commit = Writer { session, settings: &view.settings, by: session.signature(view), paths: &change.paths }
            .commit(branch.tip, &amendments, &message)?;
        let undo = change.followed_by(branch, commit, amendments);
        Ok((Some(undo.proposal()), undo))
    })?;
    undo.settle(session)
}

fn unconfirmed(mut error: Error) -> Error {
    if error.kind == Kind::Unreachable {
        error.message = format!(
            "the lock commit was pushed, but a race with another branch cannot be ruled out; {}",
            error.message
        );
        error.hint = Some("Treat nothing as granted. Run the same command again once the remote is back.".into());
    }
    error
}
