//! A file's items: those of its headings, its status tables and its task lists together.

use std::sync::Arc;

use bstr::ByteSlice;
use camino::Utf8Path;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::front_matter::{self, Keys};
use super::outline::Outline;
use super::{headings, order, rows, tasks};
use crate::backlog::{
    Document, Field, File, Format, Found, Item, LayoutName, Meaning, Standing, is_archive, plain_words, strays,
};
use crate::values::text::{self, NotText};
use crate::values::{ItemId, Status};

impl<'a> Document<'a> {
    /// `path` gives a name to items that have no ID of their own.
    pub fn parse(source: &'a [u8], path: &'a Utf8Path, format: &'a Arc<Format>) -> Result<Self, NotText> {
        text::check(source)?;
        let file = File::new(source, path, format);
        let forced = format.layout_of(path).or(is_archive(path).then_some(LayoutName::Headings));
        Ok(Document::cut(file, items(file, forced.as_ref().map(std::slice::from_ref))))
    }

    /// Versions of one file, each read in the layouts that any of them has, so that they can be compared part by part.
    pub fn read_alike<const N: usize>(versions: [Self; N]) -> [Self; N] {
        let mut all: Vec<LayoutName> = versions.iter().flat_map(Document::layouts).sorted().dedup().collect();
        // Such a version has nothing but headings, or its front matter.
        let stands_alone = |version: &Self| version.items().next().is_some_and(|item| item.is_strict || item.is_file);
        all.truncate(if versions.iter().any(stands_alone) { 1 } else { usize::MAX });
        let read_again = |file| Document::cut(file, items(file, Some(&all)));
        versions.map(|version| if version.layouts() == all { version } else { read_again(version.file) })
    }
}

/// With `only`, the items of just those layouts, even if they may be a chance likeness.
fn items<'a>(file: File<'a>, only: Option<&[LayoutName]>) -> Found<'a> {
    let wants = |layout| only.is_none_or(|only| only.contains(&layout));
    let page = if wants(LayoutName::FrontMatter) { front_matter::item(file) } else { Found::default() };
    if wants(LayoutName::FrontMatter) && (only.is_some() || (page.has_items() && !page.is_doubtful)) {
        return page;
    }
    let mut outline = Outline::of(file);
    let mut found = if wants(LayoutName::Headings) { headings::find::items(&mut outline) } else { Found::default() };
    if is_archive(file.path) || found.items().any(|item| item.is_strict || item.is_file) {
        // A file that is in backlock's own format says everything in its fields.
        return found;
    }
    if !wants(LayoutName::Headings) {
        outline.interpret(|_| false);
    }
    let mut others = beside(&outline, &found, only);
    if found.is_doubtful && found.has_items() && only.is_none() {
        // One stray heading does not hide a file's tasks.
        let without = beside(&outline, &Found::default(), only);
        if without.has_items() {
            (found, others) = (Found { left_out: found.left_out, ..Found::default() }, without);
        }
    }
    others.starts.retain(|(at, _)| found.is_free(*at));
    found.starts.extend(others.starts);
    found.starts.sort_by_key(|(at, item)| (*at, item.is_none()));
    found.starts.dedup_by_key(|(at, _)| *at);
    found.left_out.extend(others.left_out);
    found.rows = others.rows;
    found.items_mut().for_each(|item| take_surroundings(&outline, item));
    follow_parents(&mut found);
    join_closing_notes(&mut found);
    join_rows(&mut found);
    follow_own_status(&outline, &mut found);
    order::add(&outline, &mut found);
    if found.has_items() || !page.has_items() { found } else { page }
}

/// Notes a finished or deferred Status in the file's front matter, or under its title.
fn follow_own_status(outline: &Outline, found: &mut Found) {
    let (file, words) = (outline.file, outline.file.words(false));
    let in_keys = Keys::of(&file.source[file.start..], words).status();
    let stated = in_keys.or_else(|| outline.is_title(0).then(|| outline.status_under(0))?);
    let Some(status) = stated.and_then(|stated| words.said_by(&stated)?.status()) else { return };
    for context in found.items_mut().map(Item::context_mut).filter(|context| context.said.is_none()) {
        context.said = Some((status.clone(), "the file's own Status".into()));
        // It may speak of the document alone, so it closes no item.
        context.implied = context.implied.take().or((status == Status::Backlog).then_some(Status::Backlog));
    }
}

/// The rows and the tasks outside these headings.
fn beside<'a>(outline: &Outline<'a>, headings: &Found, only: Option<&[LayoutName]>) -> Found<'a> {
    let wants = |layout| only.is_none_or(|only| only.contains(&layout));
    let mut found =
        if wants(LayoutName::Table) { rows::items(outline, headings, only.is_some()) } else { Found::default() };
    let has_standard_rows = only.is_none() && found.rows.iter().any(|row| row.id.is_standard());
    if wants(LayoutName::Tasks) && outline.has_list && !has_standard_rows {
        let known: FxHashSet<&ItemId> = headings.items().chain(&found.rows).map(|item| &item.id).collect();
        let tasks = tasks::find::items(outline, headings, &known);
        found.left_out.extend(tasks.left_out);
        found.starts = tasks.starts;
    }
    if !found.starts.iter().any(|(_, item)| item.is_some()) {
        found.starts = outline.headings.iter().map(|heading| (heading.span.start, None)).collect();
    }
    found
}

