//! The lock and claim commands, as use cases that the command line and the MCP server share. Each decides on a fresh
//! snapshot and leaves the writing to [`write`], so both protocols stand behind the same decisions.

pub mod backlog;
pub mod claims;
pub mod fetch;
mod holders;
pub mod job_worktrees;
mod landing;
pub mod locks;
pub mod messages;
mod queue;
mod restore;
mod session;
mod upkeep;
pub mod write;

pub use backlog::filing::{NewItem, file};
pub use backlog::ids::with_fresh_id;
pub use backlog::set::set;
pub use backlog::sweep::{Leftover, Tidy, sweep};
pub use backlog::sync::{SyncMode, Synced, sync, unsynced};
pub use claims::heartbeat::{heartbeat, sign_off};
pub use claims::{ClaimReport, ClaimRequest, claim, intent, pattern, reach, unclaim};
pub use fetch::{Freshness, Reads, look};
pub use landing::done::done;
pub use landing::pushing::{Pushed, note_pushed_work, renew_at_push};
pub use locks::acquire::{Acquire, Acquired, Terms, acquire};
pub use locks::next::{Condition, Filter, acquire_next, first_offer, next};
pub use locks::refresh::{Changed, Refresh, refresh};
pub use locks::release::{Release, release};
pub use locks::transfer::{Override, Victim, handoff, override_holds};
pub use messages::inbox::{Inbox, Selection, inbox, receive};
pub use messages::say::say;
pub use restore::{Restoration, restore};
pub use session::{Aside, Session};
pub use upkeep::{Concern, keep_alive, keep_beating, upkeep_interval};
pub use write::Remarks;
