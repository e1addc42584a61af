//! `run`: a command that holds a lock for as long as it lasts.

use std::ffi::OsString;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::board::{Board, ItemReport, Row, Scope};
use super::write::{Onto, Plan};
use super::{Acquire, Acquired, Reads, Release, Session, Terms};
use crate::backlog::{ItemId, Status};
use crate::child::{Child, Stdout};
use crate::error::{Error, Result};
use crate::lock::{Span, Time};
use crate::{clock, identity};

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

impl Session<'_> {
    /// `starting` is called before the command starts. A message on the channel that it gives stops the command.
    pub fn run(&self, request: &Run, starting: impl FnOnce(&Acquired) -> Result<Receiver<()>>) -> Result<Ran> {
        if !self.last_known()?.is_shared() && !self.fetch(Reads::LedgerOnly)?.is_shared() {
            return Err(Error::usage(
                "`run` needs the shared-ref protocol: on a branch, refreshes would commit under the running command",
            )
            .hint("Choose it with `backlock install --shared-ref`, or use `acquire` and `release`."));
        }
        let terms = Terms { ttl: request.ttl, reopen: request.reopen, worktree: false };
        let taken = self.acquire(&Acquire { ids: vec![request.id.clone()], wait: request.wait, terms })?;
        let stop = starting(&taken)?;
        let before = self.inspect(taken.items.first().map_or(&request.id, |item| &item.id))?;
        // The ledger's name for a task holds while the task is renumbered or reworded.
        let id = before.record.as_ref().map_or(&before.id, |record| &record.id).clone();
        let variables = [(identity::VARIABLE, self.me.holder.as_str()), (identity::ITEM_VARIABLE, before.id.as_str())];
        let code = match Child::start(&request.command, &variables, request.stdout) {
            Ok(child) => self.supervise(child, request, &id, &before, &stop)?,
            Err(error) => return self.release(&Release { ids: vec![id], ..Release::default() }).and(Err(error)),
        };
        let after = self.inspect(&id)?;
        if self.has_let_go(&after) {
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
        let released = self.release(&Release { ids: vec![id], status: Some(status.into()), ..Release::default() });
        let item = released
            .map_err(|error| Error { message: format!("the command exited with {code}, but {error}"), ..error })?
            .pop();
        Ok(Ran { item: item.unwrap_or(after.report(clock::now()?)), code })
    }

    fn inspect(&self, id: &ItemId) -> Result<Row> {
        let view = self.last_known()?;
        Board::load(self, &view, Scope::Only(std::slice::from_ref(id)))?.own_row(id, &self.me.holder).cloned()
    }

    /// Whether the command has itself released the item or handed it on.
    fn has_let_go(&self, row: &Row) -> bool {
        let last = row.timeline.last_end_for(&self.me.holder);
        row.held_by(&self.me.holder).is_none() && last.is_some_and(|ending| ending.by == self.me.holder)
    }

    /// Waits for the command and gives its exit status. If the lock is lost, the command is stopped and that is the error.
    fn supervise(&self, mut child: Child, request: &Run, id: &ItemId, row: &Row, stop: &Receiver<()>) -> Result<u8> {
        let settings = self.last_known()?.settings;
        let asked = request.ttl.unwrap_or(settings.ttl);
        let interval = (asked.duration() / 6).clamp(Duration::from_secs(1), Duration::from_secs(15));
        // A shorter renewal could lapse between two looks.
        let ttl = asked.max(Span::from_seconds(30)).min(settings.max_ttl);
        let mut expires = row.held_by(&self.me.holder).map(|held| held.lock.expires);
        let mut last_look = Instant::now();
        loop {
            if let Some(code) = child.wait(Duration::from_millis(100))? {
                return Ok(code);
            }
            if stop.try_recv().is_ok() {
                return child.stop().map(|code| code.max(1));
            }
            if expires.is_none() || last_look.elapsed() < interval {
                continue;
            }
            match self.keep(id, ttl) {
                Ok(renewed) => expires = renewed,
                Err(error)
                    if error.kind.exit_code() != 3
                        && expires > Some(clock::now()? + Span::from_seconds(interval.as_secs().cast_signed())) =>
                {
                    self.warn(format!(
                        "the lock could not be refreshed, and the command will be stopped if it expires: {error}"
                    ));
                }
                Err(error) => {
                    child.stop()?;
                    return Err(Error {
                        message: format!("the command was stopped, because the lock is lost: {error}"),
                        ..error
                    });
                }
            }
            last_look = Instant::now();
        }
    }

    /// Renews the lock once a third of its time has gone, and gives its expiry; `None` if the command has let it go.
    fn keep(&self, id: &ItemId, ttl: Span) -> Result<Option<Time>> {
        let done = self.change_locks(Scope::Only(std::slice::from_ref(id)), Onto::Current, |board| {
            let row = board.own_row(id, &self.me.holder)?;
            if self.has_let_go(row) {
                return Ok((Plan::default(), None));
            }
            let (old, renewal) = (self.own_hold(board, row)?.lock.expires, self.renewal(board, row, Some(ttl))?);
            let is_due = (old - board.view.now).seconds() * 3 < ttl.seconds() * 2;
            Ok(match renewal.lock.as_ref().map(|lock| lock.expires).filter(|new| is_due && *new > old) {
                Some(new) => (Plan::of(vec![renewal]), Some(new)),
                None => (Plan::default(), Some(old)),
            })
        })?;
        Ok(done.answer)
    }
}
