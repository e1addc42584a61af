//! Changing an item's fields and adding lines to it, leaving every other byte alone.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use camino::Utf8Path;
use rustc_hash::FxHashMap;

use super::values::with_values;
use super::{Document, Field, Format, Item, Standing, lines, table};
use crate::values::text::{NotText, line_end, one_line};
use crate::values::{ItemId, LockValue, Status};

pub const NOTE_LABELS: [&str; 2] = ["Notes", "Blocker"];

/// A release's note and blocker, each with its label.
pub fn labelled_notes(note: &Option<String>, blocker: &Option<String>) -> Vec<(&'static str, String)> {
    NOTE_LABELS.into_iter().zip([note, blocker]).filter_map(|(label, text)| Some((label, text.clone()?))).collect()
}

/// What a command does to one item. It is applied to each version of the file (committed, staged, working) in turn.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// The item's ID and title in each version, since a task may have been renumbered or reworded between them.
    pub names: Vec<(ItemId, String)>,
    /// `None` leaves the Lock as it is.
    pub lock: Option<LockValue>,
    pub status: StatusChange,
    pub test: Option<String>,
    /// Names and values of any other fields.
    pub fields: Vec<(String, String)>,
    /// Labels and texts, each added to the item as `**Label:** text`.
    pub notes: Vec<(&'static str, String)>,
    /// Whether the ledger has the Status, so that one which the layout cannot spell need not be written.
    pub is_in_ledger: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StatusChange {
    #[default]
    Keep,
    /// `backlog` and `ready` become `in-progress`.
    Start,
    /// `in-progress` goes back to what the acquire found.
    Stop(Spelled),
    Set(Status),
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

impl StatusChange {
    pub fn applied_to(&self, status: &Status) -> Status {
        match (self, status) {
            (StatusChange::Start, Status::Backlog | Status::Ready) => Status::InProgress,
            (StatusChange::Stop(found), Status::InProgress) => found.status.clone(),
            (StatusChange::Set(new), _) => new.clone(),
            _ => status.clone(),
        }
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
    /// Whether the item has a Lock with a holder afterwards.
    pub(super) fn leaves_held(&self, item: &Item) -> bool {
        self.lock.clone().unwrap_or_else(|| item.unit().lock) != LockValue::Free
    }

    /// The notes as `**Label:** text`, with `name` before the text. A command that is run again after a crash finds
    /// its notes among the `last` lines, and adds them once.
    pub(super) fn new_notes<'a>(&self, name: &str, last: impl Iterator<Item = &'a [u8]> + Clone) -> Vec<String> {
        let notes = self.notes.iter().map(|(label, text)| format!("{} {name}{}", note_start(label), inline(text)));
        let last = last.filter(|line| !lines::is_blank(line)).take(self.notes.len());
        notes.filter(|note| !last.clone().any(|line| lines::without_end(line).ends_with(note.as_bytes()))).collect()
    }

    /// Adds the notes to the end of an item, each as a paragraph.
    pub(super) fn append_notes(&self, item: &Item, source: &[u8], edits: &mut Edits) {
        for note in self.new_notes("", lines::split(item.text).into_iter().rev()) {
            edits.insert_below(source, item.at + item.text.len(), format!("{}{note}", line_end(source)).as_bytes());
        }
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

    /// Only those that lie in the first `length` bytes.
    pub(super) fn within(mut self, length: usize) -> Self {
        self.0.retain(|(range, _)| range.end <= length);
        self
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

/// A user's text as part of a line of Markdown, where it can neither open nor close a comment.
pub(super) fn inline(text: &str) -> String {
    one_line(text).replace("<!--", "<\\!--").replace("-->", "--\\>")
}

#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("cannot be read: {0}")]
    NotText(#[from] NotText),
    #[error("is laid out so that a change to {0} would not read back, or would alter other items")]
    Garbled(ItemId),
    #[error("has {0} in a table with no `{1}` column")]
    NoColumn(ItemId, String),
}

impl Amendment {
    /// An item with the same title is the same one. So is one with the same ID, unless that is another's by now.
    fn item_in<'d, 'a>(&self, by_id: &FxHashMap<&ItemId, Vec<&'d Item<'a>>>) -> Option<&'d Item<'a>> {
        let named = self
            .names
            .iter()
            .flat_map(|(id, title)| by_id.get(id).into_iter().flatten().map(move |item| (*item, title)));
        let is_kept = self.names.len() > 1 && self.names.iter().all(|(id, _)| *id == self.names[0].0);
        let found = named.filter(|(item, title)| is_kept || item.id.is_numbered() || item.title() == **title);
        found.min_by_key(|(item, _)| item.standing).map(|(item, _)| item)
    }

    fn for_item(&self, item: &Item, document: &Document) -> Rewrite {
        let unit = item.unit();
        let status = self.status.applied_to(&unit.status);
        let is_asked = status != unit.status || matches!(self.status, StatusChange::Set(_));
        let spelling = || match &self.status {
            StatusChange::Stop(Spelled { spelling: Some(found), .. }) => Some(found.clone()),
            _ => item.layout.spelling(document, item, &status),
        };
        let status = (is_asked && item.standing != Standing::Struck)
            .then(|| Spelled { spelling: spelling(), status: status.clone() });
        let lock = self.lock.clone().filter(|lock| *lock != unit.lock);
        let (test, notes) = (self.test.clone(), self.notes.clone());
        Rewrite { lock, status, test, deps: None, notes, is_in_ledger: self.is_in_ledger }
    }
}

/// The text with the amendments made. Those for items that it lacks are passed over.
pub fn amend(
    source: &[u8],
    path: &Utf8Path,
    format: &Arc<Format>,
    amendments: &[Amendment],
) -> Result<Vec<u8>, Unwritable> {
    // With a last newline, every line can be removed or followed alike.
    let added = if source.ends_with(b"\n") { "" } else { line_end(source) };
    let mut closed = [source, added.as_bytes()].concat();
    // One field of each item at a time, since two may be on one line.
    for turn in 0..amendments.iter().map(|each| each.fields.len()).max().unwrap_or(0) {
        let document = Document::parse(&closed, path, format)?;
        let by_id = document.by_id();
        let values: Vec<_> =
            amendments.iter().filter_map(|each| each.item_in(&by_id).zip(each.fields.get(turn))).collect();
        closed = with_values(&document, &values)?;
    }
    let document = Document::parse(&closed, path, format)?;
    let by_id = document.by_id();
    let found =
        amendments.iter().filter_map(|each| each.item_in(&by_id).map(|item| (item, each.for_item(item, &document))));
    let rewrites: Vec<(&Item, Rewrite)> = found.collect();
    let mut edits = Edits::default();
    rewrites.iter().for_each(|(item, rewrite)| item.write(rewrite, &closed, &mut edits));
    follow_in_summaries(&document, &rewrites, &mut edits);
    let mut result = edits.apply(&closed);
    if result != closed {
        verify(&document, &Document::parse(&result, path, format)?, &rewrites)?;
    }
    result.truncate(result.strip_suffix(added.as_bytes()).map_or(result.len(), <[u8]>::len));
    Ok(result)
}

/// A new line can change what the lines around it are, so the result is read before it is believed.
fn verify(before: &Document, after: &Document, rewrites: &[(&Item, Rewrite)]) -> Result<(), Unwritable> {
    let has_same_items = before.items().map(|item| &item.id).eq(after.items().map(|item| &item.id));
    let new: FxHashMap<usize, &Item> = before.items().map(|item| item.at).zip(after.items()).collect();
    let is_garbled = |(item, rewrite): &&(&Item, Rewrite)| {
        !has_same_items || rewrite.lock.as_ref().is_some_and(|lock| new[&item.at].unit().lock != *lock)
    };
    rewrites.iter().find(is_garbled).map_or(Ok(()), |(item, _)| Err(Unwritable::Garbled(item.id.clone())))
}

/// Gives the summary's row of each item its new Status.
fn follow_in_summaries(document: &Document, rewrites: &[(&Item, Rewrite)], edits: &mut Edits) {
    let changed = rewrites.iter().filter(|_| document.rows.is_empty()).filter_map(|(item, rewrite)| {
        Some((&item.id, (item.words(), rewrite.status.as_ref().filter(|new| new.status != item.unit().status)?)))
    });
    let statuses: FxHashMap<&ItemId, _> = changed.collect();
    for summary in if statuses.is_empty() { Vec::new() } else { document.summaries() } {
        let Some(column) = summary.column(Field::Status) else { continue };
        for row in &summary.rows {
            let Some(((words, new), old)) = statuses.get(&row.id()).zip(summary.cell(row.line, column)) else {
                continue;
            };
            let example = words.commonest(&new.status, summary.values(column));
            let value = table::escape(&words.respelled(old, &new.status, example));
            edits.replace(row.at..row.at + row.line.len(), summary.with_cell(row.line, column, &value));
        }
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
