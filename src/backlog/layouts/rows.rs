//! A table: an item is a row that starts with an ID, in any table that has a Status column. A row has no body, so
//! remarks on it stand below its table, each in a quote that names it.

use std::rc::Rc;

use bstr::ByteSlice;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layout::{Layout, local_id, new_values, quoted_like};
use super::outline::Outline;
use crate::backlog::fields::{bare_name, without_backticks};
use crate::backlog::summary::remarked;
use crate::backlog::{
    Context, Document, Draft, Edits, Field, File, Filed, Found, Item, Label, LayoutName, LeftOut, Lines, NOTE_LABELS,
    Parts, Reading, Rewrite, Standing, SummaryRow, Table, Value, lines, numbering, table,
};
use crate::values::text::line_end;
use crate::values::{ItemId, Status, Time};

/// How many rows show how a table is padded.
const SAMPLE: usize = 10;

pub struct Rows;

/// The remarks on each row, with their offsets.
type Remarks<'a> = FxHashMap<ItemId, Vec<(usize, &'a [u8])>>;

/// The rows outside these `headings`. Unless the layout `is_forced`, a table that sums up a plan's phases
/// by their numbers gives way to the plan's boxes.
pub fn items<'a>(outline: &Outline<'a>, headings: &Found, is_forced: bool) -> Found<'a> {
    let (file, mut found, mut remarks) = (outline.file, Found::default(), Remarks::default());
    if !outline.tables.is_empty() && file.source.contains_str("> **") {
        for line in Lines::from(file.source, file.body()).filter(|line| !line.is_hidden()) {
            remarked(line.text).into_iter().for_each(|id| remarks.entry(id).or_default().push((line.at, line.text)));
        }
    }
    let has_tasks = !is_forced && outline.tasks_in(0..file.source.len()).next().is_some();
    for table in outline.tables.iter().filter(|table| headings.is_free(table.at) && table.columns.len() > 1) {
        let Some(status) = table.column(Field::Status) else { continue };
        let sample_end = table.rows.get(SAMPLE).map_or(table.span().end, |row| row.at);
        let sample: Rc<[u8]> = file.source[table.at..sample_end].into();
        let first = table.columns[0].as_bstr();
        let is_of_phases = numbering(&format!("{first} 1")).is_some() && first != "task";
        let is_phase = |own: &str| is_of_phases || own.bytes().all(|byte| byte.is_ascii_digit());
        let sums_up = |id: &ItemId| has_tasks && id.local_part().is_some_and(is_phase);
        for row in &table.rows {
            let mut leave_out = |why: &str| found.left_out.push(LeftOut { at: row.at, why: why.to_owned() });
            match (item(file, table, row, &sample, &remarks), outline.left_out(row.at)) {
                (_, Some(by_section)) => leave_out(&by_section.why),
                _ if status == 0 => leave_out("in a table whose first column is not the ID"),
                (None, _) => leave_out("in a table, with no ID in the first cell"),
                (Some(item), _) if sums_up(&item.id) => leave_out("in a table that sums up the plan"),
                (Some(item), _) => found.rows.push(item),
            }
        }
    }
    found
}

fn item<'a>(file: File<'a>, table: &Table, row: &SummaryRow, sample: &Rc<[u8]>, remarks: &Remarks) -> Option<Item<'a>> {
    let cell = |column: usize| Some(lines::trimmed(row.line, table.cells(row.line).get(column)?.clone()));
    let mut label = Label::read(row.line, cell(0)?, file.scope);
    if label.id.is_none() {
        // Alone in its cell, any number or code such as `M13` is an ID.
        (label.id_span, label.title) = (bare_name(row.line, label.words), 0..0);
        label.id = local_id(file, &row.line[label.id_span.clone()].to_str_lossy());
    }
    let title = if label.title.is_empty() { table.title.and_then(cell).unwrap_or(label.title) } else { label.title };
    let is_struck = label.is_struck || Label::read(row.line, title.clone(), file.scope).is_struck;
    let remarks = remarks.get(&row.id()).into_iter().flatten().filter(|(at, _)| *at > row.at);
    let lines: Vec<(usize, Box<[u8]>)> = remarks.map(|(at, line)| (at - row.at, (*line).into())).collect();
    let context = Context {
        title: Some(table::unescape(&row.line[title]).trim_matches('~').to_owned()),
        next_line: lines.last().map_or(table.span().end - row.at, |(at, line)| at + line.len()),
        lines,
        table: Rc::clone(sample),
        ..Context::default()
    };
    let standing = if is_struck { Standing::Struck } else { Standing::Row };
    let item = Item::new(file, LayoutName::Table, label.id?, row.span());
    Some(Item { id_span: label.id_span, standing, context: Rc::new(context), ..item })
}

