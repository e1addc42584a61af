//! `run`: a command that holds a lock for as long as it lasts.

use std::ffi::OsString;
use std::fs::File;
use std::sync::mpsc::Receiver;

use serde::Serialize;

use super::supervise::{has_let_go, inspect, lasting_id, let_go, supervise};
use crate::commands::{Acquire, Acquired, Reads, Session, Terms, acquire, fetch};
use crate::model::{ItemReport, ItemState};
use crate::observe::View;
use crate::store::identity;
use crate::system::child::{Placement, Program};
use crate::system::watchdog::Watchdog;
use crate::system::{clock, files};
use crate::values::{Error, ItemId, Kind, Result, Span, Status};

pub struct Run {
    pub id: ItemId,
    pub command: Vec<OsString>,
    pub placement: Placement<'static>,
    pub ttl: Option<Span>,
    pub timeout: Option<Span>,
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
        let message =
            "`run` needs the shared-ref protocol: on a branch, refreshes would commit under the running command";
        return Err(Error::usage(message)
            .hint("Choose it with `backlock install --shared-ref`, or use `acquire` and `release`."));
    }
    let program = Program::find(&request.command)?;
    let terms = Terms { ttl: request.ttl, reopen: request.reopen, ..Terms::default() };
    let taken = acquire(session, &Acquire { ids: vec![request.id.clone()], wait: request.wait, terms })?;
    let item = taken.items.first().map_or(&request.id, |item| &item.id);
    let _running = run_alone(session, item)?;
    let stop = starting(&taken)?;
    let before = inspect(session, item)?;
    let id = lasting_id(&before);
    let variables = [(identity::VARIABLE, session.me.holder.as_str()), (identity::ITEM_VARIABLE, before.id.as_str())];
    let watchdog = &Watchdog::new(request.timeout, None);
    let is_stopped = move || stop.try_recv().is_ok() || watchdog.is_due();
    let code = match program.start(&variables, request.placement) {
        Ok(mut child) => supervise(session, &mut child, &before, request.ttl, is_stopped)?,
        Err(error) => return let_go(session, &id, None).and(Err(error)),
    };
    watchdog.reason().iter().for_each(|reason| session.warn(format!("the command {reason}, and was ended")));
    let after = inspect(session, &id)?;
    if has_let_go(session, &after) {
        return Ok(Ran { item: after.report(clock::now()?), code });
    }
    let in_file = |state: &ItemState| state.working.as_ref().map(|placed| placed.entry.unit.status.clone());
    let set =
        in_file(&after).filter(|status| Some(status) != in_file(&before).as_ref() && *status != Status::InProgress);
    // Someone who verifies finished work does not unfinish it.
    let kept = Some(before.status.clone()).filter(Status::is_finished);
    // Nor does a failure approve work that was still in the backlog.
    let returned = if before.status == Status::Backlog { Status::Backlog } else { Status::Ready };
    let status = if code == 0 { set.or(kept).unwrap_or(Status::UnderReview) } else { kept.unwrap_or(returned) };
    let item = let_go(session, &id, Some(status))
        .map_err(|error| Error { message: format!("the command exited with {code}, but {error}"), ..error })?;
    Ok(Ran { item: item.unwrap_or(after.report(clock::now()?)), code })
}

/// An acquire lets a holder have its own item again, so two runs under one name would both go ahead.
fn run_alone(session: &Session, id: &ItemId) -> Result<File> {
    let (repo, holder) = (session.repo, &session.me.holder);
    let name = repo.blob_id(format!("{holder} {id}").as_bytes())?;
    files::try_lock(&repo.common_dir().join(format!("backlock/running/{name}")))?.ok_or_else(|| {
        Error::new(Kind::Held, format!("{id} is held by another `backlock run` of {holder}'s in this clone"))
            .hint("Wait until that has ended.")
    })
}
