//! What a lock means: its value, its holder and its times.
//! Pure: nothing here touches a file, git or the clock.

mod holder;
mod time;
mod value;

pub use holder::Holder;
pub use time::{BadTime, Span, Time};
pub use value::{BadLock, FREE, Lock, LockValue, is_nothing, written};
