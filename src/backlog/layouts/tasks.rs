//! Tasks: an item is a list entry with a box, at any depth. The box is its Status, and its other fields are entries
//! under it, which are there only while they say something.

pub mod find;

use bstr::ByteSlice;

use super::layout::{Layout, assumed_status, in_new_section, is_assumed};
use crate::backlog::fields::FieldLine;
use crate::backlog::item::{Context, Parts};
use crate::backlog::label::Label;
use crate::backlog::lines::inline;
use crate::backlog::reading::{Reading, Value};
use crate::backlog::{
    Document, Draft, Edits, Field, Filed, Item, LayoutName, Numbering, Rewrite, Spelled, lines, markdown, strays,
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
    let lines = item.context.iter().flat_map(|context| &context.lines);
    lines.filter_map(|(at, line)| FieldLine::labelled(*at, line, item.words()))
}

/// The entry of a field by any name.
fn entry_named<'i>(item: &'i Item, name: &str) -> Option<FieldLine<'i>> {
    let listed = markdown::structural(item.text).skip(1).filter(|(_, line)| lines::after_bullet(line).is_some());
    let others = listed.filter_map(|(at, line)| FieldLine::labelled(at, line, item.words()));
    entries(item).chain(others.filter(|line| line.field.is_none())).find(|line| item.is_named(line.name(), name))
}

