//! The rules that keep a live lock with its holder.

use super::{Finding, Rule, Spot, Touched};
use crate::backlog::Field;
use crate::model::holds::{Hold, Reason, Timeline, winner};
use crate::values::{Holder, ItemId, Lock, LockValue, Time};

pub const CLEARED: &str = "has its lock cleared";
/// Only the messages of lock commits tell a lock that was passed on from one that was taken.
const IF_SQUASHED: &str =
    "If the commit squashes others that passed the lock on, only reword it, to include their messages.";

fn held_by(lock: &Lock) -> String {
    format!("{} holds it until {}", lock.holder, lock.expires)
}

/// `stolen-lock`: the change `does` something to a lock that is not its author's.
pub fn stolen(spot: Spot, lock: &Lock, does: &str) -> Finding {
    let message = format!("{} {does}, but {}", spot.name(), held_by(lock));
    let wait = |id: &ItemId| format!(", or wait for this one with `backlock acquire {} --wait 10m`", id.typed());
    let wait = spot.item.as_ref().map(wait).unwrap_or_default();
    let hint = format!("Leave it as `{lock}`. Pick other work with `backlock next`{wait}.");
    Finding::new(Rule::StolenLock, spot, message, hint)
}

pub fn taken(spot: Spot, old: &Lock, new: &Lock) -> Finding {
    stolen(spot, old, &format!("is taken for {}", new.holder))
}

/// Whether the merge driver has just awarded the item to `new`.
fn is_awarded(item: &Touched, old: &Lock, new: &Lock) -> bool {
    item.new_notices().iter().any(|notice| notice.loser == old.holder && notice.winner == new.holder)
}

/// `stolen-lock`, for a change that `yours` are about to commit.
pub fn stolen_now(item: &Touched, yours: &[Holder], now: Time) -> Option<Finding> {
    let spot = || item.item.spot(Field::Lock);
    if let Some((old, new)) = item.replaced(now) {
        let finding = if yours.contains(&old.holder) { by_hand(item, old, new) } else { taken(spot(), old, new) };
        return (!is_awarded(item, old, new)).then_some(finding);
    }
    if item.before.iter().any(|old| old.lock() == item.lock()) {
        return None;
    }
    let old = item.live_before(now).find(|old| !yours.contains(&old.holder))?;
    let does = match item.lock() {
        _ if item.is_removed => "is removed",
        LockValue::Free => CLEARED,
        LockValue::Unreadable(_) => "has its lock overwritten",
        LockValue::Held(new) if new.holder == old.holder && new.expires < old.expires => "has its lock cut short",
        LockValue::Held(_) => return None,
    };
    Some(stolen(spot(), old, does))
}

fn by_hand(item: &Touched, old: &Lock, new: &Lock) -> Finding {
    let (id, to) = (item.item.id(), crate::values::text::shell_word(new.holder.as_str()));
    let message = format!("the live lock on {id} is changed by hand from {} to {}", old.holder, new.holder);
    let hint = format!("Put `{old}` back, then run `backlock handoff {} --to {to}`.", id.typed());
    Finding::new(Rule::StolenLock, item.item.spot(Field::Lock), message, hint)
}

/// `stolen-lock`, for an acquire in a file while the ledger has the item locked.
pub fn stolen_from_ledger(item: &Touched, in_ledger: &Lock, yours: &[Holder], now: Time) -> Option<Finding> {
    let new = item.acquired(now)?;
    let is_anothers = new.holder != in_ledger.holder && !yours.contains(&in_ledger.holder);
    is_anothers.then(|| taken(item.item.spot(Field::Lock), in_ledger, new))
}

/// `stolen-lock`, for a commit that puts `new` in the place of `old`, given what is known to have ended by then.
pub fn stolen_then(item: &Touched, timeline: &Timeline, old: &Hold, new: &Hold) -> Option<Finding> {
    // In a tie, the name gives no right to write over a lock.
    let has_won = matches!(winner(old, new), (won, why) if won == new && why != Reason::Name);
    let is_fair = has_won || timeline.end_of(old).is_some() || is_awarded(item, &old.lock, &new.lock);
    let finding = (!is_fair).then(|| taken(item.item.spot(Field::Lock), &old.lock, &new.lock))?;
    Some(Finding { hint: format!("{}\n{IF_SQUASHED}", finding.hint), ..finding })
}

/// `stolen-lock`, for a merge that keeps the hold of one parent and drops that of another.
pub fn misresolved(item: &Touched, timeline: &Timeline, dropped: &Hold, kept: &Hold) -> Option<Finding> {
    let is_noticed =
        item.item.notices().any(|notice| notice.winner == *kept.holder() && notice.loser == *dropped.holder());
    let came_second = kept.exactly_acquired().is_some() && winner(dropped, kept) == (dropped, Reason::AcquiredFirst);
    let is_stolen = came_second && !is_noticed && timeline.end_of(dropped).is_none();
    is_stolen.then(|| taken(item.item.spot(Field::Lock), &dropped.lock, &kept.lock))
}

/// `locked-edit`, under someone else's live `lock`.
pub fn locked_edit(touched: &Touched, lock: &Lock) -> Option<Finding> {
    let Touched { before, item, .. } = touched;
    let (part, spot) = match before[..] {
        [] => return None,
        _ if touched.sets(|unit| &unit.status) => ("Status", item.spot(Field::Status)),
        _ if touched.sets(|unit| &unit.test) => ("Test", item.spot(Field::Test)),
        _ if touched.is_removed || edits_body(touched) => ("body", item.heading()),
        _ => return None,
    };
    let message = format!("the {part} of {} is changed, but {}", item.id(), held_by(lock));
    let hint =
        format!("Leave the change to {}, or agree on it first; `backlock status` shows who holds what.", lock.holder);
    Some(Finding::new(Rule::LockedEdit, spot, message, hint))
}

fn edits_body(touched: &Touched) -> bool {
    let words = touched.item.words();
    match &touched.before[..] {
        [only] => only.words() != words,
        // A merge joins what its parents say, and only what none of them said is its own.
        parents => {
            let known: rustc_hash::FxHashSet<Vec<u8>> = parents.iter().flat_map(|parent| parent.words()).collect();
            words.iter().any(|word| !known.contains(word))
        }
    }
}

/// `lock-off-ref`, under the shared-ref protocol.
pub fn lock_off_ref(item: &Touched, at: Time, lock_ref: &str) -> Option<Finding> {
    let id = item.item.id();
    let message = format!("{id} is locked in its file, but this project takes its locks on {lock_ref}");
    let hint = format!("Put its Lock back as it was, then run `backlock acquire {}`.", id.typed());
    item.acquired(at).map(|_| Finding::new(Rule::LockOffRef, item.item.spot(Field::Lock), message, hint))
}
