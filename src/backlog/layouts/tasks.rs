//! Tasks: an item is a list entry with a box, at any depth. The box is its Status, and its other fields are entries
//! under it, which are there only while they say something.

pub mod find;

use bstr::ByteSlice;

use super::layout::{Layout, insert_item, lines_to_set};
use crate::backlog::lines::{self, inline};
use crate::backlog::{
    Document, Draft, Edits, Field, FieldLine, Filed, Item, Label, LayoutName, Numbering, Part, Parts, Reading, Rewrite,
    Spelled, Value, markdown, strays,
};
use crate::values::text::line_end;
use crate::values::{ItemId, Serial, Status, Time, is_nothing};

const DEPS: &str = "Depends on";

pub struct Tasks;

/// The offset of the mark in the box.
fn mark_at(item: &Item) -> usize {
    item.text.find_byte(b'[').map_or(0, |at| at + 1)
}

fn mark<'i>(item: &Item<'i>) -> &'i [u8] {
    if item.is_bullet() { b"" } else { &item.text[mark_at(item)..=mark_at(item)] }
}

fn status_of(mark: &[u8]) -> Option<Status> {
    match mark {
        b" " => Some(Status::Ready),
        b"x" | b"X" => Some(Status::Done),
        b"-" | b"~" | b"/" => Some(Status::InProgress),
        b"!" => Some(Status::Blocked),
        _ => None,
    }
}

fn entries<'i>(item: &'i Item) -> impl Iterator<Item = FieldLine<'i>> {
    item.context.lines.iter().filter_map(|(at, line)| FieldLine::labelled(*at, line, item.words()))
}

/// The entry of a field by any name.
fn entry_named<'i>(item: &'i Item, name: &str) -> Option<FieldLine<'i>> {
    let listed = markdown::structural(item.text).skip(1).filter(|(_, line)| lines::after_bullet(line).is_some());
    let others = listed.filter_map(|(at, line)| FieldLine::labelled(at, line, item.words()));
    entries(item).chain(others.filter(|line| line.field.is_none())).find(|line| item.is_named(line.name(), name))
}

