//! The field block under an item's heading, written as a two-column table or as `Name: value` lines.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;

use super::lines::{self, trimmed};
use super::{Field, Vocabulary, table};
use crate::values::LockValue;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    /// A table row, with its two cells.
    Row(Range<usize>, Range<usize>),
    /// A table's `|---|---|`.
    Delimiter,
    Line,
}

/// One line of a field block. Ranges count from the start of the line.
#[derive(Clone, Debug)]
pub struct FieldLine<'a> {
    /// Where the line starts in the text that the block was read from.
    pub at: usize,
    pub line: &'a [u8],
    /// The wrapped and blank lines between this field and the next.
    pub rest: &'a [u8],
    pub field: Option<Field>,
    name: Range<usize>,
    value: Range<usize>,
    shape: Shape,
}

#[derive(Clone, Debug, Default)]
pub struct FieldBlock<'a> {
    /// Empty, at 0, where there is no block.
    pub span: Range<usize>,
    pub lines: Vec<FieldLine<'a>>,
    /// Whether a formatter has joined the fields into a paragraph, in which the Lock would pass for free.
    pub hides_lock: bool,
}

/// A name without the bold, code marks and colon around it.
pub fn bare_name(text: &[u8], range: Range<usize>) -> Range<usize> {
    let range = trimmed(text, range);
    let is_mark = |byte: &&u8| b"*_`: ".contains(byte);
    let start = range.start + text[range.clone()].iter().take_while(is_mark).count();
    start..range.end - text[start..range.end].iter().rev().take_while(is_mark).count()
}

impl<'a> FieldLine<'a> {
    fn new(at: usize, line: &'a [u8], [name, value]: [Range<usize>; 2], shape: Shape, words: Vocabulary) -> Self {
        let field = words.field_with(&line[name.clone()], &line[value.clone()]);
        FieldLine { at, line, rest: b"", field, name, value, shape }
    }

    pub(super) fn row(at: usize, line: &'a [u8], words: Vocabulary) -> Option<Self> {
        let cells = table::cells_in(line, 2, 1);
        let [name, value] = <[Range<usize>; 2]>::try_from(cells).ok()?;
        Some(if table::is_delimiter(line) {
            FieldLine::new(at, line, [0..0, 0..0], Shape::Delimiter, words)
        } else {
            let spans = [bare_name(line, name.clone()), trimmed(line, value.clone())];
            FieldLine::new(at, line, spans, Shape::Row(name, value), words)
        })
    }

    /// A line such as `- **Name:** value`, perhaps in a quote.
    pub(super) fn labelled(at: usize, line: &'a [u8], words: Vocabulary) -> Option<Self> {
        let unquoted = line.trim_start_with(|c| c == '>' || c.is_ascii_whitespace());
        let start = line.len() - lines::after_bullet(unquoted).unwrap_or(unquoted).len();
        let colon = start + line[start..].iter().take(64).position(|byte| *byte == b':')?;
        let name = bare_name(line, start..colon);
        let is_word = |c: char| c.is_alphanumeric();
        if !line[name.clone()].chars().next().is_some_and(is_word) || line[name.clone()].contains(&b'|') {
            return None;
        }
        let open = &line[start..name.start];
        let mut value = colon + 1..line.len();
        let mut endings = vec![&b"<br>"[..], b"<br/>", b"<br />", b"\\"];
        // Bold closes before the colon, just after it, or at the end of the line.
        if !open.is_empty() && !line[name.end..colon].contains_str(open) {
            if line[value.clone()].starts_with(open) { value.start += open.len() } else { endings.push(open) }
        }
        for ending in endings {
            value = trimmed(line, value);
            value.end -= if line[value.clone()].ends_with(ending) { ending.len() } else { 0 };
        }
        let found = FieldLine::new(at, line, [name, trimmed(line, value)], Shape::Line, words);
        // `https://…` and `10:30` are prose.
        (found.field.is_some() || !open.is_empty() || line.get(colon + 1).is_none_or(u8::is_ascii_whitespace))
            .then_some(found)
    }

