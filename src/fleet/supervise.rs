//! Keeping a lock for as long as a command runs, and stopping the command if that fails.

use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError, channel};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use crate::commands::locks::{refresh, release};
use crate::commands::write::{self, Onto, Plan};
use crate::commands::{Release, Session};
use crate::model::{ItemReport, ItemState};
use crate::observe::{Scope, View};
use crate::system::child::Child;
use crate::system::clock;
use crate::values::{Error, ItemId, Kind, Result, Span, Status, Time};

/// The time that a command has to end in, once it has been asked to.
const GRACE: Span = Span::from_seconds(10);

/// The ledger's name for a task, which holds while the task is renumbered or reworded.
pub fn lasting_id(state: &ItemState) -> ItemId {
    state.record.as_ref().map_or(&state.id, |record| &record.id).clone()
}

pub fn inspect(session: &Session, id: &ItemId) -> Result<ItemState> {
    let view = View::last_known(session.repo)?;
    session.snapshot(&view, Scope::Only(std::slice::from_ref(id)))?.own_item(id, &session.me.holder).cloned()
}

/// Whether the command has itself released the item or handed it on.
pub fn has_let_go(session: &Session, state: &ItemState) -> bool {
    let last = state.timeline.last_end_for(&session.me.holder);
    state.held_by(&session.me.holder).is_none() && last.is_some_and(|ending| ending.by == session.me.holder)
}

/// Releases the item, with this Status or else the one that it had.
pub fn let_go(session: &Session, id: &ItemId, status: Option<Status>) -> Result<Option<ItemReport>> {
    let request = Release { ids: vec![id.clone()], status: status.map(Into::into), ..Release::default() };
    Ok(release::release(session, &request)?.pop())
}

pub fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Waits for the command and gives its exit status. If the lock is lost, the command is stopped and that is the error.
/// A refresh may hang on the remote or wait for the clone's lock, so another thread watches the command.
pub fn supervise(
    session: &Session,
    child: &mut Child,
    state: &ItemState,
    ttl: Option<Span>,
    is_stopped: impl Fn() -> bool + Send,
) -> Result<u8> {
    let (settings, id) = (View::last_known(session.repo)?.settings, &lasting_id(state));
    let asked = ttl.unwrap_or(settings.ttl);
    let interval = (asked.duration() / 6).clamp(Duration::from_secs(1), Duration::from_secs(15));
    let grace = GRACE.min(Span::from_seconds(asked.seconds() / 6));
    // A shorter renewal could lapse between two looks.
    let ttl = asked.max(Span::from_seconds(30)).min(settings.max_ttl);
    let deadline = |expires: Option<Time>| expires.map(|expires| Deadline::before(expires, grace)).transpose();
    let first = deadline(state.held_by(&session.me.holder).map(|held| held.lock.expires))?;
    let ((renewed, renewals), (running, ended)) = (channel(), channel::<()>());
    let (mut is_held, mut failure) = (first.is_some(), None);
    let code = std::thread::scope(|threads| {
        let watcher = threads.spawn(move || {
            let _running = running;
            watch(child, first, &renewals, is_stopped)
        });
        while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            if !is_held {
                continue;
            }
            let kept = keep(session, id, ttl).and_then(deadline);
            failure = kept.clone().err();
            match kept {
                Ok(next) => {
                    is_held = next.is_some();
                    // The command may have ended meanwhile.
                    renewed.send(next).ok();
                }
                Err(error) if error.kind.exit_code() == 3 => break,
                Err(error) => session.warn(format!(
                    "the lock could not be refreshed, and the command will be stopped if it expires: {error}"
                )),
            }
        }
        drop(renewed);
        joined(watcher)
    });
    if let Some(code) = code? {
        return Ok(code);
    }
    let error = failure.unwrap_or_else(|| {
        // The refresh that came too late has left a lock that nobody works under. Failing this, it expires.
        let_go(session, id, None).ok();
        Error::new(Kind::Unreachable, "it could not be refreshed in time").hint("Run it again, with a longer --ttl.")
    });
    Err(Error { message: format!("the command was stopped, because the lock is lost: {error}"), ..error })
}

/// Renews the lock once a third of its time has gone, and gives its expiry; `None` if the command has let it go.
pub fn keep(session: &Session, id: &ItemId, ttl: Span) -> Result<Option<Time>> {
    let done = write::change_locks(session, Scope::Only(std::slice::from_ref(id)), Onto::Current, |snapshot| {
        let state = snapshot.own_item(id, &session.me.holder)?;
        if has_let_go(session, state) {
            return Ok((Plan::default(), None));
        }
        let old = release::own_hold(session, snapshot, state)?.lock.expires;
        let renewal = refresh::renewal(session, snapshot, state, Some(ttl))?;
        let is_due = (old - snapshot.view.now).seconds() * 3 < ttl.seconds() * 2;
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
        let by_the_clock = expires - grace;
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
    child: &mut Child,
    mut deadline: Option<Deadline>,
    renewals: &Receiver<Option<Deadline>>,
    is_stopped: impl Fn() -> bool,
) -> Result<Option<u8>> {
    loop {
        if let Some(code) = child.wait(Duration::from_millis(100))? {
            return Ok(Some(code));
        }
        let grace = deadline.map_or(GRACE.duration(), |deadline| deadline.grace);
        if is_stopped() {
            return child.stop(grace).map(|code| Some(code.max(1)));
        }
        match renewals.try_recv() {
            Ok(next) => deadline = next,
            Err(TryRecvError::Empty) if !deadline.is_some_and(|deadline| deadline.has_come()) => {}
            Err(_) => return child.stop(grace).map(|_| None),
        }
    }
}