/// Notes what the item's title, its label or its section says of it, and whether all its boxes are ticked.
fn take_surroundings(outline: &Outline, item: &mut Item) {
    let (mut title, mut around) = (item.title(), outline.said_at(item.at));
    let (mut nearest, mut boxes) = (around, &[][..]);
    let own = if item.layout == LayoutName::Headings { outline.enclosing(item.at).next() } else { None };
    if let Some(index) = own {
        let (heading, words) = (&outline.headings[index], item.heading_words());
        // With any mark that was cut off its end.
        title = words[words.find(&*title).unwrap_or(0)..].to_owned().into();
        around = outline.said_around(heading);
        // A numbered heading may be called done by the row that sums it up.
        nearest = heading.said.as_ref().filter(|said| !heading.span.contains(&said.by.start)).or(around);
        boxes = outline.boxes_in(outline.section(index));
    }
    let by_tick = item.implied().map(|_| Meaning::Done);
    let said = match by_tick.or_else(|| Some(item.words().marked(&title)?.0)) {
        Some(meaning) => meaning.status().map(|status| (status, "its title".to_owned())),
        None => nearest.and_then(|said| Some((said.meaning.status()?, outline.quote(said)))),
    };
    let context = item.context_mut();
    context.set_aside = around.map(|said| said.level);
    context.implied = said.as_ref().map(|(status, _)| status.clone());
    context.said = said;
    if !boxes.is_empty() && boxes.iter().all(|each| each.is_ticked) && context.implied != Some(Status::Rejected) {
        context.implied = Some(Status::Done);
    }
}

/// The parts of a task that is deferred or dropped are so too.
fn follow_parents(found: &mut Found) {
    let mut set_aside: FxHashMap<ItemId, Status> = FxHashMap::default();
    for item in found.items_mut() {
        if let (None, Some(status)) = (&item.context.said, item.parent().and_then(|id| set_aside.get(id))) {
            item.context_mut().state(status.clone(), "the task above it");
        }
        if let Some((status @ (Status::Backlog | Status::Rejected), _)) = &item.context.said {
            set_aside.insert(item.id.clone(), status.clone());
        }
    }
}

/// A heading that repeats an item's ID and words to call it finished is that item's closing note. With other words it
/// may be other work, and stays a duplicate.
fn join_closing_notes(found: &mut Found) {
    let mut places: FxHashMap<ItemId, Vec<usize>> = FxHashMap::default();
    for (index, (_, item)) in found.starts.iter().enumerate() {
        let headed = item.iter().filter(|item| item.layout == LayoutName::Headings && item.id.in_file().is_some());
        headed.for_each(|item| places.entry(item.id.clone()).or_default().push(index));
    }
    let stems = |item: &Item| -> FxHashSet<String> {
        plain_words(&item.title()).iter().filter(|word| *word != "the").map(|word| format!("{word:.5}")).collect()
    };
    for pair in places.into_values().filter_map(|places| <[usize; 2]>::try_from(places).ok()) {
        let Ok([(_, first), (_, second)]) = found.starts.get_disjoint_mut(pair) else { continue };
        let is_note = |item: &Option<Item>| {
            item.as_ref().is_some_and(|item| item.unit().status.is_closed() && !strays::has_holder(item.text))
        };
        let (kept, dropped) = if is_note(second) { (first, second) } else { (second, first) };
        let (true, Some(brief), Some(note)) = (is_note(dropped), kept, &*dropped) else { continue };
        let (own, others) = (stems(brief), stems(note));
        if note.standing == Standing::Own && (own.is_subset(&others) || others.is_subset(&own)) {
            brief.context_mut().state(note.unit().status, "its closing note");
            *dropped = None;
        }
    }
}

/// A row whose item stands elsewhere in the file is part of that item.
fn join_rows(found: &mut Found) {
    if found.rows.is_empty() {
        return;
    }
    let mut by_id: FxHashMap<ItemId, Vec<&mut Item>> = FxHashMap::default();
    for item in found.starts.iter_mut().filter_map(|(_, item)| item.as_mut()) {
        by_id.entry(item.id.clone()).or_default().push(item);
    }
    found.rows.retain(|row| {
        let Some(items) = by_id.get_mut(&row.id) else { return true };
        let (reading, assignees) = (row.read(), row.assignees());
        for context in items.iter_mut().map(|item| item.context_mut()) {
            context.in_row = reading.values.iter().map(|value| (value.field, value.text.to_string())).collect();
            context.assignees.clone_from(&assignees);
            if !reading.get(Field::Status).is_some_and(|value| value.written.trim().is_empty()) {
                context.state(reading.status.clone(), "its row");
            }
        }
        false
    });
}
