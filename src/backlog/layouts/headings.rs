//! Headings: an item is a heading, a block of fields and a body. A file with a Lock at its top is one such item.

pub mod find;

use bstr::ByteSlice;

use super::layout::{Layout, assumed_status, in_new_section, is_assumed, new_values, quoted_like, written_statuses};
use crate::backlog::fields::{FieldBlock, FieldLine};
use crate::backlog::item::Parts;
use crate::backlog::label::Label;
use crate::backlog::lines::inline;
use crate::backlog::reading::{Reading, Value};
use crate::backlog::summary::Table;
use crate::backlog::vocabulary::TICKS;
use crate::backlog::{
    Document, Draft, Edits, Field, Filed, Item, LayoutName, Rewrite, Spelled, Vocabulary, lines, markdown, strays,
    table,
};
use crate::values::text::line_end;
use crate::values::{BadLock, FREE, ItemId, Status, Time};

pub struct Headings;

/// An item's heading and fields. The fields' offsets count from the heading's end.
struct Shape<'a> {
    heading: &'a [u8],
    block: FieldBlock<'a>,
    strays: Vec<FieldLine<'a>>,
}

impl<'a> Shape<'a> {
    fn of(item: &'a Item) -> Self {
        let (heading, below) = item.text.split_at(heading_length(item));
        let block = strays::field_block(below, item.words());
        let mut strays = strays::outside(below, &block, item.words());
        if !item.is_strict() && !block.lines.iter().chain(&strays).any(|line| line.field == Some(Field::Status)) {
            let stated = strays::under_heading(below, item.words());
            strays.extend(stated.filter(|line| is_story(item) || item.words().status(&line.value()).is_known()));
        }
        Shape { heading, strays, block }
    }

