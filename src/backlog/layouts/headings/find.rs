//! Which headings are items.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::backlog::document::Found;
use crate::backlog::fields::FieldBlock;
use crate::backlog::item::Extent;
use crate::backlog::label::{Label, numbering};
use crate::backlog::layouts::outline::{Heading, Outline};
use crate::backlog::layouts::story;
use crate::backlog::source::File;
use crate::backlog::summary::Table;
use crate::backlog::vocabulary::TICKS;
use crate::backlog::{Field, Item, LayoutName, Standing, is_archive, lines, markdown, strays};
use crate::values::ItemId;

/// Why a heading may be an item, the surest reason last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// A number, or a list of criteria under it, in a file that has no other items.
    Step,
    StatusLine,
    Id,
    IdAndStatus,
    /// A `BL-` ID, or a Lock field.
    Certain,
}

struct Candidate {
    /// Its index among the headings.
    index: usize,
    ground: Ground,
    label: Label,
}

pub fn items<'a>(outline: &mut Outline<'a>) -> Found<'a> {
    let file = outline.file;
    let mut candidates = candidates(outline);
    let is_standard = |each: &Candidate| each.label.id.as_ref().is_some_and(|(id, _)| id.is_standard());
    let is_strict = is_archive(file.path) || candidates.iter().any(is_standard);
    if let Some(item) = if is_strict { None } else { story::item(outline) } {
        return Found { starts: vec![(file.start, Some(item))], ..Found::default() };
    }
    let mut left_out = Vec::new();
    if !is_strict {
        let candidate = |index| candidates.binary_search_by_key(&index, |each| each.index).map(|at| &candidates[at]);
        outline.interpret(|index| candidate(index).is_ok_and(|each| each.ground == Ground::IdAndStatus));
        candidates.retain(|each| {
            let why =
                outline.left_out(outline.headings[each.index].span.start).filter(|_| each.ground != Ground::Certain);
            let is_work = why.is_none();
            left_out.extend(why);
            is_work && (each.ground >= Ground::IdAndStatus || !has_rows_of_items(outline, each))
        });
    }
    let (outline, headings) = (&*outline, &outline.headings);
    if candidates.iter().all(|each| each.ground != Ground::Certain) {
        if let Some(item) = whole_file(file) {
            return Found { starts: vec![(file.start, Some(item))], ..Found::default() };
        }
    } else if let Some(level) = candidates.iter().find(|each| is_standard(each)).map(|each| headings[each.index].level)
    {
        // Among `BL-` items, `## Summary` with a Status line speaks of them all, and `## ADR-12: Title` of something else.
        candidates.retain(|each| {
            each.ground > Ground::Id || (each.ground == Ground::Id && headings[each.index].level == level)
        });
    }
    let mut has_series = false;
    if candidates.iter().any(|each| each.ground != Ground::Certain) {
        has_series = keep_series(&mut candidates);
        drop_groups(&mut candidates, headings);
    }
    if !is_strict {
        add_steps(outline, &mut candidates);
    }
    let has_only_steps = candidates.iter().all(|each| each.ground == Ground::Step);
    let is_sure = has_series || candidates.iter().any(|each| each.ground >= Ground::IdAndStatus);
    let count = candidates.len();
    let mut candidates = candidates.into_iter().peekable();
    let (mut starts, mut item_level) = (Vec::with_capacity(headings.len()), None);
    let tasks_in = |range| outline.boxes_in(range).iter().filter(|each| outline.is_work(each.words.start)).count();
    let mut outer_boxes = tasks_in(0..headings.first().map_or(0, |first| first.span.start));
    for (index, heading) in headings.iter().enumerate() {
        let item = candidates.next_if(|each| each.index == index).map(|each| item(file, headings, each));
        if item.is_some() || !item_level.is_some_and(|outer| heading.level > outer || heading.may_be_text) {
            item_level = item.is_some().then_some(heading.level);
            starts.push((heading.span.start, item));
        }
        outer_boxes += if item_level.is_none() && !is_sure { tasks_in(outline.below(index)) } else { 0 };
    }
    let is_doubtful =
        !is_sure && (has_only_steps || outer_boxes >= count || (count == 1 && outer_boxes == 0 && is_bare(&starts)));
    Found { starts, rows: Vec::new(), left_out, is_doubtful }
}

/// Whether the one item has nothing but a space between its ID and its title.
fn is_bare(starts: &[(usize, Option<Item>)]) -> bool {
    let mut items = starts.iter().filter_map(|(_, item)| item.as_ref());
    items.all(|item| item.text.get(item.id_span.end..item.title.start).is_some_and(lines::is_blank))
}

/// Whether the heading stands over a status table of other items, other than its own criteria or tests.
fn has_rows_of_items(outline: &Outline, candidate: &Candidate) -> bool {
    let (below, own) = (outline.below(candidate.index), candidate.label.id.as_ref().map(|(id, _)| id));
    let text = &outline.file.source[below];
    let is_other =
        |id: ItemId| Some(&id) != own && id.prefix().is_some_and(|prefix| prefix != b"AC" && prefix != b"TC");
    let lists_items =
        |table: &Table| table.column(Field::Status).is_some() && table.rows.iter().any(|row| is_other(row.id()));
    text.contains(&b'|') && Table::all_in(text, 0, outline.file.words(false)).iter().any(lists_items)
}

