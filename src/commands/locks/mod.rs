//! Taking, keeping, passing on and giving up the lock on an item.

pub mod acquire;
pub mod next;
pub mod refresh;
pub mod release;
pub mod reminders;
pub mod takeover;
pub mod targets;
pub mod transfer;
pub mod waiting;
pub mod worktree;
