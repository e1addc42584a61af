//! Tables whose rows start with an item's ID: the summary of a file's items, or the items themselves.

use std::ops::Range;

use bstr::ByteSlice;

use super::fields::bare_name;
use super::lines::trimmed;
use super::vocabulary::TITLES;
use super::{Document, Field, File, Lines, Vocabulary, table};
use crate::values::ItemId;

#[derive(Clone, Debug, Default)]
pub struct Table<'a> {
    /// The table's offset in the text that it was found in.
    pub at: usize,
    pub header: &'a [u8],
    pub delimiter: &'a [u8],
    pub rows: Vec<SummaryRow<'a>>,
    /// The columns' names, in lower case.
    pub columns: Vec<Vec<u8>>,
    /// The field that each column holds.
    pub fields: Vec<Option<Field>>,
    /// The column of titles: the one so named, or else the first that is neither the ID nor a field.
    pub title: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct SummaryRow<'a> {
    pub at: usize,
    pub line: &'a [u8],
}

impl SummaryRow<'_> {
    pub fn span(&self) -> Range<usize> {
        self.at..self.at + self.line.len()
    }

    /// The ID in the first cell: a numbered one, or else the cell's text.
    pub fn id(&self) -> ItemId {
        let line = self.line.trim_ascii_start();
        let first = line.strip_prefix(b"|").unwrap_or(line);
        let first = &first[..first.find_byte(b'|').unwrap_or(first.len())];
        let first = &first[bare_name(first, 0..first.len())];
        ItemId::leading(first).map_or_else(|| ItemId::new(&first.to_str_lossy()), |(id, _)| id)
    }
}

/// The row that a line such as `> **Notes:** F-002: text` speaks of.
pub fn remarked(line: &[u8]) -> Option<ItemId> {
    let (_, rest) = line.strip_prefix(b"> **")?.split_once_str("** ")?;
    let (name, _) = rest.strip_prefix("— ".as_bytes()).unwrap_or(rest).split_once_str(": ")?;
    Some(ItemId::new(&name.to_str_lossy()))
}

impl<'a> Table<'a> {
    /// The tables in a stretch of text, which starts at `offset`.
    pub fn all_in(text: &'a [u8], offset: usize, words: Vocabulary) -> Vec<Self> {
        let mut tables: Vec<Table> = Vec::new();
        let mut previous: (usize, &[u8]) = (0, b"");
        let piped = Lines::of(text).filter(|line| !line.is_hidden() && line.text.contains(&b'|'));
        for (at, line) in piped.map(|line| (offset + line.at, line.text)) {
            match tables.last_mut() {
                Some(open) if open.span().end == at => open.rows.push(SummaryRow { at, line }),
                _ if !previous.1.is_empty() && previous.0 + previous.1.len() == at && table::is_delimiter(line) => {
                    tables.push(Table::headed(previous.0, previous.1, line, words));
                }
                _ => previous = (at, line),
            }
        }
        tables
    }

    pub(super) fn headed(at: usize, header: &'a [u8], delimiter: &'a [u8], words: Vocabulary) -> Self {
        let name = |cell| header[bare_name(header, cell)].to_ascii_lowercase();
        let columns: Vec<Vec<u8>> = table::cells(header).into_iter().map(name).collect();
        let fields: Vec<Option<Field>> = columns.iter().map(|name| words.field(name)).collect();
        let mut others = (1..columns.len()).filter(|column| fields[*column].is_none());
        let named = TITLES.iter().find_map(|name| others.clone().find(|column| columns[*column] == name.as_bytes()));
        Table { at, header, delimiter, rows: Vec::new(), title: named.or(others.next()), columns, fields }
    }

    pub fn span(&self) -> Range<usize> {
        self.at..self.rows.last().map_or(self.at + self.header.len() + self.delimiter.len(), |last| last.span().end)
    }

    /// Whether its first column is named `ID`.
    pub(super) fn has_ids(&self) -> bool {
        self.columns.first().is_some_and(|name| name == b"id")
    }

    /// Whether the table lists items, as far as it shows by itself.
    pub fn is_summary(&self) -> bool {
        let starts_numbered = || self.rows.first().is_some_and(|row| row.id().is_numbered());
        self.has_ids() || self.column(Field::Status).is_some() || starts_numbered()
    }

    /// Whether a row has more cells than the header, with no second column to give them back to.
    pub fn has_stray_cells(&self) -> bool {
        self.columns.len() < 2 && self.rows.iter().any(|row| self.cells(row.line).len() > self.columns.len())
    }

    pub fn column(&self, field: Field) -> Option<usize> {
        self.fields.iter().position(|each| *each == Some(field))
    }

    pub fn cells(&self, line: &[u8]) -> Vec<Range<usize>> {
        table::cells_in(line, self.columns.len(), self.title.unwrap_or(1))
    }

    /// A cell as it is written, without its padding.
    pub fn cell<'l>(&self, line: &'l [u8], column: usize) -> Option<&'l [u8]> {
        self.cells(line).get(column).map(|cell| &line[trimmed(line, cell.clone())])
    }

    /// A row of this table with another value in one column. A row too short to have that column stays as it is.
    pub fn with_cell(&self, line: &[u8], column: usize, value: &[u8]) -> Vec<u8> {
        let Some(cell) = self.cells(line).get(column).cloned() else { return line.to_vec() };
        let sample = [self.header, self.delimiter].into_iter().chain(self.rows.iter().map(|row| row.line));
        let sample = sample.filter_map(|row| self.cells(row).get(column).map(|cell| &row[cell.clone()]));
        table::with_cell(line, cell, value, table::column_width(sample))
    }

    /// A row that is padded as the header is, with a value for each column.
    pub(super) fn new_row(&self, value: impl Fn(usize) -> Vec<u8>) -> Vec<u8> {
        (0..self.columns.len()).fold(self.header.to_vec(), |row, column| self.with_cell(&row, column, &value(column)))
    }

    /// The cells of the Status column, as they are written.
    pub fn statuses(&self) -> impl Iterator<Item = &'a [u8]> {
        let column = self.column(Field::Status);
        self.rows.iter().filter_map(move |row| self.cell(row.line, column?))
    }
}

impl<'a> File<'a> {
    pub fn tables(&self) -> Vec<Table<'a>> {
        Table::all_in(&self.source[self.body()..], self.body(), self.words(false))
    }
}

impl<'a> Document<'a> {
    pub fn summaries(&self) -> Vec<Table<'a>> {
        self.texts().flat_map(|(at, text)| Table::all_in(text, at, self.words())).filter(Table::is_summary).collect()
    }
}
