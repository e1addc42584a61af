//! What each item waits for: the items and sections that it or its section names, and its place in a plan.

use std::sync::LazyLock;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::bytes::{Match, Regex};
use rustc_hash::FxHashSet;

use super::layout::local_id;
use super::outline::Outline;
use crate::backlog::entry::deps;
use crate::backlog::label::PlanPart;
use crate::backlog::vocabulary::is_among;
use crate::backlog::{Field, Found, LayoutName, Pace, Turn, lines, markdown, numbering, plain_words};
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
    lines::mentions(text, "dep") || lines::mentions(text, "ked by")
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

/// What something waits for. Sections go by the indexes of their headings.
#[derive(Default)]
struct Needs {
    items: Vec<ItemId>,
    sections: Vec<usize>,
}

/// The headings of a file, and its items' IDs, as what a `Depends on` can name.
struct Targets<'o, 'a> {
    outline: &'o Outline<'a>,
    ids: FxHashSet<ItemId>,
    series: FxHashSet<Vec<u8>>,
    /// Each section that has a kind and a number, such as `Phase 2`.
    numbered: Vec<(&'o PlanPart, usize)>,
}

impl Targets<'_, '_> {
    /// The sections that `Phase 1`, `Phases 1 and 3` or `Phases 1-3` names.
    fn sections(&self, value: &str) -> Vec<usize> {
        let (mut found, mut kind, mut from) = (Vec::<usize>::new(), String::new(), None);
        let outside_brackets: String = value.split(['(', ')']).step_by(2).collect();
        for word in outside_brackets.to_lowercase().replace(['-', '–'], " - ").split([' ', ',', '+', '&', '*']) {
            let word = word.trim_end_matches(['.', ':']);
            let is_named = |part: &PlanPart| part.kind == kind && part.number == word.trim_start_matches('0');
            match (word, self.numbered.iter().position(|(part, _)| is_named(part))) {
                ("" | "and", _) => {}
                (_, Some(last)) => {
                    let range = self.numbered[from.take().unwrap_or(last).min(last)..=last].iter();
                    found.extend(range.filter(|(part, _)| part.kind == kind).map(|(_, index)| index));
                }
                ("-" | "to" | "through", _) => from = self.numbered.iter().position(|(_, at)| found.last() == Some(at)),
                _ => (kind, from) = (word.trim_end_matches('s').to_owned(), None),
            }
        }
        if kind.is_empty() { Vec::new() } else { found }
    }

    /// `is_field` is true of an item's own Deps field, where any name counts. Elsewhere `Dependencies: react` is prose.
    fn named(&self, value: &str, is_field: bool) -> Needs {
        let local = |word: &str| {
            local_id(self.outline.file, word).filter(|id| self.ids.contains(id) || (is_field && word.starts_with('T')))
        };
        let is_item = |id: &ItemId| self.ids.contains(id) || id.prefix().is_some_and(|own| self.series.contains(own));
        let (mut items, sections) = (deps(value.trim_end_matches('.'), local), self.sections(value));
        items.retain(|id| !is_among("nothing n/a", id.as_str()) && (is_field || is_item(id)));
        items.retain(|id| sections.is_empty() || id.is_numbered());
        Needs { items, sections }
    }

    fn stated_in(&self, text: &[u8]) -> Needs {
        let all = statements(text).into_iter().map(|value| self.named(&value, false));
        let (items, sections): (Vec<_>, Vec<_>) = all.map(|needs| (needs.items, needs.sections)).unzip();
        Needs { items: items.concat(), sections: sections.concat() }
    }

