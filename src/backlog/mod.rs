//! The Markdown backlog, read without loss: a document keeps its source bytes and knows where each part lies, so
//! whatever an edit does not touch is written back as it was. Pure.

mod document;
mod edit;
mod entry;
pub mod fields;
mod filing;
mod id;
pub mod lines;
mod sheet;
mod status;
pub mod summary;
pub mod table;

pub use document::{Block, Document, Item, Part};
pub use edit::{Amendment, Edits, StatusChange, amend, notes_below};
pub use entry::{Entry, Unit};
pub use fields::Field;
pub use filing::{Draft, file_item};
pub use id::{ItemId, Serial};
pub use sheet::{Change, Placed, Sheet, compare};
pub use status::Status;

#[cfg(test)]
mod tests;
