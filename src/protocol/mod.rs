//! The lock and claim commands, as use cases that the command line and the MCP server share. Each decides on a fresh
//! board and leaves the writing to [`write`], so both protocols stand behind the same decisions.

mod acquire;
mod claims;
mod conflicts;
mod done;
mod fetch;
mod filing;
mod heartbeat;
mod ids;
mod next;
mod queue;
mod refresh;
mod release;
mod run;
mod session;
mod set;
mod status;
mod sweep;
mod sync;
mod takeover;
mod transfer;
mod upkeep;
mod waiting;
mod worktree;
mod write;

pub use acquire::{Acquire, Acquired, Terms, acquire};
pub use claims::{ClaimReport, ClaimRequest, claim, intent, pattern, reach, unclaim};
pub use done::done;
use fetch::Reads;
pub use fetch::{Freshness, look};
pub use filing::{Filing, file};
pub use heartbeat::{heartbeat, keep_beating, sign_off};
pub use ids::with_fresh_id;
pub use next::{acquire_next, next};
pub use refresh::{Changed, Refresh, refresh};
pub use release::{Release, release};
pub use run::{Run, run};
pub use session::{Aside, Session};
pub use set::{Set, set};
pub use status::{Listing, StatusReport, status};
pub use sweep::{Leftover, Tidy, sweep};
pub use sync::{SyncMode, Synced, sync};
pub use transfer::{Override, Targets, Victim, handoff, override_holds};
pub use upkeep::{Concern, keep_alive, upkeep_interval};
pub use write::Remarks;
