//! What an item's fields mean, as plain data that outlives the document.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Field, Item, Pace, Standing, Unit, markdown};
use crate::values::{ItemId, Status};

/// Keeps the copies of an item that count. Several are left only if the ID was filed twice.
pub fn foremost<T>(copies: &mut Vec<T>, standing: impl Fn(&T) -> Standing) {
    let Some(best) = copies.iter().map(&standing).min() else { return };
    copies.retain(|copy| standing(copy) == best);
    copies.truncate(if best >= Standing::Spent { 1 } else { usize::MAX });
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: ItemId,
    pub title: String,
    pub unit: Unit,
    /// 0 for `P0`.
    pub priority: Option<u8>,
    /// 0 for `XS`.
    pub effort: Option<u8>,
    pub deps: Vec<ItemId>,
    pub pace: Pace,
    pub standing: Standing,
    /// Whether it is a task that is named by its file and its words.
    pub has_no_id: bool,
    pub is_file: bool,
    /// Whether only backlock's own words mean anything in it.
    pub is_strict: bool,
    /// Whether its place in its file ranks it.
    pub is_in_order: bool,
    /// Whether it has a Lock field, or its layout can add one.
    pub takes_lock: bool,
    /// Whether it says `in-progress` where no Lock field could say who is at work, or that nobody is.
    pub is_someones_work: bool,
    pub needs_clarification: bool,
    /// Equal for equal text, within one build.
    pub fingerprint: u64,
}

impl Entry {
    pub fn of(item: &Item) -> Self {
        let (reading, words, context) = (item.read(), item.words(), item.context.as_deref());
        let is_question = |line: &[u8]| {
            let words =
                line.trim_ascii_start().strip_prefix(b">").unwrap_or_default().trim_start_with(|c| " *_".contains(c));
            words.get(..19).is_some_and(|words| words.eq_ignore_ascii_case(b"needs clarification"))
        };
        let has_lock = reading.get(Field::Lock).is_some();
        let mut text = item.text.replace("\r\n", "\n");
        item.annex().for_each(|line| text.extend(line.trim_ascii_end()));
        Entry {
            id: item.id.clone(),
            title: item.title().into_owned(),
            unit: Unit::of(&reading),
            priority: words.priority(reading.text(Field::Priority)),
            effort: words.effort(reading.text(Field::Effort)),
            deps: context.map_or_else(|| deps(reading.text(Field::Deps), |_| None), |context| context.deps.clone()),
            pace: context.map(|context| context.pace).unwrap_or_default(),
            standing: item.standing,
            has_no_id: item.has_no_id(),
            is_file: item.is_file(),
            is_strict: item.is_strict,
            is_in_order: !item.is_strict && !item.is_file(),
            takes_lock: has_lock || reading.can_add_lock,
            is_someones_work: reading.status == Status::InProgress && !has_lock && !item.is_strict,
            needs_clarification: item.text.contains(&b'>')
                && markdown::structural(item.text).any(|(_, line)| is_question(line)),
            fingerprint: BuildHasherDefault::<DefaultHasher>::default().hash_one(text),
        }
    }
}

/// Each comma-separated part names the IDs in it or, with none, is a name itself. `local` reads a word as a local ID.
pub(super) fn deps(value: &str, local: impl Fn(&str) -> Option<ItemId>) -> Vec<ItemId> {
    let mut found = Vec::new();
    // A remark in brackets, or a link's target, names nothing new.
    let outside_brackets: String = value
        .split('(')
        .enumerate()
        .map(|(index, part)| part.split_once(')').filter(|_| index > 0).map_or(part, |(_, after)| after))
        .collect();
    for part in outside_brackets.split([',', ';']).map(|part| part.trim().trim_matches('`')) {
        let numbered = ItemId::mentioned(part.as_bytes()).into_iter().map(|(id, _)| id);
        let words = part.split([' ', '-', '–']).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let mut named: Vec<ItemId> = numbered.collect();
        if named.is_empty() {
            named.extend(words.filter_map(&local));
        }
        if named.is_empty() && !crate::values::is_nothing(part) {
            named.push(ItemId::new(part));
        }
        found.extend(named);
    }
    found
}
