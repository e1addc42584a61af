//! Which headings are items.

use bstr::ByteSlice;
use camino::Utf8Path;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::backlog::layouts::outline::{Checkbox, Heading, Outline};
use crate::backlog::vocabulary::TICKS;
use crate::backlog::{
    Field, FieldBlock, File, Found, Item, Label, LayoutName, Standing, Table, is_archive, lines, markdown, numbering,
    strays,
};
use crate::values::ItemId;
use crate::values::text::is_list_name;

/// Folders that have a file for each item. There an ID or `Task 3` in the title makes a story too.
const FOLDERS: [&str; 5] = ["stories", "tasks", "subtasks", "tickets", "issues"];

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

/// The candidate that a heading is.
fn at_heading(candidates: &[Candidate], index: usize) -> Option<&Candidate> {
    candidates.binary_search_by_key(&index, |each| each.index).ok().map(|at| &candidates[at])
}

pub fn items<'a>(outline: &mut Outline<'a>) -> Found<'a> {
    let (file, mut candidates, mut left_out) = (outline.file, candidates(outline), Vec::new());
    let standard = candidates.iter().find(|each| each.label.is_standard()).map(|each| each.index);
    let is_strict = is_archive(file.path) || standard.is_some();
    if !is_strict {
        if let Some(item) = story(outline) {
            return Found::only(item);
        }
        let ground = |index| at_heading(&candidates, index).map(|each| each.ground);
        outline.interpret(|index| ground(index) == Some(Ground::IdAndStatus));
        candidates.retain(|each| match outline.left_out(outline.headings[each.index].span.start) {
            Some(why) if each.ground != Ground::Certain => {
                left_out.push(why);
                false
            }
            _ => each.ground >= Ground::IdAndStatus || !has_rows_of_items(outline, each),
        });
    }
    let (outline, headings) = (&*outline, &outline.headings);
    if let Some(standard) = standard {
        // Among `BL-` items, `## Summary` with a Status line speaks of them all, and `## ADR-12: Title` of something else.
        let is_level = |each: &Candidate| headings[each.index].level == headings[standard].level;
        candidates.retain(|each| each.ground > Ground::Id || (each.ground == Ground::Id && is_level(each)));
    } else if candidates.iter().all(|each| each.ground != Ground::Certain)
        && let Some(item) = whole_file(file)
    {
        return Found::only(item);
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
    let mut outer_boxes = outline.tasks_in(0..headings.first().map_or(0, |first| first.span.start)).count();
    for (index, heading) in headings.iter().enumerate() {
        let item = candidates.next_if(|each| each.index == index).map(|each| item(file, headings, each));
        if item.is_some() || !item_level.is_some_and(|outer| heading.level > outer || heading.may_be_text) {
            item_level = item.is_some().then_some(heading.level);
            starts.push((heading.span.start, item));
        }
        if item_level.is_none() && !is_sure {
            outer_boxes += outline.tasks_in(outline.below(index)).count();
        }
    }
    let found = Found { starts, left_out, ..Found::default() };
    // Nothing but a space stands between its ID and its title.
    let is_bare = |item: &Item| item.text.get(item.id_span.end..item.title.start).is_some_and(lines::is_blank);
    let is_stray = outer_boxes >= count || (count == 1 && found.items().all(is_bare));
    Found { is_doubtful: !is_sure && (has_only_steps || is_stray), ..found }
}

/// Whether the heading stands over a status table of other items, other than its own criteria or tests.
fn has_rows_of_items(outline: &Outline, candidate: &Candidate) -> bool {
    let (below, own) = (outline.below(candidate.index), candidate.label.id.as_ref());
    let is_other =
        |id: ItemId| Some(&id) != own && id.prefix().is_some_and(|prefix| prefix != b"AC" && prefix != b"TC");
    let from = outline.tables.partition_point(|table| table.at < below.start);
    let mut tables = outline.tables[from..].iter().take_while(|table| table.at < below.end);
    tables.any(|table| table.column(Field::Status).is_some() && table.rows.iter().any(|row| is_other(row.id())))
}

