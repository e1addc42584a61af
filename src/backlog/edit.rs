//! Changing an item's fields and adding lines to it, leaving every other byte alone.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::fields::{FieldBlock, without_backticks};
use super::{Document, Field, Item, ItemId, Status, lines, table};
use crate::lock::{self, LockValue};
use crate::text::{line_end, one_line};

/// What a command does to one item. It is applied to each version of the file (committed, staged, working) in turn.
#[derive(Clone, Debug)]
pub struct Amendment {
    pub id: ItemId,
    /// `None` leaves the Lock as it is.
    pub lock: Option<LockValue>,
    pub status: StatusChange,
    pub test: Option<String>,
    /// Labels and texts, each appended to the body as `**Label:** text`.
    pub notes: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusChange {
    Keep,
    /// `backlog` and `ready` become `in-progress`.
    Start,
    /// `in-progress` goes back to `ready`.
    Stop,
    Set(Status),
}

impl StatusChange {
    pub fn applied_to(&self, status: &Status) -> Status {
        match (self, status) {
            (StatusChange::Start, Status::Backlog | Status::Ready) => Status::InProgress,
            (StatusChange::Stop, Status::InProgress) => Status::Ready,
            (StatusChange::Set(new), _) => new.clone(),
            _ => status.clone(),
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
        self.replace(
            end..end,
            if source[..end].ends_with(b"\n") { [text, eol].concat() } else { [eol, text].concat() },
        );
    }

    pub fn apply(mut self, source: &[u8]) -> Vec<u8> {
        self.0.sort_by_key(|(range, _)| range.start);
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

impl Status {
    /// This status in place of the one in a cell or field, keeping the decoration and remarks around that one.
    pub fn written_over(&self, old: &[u8]) -> Vec<u8> {
        let new = table::escape(&inline(&self.to_string()));
        match Status::find(old) {
            Some((status, _)) if status == *self => old.to_vec(),
            Some((_, name)) => [&old[..name.start], new.as_bytes(), &old[name.end..]].concat(),
            None => new.into_bytes(),
        }
    }
}

/// The document's text with the amendments made. Those for items that it lacks are passed over.
pub fn amend(document: &Document, amendments: &[Amendment]) -> Vec<u8> {
    let mut wanted: FxHashMap<&ItemId, &Amendment> = amendments.iter().map(|each| (&each.id, each)).collect();
    let mut edits = Edits::default();
    let mut statuses = FxHashMap::default();
    for item in document.items() {
        if let Some(amendment) = wanted.remove(&item.id) {
            statuses.extend(amend_item(document.source, item, amendment, &mut edits).map(|status| (&item.id, status)));
        }
    }
    for summary in if statuses.is_empty() { Vec::new() } else { document.summaries() } {
        let Some(column) = summary.column(Field::Status) else { continue };
        for row in &summary.rows {
            if let Some((status, old)) =
                statuses.get(&row.id()).and_then(|status| Some((status, summary.cell(row.line, column)?)))
            {
                edits.replace(
                    row.at..row.at + row.line.len(),
                    summary.with_cell(row.line, column, &status.written_over(old)),
                );
            }
        }
    }
    edits.apply(document.source)
}

/// Gives the item's new Status, if it changed.
fn amend_item(source: &[u8], item: &Item, amendment: &Amendment, edits: &mut Edits) -> Option<Status> {
    let fields = item.fields();
    let unit = item.unit();
    let old = |field| fields.get(field).map_or(&b""[..], |line| line.written());
    let in_old_backticks = |field, value: String| {
        let in_code = without_backticks(old(field)).len() < old(field).len() && !value.contains('`');
        let value = if fields.lines.iter().any(|line| line.is_row()) { table::escape(&value) } else { value };
        (field, if in_code { format!("`{value}`") } else { value }.into_bytes())
    };
    let status = Some(amendment.status.applied_to(&unit.status)).filter(|status| *status != unit.status);
    let lock = amendment.lock.as_ref().filter(|lock| **lock != unit.lock);
    let values = [
        status.as_ref().map(|status| (Field::Status, status.written_over(old(Field::Status)))),
        amendment.test.as_deref().map(|test| in_old_backticks(Field::Test, inline(test))),
        lock.map(|lock| in_old_backticks(Field::Lock, lock::written(lock.held()))),
    ];
    set_fields(source, item, &fields, values.into_iter().flatten(), edits);
    for (label, text) in &amendment.notes {
        let line = format!("{} {}", note_start(label), inline(text));
        // A command that is run again after a crash adds its note once.
        if !item.text.lines().rev().take(2 * amendment.notes.len()).any(|last| last == line.as_bytes()) {
            edits.insert_below(source, item.at + item.text.len(), format!("{}{line}", line_end(source)).as_bytes());
        }
    }
    status
}

fn note_start(label: &str) -> String {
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

fn set_fields(
    source: &[u8],
    item: &Item,
    fields: &FieldBlock,
    values: impl Iterator<Item = (Field, Vec<u8>)>,
    edits: &mut Edits,
) {
    let start = item.at + item.heading().len();
    let eol = line_end(source).as_bytes();
    let mut new_block = Vec::new();
    for (field, value) in values {
        let mut lines = fields.lines.iter().filter(|line| line.field == Some(field)).peekable();
        if lines.peek().is_none() {
            match fields.new_line(field.name().as_bytes(), &value) {
                Some(line) => edits.insert_below(source, start + fields.span.end, &line),
                None => new_block.extend([eol, b"**", field.name().as_bytes(), b":** ", &value].concat()),
            }
        }
        // A Lock typed twice is one lock; a second Status or Test may be someone's own text.
        for line in lines.take(if field == Field::Lock { usize::MAX } else { 1 }) {
            edits.replace(start + line.at..start + line.at + line.line.len(), fields.with_value(line, &value));
        }
    }
    if !new_block.is_empty() {
        let touches_body = item.below_heading().lines().next().is_some_and(|line| !lines::is_blank(line));
        edits.insert_below(source, start, &[&new_block[..], &eol.repeat(if touches_body { 2 } else { 0 })].concat());
    }
}
