//! A table: an item is a row that starts with an ID, in any table that has a Status column. A row has no body, so
//! remarks on it stand below its table, each in a quote that names it.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::layout::{Layout, assumed_status, is_assumed, local_id, new_values, quoted_like};
use super::outline::Outline;
use crate::backlog::document::{Found, LeftOut};
use crate::backlog::fields::{bare_name, without_backticks};
use crate::backlog::item::{Context, Parts};
use crate::backlog::label::{Label, numbering};
use crate::backlog::lines::inline;
use crate::backlog::markdown::Lines;
use crate::backlog::reading::{Reading, Value};
use crate::backlog::source::File;
use crate::backlog::summary::{SummaryRow, Table, remarked};
use crate::backlog::{
    Document, Draft, Edits, Field, Filed, Item, LayoutName, NOTE_LABELS, Rewrite, Standing, lines, table,
};
use crate::values::text::line_end;
use crate::values::{ItemId, Status, Time};

/// How many rows show how a table is padded.
const SAMPLE: usize = 10;

pub struct Rows;

/// The rows at the offsets that are free for items. Unless the layout `is_forced`, a table that sums up a plan's phases
/// by their numbers gives way to the plan's boxes.
pub fn items<'a>(outline: &Outline<'a>, is_free: &dyn Fn(usize) -> bool, is_forced: bool) -> Found<'a> {
    let (file, mut found) = (outline.file, Found::default());
    let mut remarks: FxHashMap<ItemId, Vec<(usize, &[u8])>> = FxHashMap::default();
    let quoted = if file.source.contains_str("> **") { file.body() } else { file.source.len() };
    for line in Lines::from(file.source, quoted).filter(|line| !line.is_hidden()) {
        remarked(line.text).into_iter().for_each(|id| remarks.entry(id).or_default().push((line.at, line.text)));
    }
    let has_tasks = !is_forced && outline.boxes.iter().any(|each| outline.is_work(each.words.start));
    let tables = Table::all_in(&file.source[file.body()..], file.body(), file.words(false));
    for table in tables.iter().filter(|table| is_free(table.at) && table.columns.len() > 1) {
        let Some(status) = table.column(Field::Status) else { continue };
        let sample = table.rows.get(SAMPLE).map_or(table.span().end, |row| row.at);
        let sample: Rc<[u8]> = file.source[table.at..sample].into();
        let is_of_phases =
            numbering(&format!("{} 1", table.columns[0].to_str_lossy())).is_some() && table.columns[0] != b"task";
        let sums_up = |id: &ItemId| {
            id.local_part().is_some_and(|own| is_of_phases || own.bytes().all(|byte| byte.is_ascii_digit()))
        };
        for row in &table.rows {
            let left_out = |why: &str| LeftOut { at: row.at, why: why.to_owned() };
            match (item(file, table, row, &sample, &remarks), outline.left_out(row.at)) {
                (_, Some(why)) => found.left_out.push(why),
                _ if status == 0 => found.left_out.push(left_out("in a table whose first column is not the ID")),
                (None, _) => found.left_out.push(left_out("in a table, with no ID in the first cell")),
                (Some(item), _) if has_tasks && sums_up(&item.id) => {
                    found.left_out.push(left_out("in a table that sums up the plan"))
                }
                (Some(item), _) => found.rows.push(item),
            }
        }
    }
    found
}