/// Adds the headings such as `2. Mail the export` or `Stage 3`, and those with a list of criteria, if the file has no
/// other items. One that has been given a Status line is still one of them.
fn add_steps(outline: &Outline, candidates: &mut Vec<Candidate>) {
    let (file, headings) = (outline.file, &outline.headings);
    let start = |index: usize| headings[index].span.start;
    let has_criteria = |index: usize| {
        let is_own = |at: usize| outline.enclosing(at).find(|each| outline.is_work(start(*each))) == Some(index);
        let mut boxes = outline.boxes_in(outline.section(index)).iter().map(|each| each.words.start);
        boxes.any(|at| !outline.is_work(at) && is_own(at))
    };
    // The steps under `Task 3` say how to do that task.
    let is_in_task = |index: usize| {
        let is = |index: usize, kind: &str| headings[index].part.as_ref().is_some_and(|part| part.kind == kind);
        is(index, "step") && outline.enclosing(start(index)).any(|outer| is(outer, "task") && !outline.is_title(outer))
    };
    let is_step = |index: usize| {
        let is_work = !outline.is_title(index) && outline.is_work(start(index)) && !is_in_task(index);
        is_work && (headings[index].part.is_some() || has_criteria(index))
    };
    let is_claimed = |at: usize| outline.enclosing(at).any(|index| at_heading(candidates, index).is_some());
    if candidates.iter().any(|each| each.label.id.is_some() || !is_step(each.index))
        || outline.tasks_in(0..file.source.len()).any(|each| !is_claimed(each.words.start))
        || outline.tables.iter().any(|table| outline.is_work(table.at) && shows_progress(file, table))
    {
        return;
    }
    let holds_item: FxHashSet<usize> =
        candidates.iter().flat_map(|each| outline.enclosing(start(each.index))).collect();
    let steps = (0..headings.len())
        .filter(|index| !holds_item.contains(index) && !is_claimed(start(*index)) && is_step(*index));
    let steps = steps.map(|index| Candidate { index, ground: Ground::Step, label: label(file, &headings[index]) });
    candidates.extend(steps.collect_vec());
    candidates.sort_by_key(|each| each.index);
    drop_groups(candidates, headings);
}

/// Such a table, even one that cannot be read, says more about what is finished than the headings do.
fn shows_progress(file: File, table: &Table) -> bool {
    // The Status of a table of HTTP responses is a number.
    let has_statuses = table.statuses().any(|value| !value.first().is_some_and(u8::is_ascii_digit));
    (has_statuses && table.column(Field::Status) != Some(0))
        || file.source[table.span()].chars().any(|c| TICKS.contains(&c))
}

fn label(file: File, heading: &Heading) -> Label {
    let Heading { span, words, .. } = heading;
    let (text, words) = (&file.source[span.clone()], words.start - span.start..words.end - span.start);
    let mut label = Label::read_heading(text, words, file.scope, file.words(is_archive(file.path)));
    // `## 2. Setup` numbers a part of the file, and keeps its number in its name.
    if label.id.is_some() && text[label.id_span.start].is_ascii_digit() {
        label.drop_id();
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
        let has_id = |first: &Checkbox| Label::read(file.source, first.words.clone(), file.scope).id.is_some();
        // Any other is a group, or part of an item's text.
        let ground = ground(file, &label, below, is_nested, is_title).filter(|ground| match ground {
            Ground::Certain => true,
            Ground::StatusLine if outline.boxes_in(outline.below(index)).first().is_some_and(has_id) => false,
            _ => !is_nested && !is_title,
        });
        if ground == Some(Ground::Certain) || !(is_nested || heading.may_be_text) {
            certain_level = (ground == Some(Ground::Certain)).then_some(heading.level);
        }
        found.extend(ground.map(|ground| Candidate { index, ground, label }));
    }
    found
}

fn ground(file: File, label: &Label, below: &[u8], is_nested: bool, is_title: bool) -> Option<Ground> {
    let (id, is_standard) = (&label.id, label.is_standard());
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
    let series = |id: &ItemId| id.prefix().unwrap_or_default().to_vec();
    let sizes = candidates.iter().filter_map(|each| each.label.id.as_ref()).unique().counts_by(series);
    let is_in_series = |each: &Candidate| each.label.id.as_ref().is_some_and(|id| sizes[&series(id)] > 1);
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
    let (id, id_span) = match label.id {
        Some(id) => (id, label.id_span),
        None => (ItemId::new(&file.source[span.clone()][label.words.clone()].to_str_lossy()), label.words),
    };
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
    let item = Item::whole(file, LayoutName::Headings, ItemId::new(file.path.as_str()));
    Some(Item { title: title.unwrap_or(0..0), is_strict: true, ..item })
}

/// A story file, as BMAD writes it: a title such as `# Story 1.2: Mail the export` with a Status under it. The file is
/// one item, and its boxes are its text.
fn story<'a>(outline: &Outline<'a>) -> Option<Item<'a>> {
    let (file, heading) = (outline.file, outline.headings.first().filter(|first| first.level == 1)?);
    let folder = file.path.parent().and_then(Utf8Path::file_name);
    let is_in_folder = folder.is_some_and(|name| FOLDERS.contains(&name));
    let name = outline.name(0);
    let is_story = name.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("story "));
    let start = heading.words.start + if is_story || name.starts_with("Task ") { name.find(' ')? + 1 } else { 0 };
    let label = Label::read_step(file.source, start..heading.words.end, file.scope);
    let id = label.id.filter(|id| !id.is_standard() && (id.is_numbered() || numbering(&name).is_some()))?;
    if is_list_name(file.path) || !(is_story || is_in_folder) {
        return None;
    }
    let id = match folder {
        Some(folder) if !id.is_numbered() => ItemId::local(folder, id.unscoped()),
        _ => id,
    };
    let [id_span, title] = [label.id_span, label.title].map(|span| span.start - file.start..span.end - file.start);
    let item = Item { id_span, title, ..Item::whole(file, LayoutName::Headings, id) };
    item.written(Field::Status).is_some().then_some(item)
}
