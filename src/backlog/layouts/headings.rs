//! Headings: an item is a heading, a block of fields and a body. A file with a Lock at its top is one such item.

pub mod find;

use bstr::ByteSlice;

use super::layout::{Layout, insert_item, lines_to_set, new_values, quoted_like, written_statuses};
use crate::backlog::lines::{self, inline};
use crate::backlog::vocabulary::TICKS;
use crate::backlog::{
    Document, Draft, Edits, Field, FieldBlock, FieldLine, Filed, Item, Label, LayoutName, Parts, Reading, Rewrite,
    Spelled, Table, Value, Vocabulary, is_archive, markdown, strays, table,
};
use crate::values::text::line_end;
use crate::values::{BadLock, FREE, ItemId, Status, Time};

pub struct Headings;

/// An item's heading and fields. The fields' offsets count from the heading's end.
struct Shape<'a> {
    item: &'a Item<'a>,
    heading: &'a [u8],
    below: &'a [u8],
    block: FieldBlock<'a>,
    strays: Vec<FieldLine<'a>>,
}

/// A field's name, the lines that it has, and the value that they are to get.
type NewValue<'a> = (&'a str, Vec<FieldLine<'a>>, Vec<u8>);

impl<'a> Shape<'a> {
    fn of(item: &'a Item) -> Self {
        let ((heading, below), words) = (item.text.split_at(heading_length(item)), item.words());
        let block = strays::field_block(below, words);
        let mut shape = Shape { item, heading, below, strays: strays::outside(below, &block, words), block };
        if !item.is_strict && shape.get(Field::Status).is_none() {
            let stated = strays::under_heading(below, words);
            shape.strays.extend(stated.filter(|line| is_story(item) || words.status(&line.value()).is_known()));
        }
        shape
    }

    fn lines(&self) -> impl Iterator<Item = &FieldLine<'a>> {
        self.block.lines.iter().chain(&self.strays)
    }

    fn get(&self, field: Field) -> Option<&FieldLine<'a>> {
        self.lines().find(|line| line.field == Some(field))
    }

    /// A field by any name. One that backlock does not know makes no block by itself, so it may stand alone, in bold.
    fn named(&self, name: &str) -> Option<FieldLine<'a>> {
        let words = self.item.words();
        let beside = self.lines().flat_map(|line| FieldLine::side_by_side(line.at, line.line, words));
        let bold = markdown::structural(self.below).filter(|(_, line)| line.starts_with(b"**"));
        let alone = bold.filter_map(|(at, line)| FieldLine::labelled(at, line, words));
        let alone = alone.filter(|line| line.field.is_none() || !words.is_strict);
        beside.chain(self.lines().cloned()).chain(alone).find(|line| self.item.is_named(line.name(), name))
    }

    fn read(&self) -> Reading<'a> {
        let values = self.lines().filter_map(|line| Value::of(line, self.heading.len()));
        let (mut reading, has_lock) = (Reading::of(values, self.item.words()), self.get(Field::Lock).is_some());
        if self.block.hides_lock {
            reading.hidden_lock = Some(BadLock::RunTogether);
        } else if !has_lock {
            reading.hidden_lock = strays::hidden_lock(self.item.text, &["**Lock:**", "**Lock**:"]);
        }
        if is_backlocks_todo(reading.spelling, has_lock) {
            reading.status = Status::Backlog;
        } else if is_story(self.item) && reading.text(Field::Status).trim_matches('*').eq_ignore_ascii_case("approved")
        {
            reading.status = Status::Ready;
        } else if reading.status == Status::Unset && self.label().is_ticked(self.heading) {
            reading.status = Status::Done;
        }
        reading
    }

    fn split(self) -> Parts<'a> {
        let Shape { item, heading, below, block, strays } = self;
        let has_status = block.get(Field::Status).is_some() || (item.is_strict && item.unit().status == Status::Unset);
        Parts {
            heading,
            above_fields: &below[..block.span.start],
            body: &below[block.span.end..],
            has_unit_in_fields: has_status && strays.is_empty(),
            fields: block,
            ..Parts::default()
        }
    }

    fn label(&self) -> Label {
        let line = lines::first(self.heading);
        let words = lines::heading(line).map_or(lines::trimmed(line, 0..line.len()), |(_, words)| words);
        Label::read_heading(line, words, "", self.item.words())
    }

    /// Ticks or unticks the heading, and says whether that is all that the new Status needs.
    fn mark_heading(&self, new: &Spelled, rewrite: &Rewrite, edits: &mut Edits) -> bool {
        let (item, label, is_done) = (self.item, self.label(), new.status == Status::Done);
        let has_field = self.get(Field::Status).is_some();
        let mut is_ticked = label.is_ticked(self.heading);
        if is_ticked != is_done
            && let Some(at) = label.checkbox
        {
            edits.replace_at(item.at + at, b"[ ]", if is_done { "[x]" } else { "[ ]" });
            is_ticked = is_done;
        }
        match (label.tick, new.spelling.as_deref()) {
            (Some(old), _) if !new.status.is_closed() => edits.replace(item.at + old.start..item.at + old.end, ""),
            (None, Some(tick)) if is_tick(tick) && is_done && !is_ticked && !has_field && !item.is_file => {
                let at = item.at + if tick.starts_with(b" ") { label.words.end } else { label.words.start };
                edits.replace(at..at, tick);
                is_ticked = true;
            }
            _ => {}
        }
        let is_blank = if item.is_strict { new.status == Status::Unset } else { rewrite.assumes(&new.status, item) };
        // A Status that is stated in the item's row is changed there.
        let is_in_row = !item.in_row(Field::Status).is_empty();
        !has_field && (is_in_row || (is_done && is_ticked) || is_blank)
    }

    /// Gives each field's lines a value, or adds a line with its name if it has none.
    fn set<'v>(&self, values: impl IntoIterator<Item = NewValue<'v>>, source: &[u8], edits: &mut Edits) {
        let (start, block, eol) = (self.item.at + self.heading.len(), &self.block, line_end(source).as_bytes());
        let mut new_block = Vec::new();
        for (name, lines, value) in values {
            let written = |is_row: bool| if is_row { table::escape(&value) } else { value.clone() };
            if lines.is_empty() {
                match block.new_line(name.as_bytes(), &written(block.lines.iter().any(FieldLine::is_row))) {
                    Some(line) => edits.insert_below(source, start + block.end_for_new_line(self.below), &line),
                    None => new_block.extend([eol, b"**", name.as_bytes(), b":** ", &value].concat()),
                }
            }
            for line in lines {
                edits.replace_at(start + line.at, line.line, block.with_value(&line, &written(line.is_row())));
            }
        }
        if !new_block.is_empty() {
            let touches_body = !lines::is_blank(lines::first(&source[start..]));
            edits.insert_below(source, start, &[new_block, eol.repeat(if touches_body { 2 } else { 0 })].concat());
        }
    }
}

