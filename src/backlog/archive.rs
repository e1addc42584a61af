//! Moving heading items and their summary rows from one file to the archive beside it.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Document, Edits, Item, LayoutName, Table, lines};
use crate::values::text::{line_end, sibling};
use crate::values::{FREE, ItemId, Status};

const TITLE: &str = "# Archive";

/// The two files after a move.
#[derive(Clone)]
pub struct Moved {
    pub rest: Vec<u8>,
    pub archive: Vec<u8>,
}

pub fn beside(path: &Utf8Path) -> Utf8PathBuf {
    sibling(path, "ARCHIVE.md")
}

/// Why an archive, which is read as headings only, cannot take an item.
pub fn obstacle(item: &Item) -> Option<String> {
    if item.layout != LayoutName::Headings {
        Some(format!("only headings can be archived, and the layout is `{}`", item.layout.as_str()))
    } else if item.is_file() || item.id.local_part().is_some() {
        Some("the ID comes from the file's name, and would change".into())
    } else if !item.unit().status.is_closed() {
        Some("an open item has the same ID; see `backlock renumber`".into())
    } else {
        None
    }
}

/// The text without these items and their summary rows.
pub fn without(document: &Document, ids: &[ItemId]) -> Vec<u8> {
    let ids: FxHashSet<&ItemId> = ids.iter().collect();
    let mut edits = Edits::default();
    for row in document.summaries().iter().flat_map(|table| &table.rows).filter(|row| ids.contains(&row.id())) {
        edits.replace(row.span(), "");
    }
    let mut start = None;
    for (index, block) in document.blocks.iter().enumerate() {
        let Some(item) = block.part.item().filter(|item| ids.contains(&item.id)) else { continue };
        let (first, lead) = *start.get_or_insert((item.at, block.lead.len()));
        // The next item takes the place of those that go, under whatever set the first of them off.
        match document.blocks.get(index + 1).and_then(|next| next.part.item()) {
            Some(next) if ids.contains(&next.id) => continue,
            Some(next) => edits.replace(first..next.at, ""),
            None => edits.replace(first - lead..item.end(), ""),
        }
        start = None;
    }
    edits.apply(document.source)
}

/// `None` unless every item of both files reads afterwards as it did before.
pub fn moved<'a>(from: &Document<'a>, archive: &Document<'a>, ids: &[ItemId]) -> Option<Moved> {
    if ids.is_empty() {
        return Some(Moved { rest: from.source.to_vec(), archive: archive.source.to_vec() });
    }
    let wanted: FxHashSet<&ItemId> = ids.iter().collect();
    let (mut going, staying): (Vec<&Item>, Vec<&Item>) = from.items().partition(|item| wanted.contains(&item.id));
    // A move that was cut short has written the archive already.
    let there = archive.by_id();
    going.retain(|item| there.get(&item.id).is_none_or(|copies| reading(copies[0]) != reading(item)));
    let result = Moved { rest: without(from, ids), archive: with(archive, from, &going) };
    let reads_as = |text: &[u8], old: &Document, items: Vec<&Item>| {
        let new = Document::parse(text, old.file.path, old.file.format);
        new.is_ok_and(|new| new.items().map(reading).eq(items.into_iter().map(reading)))
    };
    let is_whole = reads_as(&result.archive, archive, archive.items().chain(going).collect())
        && reads_as(&result.rest, from, staying);
    is_whole.then_some(result)
}

fn reading(item: &Item) -> (ItemId, Status, Vec<u8>) {
    (item.id.clone(), item.unit().status, with_line_ends(item.text, "\n"))
}

/// Each line ends in `eol`, the last too.
fn with_line_ends(text: &[u8], eol: &str) -> Vec<u8> {
    text.lines().flat_map(|line| [line, eol.as_bytes()]).collect::<Vec<_>>().concat()
}

/// The archive with these items of `from` at its end, and their rows in its summary.
fn with(archive: &Document, from: &Document, items: &[&Item]) -> Vec<u8> {
    let is_new = archive.blocks.is_empty();
    let (source, eol) = (archive.source, line_end(if is_new { from.source } else { archive.source }));
    let closed = |text: &[u8]| match eol == line_end(from.source) {
        true if text.ends_with(b"\n") => text.to_vec(),
        true => [text, eol.as_bytes()].concat(),
        false => with_line_ends(text, eol),
    };
    let by_id: FxHashMap<&ItemId, &Item> = items.iter().map(|item| (&item.id, *item)).collect();
    let (summaries, mut edits, mut new_tables) = (archive.summaries(), Edits::default(), Vec::new());
    for table in from.summaries() {
        let mut unplaced = Vec::new();
        for (row, item) in table.rows.iter().filter_map(|row| Some((row.line, *by_id.get(&row.id())?))) {
            match summaries.iter().rev().find_map(|other| Some((other, fitted(row, item, &table, other)?))) {
                Some((other, row)) => edits.insert_below(source, other.span().end, &with_line_ends(&row, eol)),
                None => unplaced.extend(closed(row)),
            }
        }
        if !unplaced.is_empty() {
            new_tables.extend([eol.into(), closed(table.header), closed(table.delimiter), unplaced].concat());
        }
    }
    let mut below = Vec::new();
    let first = archive.blocks.iter().enumerate().find_map(|(index, block)| Some((index, block, block.part.item()?)));
    match first.filter(|_| !new_tables.is_empty()) {
        Some((0, _, item)) => edits.replace(item.at..item.at, [&new_tables[eol.len()..], eol.as_bytes()].concat()),
        Some((_, block, item)) => edits.insert_below(source, item.at - block.lead.len(), &new_tables),
        None => below = new_tables,
    }
    for block in from.blocks.iter().filter(|block| block.part.item().is_some_and(|item| by_id.contains_key(&item.id))) {
        // A rule straight under other text would underline it.
        let is_set_off = block.lead.lines().next().is_some_and(lines::is_blank);
        below.extend([if is_set_off { closed(block.lead) } else { eol.into() }, closed(block.part.text())].concat());
    }
    match archive.end() {
        _ if below.is_empty() => {}
        end if is_new => edits.replace(end..end, [TITLE.as_bytes(), eol.as_bytes(), &below].concat()),
        end => edits.insert_below(source, end, &below),
    }
    edits.apply(source)
}

/// A row of one table as a row of `other`, unless that lacks a column for something which the item does not say itself.
fn fitted(row: &[u8], item: &Item, table: &Table, other: &Table) -> Option<Vec<u8>> {
    if table.columns == other.columns {
        return Some(row.to_vec());
    }
    let mut free: Vec<usize> = (0..other.columns.len()).collect();
    let mut fitted = other.new_row(|_| FREE.into());
    for (column, name) in table.columns.iter().enumerate() {
        let cell = table.cell(row, column).unwrap_or_default();
        let in_item = table.fields[column].and_then(|field| item.written(field));
        // The ID comes first, whatever its column is called.
        match free.iter().position(|each| column == 0 || other.columns[*each] == *name) {
            Some(place) => fitted = other.with_cell(&fitted, free.remove(place), cell),
            None if cell.is_empty() || cell == FREE.as_bytes() || in_item.as_deref() == Some(cell) => {}
            None => return None,
        }
    }
    (table.cells(row).len() <= table.columns.len()).then_some(fitted)
}