    /// What each section says that its tasks wait for, above the first of them, and the `phases` before it.
    fn of_sections(&self, found: &Found, phases: &[usize]) -> Vec<Needs> {
        let (outline, starts) = (self.outline, Vec::from_iter(found.items().map(|item| item.at).sorted()));
        let stated = |index: usize| {
            let (start, end) = (outline.headings[index].span.start, outline.below(index).end);
            let first = starts.get(starts.partition_point(|at| *at < start));
            self.stated_in(&outline.file.source[start..first.map_or(end, |at| end.min(*at))])
        };
        let mut needs: Vec<Needs> = (0..outline.headings.len()).map(stated).collect();
        // spec-kit's user stories wait for the setup and the foundation, and not for each other.
        let is_story = |index: &usize| plain_words(&outline.name(*index)).join(" ").contains("user story");
        for (place, phase) in phases.iter().enumerate() {
            let is_one = is_story(phase);
            needs[*phase].sections.extend(phases[..place].iter().filter(|earlier| !is_one || !is_story(earlier)));
        }
        needs
    }
}

pub fn add(outline: &Outline, found: &mut Found) {
    let (file, count) = (outline.file, outline.headings.len());
    let part = |index: usize| outline.headings[index].part.as_ref().filter(|part| !part.kind.is_empty());
    let has_own_names = file.format.fields.entries().next().is_some();
    let has_any = has_own_names || may_name_deps(file.source);
    let ids: FxHashSet<ItemId> =
        if has_any { found.items().map(|item| item.id.clone()).collect() } else { FxHashSet::default() };
    let series = ids.iter().filter_map(|id| Some(id.prefix()?.to_vec())).collect();
    let numbered = (0..count).filter_map(|index| Some((part(index)?, index))).collect();
    let targets = Targets { outline, ids, series, numbered };
    let folders = || file.path.iter().rev().skip(1);
    let is_stepwise = folders().any(|name| ["openspec", ".kiro"].contains(&name));
    let is_spec_kit = found.items().any(|item| is_parallel(&item.title()))
        || (folders().nth(1) == Some("specs") && found.items().any(|item| item.id.unscoped().starts_with("T00")));
    // Its template ends with `Phase N` or `Final Phase`.
    let is_phase = |index: &usize| plain_words(&outline.name(*index)).iter().take(2).any(|word| word == "phase");
    let phases: Vec<usize> =
        (0..count).filter(|index| is_spec_kit && is_phase(index) && !outline.is_title(*index)).collect();
    let of_section = targets.of_sections(found, &phases);
    let name = |index: &usize| outline.name(*index).into_owned();
    let starts: Vec<usize> = found.starts.iter().map(|(at, _)| *at).collect();
    for item in found.items_mut() {
        let is_row = item.layout == LayoutName::Table;
        let end = starts.get(starts.partition_point(|at| *at <= item.at)).copied().unwrap_or(file.source.len());
        let text = if is_row { item.text } else { &file.source[item.at..end] };
        let may_have_field =
            has_any && (has_own_names || is_row || may_name_deps(text) || item.annex().next().is_some());
        let field =
            if may_have_field { item.over(text).value(Field::Deps.name()) } else { item.in_row(Field::Deps).into() };
        let mut needs = if field.is_empty() { Needs::default() } else { targets.named(&field, true) };
        let within: Vec<usize> = outline.enclosing(item.at).collect();
        for more in [&targets.stated_in(text)].into_iter().chain(within.iter().map(|index| &of_section[*index])) {
            needs.items.extend(more.items.iter().filter(|id| **id != item.id).cloned());
            needs.sections.extend(&more.sections);
        }
        // A box such as `Phase 2: Reports` sums up the section of that name.
        let summed_up =
            numbering(&item.title()).and_then(|own| targets.numbered.iter().find(|(each, _)| **each == own));
        if let Some((_, index)) = summed_up.filter(|(_, index)| !within.contains(index)) {
            needs.sections.extend([index].into_iter().chain(&of_section[*index].sections));
        }
        let is_step = is_spec_kit || (is_stepwise && item.id.local_part().is_some());
        let pace = if is_step && is_parallel(&item.title()) { Pace::Parallel } else { Pace::Serial };
        let context = item.context_mut();
        context.deps = Some(needs.items.into_iter().unique().collect());
        context.turn = Turn {
            pace: if is_step { pace } else { Pace::Free },
            phase: within.iter().find(|index| phases.contains(index)).map(name),
            within: within.iter().filter(|index| phases.contains(index) || part(**index).is_some()).map(name).collect(),
            after: needs.sections.iter().filter(|index| !within.contains(index)).sorted().dedup().map(name).collect(),
        };
    }
}

/// Whether `[P]` is among the tags before a title's words, or after them.
fn is_parallel(title: &str) -> bool {
    let is_tag = |word: &&str| word.starts_with('[');
    let words = || title.split_whitespace().map(|word| word.trim_matches(['*', '`']));
    title.contains("[P]")
        && words().take_while(is_tag).chain(words().rev().take_while(is_tag)).any(|tag| tag.contains("[P]"))
}