impl Layout for Tasks {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let mut reading = Reading::of(entries(item).filter_map(|line| Value::of(&line, 0)), item.words());
        if reading.get(Field::Lock).is_none() {
            reading.hidden_lock = strays::hidden_lock(item.text, &strays::LOCK_LABELS);
        }
        let in_box = status_of(mark(item)).filter(|status| *status != Status::Ready).unwrap_or_default();
        if in_box == Status::Done || reading.status == Status::Unset {
            (reading.status, reading.spelling) = (in_box, mark(item));
        }
        reading
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        let (heading, body) = item.text.split_at(item.text.lines_with_terminator().next().map_or(0, <[u8]>::len));
        Parts { heading, body, margin: Some(&item.context.margin), ..Parts::default() }
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        Some(entry_named(item, name)?.value().into_owned())
    }

    fn spelling(&self, document: &Document, _: &Item, status: &Status) -> Option<Vec<u8>> {
        commonest_mark(document, status).map(<[u8]>::to_vec)
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let (mark, status) = rewrite.status.as_ref().and_then(|new| spelled(item, new, rewrite)).unzip();
        let values = [
            (Field::Lock, rewrite.lock.as_ref().map(|lock| lock.held().map(|lock| lock.to_string().into_bytes()))),
            (Field::Test, rewrite.test.as_deref().map(inline).map(|test| (!test.is_empty()).then(|| test.into()))),
            (Field::Deps, rewrite.deps.clone().map(Some)),
            (Field::Status, status),
        ];
        for (field, value) in values.into_iter().filter_map(|(field, value)| Some((field, value?))) {
            set_entry(item, item.words().name_of(field), lines_to_set(entries(item), field), value, source, edits);
        }
        if let (Some(mark), false) = (mark, item.is_bullet()) {
            edits.replace_at(item.at + mark_at(item), b" ", mark);
        }
        for note in rewrite.new_notes(true, "", &lines::split(item.text)) {
            edits.insert_below(source, item.end(), &[&item.context.margin, &b"- "[..], note.as_bytes()].concat());
        }
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let value = (!is_nothing(value)).then(|| inline(value).into_bytes());
        let label = if item.words().field(name.as_bytes()) == Some(Field::Deps) { DEPS } else { item.name_for(name) };
        set_entry(item, label, Vec::from_iter(entry_named(item, name)), value, source, edits);
        true
    }

    fn numbering(&self, document: &Document) -> Numbering {
        let tasks = document.items_in(LayoutName::Tasks);
        let are_counted = tasks.clone().filter(|item| item.id.serial().is_some()).count() * 2 >= tasks.count();
        match document.last_counted() {
            Some(last) if are_counted && last.is_bullet() => Numbering::Like(last.id.serial()),
            Some(last) if are_counted => Numbering::Like(last.id.serial().map(with_room_for_a_zero)),
            _ => Numbering::Words,
        }
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let (source, words, eol) = (document.source, document.file.words(false), line_end(document.source).as_bytes());
        // An ID such as `E3` would not be read after a box.
        let model = document.last_counted().filter(|last| last.is_bullet()).or_else(|| last_of_open_list(document, id));
        let (is_bullet, before_box) = (model.is_some_and(Item::is_bullet), model.map_or(&b"- "[..], before_box));
        let status = draft.status.as_deref().map_or(Status::Ready, |typed| words.status(typed));
        let mark = commonest_mark(document, &status).or(usual_mark(&status)).unwrap_or(b" ").as_bstr();
        let start = match id {
            Some(id) if is_bullet => format!("**{}:**", id.unscoped()),
            Some(id) => format!("[{mark}] {}", written_like(model, id)),
            None => format!("[{mark}]"),
        };
        let mut text = [before_box, start.as_bytes(), b" ", inline(&draft.title).as_bytes(), eol].concat();
        let needs_entry = usual_mark(&status).is_none() || (is_bullet && status != Status::Ready);
        for field in Field::ALL {
            let stated = (field == Field::Status && needs_entry).then(|| inline(status.as_str()));
            let Some(value) = stated.or(draft.given(field)) else { continue };
            let name = if field == Field::Deps { DEPS } else { words.name_of(field) };
            text.extend([&find::margin(before_box), format!("- {name}: {value}").as_bytes(), eol].concat());
        }
        let mut edits = Edits::default();
        let (end, gap) = match model {
            Some(item) => (item.at + item.context.end, &b""[..]),
            None => (if document.blocks.is_empty() { source.len() } else { document.end() }, eol),
        };
        insert_item(document, model, end, gap, &text, &mut edits);
        document.filed(edits.apply(source))
    }
}

/// The indent and the bullet for a new task that follows this one.
fn before_box<'i>(model: &Item<'i>) -> &'i [u8] {
    let after_bullet = model.text.len() - lines::after_bullet(model.text).unwrap_or(model.text).len();
    let before = &model.text[..if model.is_bullet() { after_bullet } else { mark_at(model) - 1 }];
    // In a section of its own, an indented entry would be code.
    if model.context.set_aside.is_some() { before.trim_ascii_start() } else { before }
}

/// An ID with the marks that the model has around its own. A bare number is an ID only with its `#` or its dot.
fn written_like(model: Option<&Item>, id: &ItemId) -> String {
    let is_bare = id.in_file().is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
    match (model.filter(|item| !item.has_no_id()), id.unscoped()) {
        (Some(item), id) if is_bare && item.text[..item.id_span.start].ends_with(b"#") => format!("#{id}"),
        (Some(item), id) if item.text[item.id_span.end..].starts_with(b".") => format!("{id}."),
        (_, id) if is_bare => format!("{id}."),
        (_, id) => id.to_owned(),
    }
}

fn commonest_mark(document: &Document, status: &Status) -> Option<&'static [u8]> {
    let kinds = [&b"X"[..], b"x", b"/", b"~", b"-"].into_iter().filter(|kind| status_of(kind).as_ref() == Some(status));
    let count = |kind: &&[u8]| document.items_in(LayoutName::Tasks).filter(|item| mark(item) == *kind).count();
    kinds.filter(|kind| count(kind) > 0).max_by_key(count)
}

fn usual_mark(status: &Status) -> Option<&'static [u8]> {
    [&b" "[..], b"x", b"-"].into_iter().find(|mark| status_of(mark).as_ref() == Some(status))
}

