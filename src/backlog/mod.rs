//! The Markdown backlog, read without loss: a document keeps its source bytes and knows where each part lies, so
//! whatever an edit does not touch is written back as it was. Only `layouts` knows how an item is written. Pure.

mod amend;
pub mod archive;
mod body;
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
mod reading;
mod source;
mod spelling;
mod strays;
pub mod summary;
pub mod table;
mod titles;
mod unread;
mod values;
mod vocabulary;
pub mod yaml;

pub use amend::{Amendment, StatusChange, amend};
pub use body::{has_body, with_body};
pub use content::Content;
pub use document::{Document, Filed, Part};
pub use edit::{Edits, NOTE_LABELS, Rewrite, Spelled, labelled_notes, notes_below};
pub use entry::{Entry, foremost};
pub use file::{BacklogFile, Placed};
pub use filing::{Draft, Numbering, Unfileable};
pub use format::{Choices, Field, Format, LayoutName, Meaning, is_archive};
pub use item::{Item, Pace, Parts, Standing, Turn};
pub use label::{plain_words, split_code};
pub use notice::{Notice, is_notice};
pub use reading::Unit;
pub use unread::Unread;
pub use values::{is_field_name, same_value};
pub use vocabulary::Vocabulary;

// What the files of this folder share among themselves.
use document::{Found, LeftOut};
use fields::{FieldBlock, FieldLine};
use item::Context;
use label::{Label, numbering};
use markdown::{Kind, Line, Lines};
use reading::{Reading, Value};
use source::File;
use summary::{SummaryRow, Table};

#[cfg(test)]
mod tests;