impl Layout for Rows {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let table = table_of(item, 0);
        let cells = table.cells(item.text);
        let value = |(column, field): (usize, &Option<Field>)| {
            let written = cells.get(column).map_or(&b""[..], |cell| item.text[cell.clone()].trim());
            let text = without_backticks(written).to_str_lossy().replace("\\|", "|").into();
            Some(Value { field: field.filter(|_| column > 0)?, text, written, at: 0 })
        };
        let mut reading = Reading::of(table.fields.iter().enumerate().filter_map(value).collect(), item.words());
        if reading.status == Status::Unset {
            reading.status = assumed_status(item, &reading);
        }
        reading
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let table = table_of(item, SAMPLE);
        let old = |field| table.column(field).and_then(|column| table.cell(item.text, column)).unwrap_or_default();
        let is_empty = item.words().status(&old(Field::Status).to_str_lossy()) == Status::Unset;
        let status = rewrite.status.as_ref().filter(|new| !(is_empty && is_assumed(&new.status, item, rewrite)));
        let status = status.map(|new| item.words().respelled(old(Field::Status), &new.status, new.spelling.as_deref()));
        let mut row = item.text.to_vec();
        for (column, value) in
            new_values(rewrite, status, old).filter_map(|(field, value)| Some((table.column(field)?, value)))
        {
            row = table.with_cell(&widened(&table, row, column), column, &table::escape(&value));
        }
        if row != item.text {
            edits.replace(item.at..item.at + item.text.len(), row);
        }
        let test = rewrite.test.clone().filter(|_| table.column(Field::Test).is_none()).map(|test| ("Test", test));
        let remarks = Rewrite { notes: test.into_iter().chain(rewrite.notes.clone()).collect(), ..Rewrite::default() };
        let name = format!("{}: ", SummaryRow { at: 0, line: item.text }.id());
        let below = item.at + item.context.as_ref().map_or(0, |context| context.next_line);
        for note in remarks.new_notes(&name, item.annex().collect::<Vec<_>>().into_iter().rev()) {
            edits.insert_below(source, below, format!("{}> {note}", line_end(source)).as_bytes());
        }
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        let table = table_of(item, 0);
        Some(table.cell(item.text, column_named(&table, item, name)?)?.to_str_lossy().replace("\\|", "|"))
    }

    fn other_fields(&self, item: &Item, _: &Parts) -> Vec<(String, String)> {
        let table = table_of(item, 0);
        let cells = table.columns.iter().zip(table.cells(item.text)).enumerate().skip(1);
        let others = cells.filter(|(column, _)| table.fields[*column].is_none() && Some(*column) != table.title);
        let value = |cell: Range<usize>| item.text[cell].trim().to_str_lossy().replace("\\|", "|");
        others.map(|(_, (name, cell))| (name.to_str_lossy().into_owned(), value(cell))).collect()
    }

    fn set(&self, item: &Item, name: &str, value: &str, _: &[u8], edits: &mut Edits) -> bool {
        let table = table_of(item, SAMPLE);
        let Some(column) = column_named(&table, item, name) else { return false };
        let value = table::escape(&quoted_like(table.cell(item.text, column).unwrap_or_default(), inline(value)));
        let row = table.with_cell(&widened(&table, item.text.to_vec(), column), column, &value);
        edits.replace(item.at..item.at + item.text.len(), row);
        true
    }

    /// A remark, which is one line.
    fn with_body(&self, item: &Item, lines: &[String], source: &[u8]) -> Vec<u8> {
        let mut edits = Edits::default();
        let words: Vec<&str> = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        let notes = vec![(NOTE_LABELS[0], words.join(" "))];
        self.write(item, &Rewrite { notes, ..Rewrite::default() }, source, &mut edits);
        edits.apply(source)
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let last = document.last_counted().or(document.rows.last());
        let open = || document.rows.iter().rfind(|row| row.set_aside().is_none());
        let model = last.filter(|row| row.set_aside().is_none()).or_else(open).or(last).map(|item| item.at);
        let mut tables = Table::all_in(document.source, 0, document.file.words(false));
        tables
            .retain(|table| table.column(Field::Status).is_some() && model.is_none_or(|at| table.span().contains(&at)));
        let mut edits = Edits::default();
        if let Some((table, id)) = tables.last().zip(id) {
            edits.insert_below(document.source, table.span().end, &draft.row(table, id, document.file.words(false)));
        }
        document.filed(edits.apply(document.source))
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        Parts { heading: item.text, ..Parts::default() }
    }
}

/// The row's table, with at most this many of its rows.
fn table_of<'i>(item: &'i Item, rows: usize) -> Table<'i> {
    let mut lines = item.context.iter().flat_map(|context| context.table.lines_with_terminator());
    let table = Table::headed(0, lines.next().unwrap_or_default(), lines.next().unwrap_or_default(), item.words());
    Table { rows: lines.take(rows).map(|line| SummaryRow { at: 0, line }).collect(), ..table }
}

fn column_named(table: &Table, item: &Item, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| item.is_named(column, name)).filter(|column| *column > 0)
}

/// The row with the empty cells that it left out, up to this column.
fn widened(table: &Table, row: Vec<u8>, column: usize) -> Vec<u8> {
    let (text, missing) = (row.trim_ascii_end(), (column + 1).saturating_sub(table.cells(&row).len()));
    let close: &[u8] = if missing == 0 || text.ends_with(b"|") { b"" } else { b" |" };
    [text, close, &b" |".repeat(missing), &row[text.len()..]].concat()
}

/// The ID in a first cell. Alone there, any number or code such as `M13` is one.
fn identify(file: File, line: &[u8], cell: Range<usize>) -> Option<Label> {
    let label = Label::read(line, lines::trimmed(line, cell), file.scope);
    let alone = bare_name(line, label.words.clone());
    let id = label.id.clone().or_else(|| Some((local_id(file, line[alone.clone()].to_str().ok()?)?, alone)))?;
    Some(Label { title: if label.id.is_some() { label.title.clone() } else { 0..0 }, id: Some(id), ..label })
}

fn item<'a>(
    file: File<'a>,
    table: &Table,
    row: &SummaryRow,
    sample: &Rc<[u8]>,
    remarks: &FxHashMap<ItemId, Vec<(usize, &[u8])>>,
) -> Option<Item<'a>> {
    let cells = table.cells(row.line);
    let label = identify(file, row.line, cells.first()?.clone())?;
    let (id, id_span) = label.id?;
    let in_column = table.title.and_then(|column| cells.get(column)).filter(|_| label.title.is_empty());
    let title = in_column.map_or(label.title, |cell| lines::trimmed(row.line, cell.clone()));
    let is_struck = label.is_struck || Label::read(row.line, title.clone(), file.scope).is_struck;
    let remarks = remarks.get(&row.id()).into_iter().flatten().filter(|(at, _)| *at > row.at);
    let lines: Vec<(usize, Box<[u8]>)> = remarks.map(|(at, line)| (at - row.at, (*line).into())).collect();
    let context = Context {
        title: Some(row.line[title].to_str_lossy().replace("\\|", "|").trim_matches('~').to_owned()),
        next_line: lines.last().map_or(table.span().end - row.at, |(at, line)| at + line.len()),
        lines,
        table: Rc::clone(sample),
        ..Context::default()
    };
    let standing = if is_struck { Standing::Struck } else { Standing::Row };
    let item = Item::new(file, LayoutName::Table, id, row.at..row.at + row.line.len());
    Some(Item { id_span, standing, context: Some(Rc::new(context)), ..item })
}
