//! What the ledger keeps of an item, as text and as data. `docs/reference/ledger.md` gives the format.

mod finish;
mod item;
mod tries;
mod waiting;

pub use finish::{Finish, LineChange, Sample, Unpushed, Work};
pub use item::{Anchor, Outcome, Record};
pub use tries::{Failure, Tries};
pub use waiting::{Edit, FieldEdit, Waiting};