impl Layout for Rows {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let table = table_of(item, 0);
        let cells = table.cells(item.text);
        let value = |column: usize| {
            let (field, written) =
                (table.fields[column]?, cells.get(column).map_or(&b""[..], |cell| item.text[cell.clone()].trim()));
            Some(Value { field, text: table::unescape(without_backticks(written)).into(), written, at: 0 })
        };
        Reading::of((1..table.fields.len()).filter_map(value), item.words())
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        Parts { heading: item.text, ..Parts::default() }
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        let table = table_of(item, 0);
        table.cell(item.text, item.column_named(&table, name)?).map(table::unescape)
    }

    fn other_fields(&self, item: &Item, _: &Parts) -> Vec<(Vec<u8>, String)> {
        let table = table_of(item, 0);
        let others =
            (1..table.columns.len()).filter(|column| table.fields[*column].is_none() && Some(*column) != table.title);
        others
            .filter_map(|column| Some((table.columns[column].clone(), table::unescape(table.cell(item.text, column)?))))
            .collect()
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let table = table_of(item, SAMPLE);
        let old = |field| table.column(field).and_then(|column| table.cell(item.text, column)).unwrap_or_default();
        let is_empty = item.words().status(&old(Field::Status).to_str_lossy()) == Status::Unset;
        let status = rewrite.status.as_ref().filter(|new| !(is_empty && rewrite.assumes(&new.status, item)));
        let status = status.map(|new| new.in_place_of(old(Field::Status), item));
        let values = new_values(rewrite, status, old).filter_map(|(field, value)| Some((table.column(field)?, value)));
        let row = values.fold(item.text.to_vec(), |row, (column, value)| with_value(&table, &row, column, &value));
        if row != item.text {
            edits.replace_at(item.at, item.text, row);
        }
        let name = format!("{}: ", SummaryRow { at: 0, line: item.text }.id());
        for note in rewrite.new_notes(table.column(Field::Test).is_some(), &name, &item.annex().collect_vec()) {
            edits.insert_below(
                source,
                item.at + item.context.next_line,
                format!("{}> {note}", line_end(source)).as_bytes(),
            );
        }
    }

    fn set(&self, item: &Item, name: &str, value: &str, _: &[u8], edits: &mut Edits) -> bool {
        let table = table_of(item, SAMPLE);
        let Some(column) = item.column_named(&table, name) else { return false };
        let value = quoted_like(table.cell(item.text, column).unwrap_or_default(), lines::inline(value));
        edits.replace_at(item.at, item.text, with_value(&table, item.text, column, &value));
        true
    }

    /// A remark, which is one line.
    fn add_body(&self, item: &Item, lines: &[String], source: &[u8], edits: &mut Edits) {
        let words = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).join(" ");
        self.write(item, &Rewrite { notes: vec![(NOTE_LABELS[0], words)], ..Rewrite::default() }, source, edits);
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let is_open = |row: &&Item| row.context.set_aside.is_none();
        let last = document.last_counted().or(document.rows.last());
        let model = last.filter(is_open).or_else(|| document.rows.iter().rfind(is_open)).or(last);
        let has_model = |table: &Table| model.is_none_or(|row| table.span().contains(&row.at));
        let table =
            document.file.tables().into_iter().rfind(|table| table.column(Field::Status).is_some() && has_model(table));
        let mut edits = Edits::default();
        if let Some((table, id)) = table.zip(id) {
            edits.insert_below(document.source, table.span().end, &draft.row(&table, id, document.file.words(false)));
        }
        document.filed(edits.apply(document.source))
    }
}

/// The row's table, with at most this many of its rows.
fn table_of<'i>(item: &'i Item, rows: usize) -> Table<'i> {
    let mut lines = item.context.table.lines_with_terminator();
    let table = Table::headed(0, lines.next().unwrap_or_default(), lines.next().unwrap_or_default(), item.words());
    Table { rows: lines.take(rows).map(|line| SummaryRow { at: 0, line }).collect(), ..table }
}

/// The row with a value in one column, and with the empty cells that it left out up to there.
fn with_value(table: &Table, row: &[u8], column: usize, value: &[u8]) -> Vec<u8> {
    let (text, missing) = (row.trim_ascii_end(), (column + 1).saturating_sub(table.cells(row).len()));
    let close: &[u8] = if missing == 0 || text.ends_with(b"|") { b"" } else { b" |" };
    table.with_cell(&[text, close, &b" |".repeat(missing), &row[text.len()..]].concat(), column, &table::escape(value))
}
