//! Merging one row of a summary table cell by cell. Columns are known by name, and padding is no change.

use std::borrow::Cow;
use std::cmp::Reverse;

use bstr::ByteSlice;

use super::verdict::{Pick, Verdict};
use super::{Merged, Side, Sides};
use crate::backlog::summary::Table;
use crate::backlog::{Field, Vocabulary, table};
use crate::values::{Status, is_nothing};

/// The verdict on an item, for its row to follow.
pub struct Outcome {
    pub verdict: Verdict,
    /// `None` where the row is the item itself.
    pub statuses: Option<Sides<Status>>,
}

impl Outcome {
    /// The Status cell, if the item's Status is settled. A cell that was out of step before stays so, unless the merge
    /// has to choose a Status or a cell.
    fn status_cell<'a>(&self, cells: Sides<&'a [u8]>, words: Vocabulary) -> Option<Cow<'a, [u8]>> {
        let (pick, statuses) = (self.verdict.pick(Field::Status), self.statuses.as_ref()?);
        let status = &statuses[pick.side(statuses)?];
        if *status == Status::Unset || (cells.ours == cells.theirs && statuses.ours == statuses.theirs) {
            return None;
        }
        let agrees = |side: Side| words.status(&cells[side].to_str_lossy()) == *status;
        let picked = pick.side(&cells).map(|side| cells[side]);
        let side = Side::with_greatest(|side| (agrees(side), picked == Some(cells[side]), cells[side]));
        Some(if agrees(side) {
            cells[side].into()
        } else {
            table::escape(&words.respelled(cells[side], status, None)).into()
        })
    }
}

/// Three versions of one table.
pub struct Grid<'a> {
    pub tables: Sides<&'a Table<'a>>,
    /// The side whose header the result has.
    model: Side,
    /// Each column of any version, as its place in each. The result's columns come first, in order.
    columns: Vec<Sides<Option<usize>>>,
    words: Vocabulary<'a>,
}

impl<'a> Grid<'a> {
    /// `None` if each side changed the columns in its own way, or if a cell lies in no column.
    pub fn new(tables: Sides<&'a Table<'a>>, words: Vocabulary<'a>) -> Option<Self> {
        if tables.all().into_iter().any(Table::has_stray_cells) {
            return None;
        }
        let names = tables.map(|table| &table.columns);
        let heads = tables.map(|table| (table.header, table.delimiter));
        let model = match names.prevailing()? {
            side if names.ours != names.theirs => side,
            _ => Side::with_greatest(|side| {
                (heads.changed(side), heads[side], tables[side].rows.iter().map(|row| row.line).collect::<Vec<_>>())
            }),
        };
        let place = |from: &[Vec<u8>], column: usize, to: &[Vec<u8>]| {
            // A column whose name alone changed is the same column.
            let is_renamed = || from.len() == to.len() && !from.contains(&to[column]);
            let kept = (to.get(column) == Some(&from[column])).then_some(column);
            kept.or_else(|| to.iter().position(|name| *name == from[column])).or_else(|| is_renamed().then_some(column))
        };
        let places =
            |side: Side| (0..names[side].len()).map(move |column| names.map(|to| place(names[side], column, to)));
        let dropped = places(model.other()).filter(|places| places[model].is_none());
        Some(Grid { tables, model, columns: places(model).chain(dropped).collect(), words })
    }

    pub fn model(&self) -> &'a Table<'a> {
        self.tables[self.model]
    }

    pub fn merge_row(&self, lines: Sides<Option<&'a [u8]>>, outcome: Option<&Outcome>, out: &mut Merged) {
        let same_columns = self.tables.ours.columns == self.tables.theirs.columns;
        match lines.resolved().filter(|_| outcome.is_none() && same_columns) {
            Some(line) => out.push(line.unwrap_or_default()),
            None => TableRow::new(self, lines, outcome).push(out),
        }
    }
}

/// Three versions of one row. Its cells and values are in the order of the grid's columns.
struct TableRow<'g, 'a> {
    grid: &'g Grid<'a>,
    lines: Sides<Option<&'a [u8]>>,
    cells: Vec<Sides<&'a [u8]>>,
    /// The merged cells; `None` for a conflict.
    values: Vec<Option<Cow<'a, [u8]>>>,
}

