//! Giving one of two items that share an ID another one, in one version of one file.

use bstr::ByteSlice;

use crate::backlog::summary::{SummaryRow, Table};
use crate::backlog::{Document, Edits, Field, Item, Rewrite};
use crate::values::ItemId;

pub struct Renumbering {
    pub old: ItemId,
    pub new: ItemId,
    pub title: String,
    /// The title of the item that keeps the ID.
    pub keepers_title: String,
    /// The IDs and titles of the items whose Deps mean the renumbered one.
    pub dependents: Vec<(ItemId, String)>,
}

impl Renumbering {
    /// The text with the dependents mended, and with the item renumbered if this file `is_home` to it.
    pub fn applied_to(&self, document: &Document, is_home: bool) -> Vec<u8> {
        let mut edits = Edits::default();
        let twins: Vec<&Item> = document.items().filter(|item| item.id == self.old).collect();
        let item = twins.iter().rposition(|item| is_home && item.title() == self.title);
        if let Some(index) = item {
            let is_lower = document.source[twins[index].id_in_source()].first().is_some_and(u8::is_ascii_lowercase);
            edits.replace(twins[index].id_in_source(), self.new_as_written(is_lower && twins[index].is_file()));
        }
        for item in document.items().filter(|item| self.dependents.contains(&(item.id.clone(), item.title().into()))) {
            let deps = item.written(Field::Deps).map(|deps| self.respelled(&deps));
            item.write(&Rewrite { deps, ..Rewrite::default() }, document.source, &mut edits);
        }
        for table in document.summaries() {
            let own = item.and_then(|index| self.own_row(&table, index, twins.len()));
            for row in table.rows.iter().filter(|row| !document.has_row_at(row.at)) {
                let is_dependent = self.dependents.iter().any(|(id, _)| *id == row.id());
                let deps = if is_dependent { table.column(Field::Deps) } else { None };
                let mut line = row.line.to_vec();
                for column in (own == Some(row.at)).then_some(0).into_iter().chain(deps) {
                    if let Some(old) = table.cell(&line, column).filter(|old| self.respelled(old) != *old) {
                        line = table.with_cell(&line, column, &self.respelled(old));
                    }
                }
                edits.replace(row.at..row.at + row.line.len(), line);
            }
        }
        edits.apply(document.source)
    }

    /// The offset of the row of the item that is at `index` among the file's `twins`. Rows often shorten a title.
    fn own_row(&self, table: &Table, index: usize, twins: usize) -> Option<usize> {
        let likeness = |row: &SummaryRow, title: &str| {
            let cells = table.cells(row.line).into_iter().skip(1).map(|cell| row.line[cell].to_str_lossy());
            cells.map(|cell| strsim::sorensen_dice(&cell, title)).fold(0.0, f64::max)
        };
        let rows: Vec<&SummaryRow> = table.rows.iter().filter(|row| row.id() == self.old).collect();
        let by_title = rows.iter().find(|row| likeness(row, &self.title) > likeness(row, &self.keepers_title));
        by_title.or(if rows.len() == twins { rows.get(index) } else { None }).map(|row| row.at)
    }

    fn new_as_written(&self, is_lower: bool) -> String {
        let new = self.new.unscoped();
        if is_lower { new.to_lowercase() } else { new.to_owned() }
    }

    /// The text with the new ID wherever it has the old.
    fn respelled(&self, text: &[u8]) -> Vec<u8> {
        let mut edits = Edits::default();
        for span in self.old.mentions_in(text) {
            let is_anchor = text[..span.start].ends_with(b"#") && text[span.start].is_ascii_lowercase();
            edits.replace(span, self.new_as_written(is_anchor));
        }
        edits.apply(text)
    }
}