    fn lines(&self, field: Field) -> impl Iterator<Item = &FieldLine<'a>> {
        self.block.lines.iter().chain(&self.strays).filter(move |line| line.field == Some(field))
    }

    /// A field by any name. One that backlock does not know makes no block by itself, so it may stand alone, in bold.
    fn named(&self, item: &Item<'a>, name: &str) -> Option<FieldLine<'a>> {
        let is_it = |line: &FieldLine| item.is_named(line.name(), name);
        let bold = markdown::structural(&item.text[self.heading.len()..]).filter(|(_, line)| line.starts_with(b"**"));
        let mut alone = bold.filter_map(|(at, line)| FieldLine::labelled(at, line, item.words()));
        let lines = || self.block.lines.iter().chain(&self.strays);
        let beside = lines().flat_map(|line| FieldLine::side_by_side(line.at, line.line, item.words()));
        let in_block = beside.chain(lines().cloned()).find(is_it);
        in_block.or_else(|| alone.find(|line| (line.field.is_none() || !item.is_strict()) && is_it(line)))
    }

    fn read(&self, item: &'a Item) -> Reading<'a> {
        let lines = self.block.lines.iter().chain(&self.strays);
        let mut reading =
            Reading::of(lines.filter_map(|line| Value::of(line, self.heading.len())).collect(), item.words());
        reading.can_add_lock = true;
        reading.hidden_lock = match reading.get(Field::Lock) {
            _ if self.block.hides_lock => Some(BadLock::RunTogether),
            Some(_) => None,
            None => strays::hidden_lock(item.text, &["**Lock:**", "**Lock**:"]),
        };
        if is_backlocks_todo(reading.spelling, reading.get(Field::Lock).is_some()) {
            reading.status = Status::Backlog;
        } else if is_story(item) && reading.text(Field::Status).trim_matches('*').eq_ignore_ascii_case("approved") {
            reading.status = Status::Ready;
        } else if reading.status == Status::Unset && self.label(item).is_ticked(self.heading) {
            reading.status = Status::Done;
        } else if reading.status == Status::Unset && !item.is_strict() {
            reading.status = assumed_status(item, &reading);
        }
        reading
    }

    fn split(self, item: &'a Item) -> Parts<'a> {
        let Shape { heading, block, strays } = self;
        let below = &item.text[heading.len()..];
        let has_status =
            block.get(Field::Status).is_some() || (item.is_strict() && item.unit().status == Status::Unset);
        Parts {
            heading,
            above_fields: &below[..block.span.start],
            body: &below[block.span.end..],
            has_unit_in_fields: has_status && strays.is_empty(),
            fields: block,
            ..Parts::default()
        }
    }

    fn label(&self, item: &Item) -> Label {
        let line = self.heading.lines().next().unwrap_or_default();
        let words = lines::heading(line).map_or(lines::trimmed(line, 0..line.len()), |(_, words)| words);
        Label::read_heading(line, words, "", item.words())
    }
}

fn is_story(item: &Item) -> bool {
    item.is_file() && !item.is_strict()
}

/// Whether a spelling is a heading's tick, which has a space beside it, and not a field's value such as `✅ Done`.
fn is_tick(text: &[u8]) -> bool {
    text.chars().any(|c| TICKS.contains(&c)) && text.trim_ascii() != text
}

/// A file with a Lock at its top has no heading, but may open with the `---` of front matter.
fn heading_length(item: &Item) -> usize {
    let mut ends = lines::with_offsets(item.text).map(|(at, line)| (at + line.len(), line));
    let last = match ends.next() {
        _ if is_story(item) => lines::with_offsets(item.text)
            .map(|(at, line)| (at + line.len(), line))
            .find(|(end, _)| *end > item.title.end),
        first if item.is_file() => first.filter(|(_, line)| lines::is_rule(line)),
        Some((_, line)) if lines::heading(line.trim_ascii_start()).is_none() => {
            ends.find(|(_, line)| lines::is_underline(line))
        }
        first => first,
    };
    last.map_or(0, |(end, _)| end)
}

impl Layout for Headings {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        Shape::of(item).read(item)
    }

    fn spelling(&self, document: &Document, item: &Item, status: &Status) -> Option<Vec<u8>> {
        let values = written_statuses(document);
        if item.written(Field::Status).is_some() {
            return item.words().commonest(status, values.into_iter()).map(<[u8]>::to_vec);
        }
        let tick = |other: &Item| {
            let shape = Shape::of(other);
            shape.label(other).tick.map(|tick| shape.heading[tick].to_vec()).filter(|tick| is_tick(tick))
        };
        let tick = (values.is_empty() && *status == Status::Done)
            .then(|| document.items_in(LayoutName::Headings).find_map(tick))
            .flatten();
        tick.or_else(|| Some(item.words().spelled_among(status, values.iter().copied())))
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let shape = Shape::of(item);
        let old = |field| shape.lines(field).next().map_or(&b""[..], |line| line.written());
        let status =
            rewrite.status.as_ref().filter(|new| !mark_heading(item, &shape, new, rewrite, edits)).map(|new| {
                let value = item.words().respelled(old(Field::Status), &new.status, new.spelling.as_deref());
                let has_lock = rewrite.lock.is_some() || shape.lines(Field::Lock).next().is_some();
                if new.status == Status::Ready && is_backlocks_todo(&value, has_lock) {
                    b"ready".to_vec()
                } else {
                    value
                }
            });
        // A Lock typed twice is one lock; a second Status or Test may be someone's own text.
        let lines = |field| shape.lines(field).take(if field == Field::Lock { usize::MAX } else { 1 }).collect();
        let values =
            new_values(rewrite, status, old).map(|(field, value)| (item.words().name_of(field), lines(field), value));
        set_fields(source, item, &shape, values, edits);
        rewrite.append_notes(item, source, edits);
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        Some(Shape::of(item).named(item, name)?.value().into_owned())
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let shape = Shape::of(item);
        let old = shape.named(item, name);
        let value = quoted_like(old.as_ref().map_or(b"", FieldLine::written), inline(value));
        set_fields(source, item, &shape, [(item.name_for(name), old.iter().collect(), value)].into_iter(), edits);
        true
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let (source, eol) = (document.source, line_end(document.source));
        let id = id.cloned().unwrap_or_else(|| ItemId::new(&draft.title));
        let words = document.file.words(id.is_standard() || crate::backlog::is_archive(document.file.path));
        let mut edits = Edits::default();
        let mut headed = document
            .blocks
            .iter()
            .filter(|block| block.part.item().is_some_and(|item| item.layout == LayoutName::Headings));
        let open = headed.clone().rfind(|block| block.part.item().is_some_and(|item| item.set_aside().is_none()));
        let last = open.or(headed.next_back());
        let last_item = last.and_then(|block| block.part.item());
        let summaries = document.summaries();
        let lists_last =
            |summary: &&Table| last_item.is_some_and(|item| summary.rows.iter().any(|row| row.id() == item.id));
        let has_ids = |summary: &&Table| summary.columns.first().is_some_and(|name| name == b"id");
        if let Some(summary) = summaries.iter().find(lists_last).or(summaries.iter().find(has_ids)) {
            edits.insert_below(source, summary.span().end, &draft.row(summary, &id, words));
        }
        let end = last_item.map_or(source.len() - document.tail.len(), |item| item.at + item.text.len());
        let item = [new_heading(last_item, &id, &inline(&draft.title)), eol.into(), new_block(document, draft, words)]
            .concat();
        // An underlined heading straight below would otherwise go on with the new item's last field.
        let is_touched =
            source[end..].lines().next().is_some_and(|next| !lines::is_blank(next) && lines::heading(next).is_none());
        let item = [item, eol.repeat(usize::from(is_touched)).into_bytes()].concat();
        match last.map(|block| block.lead).filter(|lead| !lead.is_empty()) {
            _ if document.blocks.is_empty() => edits.replace(end..end, item),
            lead => match last_item.and_then(Item::set_aside) {
                Some(level) => in_new_section(document, level, &item, &mut edits),
                None => edits.insert_below(source, end, &[lead.unwrap_or(eol.as_bytes()), &item].concat()),
            },
        }
        document.filed(edits.apply(source))
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        Shape::of(item).split(item)
    }

    fn read_and_split<'i>(&self, item: &'i Item) -> (Reading<'i>, Parts<'i>) {
        let shape = Shape::of(item);
        (shape.read(item), shape.split(item))
    }
}

