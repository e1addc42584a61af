//! Whether the remote still has the ledger, and lets this clone write it, as hosted agents' remotes do not.

use super::Check;
use crate::git::{Push, Remote, Repo};
use crate::store::identity;
use crate::store::ledger::{self, Ledger};
use crate::store::settings::{Protocol, Settings};
use crate::values::Result;

const PART: &str = "remote";

pub fn check(repo: &Repo, settings: &Settings, name: &str) -> Result<Check> {
    let (remote, lock_ref) = (Remote { repo, name, waiting: &|_| {} }, settings.lock_ref.as_str());
    let there = match remote.list(&[], &[lock_ref]) {
        Ok(tips) => tips.first().copied(),
        Err(error) => {
            let message = format!("{name} does not answer, so what it accepts is not known");
            return Ok(Check::warning(PART, message, error.hint.unwrap_or_default()));
        }
    };
    let at = |tip| Ledger::at(repo, settings, Some(tip));
    // After `restore --accept-loss`, the next fetch gives the copy up.
    let loss_is_accepted = |copy, tip| at(tip).and_then(|new| new.supersedes(&at(copy)?)).unwrap_or(false);
    let has_gone_back = |copy, tip| !repo.is_ancestor(copy, tip).unwrap_or(true) && !loss_is_accepted(copy, tip);
    // Of a commit that has not been fetched, nothing can be said.
    if let Some(copy) = repo.resolve(&ledger::local_name(repo, settings, lock_ref))?
        && there.is_none_or(|tip| repo.has_object(tip) && has_gone_back(copy, tip))
    {
        let message = format!("{name} has lost {lock_ref} or its newest part, so no lock or claim can change");
        return Ok(Check::broken(PART, message, "This clone has a copy: put it there with `backlock restore`."));
    }
    let Some(words) = refusal(&remote, lock_ref)? else {
        return Ok(Check::ok(PART, format!("{name} takes refs such as {lock_ref}")));
    };
    let takes_branches = !lock_ref.starts_with("refs/heads/") && refusal(&remote, "refs/heads/backlock")?.is_none();
    let mend = match (takes_branches, settings.protocol) {
        (true, _) => "Keep the ledger on a branch: `backlock install --shared-ref=locks`.",
        (false, Protocol::SharedRef) => "Take advisory locks on this branch: `backlock acquire ID --on-branch`.",
        (false, Protocol::Branch) => {
            "Do without claims. Locks go on this branch, as with `backlock acquire ID --on-branch`."
        }
    };
    let takes = if takes_branches { "only branches" } else { "at most this branch" };
    let message = format!("{name} seems to take {takes}, and not {lock_ref}. Git said: {words}");
    Ok(Check::warning(PART, message, mend))
}

/// Asks the remote to delete a ref beside `name` that does not exist. That changes nothing and, unlike a dry run,
/// reaches the remote's rules.
fn refusal(remote: &Remote, name: &str) -> Result<Option<String>> {
    let probe = format!("{name}-probe-{}", identity::random_tag());
    let failure = remote.push(&Push::Swap { name: &probe, old: None, new: None, copy: "refs/backlock-probe" })?;
    Ok(failure.map(|failure| failure.words.lines().next().unwrap_or_default().trim().to_owned()))
}