    /// The fields of a line that has several, as in `**Priority:** High | **Status:** Done`.
    pub(super) fn side_by_side(at: usize, line: &'a [u8], words: Vocabulary) -> Vec<Self> {
        let parts = line.split_str(" | ").flat_map(|part| part.split_str(" · "));
        let field = |part: &'a [u8]| {
            let (own, start) = (FieldLine::labelled(at, part, words)?, part.as_ptr().addr() - line.as_ptr().addr());
            let [name, value] = [&own.name, &own.value].map(|span| start + span.start..start + span.end);
            Some(FieldLine { line, name, value, ..own })
        };
        let all: Vec<Self> = if words.is_strict { Vec::new() } else { parts.filter_map(field).collect() };
        if all.len() > 1 { all } else { Vec::new() }
    }

    /// A line that is a Status from an offset on, with no name beside it.
    pub(super) fn status(at: usize, line: &'a [u8], from: usize) -> Self {
        let value = trimmed(line, from..line.len());
        FieldLine { at, line, rest: b"", field: Some(Field::Status), name: 0..0, value, shape: Shape::Line }
    }

    /// Empty for a table's delimiter row.
    pub fn name(&self) -> &'a [u8] {
        &self.line[self.name.clone()]
    }

    /// The value as it is written.
    pub fn written(&self) -> &'a [u8] {
        &self.line[self.value.clone()]
    }

    /// The value as text, without the backticks around it.
    pub fn value(&self) -> Cow<'a, str> {
        let text = without_backticks(self.written()).to_str_lossy();
        if self.is_row() && text.contains("\\|") { text.replace("\\|", "|").into() } else { text }
    }

    /// The line with another value, given as it is to be written. `width` is that of a table's second column.
    pub(super) fn with_value(&self, value: &[u8], width: Option<usize>) -> Vec<u8> {
        match &self.shape {
            Shape::Row(_, cell) => table::with_cell(self.line, cell.clone(), value, width),
            Shape::Delimiter => self.line.to_vec(),
            Shape::Line => {
                let space: &[u8] = if self.value.is_empty() && !value.is_empty() { b" " } else { b"" };
                [&self.line[..self.value.start], space, value, &self.line[self.value.end..]].concat()
            }
        }
    }

    fn end(&self) -> usize {
        self.at + self.line.len()
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.line.trim_ascii_start().starts_with(b">")
    }

    pub fn is_row(&self) -> bool {
        self.shape != Shape::Line
    }

    pub fn is_delimiter(&self) -> bool {
        self.shape == Shape::Delimiter
    }
}

impl Vocabulary<'_> {
    /// The field that a line by itself looks like.
    pub fn field_on(self, line: &[u8]) -> Option<Field> {
        FieldLine::row(0, line, self).or_else(|| FieldLine::labelled(0, line, self))?.field
    }
}

pub fn without_backticks(value: &[u8]) -> &[u8] {
    match value {
        [b'`', inner @ .., b'`'] if !inner.contains(&b'`') => inner.trim_ascii(),
        _ => value,
    }
}

impl<'a> FieldBlock<'a> {
    /// Reads the block that `text` starts with, after blank lines and comments.
    pub fn parse(text: &'a [u8], words: Vocabulary) -> Self {
        let mut in_comment = false;
        let first = lines::with_offsets(text).find(|(_, line)| {
            let is_comment = in_comment || line.trim_ascii_start().starts_with(b"<!--");
            in_comment = is_comment && !line.contains_str("-->");
            !is_comment && !lines::is_blank(line)
        });
        first.map_or_else(FieldBlock::default, |(start, _)| FieldBlock::at(text, start, words))
    }

    /// Reads the block that starts at an offset.
    pub(super) fn at(text: &'a [u8], start: usize, words: Vocabulary) -> Self {
        let following = lines::with_offsets(&text[start..])
            .map(move |(at, line)| (start + at, line))
            .take_while(|(_, line)| !lines::may_open_opaque(line));
        let mut first_two = following.clone().map(|(_, line)| line);
        let is_table = first_two.next().is_some_and(|line| line.trim_ascii_start().starts_with(b"|"))
            || first_two.next().is_some_and(table::is_delimiter);
        let mut found = if is_table { table_rows(following, words) } else { labelled_lines(following, words) };
        let hides_lock = hides_lock(&text[start..], &found, words);
        for index in 1..found.len() {
            found[index - 1].rest = &text[found[index - 1].end()..found[index].at];
        }
        FieldBlock { span: found.last().map_or(0..0, |last| start..last.end()), lines: found, hides_lock }
    }

    pub fn get(&self, field: Field) -> Option<&FieldLine<'a>> {
        self.lines.iter().find(|line| line.field == Some(field))
    }

    fn column_width(&self, column: usize) -> Option<usize> {
        let rows = self.lines.iter().map(|line| line.line);
        table::column_width(rows.filter_map(|row| Some(&row[table::cells_in(row, 2, 1).get(column)?.clone()])))
    }

    /// One of the block's lines with another value, given as it is to be written.
    pub fn with_value(&self, line: &FieldLine, value: &[u8]) -> Vec<u8> {
        line.with_value(value, self.column_width(1))
    }

    /// Where a new line goes: at the end, but never between a label and its list, or inside a value that is wrapped.
    /// `text` is what the block was read from.
    pub fn end_for_new_line(&self, text: &[u8]) -> usize {
        let goes_on = |line: &&FieldLine| {
            let (next, is_last) = (lines::first(&text[line.end()..]), line.end() == self.span.end);
            let is_wrapped = is_last && !lines::is_blank(next) && (line.field.is_none() || next.starts_with(b" "));
            let has_list = line.field.is_none() || (is_last && lines::after_bullet(next).is_some());
            !line.is_row() && (is_wrapped || (line.value.is_empty() && has_list))
        };
        self.lines.iter().find(goes_on).map_or(self.span.end, |line| line.at)
    }

    /// A line for a new field, in the style of the block's last known field.
    pub fn new_line(&self, name: &[u8], value: &[u8]) -> Option<Vec<u8>> {
        let known = self.lines.iter().rfind(|line| line.field.is_some());
        let model = known.or(self.lines.iter().rfind(|line| !line.is_delimiter()))?;
        let line = self.with_value(model, value);
        Some(match &model.shape {
            Shape::Row(cell, _) => {
                let label = trimmed(model.line, cell.clone());
                let label = [&line[label.start..model.name.start], name, &line[model.name.end..label.end]].concat();
                table::with_cell(&line, cell.clone(), &label, self.column_width(0))
            }
            _ => [&line[..model.name.start], name, &line[model.name.end..]].concat(),
        })
    }
}