/// Beside a Lock field, `todo` is backlock's own word for `backlog`, whatever the item's ID.
fn is_backlocks_todo(status: &[u8], has_lock: bool) -> bool {
    has_lock && status == b"todo"
}

/// Ticks or unticks the heading, and says whether that is all that the new Status needs.
fn mark_heading(item: &Item, shape: &Shape, new: &Spelled, rewrite: &Rewrite, edits: &mut Edits) -> bool {
    let (label, is_done) = (shape.label(item), new.status == Status::Done);
    let has_field = shape.lines(Field::Status).next().is_some();
    let tick = new.spelling.as_deref().filter(|text| !has_field && is_tick(text));
    let mut is_ticked = label.is_ticked(shape.heading);
    if let Some(at) = label.checkbox.filter(|_| is_ticked != is_done).map(|at| item.at + at + 1) {
        edits.replace(at..at + 1, if is_done { "x" } else { " " });
        is_ticked = is_done;
    }
    match (label.tick, tick) {
        (Some(old), _) if !new.status.is_closed() => edits.replace(item.at + old.start..item.at + old.end, ""),
        (None, Some(tick)) if is_done && !is_ticked && !item.is_file() => {
            let at = item.at + if tick.starts_with(b" ") { label.words.end } else { label.words.start };
            edits.replace(at..at, tick);
            is_ticked = true;
        }
        _ => {}
    }
    let is_blank = if item.is_strict() { new.status == Status::Unset } else { is_assumed(&new.status, item, rewrite) };
    // A Status that is stated in the item's row is changed there.
    let is_in_row = !item.in_row(Field::Status).is_empty();
    !has_field && (is_in_row || (is_done && is_ticked) || (is_blank && (!is_done || !item.is_strict())))
}

