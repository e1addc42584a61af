//! `run`: a command that holds a lock for as long as it lasts.

use std::ffi::OsString;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError, channel};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::write::{self, Onto, Plan};
use super::{Acquire, Acquired, Reads, Release, Session, Terms, acquire, fetch, refresh, release};
use crate::backlog::{ItemId, Status};
use crate::board::{ItemReport, Row, Scope, View};
use crate::child::{Child, Stdout};
use crate::error::{Error, Kind, Result};
use crate::lock::{Span, Time};
use crate::{clock, identity};

/// The time that a command has to end in, once it has been asked to.
const GRACE: Span = Span::from_seconds(10);

pub struct Run {
    pub id: ItemId,
    pub command: Vec<OsString>,
    pub stdout: Stdout,
    pub ttl: Option<Span>,
    pub wait: Option<Span>,
    pub reopen: bool,
}

#[derive(Debug, Serialize)]
pub struct Ran {
    pub item: ItemReport,
    /// The command's exit status.
    pub code: u8,
}

/// `starting` is called before the command starts. A message on the channel that it gives stops the command.
pub fn run(session: &Session, request: &Run, starting: impl FnOnce(&Acquired) -> Result<Receiver<()>>) -> Result<Ran> {
    if !View::last_known(session.repo)?.is_shared() && !fetch::fetch(session, Reads::LedgerOnly)?.is_shared() {
        return Err(Error::usage(
            "`run` needs the shared-ref protocol: on a branch, refreshes would commit under the running command",
        )
        .hint("Choose it with `backlock install --shared-ref`, or use `acquire` and `release`."));
    }
    let terms = Terms { ttl: request.ttl, reopen: request.reopen, worktree: false };
    let taken = acquire::acquire(session, &Acquire { ids: vec![request.id.clone()], wait: request.wait, terms })?;
    let stop = starting(&taken)?;
    let before = inspect(session, taken.items.first().map_or(&request.id, |item| &item.id))?;
    // The ledger's name for a task holds while the task is renumbered or reworded.
    let id = before.record.as_ref().map_or(&before.id, |record| &record.id).clone();
    let variables = [(identity::VARIABLE, session.me.holder.as_str()), (identity::ITEM_VARIABLE, before.id.as_str())];
    let code = match Child::start(&request.command, &variables, request.stdout) {
        Ok(child) => supervise(session, child, request, &id, &before, stop)?,
        Err(error) => {
            return release::release(session, &Release { ids: vec![id], ..Release::default() }).and(Err(error));
        }
    };
    let after = inspect(session, &id)?;
    if has_let_go(session, &after) {
        return Ok(Ran { item: after.report(clock::now()?), code });
    }
    let in_file = |row: &Row| row.working.as_ref().map(|placed| placed.entry.unit.status.clone());
    let set =
        in_file(&after).filter(|status| Some(status) != in_file(&before).as_ref() && *status != Status::InProgress);
    // Someone who verifies finished work does not unfinish it.
    let kept = Some(before.status.clone()).filter(Status::is_finished);
    // Nor does a failure approve work that was still in the backlog.
    let returned = if before.status == Status::Backlog { Status::Backlog } else { Status::Ready };
    let status = if code == 0 { set.or(kept).unwrap_or(Status::UnderReview) } else { kept.unwrap_or(returned) };
    let released =
        release::release(session, &Release { ids: vec![id], status: Some(status.into()), ..Release::default() });
    let item = released
        .map_err(|error| Error { message: format!("the command exited with {code}, but {error}"), ..error })?
        .pop();
    Ok(Ran { item: item.unwrap_or(after.report(clock::now()?)), code })
}

fn inspect(session: &Session, id: &ItemId) -> Result<Row> {
    let view = View::last_known(session.repo)?;
    session.board(&view, Scope::Only(std::slice::from_ref(id)))?.own_row(id, &session.me.holder).cloned()
}

/// Whether the command has itself released the item or handed it on.
fn has_let_go(session: &Session, row: &Row) -> bool {
    let last = row.timeline.last_end_for(&session.me.holder);
    row.held_by(&session.me.holder).is_none() && last.is_some_and(|ending| ending.by == session.me.holder)
}

