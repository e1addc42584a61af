//! Reads the trunk, the branches, the ledger and the working tree into plain facts, and has the model decide on them.
//! The result is a [`Snapshot`]. Commands, reports, hooks and the server all ask that. Nothing here writes but a cache.

mod branches;
mod content;
mod found;
mod gathered;
mod handed_in;
pub mod history;
mod landed;
mod locks;
mod lookup;
mod losses;
mod named;
mod naming;
mod order;
mod overlay;
mod past;
mod pending;
mod progress;
mod records;
mod snapshot;
mod synced;
mod title_index;
mod traces;
pub mod trunk;
mod versions;
mod view;
pub mod work;
pub mod written;

pub use branches::{Branch, SYNC_BRANCH};
pub use named::is_taken_as;
pub use overlay::Overlay;
pub use past::PastHold;
pub use pending::Outlook;
pub use snapshot::{Scope, Snapshot};
pub use synced::Version;
pub use traces::{Traces, Tracker, ids_in};
pub use view::View;
