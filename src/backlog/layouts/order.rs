//! What each item waits for: the items and sections that it or its section names, and its place in a plan.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Match, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::local_id;
use super::outline::Outline;
use crate::backlog::document::Found;
use crate::backlog::entry::deps;
use crate::backlog::item::Pace;
use crate::backlog::label::{numbering, plain_words};
use crate::backlog::vocabulary::is_among;
use crate::backlog::{Field, LayoutName, lines, markdown};
use crate::values::ItemId;

/// What leads the names, and then a list of them or the rest of the line.
const STATEMENT: &str = r"(?mx-u)
    (?: (?i:depends\x20on|dependencies|blocked\x20by) [*_]*:[*_]*                           # **Depends on:** X
      | ^(?:\#+\x20|[*_]{2}) (?i:depends\x20on|dependencies|blocked\x20by) [*_\x20\r]*$     # a heading over a list
      | (?:\(|[;,]\x20) (?i:depends\x20on|blocked\x20by)\x20                                # (depends on X)
      | (?:^|[-.*>]\x20) [*_]*Depends\x20on[*_]*\x20                                        # a sentence
    )
    (?: [\x20\t\r]* (?:\n\r?)? ((?:\n[\x20\t]*(?:[-*]|[0-9]+[.)])\x20[^\n]*)+) | ([^\n|]*) )";

/// A quick look, which spares most items a second reading.
fn may_name_deps(text: &[u8]) -> bool {
    let starts =
        |at: usize, word: &[u8]| text.get(at..at + word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
    memchr::memchr2_iter(b'd', b'D', text).any(|at| starts(at, b"dep") || starts(at, b"d by"))
}

/// The values of the statements in a text, outside code and comments.
fn statements(text: &[u8]) -> Vec<String> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(STATEMENT).ok());
    let Some(pattern) = may_name_deps(text).then(|| PATTERN.as_ref()).flatten() else { return Vec::new() };
    let shown: Vec<u8> = markdown::structural(text).flat_map(|(_, line)| line).copied().collect();
    let value = |found: regex::bytes::Captures| {
        let entries = |list: Match| bstr::join(",", list.as_bytes().lines().filter_map(lines::after_bullet));
        let value = found.get(1).map(entries).or(found.get(2).map(|rest| rest.as_bytes().into()))?;
        let value = value.to_str_lossy();
        let value = if found[0].starts_with(b"(") { value.split(')').next()? } else { &value };
        // Another sentence or another field may follow on the line.
        Some([". ", " · ", ":*"].iter().fold(value, |value, end| value.split(end).next().unwrap_or(value)).to_owned())
    };
    pattern.captures_iter(&shown).filter_map(value).collect()
}

/// The headings of a file, and its items' IDs, as what a `Depends on` can name.
struct Targets<'o, 'a> {
    outline: &'o Outline<'a>,
    ids: FxHashSet<ItemId>,
    series: FxHashSet<Vec<u8>>,
    /// Each section that has a number, such as `("phase", "2")`.
    numbered: Vec<((String, String), usize)>,
}

impl Targets<'_, '_> {
    /// The sections that `Phase 1`, `Phases 1 and 3` or `Phases 1-3` names.
    fn sections(&self, value: &str) -> Vec<usize> {
        if value.is_empty() {
            return Vec::new();
        }
        let (mut found, mut kind, mut from) = (Vec::<usize>::new(), String::new(), None);
        let outside_brackets: String = value.split(['(', ')']).step_by(2).collect();
        for word in outside_brackets.to_lowercase().replace(['-', '–'], " - ").split([' ', ',', '+', '&', '*']) {
            let word = word.trim_end_matches(['.', ':']);
            let named = self.numbered.iter().position(|((own, number), _)| {
                *own == kind && number == word.trim_start_matches('0') && !word.is_empty()
            });
            match (word, named) {
                (_, Some(last)) => {
                    let range = self.numbered[from.take().unwrap_or(last).min(last)..=last].iter();
                    found.extend(range.filter(|((own, _), _)| *own == kind).map(|(_, index)| index));
                }
                ("-" | "to" | "through", _) => from = self.numbered.iter().position(|(_, at)| found.last() == Some(at)),
                ("" | "and", _) => {}
                _ => (kind, from) = (word.trim_end_matches('s').to_owned(), None),
            }
        }
        found.retain(|_| !kind.is_empty());
        found
    }

    /// `is_field` is true of an item's own Deps field, where any name counts. Elsewhere `Dependencies: react` is prose.
    fn items(&self, value: &str, is_field: bool) -> Vec<ItemId> {
        let local = |word: &str| {
            local_id(self.outline.file, word).filter(|id| self.ids.contains(id) || (is_field && word.starts_with('T')))
        };
        let is_item = |id: &ItemId| self.ids.contains(id) || id.prefix().is_some_and(|own| self.series.contains(own));
        if value.is_empty() {
            return Vec::new();
        }
        let mut named = deps(value.trim_end_matches('.'), local);
        named.retain(|id| !is_among("nothing n/a", id.as_str()));
        if !self.sections(value).is_empty() {
            named.retain(ItemId::is_numbered);
        }
        named.retain(|id| is_field || is_item(id));
        named
    }
}

