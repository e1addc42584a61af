//! Warning, at a commit or a push, that a lock of yours has expired or is about to. It reads no backlog.

use super::you::You;
use crate::git::Repo;
use crate::store::ledger::Ledger;
use crate::store::reminders::{self, Held};
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::{Result, Time};

pub fn expiry_warnings(repo: &Repo) -> Result<Vec<String>> {
    let (mut due, now) = (reminders::read(repo), clock::now()?);
    due.retain(|held| held.is_running_out(now));
    if due.is_empty() {
        return Ok(Vec::new());
    }
    let (you, settings) = (You::in_worktree(repo, None)?, Settings::load(repo)?);
    let (ledger, mut warnings) = (Ledger::last_known(repo, &settings)?, Vec::new());
    for held in due.iter().filter(|held| you.are(&held.holder) && now - held.expires < settings.max_ttl) {
        // Its holder may have renewed or released it from another clone.
        let is_outdated = ledger.record(&held.id)?.is_some_and(|record| {
            record.lock.held().is_some_and(|lock| lock.holder == held.holder && lock.expires > held.expires)
                || record.ending.is_some_and(|end| end.by == held.holder && end.at > held.written)
        });
        warnings.extend((!is_outdated).then(|| warning(held, now)));
    }
    Ok(warnings)
}

fn warning(Held { id, expires, .. }: &Held, now: Time) -> String {
    let state = match now < *expires {
        true => format!("expires in {}", *expires - now),
        false => format!("expired at {expires}, so others can take the item"),
    };
    format!("your lock on {id} {state}. Keep it with `backlock refresh {}`.", id.typed())
}
