//! The rules about what an item's Lock and Status say.

use super::{Finding, Rule, Spot, Touched};
use crate::backlog::{Field, Unit};
use crate::values::{FREE, Lock, LockValue, Span, Status, Time};

/// Every rule here but [`in_progress_unlocked`], for what a change does to an item.
pub fn of_item(item: &Touched, at: Time, max_ttl: Span) -> Vec<Finding> {
    let mut found = Vec::new();
    if item.sets(|unit| &unit.lock) && *item.lock() != LockValue::Free {
        found = lock_value(item.lock(), &item.item.spot(Field::Lock), at, max_ttl);
        let is_known = item.before.iter().any(|old| old.lock().holder() == item.lock().holder());
        found.retain(|finding| !is_known || finding.rule != Rule::HolderId);
    }
    found.into_iter().chain(lock_on_closed(item)).chain(blocked_locked(item)).collect()
}

/// `lock-syntax`, `holder-id` and `ttl-ceiling`, for a Lock wherever it is kept.
pub fn lock_value(value: &LockValue, spot: &Spot, at: Time, max_ttl: Span) -> Vec<Finding> {
    match value {
        LockValue::Free => Vec::new(),
        LockValue::Unreadable(why) => {
            let message = format!("the Lock of {} cannot be read: {why}", spot.name());
            let lock = "a holder and an expiry such as `ann-laptop@2026-04-18T16:00Z`";
            let hint = format!("Write `{FREE}`, or {lock}, then run `backlock check`.");
            vec![Finding::new(Rule::LockSyntax, spot.clone(), message, hint)]
        }
        LockValue::Held(lock) => {
            holder_id(lock, spot).into_iter().chain(ttl_ceiling(lock, spot, at, max_ttl)).collect()
        }
    }
}

fn holder_id(lock: &Lock, spot: &Spot) -> Option<Finding> {
    let message = format!("{} is locked as `{lock}`, but {}", spot.name(), lock.holder.fault()?);
    let hint = "Name a person or agent and a session, such as ann-laptop; `backlock whoami` prints yours.";
    Some(Finding::new(Rule::HolderId, spot.clone(), message, hint))
}

fn ttl_ceiling(lock: &Lock, spot: &Spot, at: Time, max_ttl: Span) -> Option<Finding> {
    let latest = at + max_ttl;
    if lock.expires <= latest + Span::minutes(1) {
        return None;
    }
    let (name, until, ahead) = (spot.name(), lock.expires, lock.expires - at);
    let message = format!("the lock on {name} runs until {until}, which is {ahead} ahead; max-ttl is {max_ttl}");
    let hint = format!("Set the expiry to {} or earlier; `backlock refresh` extends it later.", latest.rounded_up());
    Some(Finding::new(Rule::TtlCeiling, spot.clone(), message, hint))
}

pub fn is_locked_and_closed(unit: &Unit) -> bool {
    unit.status.is_closed() && unit.lock.held().is_some()
}

pub fn lock_on_closed(touched: &Touched) -> Option<Finding> {
    let item = touched.becomes(is_locked_and_closed)?;
    let message = format!("{} is {}, but is still locked by {}", item.id(), item.unit().status, item.lock().holder()?);
    let hint = format!("Set its Lock to `{FREE}`; for one that is committed, `backlock sweep --fix` does that.");
    Some(Finding::new(Rule::LockOnClosed, item.spot(Field::Lock), message, hint))
}

/// `coupled-fields`. The caller leaves out an item whose lock is in the ledger.
pub fn in_progress_unlocked(touched: &Touched) -> Option<Finding> {
    let item = touched.becomes(|unit| unit.status == Status::InProgress && unit.lock == LockValue::Free)?;
    let message = format!("{} is in-progress, but nobody holds its lock", item.id());
    let hint = format!("Run `backlock acquire {}`, or set its Status back to `ready`.", item.id().typed());
    Some(Finding::new(Rule::CoupledFields, item.spot(Field::Status), message, hint))
}

/// `coupled-fields`
fn blocked_locked(touched: &Touched) -> Option<Finding> {
    let item = touched.becomes(|unit| unit.status == Status::Blocked && unit.lock.held().is_some())?;
    let message = format!("{} is blocked, but is still locked by {}", item.id(), item.lock().holder()?);
    let hint = format!("Its holder frees it with `backlock release {} --status blocked`.", item.id().typed());
    Some(Finding::new(Rule::CoupledFields, item.spot(Field::Lock), message, hint))
}
