//! Taking an item for a worker: the next that is ready, or one whose work did not land.

use super::job::Assignment;
use super::shared::Shared;
use super::survey::Setback;
use crate::commands::job_worktrees::{self, Found};
use crate::commands::locks::acquire;
use crate::commands::locks::next::acquire_untried;
use crate::commands::{Acquired, Session, Terms};
use crate::model::ItemReport;
use crate::observe::{Scope, Snapshot, View};
use crate::store::identity::{Identity, Source};
use crate::values::{Error, ItemId, Kind, Result};

pub fn take_next(shared: &Shared, session: &Session, worker: u8, tried: &[ItemId]) -> Result<Assignment> {
    let terms = Terms { ttl: shared.request.ttl, worktree: true, ..Terms::default() };
    in_new_worktree(worker, acquire_untried(&as_worker(session, worker)?, &shared.request.filter, tried, terms)?)
}

/// In the worktree where the work was made, if this clone has that.
pub fn take_up(shared: &Shared, session: &Session, worker: u8, setback: &Setback) -> Result<Assignment> {
    let (id, stuck) = (&setback.id, Some(setback.failure.clone()));
    let gone = || Error::new(Kind::Held, format!("someone else has taken {id} up"));
    // The worktree may have reworded the task.
    let choose = |snapshot: &Snapshot, _: &_| match snapshot.recorded_as(&setback.record) {
        Some(state) if snapshot.stuck(state)? == stuck.as_ref() => Ok(vec![state.id.clone()]),
        _ => Err(gone()),
    };
    let (view, terms) = (View::last_known(session.repo)?, Terms { ttl: shared.request.ttl, ..Terms::default() });
    let (snapshot, tip) = (session.snapshot(&view, Scope::All)?, setback.failure.tip.ok_or_else(gone)?);
    match job_worktrees::with_work(session.repo, snapshot.get(id).ok_or_else(gone)?, tip)? {
        Found::Free(worktree, occupied) => {
            let me = Identity { holder: worktree.holder.clone(), source: Source::Environment };
            let mut taken =
                shared.in_folder(&worktree.path, me, |there| acquire::take(there, Scope::All, terms, &choose))?;
            Ok(Assignment {
                worker,
                item: ItemReport { id: id.clone(), ..taken.items.pop().ok_or_else(gone)? },
                worktree,
                occupied: Some(occupied),
                stuck,
            })
        }
        Found::InUse => Err(gone()),
        Found::Nothing => {
            let taken =
                acquire::take(&as_worker(session, worker)?, Scope::All, Terms { worktree: true, ..terms }, &choose)?;
            Ok(Assignment { stuck, ..in_new_worktree(worker, taken)? })
        }
    }
}

/// Since it is not a given name, each worktree gets a holder of its own that is named after it.
fn as_worker<'a>(session: &Session<'a>, worker: u8) -> Result<Session<'a>> {
    Ok(session.acting_as(Identity { holder: session.me.offspring(&[&format!("w{worker}")])?, source: Source::Stored }))
}

fn in_new_worktree(worker: u8, mut taken: Acquired) -> Result<Assignment> {
    let (item, worktree) = taken.items.pop().zip(taken.worktree).ok_or_else(|| Error::input("no item was taken"))?;
    Ok(Assignment { worker, occupied: job_worktrees::adopt(&worktree, &item.id)?, item, worktree, stuck: None })
}