/// Gives each field's lines a value, or adds a line with its name if it has none.
fn set_fields<'v>(
    source: &[u8],
    item: &Item,
    shape: &Shape,
    values: impl Iterator<Item = (&'v str, Vec<&'v FieldLine<'v>>, Vec<u8>)>,
    edits: &mut Edits,
) {
    let (start, block) = (item.at + shape.heading.len(), &shape.block);
    let eol = line_end(source).as_bytes();
    let mut new_block = Vec::new();
    for (name, lines, value) in values {
        let name = name.as_bytes();
        let in_cell = |is_row: bool| if is_row { table::escape(&value) } else { value.clone() };
        if lines.is_empty() {
            match block.new_line(name, &in_cell(block.lines.iter().any(FieldLine::is_row))) {
                Some(line) => {
                    edits.insert_below(source, start + block.end_for_new_line(&item.text[shape.heading.len()..]), &line)
                }
                None => new_block.extend([eol, b"**", name, b":** ", &value].concat()),
            }
        }
        for line in lines {
            edits.replace(
                start + line.at..start + line.at + line.line.len(),
                block.with_value(line, &in_cell(line.is_row())),
            );
        }
    }
    if !new_block.is_empty() {
        let touches_body = source[start..].lines().next().is_some_and(|line| !lines::is_blank(line));
        edits.insert_below(source, start, &[&new_block[..], &eol.repeat(if touches_body { 2 } else { 0 })].concat());
    }
}

fn new_heading(model: Option<&Item>, id: &ItemId, title: &str) -> Vec<u8> {
    // A trailing `#` would close the heading.
    let title = title.strip_suffix('#').map_or(title.to_owned(), |open| format!("{open}\\#"));
    let level = model.map_or(3, |item| match lines::heading(item.text.lines().next().unwrap_or_default()) {
        Some((level, _)) => level,
        None => 1 + usize::from(!item.text[..heading_length(item)].trim_ascii_end().ends_with(b"=")),
    });
    let separator = model.and_then(|item| item.text.get(item.id_span.end..item.title.start));
    // With no space at its end, a separator could join the title to the ID.
    let is_plain = |separator: &&[u8]| {
        let is_marked_up = separator.iter().any(|byte| b"*_`]~".contains(byte));
        separator.ends_with(b" ") && !separator.trim_ascii().is_empty() && !is_marked_up
    };
    let separator = separator.filter(is_plain).unwrap_or(" — ".as_bytes());
    ["#".repeat(level).as_bytes(), b" ", id.unscoped().as_bytes(), separator, title.as_bytes()].concat()
}

/// The block, after the blank line above it if the file has those.
fn new_block(document: &Document, draft: &Draft, words: Vocabulary) -> Vec<u8> {
    let (eol, statuses) = (line_end(document.source).as_bytes(), written_statuses(document));
    let value = |field| draft.value(field, words, statuses.iter().copied());
    let is_needed =
        |field| field == Field::Status || (field == Field::Lock && words.is_strict) || draft.given(field).is_some();
    let shapes = document.items_in(LayoutName::Headings).rev().map(|item| (item, Shape::of(item)));
    let Some((model, Shape { heading, block: fields, .. })) =
        shapes.into_iter().find(|(_, shape)| !shape.block.lines.is_empty())
    else {
        let line = |field| [b"- **", words.name_of(field).as_bytes(), b":** ", &value(field), eol].concat();
        let fields = Field::ALL.into_iter().filter(|field| words.is_strict || is_needed(*field));
        return eol.iter().copied().chain(fields.flat_map(line)).collect();
    };
    let mut block = eol.repeat(usize::from(model.text[heading.len()..].first().is_some_and(u8::is_ascii_whitespace)));
    let header_lines = fields.lines.iter().position(|line| line.is_delimiter()).map_or(0, |delimiter| delimiter + 1);
    for (index, line) in fields.lines.iter().enumerate() {
        let written = match line.field {
            Some(field) => fields.with_value(line, &value(field)),
            None if index < header_lines || line.name().eq_ignore_ascii_case(b"epic") => line.line.to_vec(),
            None => fields.with_value(line, FREE.as_bytes()),
        };
        block.extend(
            [lines::without_end(&written), eol, if lines::is_blank(line.rest) { line.rest } else { b"" }].concat(),
        );
    }
    for field in Field::ALL.into_iter().filter(|field| fields.get(*field).is_none() && is_needed(*field)) {
        if let Some(line) = fields.new_line(words.name_of(field).as_bytes(), &value(field)) {
            block.extend([lines::without_end(&line), eol].concat());
        }
    }
    block
}
