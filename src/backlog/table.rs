//! Rows of Markdown tables: finding their cells, and changing one while its column keeps its width.

use std::ops::Range;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthStr;

use super::lines::{is_blank, trimmed, without_end};

/// Where each cell lies, with its padding. Empty if the line has no pipe.
pub fn cells(line: &[u8]) -> Vec<Range<usize>> {
    each_cell(line).collect()
}

pub fn each_cell(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (line, mut start) = (without_end(line), 0);
    let pipes = (0..line.len()).filter(|at| line[*at] == b'|' && !line[..*at].ends_with(b"\\"));
    pipes.chain([line.len()]).map(move |end| std::mem::replace(&mut start, end + 1)..end).filter(|cell| {
        // What stands before the first pipe or after the last is a cell only if it has text.
        let is_inner = cell.start > 0 && cell.end < line.len();
        is_inner || (cell.len() < line.len() && !is_blank(&line[cell.clone()]))
    })
}

/// The cells of a row in a table of `columns` columns. Extra ones come from a pipe that someone typed in a title or a
/// value, and are given back to that column, `free`.
pub fn cells_in(line: &[u8], columns: usize, free: usize) -> Vec<Range<usize>> {
    let mut cells = cells(line);
    if free < columns && cells.len() > columns {
        let extra = cells.len() - columns;
        cells[free].end = cells[free + extra].end;
        cells.drain(free + 1..=free + extra);
    }
    cells
}

/// The `|---|:--:|` under a header.
pub fn is_delimiter(line: &[u8]) -> bool {
    line.iter().all(|byte| b"|-: \t\r\n".contains(byte)) && line.contains(&b'|') && line.contains(&b'-')
}

/// Whether GitHub makes a table of these two lines.
pub fn is_delimiter_under(header: &[u8], line: &[u8]) -> bool {
    let is_dashes = |cell: &[u8]| {
        let cell = cell.strip_prefix(b":").unwrap_or(cell);
        let dashes = cell.strip_suffix(b":").unwrap_or(cell);
        !dashes.is_empty() && dashes.iter().all(|byte| *byte == b'-')
    };
    if !matches!(line.first(), Some(b'|' | b'-' | b':')) {
        return false;
    }
    let columns = each_cell(line).try_fold(0, |count, cell| is_dashes(line[cell].trim_ascii()).then_some(count + 1));
    columns.is_some_and(|count| count > 0 && count == each_cell(header).count())
}

fn width(text: &[u8]) -> usize {
    text.to_str_lossy().width()
}

fn has_slack(cell: &[u8]) -> bool {
    cell.ends_with(b"  ") || cell.starts_with(b"  ")
}

/// The width that a column is padded to, going by its first cells; `None` if the table is not padded.
pub fn column_width<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<usize> {
    let sample: Vec<&[u8]> = cells.take(12).collect();
    let even = sample.len() > 2 && sample.iter().all(|cell| width(cell) == width(sample[0]));
    sample.iter().find(|cell| even || has_slack(cell)).map(|cell| width(cell))
}

/// The row with `value` in one cell. The cell keeps its width, or returns to its column's, where the value fits.
pub fn with_cell(line: &[u8], cell: Range<usize>, value: &[u8], column: Option<usize>) -> Vec<u8> {
    let old = trimmed(line, cell.clone());
    let (mut before, after) = if old.is_empty() { (1, 1) } else { (old.start - cell.start, cell.end - old.end) };
    let closed = line.get(cell.end) == Some(&b'|');
    let own = &line[cell.clone()];
    let target = if has_slack(own) { width(own) } else { column.unwrap_or(0) };
    // A backslash must not reach the pipe.
    let least_after = if closed && value.ends_with(b"\\") { 1 } else { after.min(1) };
    let room = target.saturating_sub(width(value) + least_after);
    if before > 1 {
        before = if after <= 1 { room.max(1) } else { before.min(room).max(1) };
    }
    let after = if closed { least_after + room.saturating_sub(before) } else { after * usize::from(!old.is_empty()) };
    // An empty last cell is a cell only if a pipe closes it.
    let value = if value.is_empty() && !closed { b"|" } else { value };
    [&line[..cell.start], &b" ".repeat(before), value, &b" ".repeat(after), &line[cell.end..]].concat()
}

/// A user's text as the contents of one cell.
pub fn escape(text: &[u8]) -> Vec<u8> {
    text.replace("\\|", "|").replace("|", "\\|")
}

/// The text that a cell shows.
pub fn unescape(cell: &[u8]) -> String {
    cell.to_str_lossy().replace("\\|", "|")
}