pub fn add(outline: &Outline, found: &mut Found) {
    let (file, count) = (outline.file, outline.headings.len());
    let number = |index| Some((numbering(&outline.name(index)).filter(|(kind, _)| !kind.is_empty())?, index));
    let ids: FxHashSet<ItemId> = found.items().map(|item| item.id.clone()).collect();
    let series = ids.iter().filter_map(|id| Some(id.prefix()?.to_vec())).collect();
    let targets = Targets { outline, ids, series, numbered: (0..count).filter_map(number).collect() };
    let has_parallel = found.items().any(|item| is_parallel(&item.title()));
    let folders = || file.path.iter().rev().skip(1);
    let is_stepwise = folders().any(|name| ["openspec", ".kiro"].contains(&name));
    let is_spec_kit = has_parallel
        || (folders().nth(1) == Some("specs") && found.items().any(|item| item.id.unscoped().starts_with("T00")));
    // Its template ends with `Phase N` or `Final Phase`.
    let is_phase = |index: &usize| plain_words(&outline.name(*index)).iter().take(2).any(|word| word == "phase");
    let phases: Vec<usize> =
        (0..count).filter(|index| is_spec_kit && is_phase(index) && !outline.is_title(*index)).collect();

    // What each section says that its tasks wait for, above the first of them.
    let mut starts: Vec<usize> = found.items().map(|item| item.at).collect();
    starts.sort_unstable();
    let stated = |index: usize| {
        let below = outline.below(index);
        let start = outline.headings[index].span.start;
        let first = starts.get(starts.partition_point(|at| *at < start));
        statements(file.source.get(start..first.map_or(below.end, |at| below.end.min(*at))).unwrap_or_default())
    };
    let has_any = may_name_deps(file.source);
    let mut of_section: Vec<(Vec<ItemId>, Vec<usize>)> = vec![Default::default(); count];
    for (index, (items, sections)) in of_section.iter_mut().enumerate() {
        for value in if has_any { stated(index) } else { Vec::new() } {
            items.extend(targets.items(&value, false));
            sections.extend(targets.sections(&value));
        }
    }
    // spec-kit's user stories wait for the setup and the foundation, and not for each other.
    let is_story = |index: &usize| plain_words(&outline.name(*index)).join(" ").contains("user story");
    for (place, phase) in phases.iter().enumerate() {
        let is_one = is_story(phase);
        of_section[*phase].1.extend(phases[..place].iter().filter(|earlier| !is_one || !is_story(earlier)));
    }

    let name = |index: usize| outline.name(index).into_owned();
    let has_own_names = !file.format.fields.0.is_empty();
    let ends: FxHashMap<usize, usize> = found.starts.windows(2).map(|pair| (pair[0].0, pair[1].0)).collect();
    let has_numbers =
        |index: &usize| phases.contains(index) || targets.numbered.binary_search_by_key(index, |(_, at)| *at).is_ok();
    for item in found.items_mut() {
        let end = ends.get(&item.at).copied().unwrap_or(file.source.len());
        let text = if item.layout == LayoutName::Table { item.text } else { &file.source[item.at..end] };
        let within: Vec<usize> = outline.enclosing(item.at).collect();
        let may_have_field = has_own_names
            || (has_any && (item.layout == LayoutName::Table || may_name_deps(text) || item.annex().next().is_some()));
        let field = if may_have_field {
            item.over(text).value(Field::Deps.name())
        } else {
            item.in_row(Field::Deps).to_owned()
        };
        let (mut deps, mut after) = (targets.items(&field, true), targets.sections(&field));
        for value in if has_any { statements(text) } else { Vec::new() } {
            deps.extend(targets.items(&value, false).into_iter().filter(|id| *id != item.id));
            after.extend(targets.sections(&value));
        }
        // A box such as `Phase 2: Reports` sums up the section of that name.
        let title = item.title().into_owned();
        let summed_up = numbering(&title).and_then(|own| targets.numbered.iter().find(|(each, _)| *each == own));
        for index in summed_up.map(|(_, index)| *index).filter(|index| !within.contains(index)).into_iter() {
            after.extend([index].iter().chain(&of_section[index].1));
        }
        for (items, sections) in within.iter().map(|index| &of_section[*index]) {
            deps.extend(items.iter().filter(|id| **id != item.id).cloned());
            after.extend(sections);
        }
        let mut seen = FxHashSet::default();
        deps.retain(|id| seen.insert(id.clone()));
        after.retain(|index| !within.contains(index));
        after.sort_unstable();
        after.dedup();
        let is_step = is_spec_kit || (is_stepwise && item.id.local_part().is_some());
        let context = item.context_mut();
        context.deps = Some(deps);
        context.turn.pace = match (is_step, is_parallel(&title)) {
            (false, _) => Pace::Free,
            (true, true) => Pace::Parallel,
            (true, false) => Pace::Serial,
        };
        context.turn.phase = within.iter().find(|index| phases.contains(index)).map(|index| name(*index));
        context.turn.within = within.into_iter().filter(has_numbers).map(name).collect();
        context.turn.after = after.into_iter().map(name).collect();
    }
}

/// Whether `[P]` is among the tags before a title's words, or after them.
fn is_parallel(title: &str) -> bool {
    let is_tag = |word: &&str| word.starts_with('[');
    let words = || title.split_whitespace().map(|word| word.trim_matches(['*', '`']));
    title.contains("[P]")
        && words().take_while(is_tag).chain(words().rev().take_while(is_tag)).any(|tag| tag.contains("[P]"))
}
