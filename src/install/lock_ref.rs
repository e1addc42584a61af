//! Choosing the shared ref, and moving the ledger to another.

use super::{Check, Edit, settings_file};
use crate::git::Repo;
use crate::store::ledger::Ledger;
use crate::store::settings::{self, LockRef, Settings};
use crate::values::text::shell_word;
use crate::values::{Error, Result};

/// With no `new` ref, the one that the settings have stays. What a person must still do is added to `to_do`.
pub fn plan(repo: &Repo, settings: &Settings, new: Option<&LockRef>, to_do: &mut Vec<Check>) -> Result<Option<Edit>> {
    let mut keys = vec![("protocol", "shared-ref".into())];
    let worked_on = [repo.current_branch()?, settings.find_trunk(repo)?.map(|trunk| trunk.branch)];
    if let Some(new) = new {
        if let Some(branch) = worked_on.iter().flatten().find(|branch| new.as_str() == format!("refs/heads/{branch}")) {
            let message = format!("the branch {branch} holds your work, and the lock ref can hold only locks");
            return Err(Error::usage(message).hint("Name a new branch, as in `backlock install --shared-ref=locks`."));
        }
        keys.push(("lock-ref", new.as_str().into()));
        let old = &settings.lock_ref;
        // A new ref starts empty, so what is held on the old one could be granted again.
        if old != new && Ledger::last_known(repo, settings).is_ok_and(|ledger| ledger.tip.is_some()) {
            let [from, to] = [old, new].map(|name| shell_word(name.as_str()));
            let copy = match settings.find_remote(repo)?.as_deref().map(shell_word) {
                Some(remote) => format!("git fetch {remote} {from} && git push {remote} FETCH_HEAD:{to}"),
                None => format!("git update-ref {to} {from}"),
            };
            let message = format!("the locks, claims and waiting changes on {old} do not move to {new} by themselves");
            let mend = format!("Just before {} reaches the trunk, run `{copy}`.", settings::FILE);
            to_do.push(Check::warning("ledger", message, mend));
        }
    }
    settings_file::plan(repo, "protocol", &keys, "")
}
