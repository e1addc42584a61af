//! `restore`: settling it when the remote has lost the ledger.

use serde::Serialize;

use super::{Reads, Session, fetch};
use crate::git::{Cause, Push};
use crate::store::ledger::{self, Ledger};
use crate::values::{Error, Kind, Result};

const MOST_RACES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restoration {
    NothingLost,
    Restored,
    LossAccepted,
}

pub fn restore(session: &Session, accepts_loss: bool) -> Result<Restoration> {
    session.with_clone_lock(|| {
        let (repo, mut done, mut races) = (session.repo, Restoration::NothingLost, 0);
        loop {
            let view = fetch::fetch(session, Reads::LedgerOnly)?;
            view.check_remote(repo)?;
            let (Some(loss), Some(remote)) = (&view.loss, &view.remote) else { return Ok(done) };
            let (settings, by, fetched) =
                (&view.settings, session.signature(&view), ledger::fetched_name(&view.settings));
            let theirs = Ledger::at(repo, settings, repo.resolve(&fetched)?)?;
            let new = match (view.ledger.tip, theirs.tip) {
                _ if accepts_loss => theirs.start_afresh(&view.ledger, &by)?,
                (None, _) => return Err(loss.clone()),
                (Some(copy), Some(old)) if !repo.is_ancestor(old, copy)? => {
                    theirs.merge(&Ledger::at(repo, settings, repo.merge_base(old, copy)?)?, &view.ledger, &by)?
                }
                (Some(copy), _) => copy,
            };
            let name = settings.lock_ref.as_str();
            let swap = Push::Swap { name, old: theirs.tip, new: Some(new), copy: &fetched };
            races += 1;
            if let Some(failure) = session.push(remote, &swap)?
                && (failure.cause != Cause::Collision || races >= MOST_RACES)
            {
                let message = format!("the push to {name} failed:\n{}", failure.words);
                return Err(Error::new(Kind::Denied, message).hint("This clone keeps its copy. Run the command again."));
            }
            if races > MOST_RACES {
                return Err(loss.clone());
            }
            done = if accepts_loss { Restoration::LossAccepted } else { Restoration::Restored };
        }
    })
}
