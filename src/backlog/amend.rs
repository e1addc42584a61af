//! Changing items' fields and adding notes to them, leaving every other byte alone.

use std::sync::Arc;

use camino::Utf8Path;
use rustc_hash::FxHashMap;

use super::lines::inline;
use super::{Document, Edits, Field, Format, Item, LayoutName, Rewrite, Spelled, Standing, table};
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
    // A box under "Done when" is a task only while it has a holder.
    let is_freed =
        |item: &Item| rewrites.iter().any(|(own, rewrite)| own.at == item.at && rewrite.lock == Some(LockValue::Free));
    let has_fewer = after.items().count() < before.items().count();
    let kept = || {
        before.items().filter(|item| {
            !(has_fewer && item.layout == LayoutName::Tasks && is_freed(item) && after.find(&item.id).is_none())
        })
    };
    let has_same_items = kept().map(|item| &item.id).eq(after.items().map(|item| &item.id));
    let new: FxHashMap<usize, &Item> = kept().map(|item| item.at).zip(after.items()).collect();
    let is_garbled = |(item, rewrite): &&(&Item, Rewrite)| {
        !has_same_items
            || rewrite.lock.as_ref().zip(new.get(&item.at)).is_some_and(|(lock, new)| new.unit().lock != *lock)
    };
    rewrites.iter().find(is_garbled).map_or(Ok(()), |(item, _)| Err(Unwritable::Garbled(item.id.clone())))
}

/// Gives the summary's row of each item its new Status.
fn follow_in_summaries(document: &Document, rewrites: &[(&Item, Rewrite)], edits: &mut Edits) {
    let changed = rewrites.iter().filter(|(item, _)| item.layout != LayoutName::Table).filter_map(|(item, rewrite)| {
        Some((&item.id, (item.words(), rewrite.status.as_ref().filter(|new| new.status != item.unit().status)?)))
    });
    let statuses: FxHashMap<&ItemId, _> = changed.collect();
    for summary in if statuses.is_empty() { Vec::new() } else { document.summaries() } {
        let Some(column) = summary.column(Field::Status) else { continue };
        for row in summary.rows.iter().filter(|row| !document.has_row_at(row.at)) {
            let Some(((words, new), old)) = statuses.get(&row.id()).zip(summary.cell(row.line, column)) else {
                continue;
            };
            let example = words.commonest(&new.status, summary.values(column));
            let value = table::escape(&words.respelled(old, &new.status, example));
            edits.replace(row.at..row.at + row.line.len(), summary.with_cell(row.line, column, &value));
        }
    }
}

/// The document with one field of each of these items set, in its summary's row too.
fn with_values(document: &Document, values: &[(&Item, &(String, String))]) -> Result<Vec<u8>, Unwritable> {
    let mut edits = Edits::default();
    let summaries = document.summaries();
    for (item, (name, value)) in values {
        if !item.layout.syntax().set(item, name, value, document.source, &mut edits) {
            return Err(Unwritable::NoColumn(item.id.clone(), name.clone()));
        }
        for summary in &summaries {
            let column = summary.columns.iter().position(|column| item.is_named(column, name));
            let column = column.filter(|column| *column > 0 && Some(*column) != summary.title);
            for (row, column) in
                summary.rows.iter().filter(|row| !document.has_row_at(row.at) && row.id() == item.id).zip(column)
            {
                let cell = table::escape(inline(value).as_bytes());
                edits.replace(row.at..row.at + row.line.len(), summary.with_cell(row.line, column, &cell));
            }
        }
    }
    let result = edits.apply(document.source);
    let after = Document::parse(&result, document.file.path, document.file.format)?;
    let outline = |item: &Item| (item.id.clone(), item.title().into_owned(), item.unit());
    match values.first().filter(|_| !document.items().map(outline).eq(after.items().map(outline))) {
        Some((item, _)) => Err(Unwritable::Garbled(item.id.clone())),
        None => Ok(result),
    }
}