/// Whether the paragraph that `text` starts with opens as fields do, and has a Lock that is on no line of its own.
fn hides_lock(text: &[u8], found: &[FieldLine], vocabulary: Vocabulary) -> bool {
    let own_line = found.iter().find(|line| line.field == Some(Field::Lock));
    let paragraph = || text.lines().take_while(|line| !lines::is_blank(line) && lines::heading(line).is_none());
    let opens_as_fields = |line: &[u8]| line.starts_with(b"|") || FieldLine::labelled(0, line, vocabulary).is_some();
    let has_value = own_line.is_some_and(|line| !line.written().is_empty());
    if has_value || !paragraph().next().is_some_and(opens_as_fields) || !text.contains_str("Lock") {
        return false;
    }
    let words: Vec<&[u8]> = paragraph().flat_map(|line| line.fields()).collect();
    let is_value = |word: &[u8]| match LockValue::parse(&word.to_str_lossy()) {
        LockValue::Held(_) => true,
        value => value == LockValue::Free && own_line.is_none() && !found.is_empty(),
    };
    let is_name = |word: &[u8]| !word.contains(&b'`') && &word[bare_name(word, 0..word.len())] == b"Lock";
    if text.starts_with(b"|") {
        let is_row = |row: &[&[u8]]| matches!(row, [b"|", b"|", name, b"|", value] if is_name(name) && is_value(value));
        // A formatter leaves a table alone if it has a delimiter row.
        return !paragraph().any(table::is_delimiter) && words.windows(5).any(is_row);
    }
    let is_label = |word: &[u8]| word.contains(&b':') && word.starts_with(b"**") == text.starts_with(b"**");
    let past_first_label = words.iter().position(|word| word.contains(&b':')).map_or(0, |at| at + 1);
    let words = &words[if own_line.is_some() { 0 } else { past_first_label }..];
    words.windows(2).any(|pair| is_name(pair[0]) && is_label(pair[0]) && is_value(pair[1]))
}

fn table_rows<'a>(following: impl Iterator<Item = (usize, &'a [u8])> + Clone, words: Vocabulary) -> Vec<FieldLine<'a>> {
    if following.clone().take(2).any(|(_, line)| table::is_delimiter(line) && table::each_cell(line).count() != 2) {
        return Vec::new();
    }
    let below = following.take_while(|(_, line)| lines::heading(line).is_none());
    let rows: Vec<_> = below.map_while(|(at, line)| FieldLine::row(at, line, words)).collect();
    let is_fields = rows.iter().any(|row| row.field.is_some() || row.name().eq_ignore_ascii_case(b"field"));
    if is_fields { rows } else { Vec::new() }
}

/// The block is the first paragraph, if it has a known field. It goes on past a blank line where people have put one
/// between fields, which Markdown needs to show them on separate lines.
fn labelled_lines<'a>(following: impl Iterator<Item = (usize, &'a [u8])>, words: Vocabulary) -> Vec<FieldLine<'a>> {
    let mut found: Vec<FieldLine> = Vec::new();
    let mut accepted = 0;
    let (mut in_paragraph, mut in_last_paragraph) = (0, 1);
    let mut unbroken = false;
    for (at, line) in following {
        if lines::is_blank(line) {
            if in_paragraph > 0 {
                (in_paragraph, in_last_paragraph, unbroken) = (0, in_paragraph, false);
            }
            continue;
        }
        let Some(field) = FieldLine::labelled(at, line, words).filter(|field| !field.is_quoted()) else {
            let content = lines::after_bullet(line).unwrap_or(line.trim_ascii_start());
            let starts_block =
                ["<!--", "#", "|", ">", "<<<<<<<", "======="].iter().any(|mark| content.starts_with_str(mark));
            if in_paragraph == 0 || starts_block || lines::is_rule(line) {
                break;
            }
            (in_paragraph, unbroken) = (in_paragraph + 1, false);
            continue;
        };
        let is_new = field.field.is_some() && found.iter().all(|earlier| earlier.field != field.field);
        if in_paragraph == 0 && in_last_paragraph > 1 && !is_new {
            break;
        }
        found.push(field);
        in_paragraph += 1;
        unbroken |= is_new;
        if unbroken {
            accepted = found.len();
        }
    }
    found.truncate(accepted);
    found
}
