//! A Lock or a Status that stands in an item, but not in the first thing under its heading.

use bstr::ByteSlice;

use super::fields::bare_name;
use super::{Field, FieldBlock, FieldLine, Kind, Line, Lines, Vocabulary, table};
use crate::values::{BadLock, LockValue};

pub const LOCK_LABELS: [&str; 3] = ["Lock:", "**Lock:**", "**Lock**:"];

/// The line as a field, whether it is a table's row or has a label.
fn as_field<'a>(line: &Line<'a>, words: Vocabulary) -> Option<FieldLine<'a>> {
    match line.content().starts_with(b"|") || line.kind == Kind::Row {
        true => (table::each_cell(line.text).count() == 2).then(|| FieldLine::row(line.at, line.text, words))?,
        false => FieldLine::labelled(line.at, line.text, words),
    }
}

/// `Lock: the mutex` is prose, and `Lock: ann@tomorrow` is a Lock that cannot be read.
pub fn is_lock(line: &FieldLine) -> bool {
    let value = line.value();
    line.field == Some(Field::Lock) && (value.contains('@') || LockValue::parse(&value) == LockValue::Free)
}

/// Whether any Lock line in a text names a holder.
pub fn has_holder(text: &[u8]) -> bool {
    hidden_lock(text, &LOCK_LABELS).is_some()
}

/// A Status that is the first line under a heading `## Status`, or follows the colon of `## Status: Done`.
pub fn under_heading<'a>(text: &'a [u8], words: Vocabulary) -> Option<FieldLine<'a>> {
    let mut lines = Lines::of(text).filter(|line| !line.is_hidden() && line.kind != Kind::Blank);
    let (heading, name) = lines.by_ref().take(12).find_map(|line| {
        let (_, name) = super::lines::heading(line.text)?;
        let end = line.text.find_byte(b':').unwrap_or(name.end);
        (words.field(&line.text[bare_name(line.text, name.start..end)]) == Some(Field::Status)).then_some((line, end))
    })?;
    if heading.text[name..].chars().any(char::is_alphanumeric) {
        return Some(FieldLine::status(heading.at, heading.text, name + 1));
    }
    let line = lines.next().filter(|line| line.kind == Kind::Paragraph)?;
    as_field(&line, words)
        .filter(|own| own.field == Some(Field::Status))
        .or(Some(FieldLine::status(line.at, line.text, line.start)))
}

fn is_status(line: &FieldLine, words: Vocabulary) -> bool {
    line.field == Some(Field::Status) && words.status(&line.value()).is_known()
}

/// The lines that speak for the item itself, and whether each comes before its first section. Those under a box speak
/// for that.
fn own_lines(text: &[u8]) -> impl Iterator<Item = (Line<'_>, bool)> {
    let (mut is_first_section, mut in_task) = (true, false);
    Lines::of(text).filter(|line| !line.is_hidden()).filter_map(move |line| {
        is_first_section &= line.kind != Kind::Heading;
        // `[!]` may be a warning sign in the item's text, so a Lock under it is still the item's.
        in_task = (in_task && line.inherited > 0) || line.task().is_some_and(|(mark, _)| mark != b'!');
        (!in_task).then_some((line, is_first_section))
    })
}

/// The field block of what is under a heading: the first thing there or, if that is none, the first with a Lock or a
/// Status, as when a sentence or an anchor has been put above it.
pub fn field_block<'a>(text: &'a [u8], words: Vocabulary) -> FieldBlock<'a> {
    let first = FieldBlock::parse(text, words);
    if !first.lines.is_empty() || first.hides_lock {
        return first;
    }
    // Where the fields above this line start, and whether they are rows.
    let mut run: Option<(usize, bool)> = None;
    for (line, is_first_section) in own_lines(text) {
        let Some(field) = as_field(&line, words).filter(|field| !field.is_quoted()) else {
            run = None;
            continue;
        };
        run.take_if(|(_, are_rows)| *are_rows != field.is_row());
        let (start, _) = *run.get_or_insert((line.at, field.is_row()));
        if is_lock(&field) || (is_first_section && is_status(&field, words)) {
            return FieldBlock::at(text, start, words);
        }
    }
    first
}

/// The Lock and Status lines outside the block that count. Later tables are only text to an item that has those fields.
pub fn outside<'a>(text: &'a [u8], block: &FieldBlock, words: Vocabulary) -> Vec<FieldLine<'a>> {
    let is_outside = |line: &Line| !block.span.contains(&line.at);
    let has_lock = block.get(Field::Lock).is_some();
    let mut found = Vec::new();
    if !has_lock || text[..block.span.start].contains(&b'@') || text[block.span.end..].contains(&b'@') {
        let lines = Lines::of(text).filter(|line| !line.is_hidden() && is_outside(line));
        let counts = |line: &FieldLine| !has_lock || (!line.is_row() && line.value().contains('@'));
        found.extend(lines.filter_map(|line| as_field(&line, words)).filter(|line| is_lock(line) && counts(line)));
    }
    if block.get(Field::Status).is_none() {
        let first: Vec<Line> =
            own_lines(text).map_while(|(line, is_first_section)| is_first_section.then_some(line)).collect();
        let alone = first.iter().filter(|line| is_outside(line)).filter_map(|line| as_field(line, words));
        let beside = first.iter().flat_map(|line| FieldLine::side_by_side(line.at, line.text, words));
        found.extend(alone.chain(beside).find(|line| is_status(line, words)));
    }
    found
}

/// A lock that is on no line of its own: after a `label` within a sentence, or in a table's Lock column.
pub fn hidden_lock(text: &[u8], labels: &[&str]) -> Option<BadLock> {
    let is_held =
        |word: &[u8]| LockValue::parse(&word.trim_end_with(|c| ".,;)".contains(c)).to_str_lossy()).held().is_some();
    // What `release` was told to note down may quote a lock.
    let is_note = |line: &Line| {
        ["**Notes:**", "**Blocker:**", "**Test:**", "Test:"].iter().any(|label| line.content().starts_with_str(label))
    };
    let is_shown = |line: &Line| !matches!(line.kind, Kind::Fenced | Kind::Comment) && !is_note(line);
    let mut column = None;
    let mut hides = |line: Line| {
        let cells = table::cells(line.text);
        let under_header = column.and_then(|column| cells.get(column)).filter(|_| line.kind == Kind::Row);
        if line.kind != Kind::Row {
            let mut names = cells.iter().map(|cell| &line.text[bare_name(line.text, cell.clone())]);
            column = names.position(|name| name.eq_ignore_ascii_case(b"lock"));
        }
        let words: Vec<&[u8]> = line.text.fields().collect();
        let is_label = |word: &[u8]| labels.iter().any(|label| word.trim_start_with(|c| c == '(') == label.as_bytes());
        under_header.is_some_and(|cell| is_held(&line.text[cell.clone()]))
            || words.windows(2).any(|pair| is_label(pair[0]) && is_held(pair[1]))
    };
    let is_hidden = text.contains(&b'@') && Lines::of(text).filter(is_shown).any(&mut hides);
    is_hidden.then_some(BadLock::Misplaced)
}
