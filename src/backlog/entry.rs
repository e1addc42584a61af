//! What an item's fields mean, as plain data that outlives the document.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::label::outside;
use super::{Field, Item, LayoutName, Reading, Standing, Turn, Unit, markdown};
use crate::values::id::{code_length, is_local};
use crate::values::{Holder, ItemId, Status, is_nothing};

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
        let (reading, words) = (item.read(), item.words());
        let has_lock = reading.get(Field::Lock).is_some();
        let mut text = item.text.replace("\r\n", "\n");
        item.annex().for_each(|line| text.extend(line.trim_ascii_end()));
        text.extend(item.implied().map_or("", Status::as_str).bytes());
        // Only where IDs are local does a word such as `T002` name one.
        let scope = item.id.local_part().and_then(|own| item.id.as_str().strip_suffix(own));
        let local = |word: &str| Some(ItemId::new(&format!("{}{word}", scope?))).filter(|_| is_local(word));
        Entry {
            id: item.id.clone(),
            title: item.title().into_owned(),
            unit: Unit::of(&reading),
            priority: words.priority(&item.known_value(&reading, Field::Priority)),
            effort: words.effort(&item.known_value(&reading, Field::Effort)),
            deps: item.context.deps.clone().unwrap_or_else(|| deps(reading.text(Field::Deps), local)),
            turn: item.context.turn.clone(),
            assignees: item.assignees(),
            doubt: doubt(item, &reading),
            standing: item.standing,
            has_no_id: item.has_no_id(),
            is_file: item.is_file,
            is_strict: item.is_strict,
            is_in_order: !item.is_strict && !item.is_file,
            takes_lock: has_lock || matches!(item.layout, LayoutName::Headings | LayoutName::Tasks),
            is_someones_work: reading.status == Status::InProgress && !has_lock && !item.is_strict,
            needs_clarification: item.text.contains(&b'>') && markdown::structural(item.text).any(is_question),
            fingerprint: BuildHasherDefault::<DefaultHasher>::default().hash_one(text),
        }
    }
}

/// Whether a line is a quote that starts with `Needs clarification`.
fn is_question((_, line): (usize, &[u8])) -> bool {
    let words = line.trim_ascii_start().strip_prefix(b">").unwrap_or_default().trim_start_with(|c| " *_".contains(c));
    words.get(..19).is_some_and(|words| words.eq_ignore_ascii_case(b"needs clarification"))
}

fn doubt(item: &Item, reading: &Reading) -> Option<String> {
    let (said, place) = item.context.said.as_ref()?;
    let is_open = |status: &Status| matches!(status, Status::Ready | Status::InProgress);
    // A task has a Status entry only where someone has said more than its box can.
    let is_answered = item.layout == LayoutName::Tasks && reading.get(Field::Status).is_some();
    (is_open(&reading.status) && !is_open(said) && !is_answered).then(|| doubted(said, place))
}

pub(super) fn doubted(said: &Status, place: &str) -> String {
    format!("it looks open, but is {said} according to {place}")
}

/// Each comma-separated part names the IDs in it or, with none, is a name itself. `local` reads a word as a local ID.
pub(super) fn deps(value: &str, local: impl Fn(&str) -> Option<ItemId>) -> Vec<ItemId> {
    let is_mark = |c: char| !c.is_alphanumeric();
    let is_code = |word: &&str| code_length(word.as_bytes()).is_some() && ItemId::leading(word.as_bytes()).is_none();
    let named_in = |part: &str| {
        let ways: [Vec<ItemId>; 3] = [
            part.split(' ').map(|word| word.trim_matches(is_mark)).filter(is_code).filter_map(&local).collect(),
            ItemId::mentioned(part.as_bytes()).into_iter().map(|(id, _)| id).collect(),
            part.split([' ', '-', '–']).filter_map(|word| local(word.trim_matches(is_mark))).collect(),
        ];
        ways.into_iter().find(|ids| !ids.is_empty()).unwrap_or_else(|| vec![ItemId::new(part)])
    };
    // A remark in brackets, or a link's target, names nothing new.
    let value = outside(value, "(", ")").concat();
    let parts = value.split([',', ';']).map(|part| part.trim().trim_matches('`'));
    parts.filter(|part| !is_nothing(part)).flat_map(named_in).collect()
}