impl<'g, 'a> TableRow<'g, 'a> {
    fn new(grid: &'g Grid<'a>, lines: Sides<Option<&'a [u8]>>, outcome: Option<&Outcome>) -> Self {
        let cells_at = |places: &Sides<Option<usize>>| {
            let cells = places.zip(lines.zip(grid.tables)).map(|(place, (line, table))| table.cell(line?, place?));
            cells.map(Option::unwrap_or_default)
        };
        let cells: Vec<Sides<&[u8]>> = grid.columns.iter().map(cells_at).collect();
        let value = |(column, cells): (usize, &Sides<&'a [u8]>)| {
            let field = grid.model().fields.get(column).copied().flatten();
            let pick = outcome.zip(field).map_or(Pick::Ordinary, |(outcome, field)| outcome.verdict.pick(field));
            let status = outcome
                .filter(|_| field == Some(Field::Status))
                .and_then(|outcome| outcome.status_cell(*cells, grid.words));
            status.or_else(|| pick.side(cells).map(|side| cells[side].into()))
        };
        TableRow { grid, lines, values: cells.iter().enumerate().map(value).collect(), cells }
    }

    fn push(&self, out: &mut Merged) {
        let lines = self.lines;
        let is_removed = lines.base.is_some() && (lines.ours.is_none() || lines.theirs.is_none());
        if is_removed && !Side::BOTH.into_iter().any(|side| self.is_edited(side) || self.fills_new_column(side)) {
            return;
        }
        let dropped_columns = &self.values[self.grid.model().columns.len()..];
        if is_removed || dropped_columns.iter().any(|value| value.as_deref() != Some(b"")) {
            out.push_conflict(lines.map(Option::unwrap_or_default));
        } else if self.values.contains(&None) {
            let [ours, theirs] = Side::BOTH.map(|side| self.written_as(side));
            out.push_conflict(Sides { base: lines.base.unwrap_or_default(), ours: &ours, theirs: &theirs });
        } else {
            out.push(&self.written_as(self.best_padded()));
        }
    }

    /// Whether the side has the row, and changed a cell that the base has.
    fn is_edited(&self, side: Side) -> bool {
        let mut columns = self.cells.iter().zip(&self.grid.columns);
        self.lines[side].is_some()
            && columns.any(|(cell, places)| places.base.is_some() && places[side].is_some() && cell.changed(side))
    }

    /// Whether the side wrote more than a dash in a column that the base lacks.
    fn fills_new_column(&self, side: Side) -> bool {
        let mut columns = self.cells.iter().zip(&self.grid.columns);
        columns.any(|(cell, places)| places.base.is_none() && !is_nothing(&cell[side].to_str_lossy()))
    }

    /// The side that repadded the table or the row, or else the one whose row needs the fewest changes.
    fn best_padded(&self) -> Side {
        Side::with_greatest(|side| {
            let repadded_table = side == self.grid.model && self.grid.tables.map(|table| table.delimiter).changed(side);
            let repadded_row = self.lines.changed(side) && !self.is_edited(side);
            let changes =
                self.values.iter().zip(&self.cells).filter(|(value, cell)| value.as_deref() != Some(cell[side]));
            (self.lines[side].is_some(), repadded_table, repadded_row, Reverse(changes.count()), self.lines[side])
        })
    }

    /// The merged row, with this side's value in each conflicted cell, and its padding if it has the result's columns.
    fn written_as(&self, side: Side) -> Vec<u8> {
        let model = self.grid.model();
        let values = self.values.iter().zip(&self.cells).map(|(value, cell)| value.as_deref().unwrap_or(cell[side]));
        let values: Vec<&[u8]> = values.take(model.columns.len()).collect();
        let needed = values.iter().rposition(|value| !value.is_empty()).map_or(0, |last| last + 1);
        let with_room = |side: Side| {
            self.lines[side]
                .filter(|line| self.grid.tables[side].columns == model.columns && model.cells(line).len() >= needed)
        };
        let mut line = with_room(side).or(with_room(side.other())).unwrap_or(model.header).to_vec();
        for (column, value) in values.into_iter().enumerate() {
            if model.cell(&line, column) != Some(value) {
                line = model.with_cell(&line, column, value);
            }
        }
        line
    }
}
