//! Which headings are items.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::backlog::document::Found;
use crate::backlog::entry::deps;
use crate::backlog::fields::{FieldBlock, FieldLine};
use crate::backlog::item::{Context, Extent};
use crate::backlog::label::Label;
use crate::backlog::layouts::layout::local_id;
use crate::backlog::markdown::{self, Kind, Lines};
use crate::backlog::source::File;
use crate::backlog::{Field, Item, LayoutName, Standing, is_archive, lines, strays};
use crate::values::ItemId;

pub struct Heading {
    pub span: Range<usize>,
    level: usize,
    /// Where its words lie in its own text.
    words: Range<usize>,
    is_underlined: bool,
    /// Whether it is underlined with the `---` that also stands between items.
    may_be_text: bool,
    /// How many boxes stand between it and the next heading, and the words of the first.
    boxes: usize,
    first_box: Option<Range<usize>>,
}

/// Why a heading may be an item, the surest reason last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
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

/// The headings outside quotes and lists, and how many boxes come before the first.
pub fn headings(file: File) -> (Vec<Heading>, usize) {
    let (mut found, mut first_boxes): (Vec<Heading>, usize) = (Vec::new(), 0);
    let (mut paragraph, mut in_conflict) = (None, false);
    for line in Lines::from(file.source, file.body()).filter(|line| !matches!(line.kind, Kind::Row | Kind::Blank)) {
        // Between git's markers, `=======` is git's too.
        in_conflict = if lines::is_conflict_marker(line.text) { line.text[0] == b'<' } else { in_conflict };
        let mut add = |span, level, words, may_be_text| {
            found.push(Heading {
                span,
                level,
                words,
                is_underlined: line.kind == Kind::Underline,
                may_be_text,
                boxes: 0,
                first_box: None,
            });
        };
        match (line.kind, paragraph) {
            (Kind::Heading, _) if line.is_unmarked() => {
                let (level, words) = lines::heading(line.content()).unwrap_or_default();
                add(line.at..line.end(), level, line.start + words.start..line.start + words.end, false);
            }
            (Kind::Underline, Some((at, length))) if !in_conflict => {
                let (text, marks) = (&file.source[at..line.at], line.text.trim_ascii());
                let is_field =
                    |line| FieldLine::labelled(0, line, file.words(false)).is_some_and(|line| line.field.is_some());
                if !text.lines().any(|line| is_field(line) || line.starts_with(b"|")) {
                    add(
                        at..line.end(),
                        1 + usize::from(marks[0] == b'-'),
                        lines::trimmed(text, 0..length),
                        marks == b"---",
                    );
                }
            }
            (Kind::Paragraph, _) => {
                paragraph = line.is_unmarked().then_some((line.at, line.text.len()));
                match (line.task(), found.last_mut()) {
                    (Some((_, words)), Some(last)) => {
                        last.boxes += 1;
                        last.first_box.get_or_insert(line.at + words.start..line.at + words.end);
                    }
                    (task, _) => first_boxes += usize::from(task.is_some()),
                }
            }
            _ => {}
        }
    }
    (found, first_boxes)
}

pub fn items(file: File<'_>) -> Found<'_> {
    let (headings, mut outer_boxes) = headings(file);
    let mut candidates = candidates(file, &headings);
    let is_standard = |each: &Candidate| each.label.id.as_ref().is_some_and(|(id, _)| id.is_standard());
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
        drop_groups(&mut candidates, &headings);
    }
    let is_sure = has_series || candidates.iter().any(|each| each.ground >= Ground::IdAndStatus);
    let count = candidates.len();
    let mut candidates = candidates.into_iter().peekable();
    let (mut starts, mut item_level) = (Vec::with_capacity(headings.len()), None);
    for (index, heading) in headings.iter().enumerate() {
        let item = candidates.next_if(|each| each.index == index).map(|each| item(file, &headings, each));
        if item.is_some() || !item_level.is_some_and(|outer| heading.level > outer || heading.may_be_text) {
            item_level = item.is_some().then_some(heading.level);
            starts.push((heading.span.start, item));
        }
        outer_boxes += if item_level.is_none() { heading.boxes } else { 0 };
    }
    // One stray heading does not hide a file's tasks.
    let is_doubtful = !is_sure && (outer_boxes >= count || (count == 1 && outer_boxes == 0 && is_bare(&starts)));
    Found { starts, rows: Vec::new(), is_doubtful }
}

/// Whether the one item has nothing but a space between its ID and its title.
fn is_bare(starts: &[(usize, Option<Item>)]) -> bool {
    let mut items = starts.iter().filter_map(|(_, item)| item.as_ref());
    items.all(|item| item.text.get(item.id_span.end..item.title.start).is_some_and(lines::is_blank))
}

/// What stands between a heading and the next.
fn below<'a>(file: File<'a>, headings: &[Heading], index: usize) -> &'a [u8] {
    &file.source[headings[index].span.end..headings.get(index + 1).map_or(file.source.len(), |next| next.span.start)]
}

fn candidates(file: File, headings: &[Heading]) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::with_capacity(headings.len());
    let is_title =
        headings.first().is_some_and(|first| first.level == 1) && headings[1..].iter().all(|other| other.level > 1);
    let mut certain_level = None;
    for (index, heading) in headings.iter().enumerate() {
        // Where items have `#` headings, a sentence above their separator is no item, though it starts with an ID.
        let is_in_hashed_item =
            certain_level.is_some() && found.last().is_some_and(|last| !headings[last.index].is_underlined);
        let has_fields = || !FieldBlock::parse(below(file, headings, index), file.words(true)).lines.is_empty();
        if heading.may_be_text && is_in_hashed_item && !has_fields() {
            continue;
        }
        let is_nested = certain_level.is_some_and(|outer| heading.level > outer);
        let text = &file.source[heading.span.clone()];
        let mut label = Label::read(text, heading.words.clone(), file.path);
        // `## 2. Setup` numbers a part of the file, and keeps its number in its name.
        if label.id.take_if(|(_, span)| text[span.start].is_ascii_digit()).is_some() {
            label.title = label.words.clone();
        }
        let ground = ground(file, &label, below(file, headings, index), is_nested, is_title && index == 0);
        let has_tasks =
            || heading.first_box.clone().is_some_and(|words| Label::read(file.source, words, file.path).id.is_some());
        let is_group = |ground: &Ground| match ground {
            Ground::Certain => false,
            Ground::StatusLine if has_tasks() => true,
            _ => is_nested || (is_title && index == 0),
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
    // Only where IDs are local does a word such as `T002` name one.
    let context = id.local_part().map(|_| {
        let fields = strays::field_block(below(file, headings, index), file.words(is_strict));
        let value = fields.get(Field::Deps).map(FieldLine::value).unwrap_or_default();
        Rc::new(Context { deps: deps(&value, |word| local_id(file, word)), ..Context::default() })
    });
    let standing = if label.is_struck { Standing::Struck } else { Standing::Own };
    Item {
        id_span,
        title: label.title,
        is_strict,
        standing,
        context,
        ..Item::new(file, LayoutName::Headings, id, span)
    }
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