/// Adds the headings such as `2. Mail the export` or `Stage 3`, and those with a list of criteria, if the file has no
/// other items. One that has been given a Status line is still one of them.
fn add_steps(outline: &Outline, candidates: &mut Vec<Candidate>) {
    let (file, headings) = (outline.file, &outline.headings);
    let has_criteria = |index: usize| {
        let is_own =
            |at: usize| outline.enclosing(at).find(|each| outline.is_work(headings[*each].span.start)) == Some(index);
        outline
            .boxes_in(outline.section(index))
            .iter()
            .any(|each| !outline.is_work(each.words.start) && is_own(each.words.start))
    };
    // The steps under `Task 3` say how to do that task.
    let is_in_task = |index: usize| {
        let kind = |index: usize| numbering(&outline.name(index)).map(|(kind, _)| kind).unwrap_or_default();
        let mut outer = outline.enclosing(headings[index].span.start).skip(1).filter(|each| !outline.is_title(*each));
        kind(index) == "step" && outer.any(|each| kind(each) == "task")
    };
    let is_step = |index: usize| {
        let is_work = !outline.is_title(index) && outline.is_work(headings[index].span.start) && !is_in_task(index);
        is_work && (numbering(&outline.name(index)).is_some() || has_criteria(index))
    };
    let is_claimed = |at: usize| {
        outline.enclosing(at).any(|index| candidates.binary_search_by_key(&index, |each| each.index).is_ok())
    };
    let has_tasks =
        || outline.boxes.iter().any(|each| outline.is_work(each.words.start) && !is_claimed(each.words.start));
    // Such a table, even one that cannot be read, says more about what is finished than the headings do.
    let has_progress_table = || {
        let tables = Table::all_in(if outline.has_table { file.source } else { b"" }, 0, file.words(false));
        let has_ticks = |table: &Table| file.source[table.span()].chars().any(|c| TICKS.contains(&c));
        // The Status of a table of HTTP responses is a number.
        let has_statuses = |table: &Table| {
            let mut values =
                table.column(Field::Status).filter(|at| *at > 0).into_iter().flat_map(|at| table.values(at));
            values.any(|value| !value.first().is_some_and(u8::is_ascii_digit))
        };
        tables.iter().any(|table| outline.is_work(table.at) && (has_statuses(table) || has_ticks(table)))
    };
    if candidates.iter().any(|each| each.label.id.is_some() || !is_step(each.index))
        || has_tasks()
        || has_progress_table()
    {
        return;
    }
    let holds_item: FxHashSet<usize> =
        candidates.iter().flat_map(|each| outline.enclosing(headings[each.index].span.start)).collect();
    let steps = (0..headings.len())
        .filter(|index| !holds_item.contains(index) && !is_claimed(headings[*index].span.start) && is_step(*index));
    let steps: Vec<Candidate> =
        steps.map(|index| Candidate { index, ground: Ground::Step, label: label(file, &headings[index]) }).collect();
    candidates.extend(steps);
    candidates.sort_by_key(|each| each.index);
    drop_groups(candidates, headings);
}

fn label(file: File, heading: &Heading) -> Label {
    let text = &file.source[heading.span.clone()];
    let mut label = Label::read_heading(text, heading.words.clone(), file.scope, file.words(is_archive(file.path)));
    // `## 2. Setup` numbers a part of the file, and keeps its number in its name.
    if label.id.take_if(|(_, span)| text[span.start].is_ascii_digit()).is_some() {
        label.title = label.words.clone();
    }
    label
}

fn candidates(outline: &Outline) -> Vec<Candidate> {
    let (file, headings) = (outline.file, &outline.headings);
    let mut found: Vec<Candidate> = Vec::with_capacity(headings.len());
    let mut certain_level = None;
    for (index, heading) in headings.iter().enumerate() {
        // Where items have `#` headings, a sentence above their separator is no item, though it starts with an ID.
        let is_in_hashed_item =
            certain_level.is_some() && found.last().is_some_and(|last| !headings[last.index].is_underlined);
        let below = &file.source[outline.below(index)];
        let has_fields = || !FieldBlock::parse(below, file.words(true)).lines.is_empty();
        if heading.may_be_text && is_in_hashed_item && !has_fields() {
            continue;
        }
        let is_nested = certain_level.is_some_and(|outer| heading.level > outer);
        let (label, is_title) = (label(file, heading), outline.is_title(index));
        let ground = ground(file, &label, below, is_nested, is_title);
        let first_box = || outline.boxes_in(outline.below(index)).first();
        let has_tasks =
            || first_box().is_some_and(|first| Label::read(file.source, first.words.clone(), file.scope).id.is_some());
        let is_group = |ground: &Ground| match ground {
            Ground::Certain => false,
            Ground::StatusLine if has_tasks() => true,
            _ => is_nested || is_title,
        };
        let ground = ground.filter(|ground| !is_group(ground));
        if ground == Some(Ground::Certain) || !(is_nested || heading.may_be_text) {
            certain_level = (ground == Some(Ground::Certain)).then_some(heading.level);
        }
        found.extend(ground.map(|ground| Candidate { index, ground, label }));
    }
    found
}