impl Layout for Tasks {
    fn read<'i>(&self, item: &'i Item) -> Reading<'i> {
        let mut reading = Reading::of(entries(item).filter_map(|line| Value::of(&line, 0)).collect(), item.words());
        reading.can_add_lock = true;
        if reading.get(Field::Lock).is_none() {
            reading.hidden_lock = strays::hidden_lock(item.text, &strays::LOCK_LABELS);
        }
        let in_box = status_of(mark(item)).filter(|status| *status != Status::Ready);
        if in_box == Some(Status::Done) || reading.status == Status::Unset {
            (reading.status, reading.spelling) = (in_box.unwrap_or_else(|| assumed_status(item, &reading)), mark(item));
        }
        reading
    }

    fn struck_status(&self) -> Status {
        Status::Rejected
    }

    fn spelling(&self, document: &Document, _: &Item, status: &Status) -> Option<Vec<u8>> {
        commonest_mark(document, status).map(<[u8]>::to_vec)
    }

    fn write(&self, item: &Item, rewrite: &Rewrite, source: &[u8], edits: &mut Edits) {
        let Some(context) = &item.context else { return };
        let mut set = |field: Field, value: Option<Vec<u8>>| {
            let lines = entries(item).filter(|line| line.field == Some(field));
            let lines = lines.take(if field == Field::Lock { usize::MAX } else { 1 }).collect();
            set_entry(item, context, (item.words().name_of(field), lines), value, source, edits);
        };
        if let Some(lock) = &rewrite.lock {
            set(Field::Lock, lock.held().map(|lock| lock.to_string().into_bytes()));
        }
        rewrite
            .test
            .iter()
            .for_each(|test| set(Field::Test, Some(inline(test).into_bytes()).filter(|test| !test.is_empty())));
        rewrite.deps.iter().for_each(|deps| set(Field::Deps, Some(deps.clone())));
        if let Some((mark, entry)) = rewrite.status.as_ref().and_then(|new| spelled(item, new, rewrite)) {
            set(Field::Status, entry);
            if !item.is_bullet() {
                edits.replace(item.at + mark_at(item)..item.at + mark_at(item) + 1, mark);
            }
        }
        for note in rewrite.new_notes("", lines::split(item.text).into_iter().rev()) {
            edits.insert_below(
                source,
                item.at + item.text.len(),
                &[&context.margin, &b"- "[..], note.as_bytes()].concat(),
            );
        }
    }

    fn other_value(&self, item: &Item, name: &str) -> Option<String> {
        Some(entry_named(item, name)?.value().into_owned())
    }

    fn set(&self, item: &Item, name: &str, value: &str, source: &[u8], edits: &mut Edits) -> bool {
        let Some(context) = &item.context else { return false };
        let value = (!is_nothing(value)).then(|| inline(value).into_bytes());
        let is_deps = item.words().field(name.as_bytes()) == Some(Field::Deps);
        let label = if is_deps { DEPS } else { item.name_for(name) };
        set_entry(item, context, (label, entry_named(item, name).into_iter().collect()), value, source, edits);
        true
    }

    fn numbering(&self, document: &Document) -> Numbering {
        let counted = document.items_in(LayoutName::Tasks).filter(|item| item.id.serial().is_some()).count();
        match document.last_counted().filter(|_| counted * 2 >= document.items_in(LayoutName::Tasks).count()) {
            Some(last) if last.is_bullet() => Numbering::Like(last.id.serial()),
            Some(last) => Numbering::Like(last.id.serial().map(with_room_for_a_zero)),
            None => Numbering::Words,
        }
    }

    fn add(&self, document: &Document, id: Option<&ItemId>, draft: &Draft, _: Time) -> Filed {
        let (source, words) = (document.source, document.file.words(false));
        // An ID such as `E3` would not be read after a box.
        let model = document.last_counted().filter(|last| last.is_bullet()).or_else(|| last_of_open_list(document, id));
        let bullet = model.filter(|item| item.is_bullet());
        let before_box = model.map_or(&b"- "[..], |item| match bullet {
            Some(_) => {
                &item.text[..item.text.len() - lines::after_bullet(item.text).map_or(item.text.len(), <[u8]>::len)]
            }
            None => &item.text[..mark_at(item) - 1],
        });
        // In a section of its own, an indented entry would be code.
        let before_box =
            if model.and_then(Item::set_aside).is_some() { before_box.trim_ascii_start() } else { before_box };
        let name = id.map_or(Vec::new(), |id| {
            // A bare number is an ID only with its `#` or its dot.
            let around = model
                .filter(|item| !item.has_no_id())
                .map(|item| (&item.text[..item.id_span.start], &item.text[item.id_span.end..]));
            let is_bare = id.in_file().is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
            match around {
                Some(([.., b'#'], _)) if is_bare => format!("#{} ", id.unscoped()),
                Some((_, [b'.', ..])) => format!("{}. ", id.unscoped()),
                _ => format!("{}{} ", id.unscoped(), if is_bare { "." } else { "" }),
            }
            .into_bytes()
        });
        let status = draft.status.as_ref().map_or(Status::Ready, |_| draft.status(words));
        let mark = commonest_mark(document, &status).or(usual_mark(&status)).unwrap_or(b" ");
        let start = match bullet.and(id) {
            Some(id) => format!("**{}:** ", id.unscoped()).into_bytes(),
            None => [b"[", mark, b"] ", &name].concat(),
        };
        let mut lines = vec![[before_box, &start, inline(&draft.title).as_bytes()].concat()];
        let needs_entry = usual_mark(&status).is_none() || (bullet.is_some() && status != Status::Ready);
        let status = needs_entry.then(|| inline(status.as_str()));
        for field in Field::ALL {
            let name = if field == Field::Deps { DEPS } else { words.name_of(field) };
            let value = if field == Field::Status { status.clone() } else { draft.given(field) };
            lines.extend(
                value.map(|value| [find::margin(before_box), format!("- {name}: {value}").into_bytes()].concat()),
            );
        }
        let (mut edits, eol) = (Edits::default(), line_end(source).as_bytes());
        match model.and_then(|item| Some((item.at + item.context.as_ref()?.end, item.set_aside()))) {
            Some((end, None)) => edits.insert_below(source, end, &lines.join(eol)),
            Some((_, Some(level))) => in_new_section(document, level, &lines.join(eol), &mut edits),
            None if document.blocks.is_empty() => {
                edits.replace(source.len()..source.len(), [&lines.join(eol), eol].concat())
            }
            None => edits.insert_below(source, source.len() - document.tail.len(), &[eol, &lines.join(eol)].concat()),
        }
        document.filed(edits.apply(source))
    }

    fn split<'i>(&self, item: &'i Item) -> Parts<'i> {
        let (heading, body) = item.text.split_at(item.text.lines_with_terminator().next().map_or(0, <[u8]>::len));
        Parts { heading, body, margin: item.context.as_ref().map(|context| &*context.margin), ..Parts::default() }
    }
}

fn commonest_mark(document: &Document, status: &Status) -> Option<&'static [u8]> {
    let kinds = [&b"X"[..], b"x", b"/", b"~", b"-"].into_iter().filter(|kind| status_of(kind).as_ref() == Some(status));
    let counted =
        kinds.map(|kind| (document.items_in(LayoutName::Tasks).filter(|item| mark(item) == kind).count(), kind));
    counted.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, kind)| kind)
}

