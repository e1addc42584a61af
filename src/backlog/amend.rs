//! Changing items' fields and adding notes to them, leaving every other byte alone.

use std::sync::Arc;

use camino::Utf8Path;
use rustc_hash::FxHashMap;

use super::lines::inline;
use super::{Document, Edits, Field, Format, Item, LayoutName, Rewrite, Spelled, Standing, SummaryRow, Table, table};
use crate::values::text::{NotText, line_end};
use crate::values::{ItemId, LockValue, Status};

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
        let is_kept = self.names.len() > 1 && self.names.iter().all(|(id, _)| *id == self.names[0].0);
        let found = self.names.iter().flat_map(|(id, title)| {
            let with_id = by_id.get(id).into_iter().flatten().copied();
            with_id.filter(move |item| is_kept || item.id.is_numbered() || item.title() == **title)
        });
        found.min_by_key(|item| item.standing)
    }

    fn for_item(&self, item: &Item, document: &Document) -> Rewrite {
        let unit = item.unit();
        let status = self.status.applied_to(&unit.status);
        let is_asked = status != unit.status || matches!(self.status, StatusChange::Set(_));
        let spelling = || match &self.status {
            StatusChange::Stop(Spelled { spelling: Some(found), .. }) => Some(found.clone()),
            _ => item.layout.syntax().spelling(document, item, &status),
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
        let values = amendments.iter().filter_map(|each| each.item_in(&by_id).zip(each.fields.get(turn)));
        closed = with_values(&document, values.collect())?;
    }
    let document = Document::parse(&closed, path, format)?;
    let by_id = document.by_id();
    let found = amendments.iter().filter_map(|each| Some((each.item_in(&by_id)?, each)));
    let rewrites: Vec<(&Item, Rewrite)> = found.map(|(item, each)| (item, each.for_item(item, &document))).collect();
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
    // A box under "Done when" is a task only while it has a holder.
    let freed =
        rewrites.iter().filter(|(item, new)| item.layout == LayoutName::Tasks && new.lock == Some(LockValue::Free));
    let gone: Vec<usize> = freed.filter(|(item, _)| after.find(&item.id).is_none()).map(|(item, _)| item.at).collect();
    let kept = before.items().filter(|item| !gone.contains(&item.at));
    let has_same_items = kept.clone().map(|item| &item.id).eq(after.items().map(|item| &item.id));
    let new: FxHashMap<usize, &Item> = kept.map(|item| item.at).zip(after.items()).collect();
    for (item, rewrite) in rewrites {
        let lock = rewrite.lock.as_ref().zip(new.get(&item.at));
        if !has_same_items || lock.is_some_and(|(lock, new)| new.unit().lock != *lock) {
            return Err(Unwritable::Garbled(item.id.clone()));
        }
    }
    Ok(())
}

/// Gives the summary's row of each item its new Status.
fn follow_in_summaries(document: &Document, rewrites: &[(&Item, Rewrite)], edits: &mut Edits) {
    let changed = rewrites.iter().filter(|(item, _)| item.layout != LayoutName::Table).filter_map(|(item, rewrite)| {
        Some((&item.id, (item.words(), rewrite.status.as_ref().filter(|new| new.status != item.unit().status)?)))
    });
    let statuses: FxHashMap<&ItemId, _> = changed.collect();
    if !statuses.is_empty() {
        edit_summaries(document, edits, |summary, row| {
            let (column, (words, new)) = (summary.column(Field::Status)?, statuses.get(&row.id())?);
            let example = words.commonest(&new.status, summary.statuses());
            Some((column, words.respelled(summary.cell(row.line, column)?, &new.status, example)))
        });
    }
}

/// Asks `new_cell` for a column and its value, for each row that only sums up an item.
fn edit_summaries(
    document: &Document,
    edits: &mut Edits,
    new_cell: impl Fn(&Table, &SummaryRow) -> Option<(usize, Vec<u8>)>,
) {
    for summary in document.summaries() {
        for row in summary.rows.iter().filter(|row| !document.has_row_at(row.at)) {
            if let Some((column, value)) = new_cell(&summary, row) {
                edits.replace(row.span(), summary.with_cell(row.line, column, &table::escape(&value)));
            }
        }
    }
}

/// The document with one field of each of these items set, in its summary's row too.
fn with_values(document: &Document, values: Vec<(&Item, &(String, String))>) -> Result<Vec<u8>, Unwritable> {
    let mut edits = Edits::default();
    for (item, (name, value)) in &values {
        if !item.layout.syntax().set(item, name, value, document.source, &mut edits) {
            return Err(Unwritable::NoColumn(item.id.clone(), name.clone()));
        }
    }
    edit_summaries(document, &mut edits, |summary, row| {
        let id = row.id();
        let (item, (name, value)) = values.iter().find(|(item, _)| item.id == id)?;
        let column = item.column_named(summary, name).filter(|column| Some(*column) != summary.title)?;
        Some((column, inline(value).into()))
    });
    let result = edits.apply(document.source);
    let after = Document::parse(&result, document.file.path, document.file.format)?;
    let outline = |item: &Item| (item.id.clone(), item.title().into_owned(), item.unit());
    match values.first() {
        Some((item, _)) if document.items().map(outline).ne(after.items().map(outline)) => {
            Err(Unwritable::Garbled(item.id.clone()))
        }
        _ => Ok(result),
    }
}