fn ground(file: File, label: &Label, below: &[u8], is_nested: bool, is_title: bool) -> Option<Ground> {
    let id = label.id.as_ref().map(|(id, _)| id);
    let is_standard = id.is_some_and(ItemId::is_standard);
    // `#### BL-12 follow-ups` under an item is one of its sections.
    if is_standard && (label.is_set_off || !is_nested) {
        return Some(Ground::Certain);
    }
    let words = file.words(is_standard);
    // A Lock or a Status further down is more likely that of the item around this heading, or of one under it.
    let is_by_itself = !is_nested && !is_title;
    let fields = if is_by_itself { strays::field_block(below, words) } else { FieldBlock::parse(below, words) };
    let strays = if is_by_itself { strays::outside(below, &fields, words) } else { Vec::new() };
    let has = |field| {
        fields.get(field).is_some()
            || (field == Field::Status || id.is_some()) && strays.iter().any(|line| line.field == Some(field))
    };
    let is_marked = label.checkbox.is_some() || label.tick.is_some() || label.is_struck;
    match id {
        _ if label.words.is_empty() => None,
        _ if has(Field::Lock) || (is_standard && !fields.lines.is_empty()) => Some(Ground::Certain),
        _ if is_standard => None,
        Some(_) if has(Field::Status) || (is_marked && label.has_plain_id()) => Some(Ground::IdAndStatus),
        Some(_) if label.has_plain_id() => Some(Ground::Id),
        _ => (has(Field::Status) || label.checkbox.is_some()).then_some(Ground::StatusLine),
    }
}

/// Drops a heading that only starts like an ID, among others that are items. Says whether any two IDs are of one series.
fn keep_series(candidates: &mut Vec<Candidate>) -> bool {
    let series = |each: &Candidate| Some(each.label.id.as_ref()?.0.prefix().unwrap_or_default().to_vec());
    let mut ids: FxHashMap<Vec<u8>, FxHashSet<ItemId>> = FxHashMap::default();
    for (key, (id, _)) in candidates.iter().filter_map(|each| series(each).zip(each.label.id.as_ref())) {
        ids.entry(key).or_default().insert(id.clone());
    }
    let is_in_series = |each: &Candidate| series(each).is_some_and(|key| ids[&key].len() > 1);
    if candidates.len() > 1 {
        candidates.retain(|each| each.ground != Ground::Id || each.label.is_set_off || is_in_series(each));
    }
    candidates.iter().any(is_in_series)
}

/// A heading with items under it is a group. A Status line in a section of an item that has an ID is that item's text.
fn drop_groups(candidates: &mut Vec<Candidate>, headings: &[Heading]) {
    let mut dropped = vec![false; candidates.len()];
    let mut open: Vec<usize> = Vec::new();
    let mut passed = 0;
    for (at, candidate) in candidates.iter().enumerate() {
        let least = headings[passed..=candidate.index].iter().map(|heading| heading.level).min().unwrap_or(0);
        open.retain(|outer| headings[candidates[*outer].index].level < least);
        passed = candidate.index + 1;
        match open.last().map(|outer| (*outer, candidates[*outer].ground)) {
            Some((_, Ground::IdAndStatus)) if candidate.ground == Ground::StatusLine => dropped[at] = true,
            Some((outer, ground)) => dropped[outer] = ground != Ground::Certain,
            None => {}
        }
        open.extend((!dropped[at]).then_some(at));
    }
    let mut dropped = dropped.into_iter();
    candidates.retain(|_| dropped.next() != Some(true));
}

fn item<'a>(file: File<'a>, headings: &[Heading], Candidate { index, label, .. }: Candidate) -> Item<'a> {
    let span = headings[index].span.clone();
    let by_words =
        || (ItemId::new(&file.source[span.clone()][label.words.clone()].to_str_lossy()), label.words.clone());
    let (id, id_span) = label.id.unwrap_or_else(by_words);
    let is_strict = id.is_standard() || is_archive(file.path);
    let standing = if label.is_struck { Standing::Struck } else { Standing::Own };
    Item { id_span, title: label.title, is_strict, standing, ..Item::new(file, LayoutName::Headings, id, span) }
}

/// A file with a Lock line at its top is one item, named by its path.
fn whole_file(file: File<'_>) -> Option<Item<'_>> {
    let text = &file.source[file.start..];
    let rule = text.lines_with_terminator().next().filter(|line| lines::is_rule(line)).map_or(0, <[u8]>::len);
    FieldBlock::parse(&text[rule..], file.words(true)).get(Field::Lock)?;
    let title = markdown::structural(text)
        .find_map(|(at, line)| lines::heading(line).map(|(_, words)| at + words.start..at + words.end));
    let item = Item::new(file, LayoutName::Headings, ItemId::new(file.path.as_str()), file.start..file.source.len());
    Some(Item { title: title.unwrap_or(0..0), extent: Extent::File, is_strict: true, ..item })
}
