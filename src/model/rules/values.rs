//! The rules about what an item's Lock and Status say.

use super::{Finding, Rule, Spot, Touched};
use crate::backlog::{Field, Unit};
use crate::values::{FREE, Lock, LockValue, Span, Status, Time};

const RECHECK: &str = "then run `backlock check`";

/// `lock-syntax`, `holder-id` and `ttl-ceiling`, for a Lock that the change writes.
pub fn written_lock(item: &Touched, at: Time, max_ttl: Span) -> Vec<Finding> {
    if !item.sets(|unit| &unit.lock) || *item.lock() == LockValue::Free {
        return Vec::new();
    }
    let mut found = lock_value(item.lock(), &item.item.spot(Field::Lock), at, max_ttl);
    if item.before.iter().any(|old| old.lock().holder() == item.lock().holder()) {
        found.retain(|finding| finding.rule != Rule::HolderId);
    }
    found
}

/// The same three rules, for a Lock wherever it is kept.
pub fn lock_value(value: &LockValue, spot: &Spot, at: Time, max_ttl: Span) -> Vec<Finding> {
    match value {
        LockValue::Free => Vec::new(),
        LockValue::Unreadable(why) => vec![Finding::new(
            Rule::LockSyntax,
            spot.clone(),
            format!("the Lock of {} cannot be read: {why}", spot.name()),
            format!("Write `{FREE}`, or a holder and an expiry such as `ann-laptop@2026-04-18T16:00Z`, {RECHECK}."),
        )],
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
    (lock.expires > latest + Span::minutes(1)).then(|| {
        let message = format!(
            "the lock on {} runs until {}, which is {} ahead; max-ttl is {max_ttl}",
            spot.name(),
            lock.expires,
            lock.expires - at
        );
        let hint =
            format!("Set the expiry to {} or earlier; `backlock refresh` extends it later.", latest.rounded_up());
        Finding::new(Rule::TtlCeiling, spot.clone(), message, hint)
    })
}

pub fn is_locked_and_closed(unit: &Unit) -> bool {
    unit.status.is_closed() && unit.lock.held().is_some()
}

pub fn lock_on_closed(touched: &Touched) -> Option<Finding> {
    let Touched { item, .. } = touched;
    let lock = item.lock().held().filter(|_| touched.becomes(is_locked_and_closed))?;
    Some(Finding::new(
        Rule::LockOnClosed,
        item.spot(Field::Lock),
        format!("{} is {}, but is still locked by {}", item.id(), item.unit().status, lock.holder),
        format!("Set its Lock to `{FREE}`; for one that is committed, `backlock sweep --fix` does that."),
    ))
}

/// `coupled-fields`. The caller leaves out an item whose lock is in the ledger.
pub fn in_progress_unlocked(touched: &Touched) -> Option<Finding> {
    let id = touched.item.id();
    touched.becomes(|unit| unit.status == Status::InProgress && unit.lock == LockValue::Free).then(|| {
        Finding::new(
            Rule::CoupledFields,
            touched.item.spot(Field::Status),
            format!("{id} is in-progress, but nobody holds its lock"),
            format!("Run `backlock acquire {}`, or set its Status back to `ready`.", id.typed()),
        )
    })
}

/// `coupled-fields`
pub fn blocked_locked(touched: &Touched) -> Option<Finding> {
    let id = touched.item.id();
    let is_both = touched.becomes(|unit| unit.status == Status::Blocked && unit.lock.held().is_some());
    touched.lock().holder().filter(|_| is_both).map(|holder| {
        Finding::new(
            Rule::CoupledFields,
            touched.item.spot(Field::Lock),
            format!("{id} is blocked, but is still locked by {holder}"),
            format!("Its holder frees it with `backlock release {} --status blocked`.", id.typed()),
        )
    })
}