fn is_story(item: &Item) -> bool {
    item.is_file && !item.is_strict
}

/// Whether a spelling is a heading's tick, which has a space beside it, and not a field's value such as `✅ Done`.
fn is_tick(text: &[u8]) -> bool {
    text.chars().any(|c| TICKS.contains(&c)) && text.trim_ascii() != text
}

/// A file with a Lock at its top has no heading, but may open with the `---` of front matter.
fn heading_length(item: &Item) -> usize {
    let (mut all, first) = (lines::with_offsets(item.text), lines::first(item.text));
    let last = if is_story(item) {
        all.find(|(at, line)| at + line.len() > item.title.end)
    } else if item.is_file {
        all.next().filter(|(_, line)| lines::is_rule(line))
    } else if lines::heading(first.trim_ascii_start()).is_none() {
        all.skip(1).find(|(_, line)| lines::is_underline(line))
    } else {
        all.next()
    };
    last.map_or(0, |(at, line)| at + line.len())
}

impl Layout for Headings {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        Shape::of(item).read()
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        Shape::of(item).split()
    }

    fn read_and_split<'i>(&self, item: &'i Item) -> (Reading<'i>, Parts<'i>) {
        let shape = Shape::of(item);
        (shape.read(), shape.split())
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        Some(Shape::of(item).named(name)?.value().into_owned())
    }

    fn spelling(&self, document: &Document, item: &Item, status: &Status) -> Option<Vec<u8>> {
        let values = written_statuses(document);
        if item.written(Field::Status).is_some() {
            return item.words().commonest(status, values.into_iter()).map(<[u8]>::to_vec);
        }
        let shapes = document.items_in(LayoutName::Headings).map(Shape::of);
        let mut ticks = shapes.filter_map(|shape| Some(shape.heading[shape.label().tick?].to_vec()));
        let tick = if values.is_empty() && *status == Status::Done { ticks.find(|tick| is_tick(tick)) } else { None };
        tick.or_else(|| Some(item.words().spelled_among(status, &values)))
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let shape = Shape::of(item);
        let old = |field| shape.get(field).map_or(&b""[..], FieldLine::written);
        let has_lock = rewrite.lock.is_some() || shape.get(Field::Lock).is_some();
        let status = rewrite.status.as_ref().filter(|new| !shape.mark_heading(new, rewrite, edits)).map(|new| {
            let value = new.in_place_of(old(Field::Status), item);
            if new.status == Status::Ready && is_backlocks_todo(&value, has_lock) { "ready".into() } else { value }
        });
        let placed = |(field, value)| (item.words().name_of(field), lines_to_set(shape.lines().cloned(), field), value);
        shape.set(new_values(rewrite, status, old).map(placed), source, edits);
        for note in rewrite.new_notes(true, "", &lines::split(item.text)) {
            edits.insert_below(source, item.end(), format!("{}{note}", line_end(source)).as_bytes());
        }
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let shape = Shape::of(item);
        let old = shape.named(name);
        let value = quoted_like(old.as_ref().map_or(b"", FieldLine::written), inline(value));
        shape.set([(item.name_for(name), Vec::from_iter(old), value)], source, edits);
        true
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let (source, eol, mut edits) = (document.source, line_end(document.source).as_bytes(), Edits::default());
        let id = id.cloned().unwrap_or_else(|| ItemId::new(&draft.title));
        let words = document.file.words(id.is_standard() || is_archive(document.file.path));
        let blocks = document.blocks.iter().filter_map(|block| Some((block.lead, block.part.item()?)));
        let mut headed = blocks.filter(|(_, item)| item.layout == LayoutName::Headings);
        let (lead, model) =
            headed.clone().rfind(|(_, item)| item.context.set_aside.is_none()).or(headed.next_back()).unzip();
        let summaries = document.summaries();
        let lists_model = |table: &&Table| model.is_some_and(|item| table.rows.iter().any(|row| row.id() == item.id));
        if let Some(summary) = summaries.iter().find(lists_model).or(summaries.iter().find(|table| table.has_ids())) {
            edits.insert_below(source, summary.span().end, &draft.row(summary, &id, words));
        }
        let end = model.map_or(document.end(), Item::end);
        let mut text = [new_heading(model, &id, &inline(&draft.title)), new_block(document, draft, words)].join(eol);
        // An underlined heading straight below would otherwise go on with the new item's last field.
        let next = lines::first(&source[end..]);
        if !lines::is_blank(next) && lines::heading(next).is_none() {
            text.extend(eol);
        }
        let gap = lead.filter(|lead| !lead.is_empty()).unwrap_or(eol);
        insert_item(document, model, end, gap, &text, &mut edits);
        document.filed(edits.apply(source))
    }
}