/// Waits for the command and gives its exit status. If the lock is lost, the command is stopped and that is the error.
/// A refresh may hang on the remote or wait for the clone's lock, so another thread watches the command.
fn supervise(session: &Session, child: Child, request: &Run, id: &ItemId, row: &Row, stop: Receiver<()>) -> Result<u8> {
    let settings = View::last_known(session.repo)?.settings;
    let asked = request.ttl.unwrap_or(settings.ttl);
    let interval = (asked.duration() / 6).clamp(Duration::from_secs(1), Duration::from_secs(15));
    let grace = GRACE.min(Span::from_seconds(asked.seconds() / 6));
    // A shorter renewal could lapse between two looks.
    let ttl = asked.max(Span::from_seconds(30)).min(settings.max_ttl);
    let deadline = |expires: Option<Time>| expires.map(|expires| Deadline::before(expires, grace)).transpose();
    let first = deadline(row.held_by(&session.me.holder).map(|held| held.lock.expires))?;
    let ((renewed, renewals), (running, ended)) = (channel(), channel::<()>());
    let watcher = std::thread::spawn(move || {
        let _running = running;
        watch(child, first, &renewals, &stop)
    });
    let (mut is_held, mut failure) = (first.is_some(), None);
    while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        if !is_held {
            continue;
        }
        match keep(session, id, ttl).and_then(deadline) {
            Ok(next) => {
                (is_held, failure) = (next.is_some(), None);
                // The command may have ended meanwhile.
                renewed.send(next).ok();
            }
            Err(error) if error.kind.exit_code() == 3 => {
                failure = Some(error);
                break;
            }
            Err(error) => {
                session.warn(format!(
                    "the lock could not be refreshed, and the command will be stopped if it expires: {error}"
                ));
                failure = Some(error);
            }
        }
    }
    drop(renewed);
    if let Some(code) = watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))? {
        return Ok(code);
    }
    let error = failure.unwrap_or_else(|| {
        // The refresh that came too late has left a lock that nobody works under. Failing this, it expires.
        release::release(session, &Release { ids: vec![id.clone()], ..Release::default() }).ok();
        Error::new(Kind::Unreachable, "it could not be refreshed in time").hint("Run it again, with a longer --ttl.")
    });
    Err(Error { message: format!("the command was stopped, because the lock is lost: {error}"), ..error })
}

/// Renews the lock once a third of its time has gone, and gives its expiry; `None` if the command has let it go.
fn keep(session: &Session, id: &ItemId, ttl: Span) -> Result<Option<Time>> {
    let done = write::change_locks(session, Scope::Only(std::slice::from_ref(id)), Onto::Current, |board| {
        let row = board.own_row(id, &session.me.holder)?;
        if has_let_go(session, row) {
            return Ok((Plan::default(), None));
        }
        let (old, renewal) =
            (release::own_hold(session, board, row)?.lock.expires, refresh::renewal(session, board, row, Some(ttl))?);
        let is_due = (old - board.view.now).seconds() * 3 < ttl.seconds() * 2;
        Ok(match renewal.lock.as_ref().map(|lock| lock.expires).filter(|new| is_due && *new > old) {
            Some(new) => (Plan::of(vec![renewal]), Some(new)),
            None => (Plan::default(), Some(old)),
        })
    })?;
    Ok(done.answer)
}

/// When a command must be asked to end, so as to be gone by the time its lock expires.
#[derive(Clone, Copy)]
struct Deadline {
    /// The system's clock counts the time that the machine sleeps, but can be set back.
    by_the_clock: Time,
    by_the_timer: Instant,
    grace: Duration,
}

impl Deadline {
    fn before(expires: Time, grace: Span) -> Result<Self> {
        let by_the_clock = Time::from_seconds(expires.seconds() - grace.seconds());
        let left = (by_the_clock - clock::now()?).max(Span::default());
        Ok(Deadline { by_the_clock, by_the_timer: Instant::now() + left.duration(), grace: grace.duration() })
    }

    fn has_come(&self) -> bool {
        Instant::now() >= self.by_the_timer || clock::now().is_ok_and(|now| now >= self.by_the_clock)
    }
}

/// The command's exit status, or `None` if it was stopped for want of a lock: the deadline came, or `renewals` was
/// closed. A command that has let its lock go has no deadline.
fn watch(
    mut child: Child,
    mut deadline: Option<Deadline>,
    renewals: &Receiver<Option<Deadline>>,
    stop: &Receiver<()>,
) -> Result<Option<u8>> {
    loop {
        if let Some(code) = child.wait(Duration::from_millis(100))? {
            return Ok(Some(code));
        }
        let grace = deadline.map_or(GRACE.duration(), |deadline| deadline.grace);
        if stop.try_recv().is_ok() {
            return child.stop(grace).map(|code| Some(code.max(1)));
        }
        match renewals.try_recv() {
            Ok(next) => deadline = next,
            Err(TryRecvError::Empty) if !deadline.is_some_and(|deadline| deadline.has_come()) => {}
            Err(_) => return child.stop(grace).map(|_| None),
        }
    }
}
