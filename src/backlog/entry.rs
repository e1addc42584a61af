//! What an item's fields mean, as plain data that outlives the document.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Field, Item, LayoutName, Standing, Turn, Unit, markdown};
use crate::values::id::{code_length, is_local};
use crate::values::{Holder, ItemId, Status};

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
    pub turn: Turn,
    pub assignees: Vec<String>,
    /// Why it may not be the open work that its Status says, as with an empty box under a section named Done.
    pub doubt: Option<String>,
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
    /// Whether it is assigned to one of these holders. `ann` names `ann` and `ann-laptop`. `None` if it is nobody's.
    pub fn is_assigned_to(&self, holders: &[Holder]) -> Option<bool> {
        let names = |assignee: &String, holder: &Holder| {
            let (name, holder) = (assignee.to_lowercase().replace(' ', "-"), holder.as_str().to_lowercase());
            holder.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        (!self.assignees.is_empty())
            .then(|| self.assignees.iter().any(|name| holders.iter().any(|holder| names(name, holder))))
    }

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
        // Only where IDs are local does a word such as `T002` name one.
        let scope = item.id.local_part().and_then(|own| item.id.as_str().strip_suffix(own));
        let local = |word: &str| Some(ItemId::new(&format!("{}{word}", scope?))).filter(|_| is_local(word));
        let said = context.and_then(|context| context.said.as_ref());
        let is_open = matches!(reading.status, Status::Ready | Status::InProgress);
        // A task has a Status entry only where someone has said more than its box can.
        let is_answered = item.layout == LayoutName::Tasks && reading.get(Field::Status).is_some();
        text.extend(item.implied().map_or("", Status::as_str).bytes());
        Entry {
            id: item.id.clone(),
            title: item.title().into_owned(),
            unit: Unit::of(&reading),
            priority: words.priority(&item.known_value(&reading, Field::Priority)),
            effort: words.effort(&item.known_value(&reading, Field::Effort)),
            deps: context
                .and_then(|context| context.deps.clone())
                .unwrap_or_else(|| deps(reading.text(Field::Deps), local)),
            turn: context.map(|context| context.turn.clone()).unwrap_or_default(),
            assignees: item.assignees(),
            doubt: said
                .filter(|(status, _)| {
                    is_open
                        && !is_answered
                        && !matches!(status, Status::Ready | Status::InProgress)
                        && *status != reading.status
                })
                .map(|(status, place)| format!("it looks open, but is {status} according to {place}")),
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
        let codes = part.split(' ').map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let codes =
            codes.filter(|word| code_length(word.as_bytes()).is_some() && ItemId::leading(word.as_bytes()).is_none());
        let mut named: Vec<ItemId> = codes.filter_map(&local).collect();
        if named.is_empty() {
            named.extend(numbered);
        }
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
