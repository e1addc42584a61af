//! What is to be written into an item, and the replacements in a text that do it.

use std::ops::Range;

use bstr::ByteSlice;

use super::Item;
use super::lines::{self, inline};
use crate::values::text::line_end;
use crate::values::{LockValue, Status};

pub const NOTE_LABELS: [&str; 2] = ["Notes", "Blocker"];

/// A release's note and blocker, each with its label.
pub fn labelled_notes(note: &Option<String>, blocker: &Option<String>) -> Vec<(&'static str, String)> {
    NOTE_LABELS.into_iter().zip([note, blocker]).filter_map(|(label, text)| Some((label, text.clone()?))).collect()
}

/// A status, and how it was written if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelled {
    pub status: Status,
    pub spelling: Option<Vec<u8>>,
}

impl From<Status> for Spelled {
    fn from(status: Status) -> Self {
        Spelled { status, spelling: None }
    }
}

impl Spelled {
    /// The value that says it in a field of the item, with the remarks of the `old` one.
    pub(super) fn in_place_of(&self, old: &[u8], item: &Item) -> Vec<u8> {
        item.words().respelled(old, &self.status, self.spelling.as_deref())
    }
}

/// What a layout is asked to write. Whatever is `None` stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Rewrite {
    pub lock: Option<LockValue>,
    pub status: Option<Spelled>,
    pub test: Option<String>,
    /// As it is to be written.
    pub deps: Option<Vec<u8>>,
    pub notes: Vec<(&'static str, String)>,
    pub is_in_ledger: bool,
}

impl Rewrite {
    /// Whether the item will be taken to have this Status with none written.
    pub(super) fn assumes(&self, status: &Status, item: &Item) -> bool {
        *status == item.assumed_status(self.lock.clone().unwrap_or_else(|| item.unit().lock) != LockValue::Free)
    }

    /// The notes as `**Label:** text`, with `name` before the text. A Test that has no field comes first. A command that
    /// is run again after a crash finds its notes among the last lines `above`, and adds them once.
    pub(super) fn new_notes(&self, has_test_field: bool, name: &str, above: &[&[u8]]) -> Vec<String> {
        let test = if has_test_field { None } else { self.test.clone().map(|test| ("Test", test)) };
        let notes = test.iter().chain(&self.notes);
        let last = above.iter().rev().filter(|line| !lines::is_blank(line)).take(notes.clone().count());
        let notes = notes.map(|(label, text)| format!("{} {name}{}", note_start(label), inline(text)));
        notes.filter(|note| !last.clone().any(|line| lines::without_end(line).ends_with(note.as_bytes()))).collect()
    }
}

/// Replacements in a source text. They must not overlap.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, Vec<u8>)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, bytes: impl Into<Vec<u8>>) {
        self.0.push((range, bytes.into()));
    }

    /// Adds `text` below the line that ends at `end`. A file with no last newline still has none afterwards.
    pub fn insert_below(&mut self, source: &[u8], end: usize, text: &[u8]) {
        let eol = line_end(source).as_bytes();
        let text = lines::without_end(text);
        let is_closed = source.get(..end).is_none_or(|above| above.ends_with(b"\n"));
        self.replace(end..end, if is_closed { [text, eol].concat() } else { [eol, text].concat() });
    }

    /// Replaces `old`, which starts at an offset.
    pub(super) fn replace_at(&mut self, at: usize, old: &[u8], new: impl Into<Vec<u8>>) {
        self.replace(at..at + old.len(), new);
    }

    pub fn apply(mut self, source: &[u8]) -> Vec<u8> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let mut result = Vec::with_capacity(source.len() + 256);
        let mut done = 0;
        for (range, bytes) in self.0 {
            result.extend_from_slice(&source[done..range.start.max(done)]);
            result.extend(bytes);
            done = done.max(range.end);
        }
        result.extend_from_slice(&source[done..]);
        result
    }
}

pub(super) fn note_start(label: &str) -> String {
    format!("**{label}:**")
}

/// `text` and, below it, the lines of `notes` that it lacks. `None` unless each is a note with one of these labels.
pub fn notes_below(text: &[u8], notes: &[u8], labels: &[&str]) -> Option<Vec<u8>> {
    let is_note = |line: &&[u8]| labels.iter().any(|label| line.starts_with_str(note_start(label)));
    let added: Vec<&[u8]> = notes.lines().filter(|line| !line.trim_ascii().is_empty()).collect();
    let (eol, is_missing) = (line_end(notes).as_bytes(), |line: &&&[u8]| text.lines().all(|known| known != **line));
    let below = added.iter().filter(is_missing).flat_map(|line| [eol, line, eol]);
    added.iter().all(is_note).then(|| [text].into_iter().chain(below).collect::<Vec<_>>().concat())
}

impl Item<'_> {
    /// Adds the edits that give the item these values. `source` is the text that it was found in.
    pub fn write(&self, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        self.layout.syntax().write(self, rewrite, source, edits);
    }

    /// Its own text with these values.
    pub fn rewritten(&self, rewrite: &Rewrite) -> Vec<u8> {
        let mut edits = Edits::default();
        Item { at: 0, ..self.clone() }.write(rewrite, self.text, &mut edits);
        edits.0.retain(|(range, _)| range.end <= self.text.len());
        edits.apply(self.text)
    }
}