/// Beside a Lock field, `todo` is backlock's own word for `backlog`, whatever the item's ID.
fn is_backlocks_todo(status: &[u8], has_lock: bool) -> bool {
    has_lock && status == b"todo"
}

fn new_heading(model: Option<&Item>, id: &ItemId, title: &str) -> Vec<u8> {
    // A trailing `#` would close the heading.
    let title = title.strip_suffix('#').map_or(title.to_owned(), |open| format!("{open}\\#"));
    let level = model.map_or(3, |item| match lines::heading(lines::first(item.text)) {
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
    let value = |field| draft.value(field, words, &statuses);
    let is_needed =
        |field| field == Field::Status || (field == Field::Lock && words.is_strict) || draft.given(field).is_some();
    let mut shapes = document.items_in(LayoutName::Headings).rev().map(Shape::of);
    let Some(Shape { below, block: fields, .. }) = shapes.find(|shape| !shape.block.lines.is_empty()) else {
        let line = |field| [b"- **", words.name_of(field).as_bytes(), b":** ", &value(field), eol].concat();
        let fields = Field::ALL.into_iter().filter(|field| words.is_strict || is_needed(*field));
        return eol.iter().copied().chain(fields.flat_map(line)).collect();
    };
    let mut block = eol.repeat(usize::from(below.first().is_some_and(u8::is_ascii_whitespace)));
    let header_lines = fields.lines.iter().position(FieldLine::is_delimiter).map_or(0, |delimiter| delimiter + 1);
    for (index, line) in fields.lines.iter().enumerate() {
        let written = match line.field {
            Some(field) => fields.with_value(line, &value(field)),
            None if index < header_lines || line.name().eq_ignore_ascii_case(b"epic") => line.line.to_vec(),
            None => fields.with_value(line, FREE.as_bytes()),
        };
        let gap = if lines::is_blank(line.rest) { line.rest } else { b"" };
        block.extend([lines::without_end(&written), eol, gap].concat());
    }
    for field in Field::ALL.into_iter().filter(|field| fields.get(*field).is_none() && is_needed(*field)) {
        if let Some(line) = fields.new_line(words.name_of(field).as_bytes(), &value(field)) {
            block.extend([lines::without_end(&line), eol].concat());
        }
    }
    block
}
