//! Warning, at a commit or a push, that a lock of yours has expired or is about to. It reads no backlog.

use super::you::You;
use crate::git::Repo;
use crate::store::ledger::{Ledger, work_branches};
use crate::store::reminders::{self, Held};
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::message::LockMessage;
use crate::values::{Holder, Result, Time};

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
                || record.ending.is_some_and(|end| {
                    end.lock.holder == held.holder
                        && end.lock.expires >= held.expires
                        && (end.by == held.holder || record.lock.held().is_none())
                })
        });
        if !is_outdated {
            warnings.push(warning(held, taker(repo, &settings, &ledger, held)?, now));
        }
    }
    Ok(warnings)
}

/// Whoever else has acquired the item since, going by the lock commits that this clone has fetched.
fn taker(repo: &Repo, settings: &Settings, ledger: &Ledger, held: &Held) -> Result<Option<Holder>> {
    let tips = work_branches(repo, settings)?.into_iter().map(|branch| branch.tip).chain(ledger.tip);
    for commit in repo.newest_first(tips) {
        let commit = commit?;
        if commit.committed <= held.written {
            break;
        }
        let said = LockMessage::parse(&commit.message);
        let mut locks = said.steps_of(&held.id).filter_map(|step| step.lock.as_ref());
        if let Some(lock) = locks.find(|lock| lock.holder != held.holder) {
            return Ok(Some(lock.holder.clone()));
        }
    }
    Ok(None)
}

fn warning(Held { id, expires, .. }: &Held, taker: Option<Holder>, now: Time) -> String {
    let (typed, left) = (id.typed(), *expires - now);
    let keep = format!("Keep it with `backlock refresh {typed}`.");
    match taker {
        Some(taker) => {
            format!(
                "{taker} has taken {id} since you did. Stop work on it; `backlock log {typed}` shows what happened."
            )
        }
        None if now < *expires => format!("your lock on {id} expires in {left}. {keep}"),
        None => format!("your lock on {id} expired at {expires}, so others can take the item. {keep}"),
    }
}
