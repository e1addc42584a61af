//! The values that every layer speaks in: IDs, Statuses, locks, times, commit messages, patterns and errors.
//! Pure: nothing here touches a file, git or the clock.

mod commit;
mod error;
mod holder;
pub mod id;
mod lock;
pub mod message;
pub mod pattern;
pub mod status;
pub mod text;
mod time;

pub use commit::{Id, parse_id, short};
pub use error::{Context, Error, Kind, Result};
pub use holder::Holder;
pub use id::{ItemId, Serial};
pub use lock::{BadLock, FREE, Lock, LockValue, is_nothing, written};
pub use status::Status;
pub use time::{BadTime, Span, Time};