/// The mark and the Status entry that say a status. `None` if nothing is to be written.
fn spelled(item: &Item, new: &Spelled, rewrite: &Rewrite) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
    let old = item.written(Field::Status);
    let in_words = || new.in_place_of(old.as_deref().unwrap_or_default(), item);
    let is_said_otherwise = item.context.said.as_ref().is_some_and(|(said, _)| *said != Status::Ready);
    let is_in_words =
        item.is_bullet() || (new.status == Status::Ready && is_said_otherwise && item.in_row(Field::Status).is_empty());
    let Some(usual) = usual_mark(&new.status).filter(|_| !is_in_words) else {
        if rewrite.assumes(&new.status, item) && (item.is_bullet() || !is_in_words) {
            return Some((b" ".to_vec(), None));
        }
        return (is_in_words || old.is_some() || !rewrite.is_in_ledger).then(|| (b" ".to_vec(), Some(in_words())));
    };
    let says_it = |mark: &&[u8]| status_of(mark).as_ref() == Some(&new.status);
    // GitHub shows no box for `[-]`, so a Lock alone says `in-progress` in a file that has no such mark.
    let usual = if rewrite.assumes(&new.status, item) { b" " } else { usual };
    let mark = [Some(mark(item)), new.spelling.as_deref()].into_iter().flatten().find(says_it).unwrap_or(usual);
    let is_alone = entries(item).filter(|line| line.field == Some(Field::Status)).count() == 1;
    // An entry in backlock's own words was there only because no box could say it. A tick outweighs any other words.
    let entry = old.as_ref().and_then(|old| match Status::parse(&old.to_str_lossy()) {
        own if own.is_known() && own.as_str().as_bytes() == old && is_alone => None,
        _ if new.status == Status::Done && item.words().find_status(old).is_none() => Some(old.clone()),
        _ => Some(in_words()),
    });
    Some((mark.to_vec(), entry))
}

/// Gives a field's entry a value, adding it under the task's words if need be, or with none removes it.
fn set_entry(item: &Item, name: &str, lines: Vec<FieldLine>, value: Option<Vec<u8>>, source: &[u8], edits: &mut Edits) {
    if let (None, Some(value)) = (lines.first(), &value) {
        let entry = [&item.context.margin, &b"- "[..], name.as_bytes(), b": ", value].concat();
        edits.insert_below(source, item.at + item.context.next_line, &entry);
    }
    for line in lines {
        // Below subtasks, a blank line keeps the words that followed the entry from joining the last of them.
        let next = lines::first(source.get(item.at + line.at + line.line.len()..).unwrap_or_default());
        let is_followed = !lines::is_blank(next) && lines::after_bullet(next).is_none();
        let gap = if line.at >= item.text.len() && is_followed { line_end(source) } else { "" };
        let new = value.as_ref().map_or(gap.into(), |value| line.with_value(value, None));
        edits.replace_at(item.at + line.at, line.line, new);
    }
}

/// The outermost task that a new one follows: the last, or with no IDs to keep in order, the last of a list that still
/// has an open task, since the last list may be that of finished work.
fn last_of_open_list<'d, 'a>(document: &'d Document<'a>, id: Option<&ItemId>) -> Option<&'d Item<'a>> {
    let is_outermost = |item: &&Item| item.layout == LayoutName::Tasks && item.depth() == 0;
    let is_current = |item: &&Item| item.context.set_aside.is_none();
    let is_heading = |part: &Part| part.item().is_none() && part.text().trim_ascii_start().starts_with(b"#");
    let sections = document.blocks.rsplit(|block| is_heading(&block.part));
    let lists = sections.map(|blocks| blocks.iter().filter_map(|block| block.part.item()).filter(is_outermost));
    let mut open = lists.filter(|tasks| id.is_none() && tasks.clone().any(|item| !item.unit().status.is_closed()));
    let mut all = document.items().filter(is_outermost);
    open.find_map(|mut tasks| tasks.rfind(is_current)).or_else(|| all.clone().rfind(is_current)).or(all.next_back())
}

/// After a box, `US10` would be a word, like `ES10`. So the one after `US09` is `US010`.
fn with_room_for_a_zero(last: Serial) -> Serial {
    let next = Serial { number: last.number.saturating_add(1), ..last.clone() };
    let line = format!("{}. Title", next.id().unscoped());
    let is_read = Label::read(line.as_bytes(), 0..line.len(), "").id.is_some();
    if is_read { last } else { Serial { digits: next.number.to_string().len() + 1, ..last } }
}
