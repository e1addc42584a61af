//! Moving the ledger to another ref.

use super::Check;
use crate::git::Repo;
use crate::store::ledger::Ledger;
use crate::store::settings::{self, LockRef, Settings};
use crate::values::Result;
use crate::values::text::shell_word;

/// A new ref starts empty, so what is held on the old one could be granted again.
pub fn left_to_do(repo: &Repo, settings: &Settings, new: &LockRef) -> Result<Option<Check>> {
    let old = &settings.lock_ref;
    if old == new || !Ledger::last_known(repo, settings).is_ok_and(|ledger| ledger.tip.is_some()) {
        return Ok(None);
    }
    let [from, to] = [old, new].map(|name| shell_word(name.as_str()));
    let copy = match settings.find_remote(repo)?.as_deref().map(shell_word) {
        Some(remote) => format!("git fetch {remote} {from} && git push {remote} FETCH_HEAD:{to}"),
        None => format!("git update-ref {to} {from}"),
    };
    let message = format!("the locks, claims and waiting changes on {old} do not move to {new} by themselves");
    Ok(Some(Check::warning(
        "ledger",
        message,
        format!("Just before {} reaches the trunk, run `{copy}`.", settings::FILE),
    )))
}
