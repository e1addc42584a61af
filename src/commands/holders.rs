//! Whether a name is one that anybody has acted under. Names are free text, so this is all that can catch a slip.

use super::Session;
use crate::observe::{Scope, View};
use crate::store::identity::{self, Identity};
use crate::store::presence::Roster;
use crate::store::presence::mail::Outbox;
use crate::values::{Holder, Result};

/// It asks the cheapest sources first.
pub fn is_known(session: &Session, view: &View, name: &Holder) -> Result<bool> {
    let (repo, settings) = (session.repo, &view.settings);
    for worktree in repo.other_worktrees().iter().chain([repo]) {
        if Identity::of_worktree(worktree)?.holder == *name || identity::remembered(worktree)?.contains(name) {
            return Ok(true);
        }
    }
    // A lock commit names its holder in this way, in the ledger and on a branch.
    let in_history = format!("--grep= {name}@");
    Ok(*name == session.me.holder
        || Roster::last_known(repo, settings)?.all.iter().any(|each| each.holder == *name)
        || Outbox::last_known(repo, settings)?.iter().any(|(_, outbox)| outbox.holder == *name)
        || view.ledger.claims()?.all.iter().any(|claim| claim.lock.holder == *name)
        || !repo.git(["rev-list", "--all", "--max-count=1", "--fixed-strings", &in_history]).run()?.text().is_empty()
        || session.snapshot(view, Scope::All)?.items().any(|state| state.held_by(name).is_some()))
}

pub fn never_seen(name: &Holder) -> String {
    format!("the name {name} has never been seen in this repository; `backlock whoami` tells each holder its own.")
}
