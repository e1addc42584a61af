//! Merging a summary table row by row and cell by cell. Columns are known by name, and padding is no change.

use std::borrow::Cow;
use std::cmp::Reverse;

use bstr::ByteSlice;

use super::keyed::{self, Pairing};
use super::outcomes::{Outcome, Outcomes};
use super::verdict::Pick;
use super::{Merged, Side, Sides};
use crate::backlog::summary::Table;
use crate::backlog::{Field, Vocabulary, table};
use crate::values::{ItemId, Status, is_nothing};

struct Row<'a> {
    id: ItemId,
    line: &'a [u8],
    table: &'a Table<'a>,
}

impl<'a> Row<'a> {
    fn title(&self) -> Option<&'a [u8]> {
        self.table.cell(self.line, self.table.title?)
    }
}

fn align<'l, 'a>(lists: Sides<&'l [Row<'a>]>, outcomes: &Outcomes) -> Vec<keyed::Versions<'l, Row<'a>>> {
    let with_base = |pairing: Pairing<'l, Row<'a>>| {
        let pairing = pairing.by(|row| Some(row.line)).by(|row| Some((&row.id, row.title())));
        pairing.by(|row| outcomes.renumbered.contains(&row.id).then(|| row.title())?).by(|row| Some(&row.id))
    };
    let added = |pairing: Pairing<'l, Row<'a>>| pairing.by(|row| Some((&row.id, row.title()))).by(|row| Some(&row.id));
    keyed::align(lists, with_base, added, |row| (&row.id, row.line))
}

/// Three versions of one table.
pub struct Grid<'a> {
    tables: Sides<&'a Table<'a>>,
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
        let rows = |side: Side| Vec::from_iter(tables[side].rows.iter().map(|row| row.line));
        let model = match names.prevailing()? {
            side if names.ours != names.theirs => side,
            _ => Side::with_greatest(|side| (heads.changed(side), heads[side], rows(side))),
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

    /// Writes the table, and returns the notices for its rows that are items.
    pub fn merge(&self, outcomes: &Outcomes, out: &mut Merged) -> Vec<String> {
        let rows = |table: &'a Table| table.rows.iter().map(move |row| Row { id: row.id(), line: row.line, table });
        let (lists, model) = (self.tables.map(|table| Vec::from_iter(rows(table))), self.tables[self.model]);
        let (same_columns, mut notices) = (self.tables.ours.columns == self.tables.theirs.columns, Vec::new());
        out.push(&[model.header, model.delimiter].concat());
        for rows in align(lists.as_deref(), outcomes) {
            let (lines, ids) = (rows.map(|row| Some(row?.line)), rows.both().into_iter().flatten().map(|row| &row.id));
            if ids.clone().any(|id| outcomes.disputed.contains(id)) {
                out.push_conflict(lines.map(Option::unwrap_or_default));
            } else if let Some((id, outcome)) = ids.clone().find_map(|id| outcomes.verdicts.get_key_value(id)) {
                if outcome.statuses.is_none() {
                    notices.extend(outcome.verdict.notice.as_ref().map(|notice| notice.naming(id)));
                }
                MergedRow::new(self, lines, Some(outcome)).push(out);
            } else if same_columns && let Some(line) = lines.resolved() {
                out.push(line.unwrap_or_default());
            } else {
                MergedRow::new(self, lines, None).push(out);
            }
        }
        notices
    }

    /// A cell of the merged row; `None` for a conflict. The Status cell follows the item's Status, if that is settled.
    /// One that was out of step before stays so, unless the merge has to choose a Status or a cell.
    fn merge_cell(&self, column: usize, cells: Sides<&'a [u8]>, outcome: Option<&Outcome>) -> Option<Cow<'a, [u8]>> {
        let field = self.tables[self.model].fields.get(column).copied().flatten();
        let pick = outcome.map_or(Pick::Ordinary, |outcome| outcome.verdict.pick(field));
        let picked = pick.side(&cells).map(|side| cells[side]);
        if let (Some(Field::Status), Some(Outcome { statuses: Some(statuses), .. })) = (field, outcome)
            && let Some(status) = pick.side(statuses).map(|side| &statuses[side])
            && *status != Status::Unset
            && (cells.ours != cells.theirs || statuses.ours != statuses.theirs)
        {
            let agrees = |side: Side| self.words.status(&cells[side].to_str_lossy()) == *status;
            let side = Side::with_greatest(|side| (agrees(side), picked == Some(cells[side]), cells[side]));
            let respelled = || table::escape(&self.words.respelled(cells[side], status, None));
            return Some(if agrees(side) { cells[side].into() } else { respelled().into() });
        }
        picked.map(Cow::from)
    }
}

/// Three versions of one row. Its cells and values are in the order of the grid's columns.
struct MergedRow<'g, 'a> {
    grid: &'g Grid<'a>,
    lines: Sides<Option<&'a [u8]>>,
    cells: Vec<Sides<&'a [u8]>>,
    /// The merged cells; `None` for a conflict.
    values: Vec<Option<Cow<'a, [u8]>>>,
}

impl<'g, 'a> MergedRow<'g, 'a> {
    fn new(grid: &'g Grid<'a>, lines: Sides<Option<&'a [u8]>>, outcome: Option<&Outcome>) -> Self {
        let cells_at = |places: &Sides<Option<usize>>| {
            let cells = places.zip(lines.zip(grid.tables)).map(|(place, (line, table))| table.cell(line?, place?));
            cells.map(Option::unwrap_or_default)
        };
        let cells: Vec<Sides<&[u8]>> = grid.columns.iter().map(cells_at).collect();
        let values = cells.iter().enumerate().map(|(column, cells)| grid.merge_cell(column, *cells, outcome)).collect();
        MergedRow { grid, lines, cells, values }
    }

    fn push(&self, out: &mut Merged) {
        let lines = self.lines;
        if lines.is_removed() && !Side::any(|side| self.is_edited(side) || self.fills_new_column(side)) {
            return;
        }
        let dropped_columns = &self.values[self.grid.tables[self.grid.model].columns.len()..];
        if lines.is_removed() || dropped_columns.iter().any(|value| value.as_deref() != Some(b"")) {
            out.push_conflict(lines.map(Option::unwrap_or_default));
        } else if self.values.contains(&None) {
            let [ours, theirs] = Side::BOTH.map(|side| self.written_as(side));
            out.push_conflict(Sides { base: lines.base.unwrap_or_default().to_vec(), ours, theirs });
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
        let model = self.grid.tables[self.grid.model];
        let values = self.values.iter().zip(&self.cells).map(|(value, cell)| value.as_deref().unwrap_or(cell[side]));
        let values: Vec<&[u8]> = values.take(model.columns.len()).collect();
        let needed = values.iter().rposition(|value| !value.is_empty()).map_or(0, |last| last + 1);
        let is_laid_out_alike = |side: &Side| self.grid.tables[*side].columns == model.columns;
        let mut lines = [side, side.other()].into_iter().filter(is_laid_out_alike).filter_map(|side| self.lines[side]);
        let mut line = lines.find(|line| model.cells(line).len() >= needed).unwrap_or(model.header).to_vec();
        for (column, value) in values.into_iter().enumerate() {
            if model.cell(&line, column) != Some(value) {
                line = model.with_cell(&line, column, value);
            }
        }
        line
    }
}
