//! The Markdown backlog, read without loss: a document keeps its source bytes and knows where each part lies, so
//! whatever an edit does not touch is written back as it was. Only `layouts` knows how an item is written. Pure.

pub mod archive;
mod body;
mod compare;
mod content;
mod document;
mod edit;
mod entry;
pub mod fields;
mod file;
mod filing;
mod format;
mod html;
mod item;
mod label;
mod layouts;
pub mod lines;
pub mod lookup;
pub mod markdown;
pub mod notice;
mod recognise;
mod spelling;
mod strays;
pub mod summary;
pub mod table;
mod unread;
mod values;
mod vocabulary;
pub mod yaml;

pub use body::{has_body, with_body};
use camino::Utf8Path;
pub use compare::{ItemChange, compare};
pub use content::Content;
pub use document::{Document, Part};
pub use edit::{Amendment, Edits, NOTE_LABELS, Rewrite, Spelled, StatusChange, amend, labelled_notes, notes_below};
pub use entry::{Entry, Pace, Standing, Unit, foremost};
pub use fields::Field;
pub use file::{BacklogFile, Placed};
pub use filing::{Draft, Filed, Numbering, Unfileable};
pub use format::{Choices, Format, LayoutName};
pub use item::{Item, Parts};
pub use notice::{Notice, is_notice};
pub use recognise::{Name, keeps_the_words, successors};
pub use unread::Unread;
pub use values::{is_field_name, same_value};
pub use vocabulary::Vocabulary;

/// Whether the file is one for closed or deferred items.
pub fn is_archive(path: &Utf8Path) -> bool {
    matches!(path.file_name(), Some("ARCHIVE.md" | "FUTURE.md"))
}

#[cfg(test)]
mod tests;