fn usual_mark(status: &Status) -> Option<&'static [u8]> {
    [&b" "[..], b"x", b"-"].into_iter().find(|mark| status_of(mark).as_ref() == Some(status))
}

/// The mark and the Status entry that say a status. `None` if nothing is to be written.
fn spelled(item: &Item, new: &Spelled, rewrite: &Rewrite) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
    let old = item.written(Field::Status);
    let in_words = || item.words().respelled(old.as_deref().unwrap_or_default(), &new.status, new.spelling.as_deref());
    let is_in_words = item.is_bullet()
        || (new.status == Status::Ready
            && item.context.iter().any(|own| own.said.as_ref().is_some_and(|(said, _)| *said != Status::Ready))
            && item.in_row(Field::Status).is_empty());
    let Some(usual) = usual_mark(&new.status).filter(|_| !is_in_words) else {
        if is_assumed(&new.status, item, rewrite) && (item.is_bullet() || !is_in_words) {
            return Some((b" ".to_vec(), None));
        }
        return (is_in_words || old.is_some() || !rewrite.is_in_ledger).then(|| (b" ".to_vec(), Some(in_words())));
    };
    let says_it = |mark: &&[u8]| status_of(mark).as_ref() == Some(&new.status);
    // GitHub shows no box for `[-]`, so a Lock alone says `in-progress` in a file that has no such mark.
    let usual = if is_assumed(&new.status, item, rewrite) { b" " } else { usual };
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
fn set_entry(
    item: &Item,
    context: &Context,
    (name, lines): (&str, Vec<FieldLine>),
    value: Option<Vec<u8>>,
    source: &[u8],
    edits: &mut Edits,
) {
    if let (None, Some(value)) = (lines.first(), &value) {
        let entry = [&context.margin, &b"- "[..], name.as_bytes(), b": ", value].concat();
        edits.insert_below(source, item.at + context.next_line, &entry);
    }
    for line in lines {
        // Below subtasks, a blank line keeps the words that followed the entry from joining the last of them.
        let next = source.get(item.at + line.at + line.line.len()..).and_then(|rest| rest.lines().next());
        let is_followed = next.is_some_and(|next| !lines::is_blank(next) && lines::after_bullet(next).is_none());
        let gap = if line.at >= item.text.len() && is_followed { line_end(source) } else { "" };
        let new = value.as_ref().map_or(gap.into(), |value| line.with_value(value, None));
        edits.replace(item.at + line.at..item.at + line.at + line.line.len(), new);
    }
}

/// The outermost task that a new one follows: the last, or with no IDs to keep in order, the last of a list that still
/// has an open task, since the last list may be that of finished work.
fn last_of_open_list<'d, 'a>(document: &'d Document<'a>, id: Option<&ItemId>) -> Option<&'d Item<'a>> {
    let lists = document
        .blocks
        .split(|block| block.part.item().is_none() && block.part.text().trim_ascii_start().starts_with(b"#"));
    let lists: Vec<Vec<&Item>> = lists
        .map(|list| {
            list.iter()
                .filter_map(|block| block.part.item())
                .filter(|item| item.layout == LayoutName::Tasks && item.depth() == 0)
                .collect()
        })
        .collect();
    let is_open = |list: &&Vec<&Item>| id.is_none() && list.iter().any(|item| !item.unit().status.is_closed());
    let lists = lists.iter().filter(|list| !list.is_empty());
    let mut current = lists.clone().filter(|list| list.iter().any(|item| item.set_aside().is_none()));
    let list = current.clone().rfind(is_open).or(current.next_back());
    list.map_or_else(|| lists.flatten().last(), |list| list.iter().rfind(|item| item.set_aside().is_none())).copied()
}

/// After a box, `US10` would be a word, like `ES10`. So the one after `US09` is `US010`.
fn with_room_for_a_zero(last: Serial) -> Serial {
    let next = Serial { number: last.number.saturating_add(1), ..last.clone() };
    let line = format!("{}. Title", next.id().unscoped());
    let is_read = Label::read(line.as_bytes(), 0..line.len(), "").id.is_some();
    if is_read { last } else { Serial { digits: next.number.to_string().len() + 1, ..last } }
}
