//! Keeping a result small, since every byte of it stays in a model's context. What is cut from a list is counted under
//! `left_out`, by the list's name. An item's own text is never cut, nor is a message, which comes only once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::values::text::{self, some_of};

pub const USUAL_LIMIT: usize = 20;
/// Leaves room below 4,000 bytes to say what is left out.
const MOST_BYTES: usize = 3400;
/// No text is cut below this, so a holder's name stays whole.
const SHORT_TEXT: usize = 200;

const LEFT_OUT: &str = "left_out";
const INBOX: &str = "inbox";
/// These lose their first entries, not their last.
const OLDEST_FIRST: [&str; 3] = ["events", "holds", "refusals"];
/// The keys of an item that hold its own text.
pub const ITEM_TEXT: [&str; 4] = ["body", "fields", "notes", "blocker"];

type Counts = BTreeMap<String, u64>;

/// What may be done to make room, the mildest first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cut {
    /// Drop an entry of a list that has several.
    Entry,
    Text,
    LastEntry,
}

/// Cuts each of the result's lists to `limit` entries.
pub fn to_limit(result: &mut JsonObject, limit: usize) {
    let mut counts = Counts::new();
    for (name, list) in result.iter_mut().filter_map(|(name, value)| Some((name, value.as_array_mut()?))) {
        keep(name, list, limit, &mut counts);
    }
    add_counts(result, counts);
}

/// Cuts from whatever is largest, until the result fits.
pub fn to_fit(result: &mut JsonObject) {
    let mut counts = Counts::new();
    if size_of_members(result) > MOST_BYTES {
        // No more entries than this can fit, and each further cut measures them all again.
        to_limit(result, MOST_BYTES / 8);
        result.values_mut().for_each(cut_titles);
    }
    for cut in [Cut::Entry, Cut::Text, Cut::LastEntry] {
        while size_of_members(result) > MOST_BYTES && cut_from_members(result, cut, &mut counts) {}
    }
    add_counts(result, counts);
}

pub fn say_what_is_left_out(result: &mut JsonObject) {
    let Some(Value::Object(counts)) = result.get_mut(LEFT_OUT) else { return };
    counts.retain(|_, count| *count != 0);
    let lists = some_of(counts.iter().map(|(name, count)| format!("{name} ({count})")), 4);
    let note = format!("left out: {lists}. `status` and `log` show more with a higher `limit`");
    if let Value::Array(notes) = result.entry("notes").or_insert(json!([])) {
        notes.push(note.into());
    }
}

fn add_counts(result: &mut JsonObject, counts: Counts) {
    for (name, count) in counts {
        let total = &mut result.entry(LEFT_OUT).or_insert(json!({}))[name];
        *total = (total.as_u64().unwrap_or(0) + count).into();
    }
}

fn keep(name: &str, list: &mut Vec<Value>, most: usize, counts: &mut Counts) {
    let surplus = list.len().saturating_sub(most);
    if surplus > 0 {
        list.drain(if OLDEST_FIRST.contains(&name) { 0..surplus } else { most..list.len() });
        *counts.entry(name.to_owned()).or_default() += surplus as u64;
    }
}

/// Without the items' own text.
fn size(value: &Value) -> usize {
    match value {
        Value::Object(members) => size_of_members(members),
        Value::Array(list) => 2 + list.iter().map(|each| size(each) + 1).sum::<usize>(),
        other => text::json(other).len(),
    }
}

fn size_of_members(members: &JsonObject) -> usize {
    let counted = members.iter().filter(|(name, _)| !is_item_text(members, name));
    2 + counted.map(|(name, value)| name.len() + 4 + size(value)).sum::<usize>()
}

fn is_item_text(members: &JsonObject, name: &str) -> bool {
    ITEM_TEXT.contains(&name) && members.contains_key("body")
}

/// Says whether anything could be cut.
fn cut_from_members(members: &mut JsonObject, cut: Cut, counts: &mut Counts) -> bool {
    let open = members.iter().filter(|(name, _)| *name != INBOX && !is_item_text(members, name));
    let mut largest_first = open.map(|(name, value)| (Reverse(size(value)), name.clone())).sorted();
    largest_first.any(|(_, name)| cut_from(&name, &mut members[&name], cut, counts))
}

fn cut_from(name: &str, value: &mut Value, cut: Cut, counts: &mut Counts) -> bool {
    match value {
        Value::Object(members) => cut_from_members(members, cut, counts),
        Value::Array(list) if list.len() > usize::from(cut != Cut::LastEntry) => {
            let most = list.len() - list.len().div_ceil(16);
            keep(name, list, most, counts);
            true
        }
        Value::Array(list) => list.iter_mut().any(|only| cut_from(name, only, cut, counts)),
        Value::String(text) if cut == Cut::Text => shorten(text, text.len() * 3 / 4),
        _ => false,
    }
}

/// One long title would push out many items.
fn cut_titles(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(cut_titles),
        // In an item that is shown in full, the title may be all the text that there is.
        Value::Object(members) if !members.contains_key("body") => {
            if let Some(Value::String(title)) = members.get_mut("title") {
                shorten(title, SHORT_TEXT);
            }
        }
        _ => {}
    }
}

fn shorten(text: &mut String, most: usize) -> bool {
    let most = most.max(SHORT_TEXT);
    let is_long = text.len() > most;
    if is_long {
        text.replace_range(text.floor_char_boundary(most - '…'.len_utf8()).., "…");
    }
    is_long
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(result: Value) -> Value {
        let mut result = result.as_object().unwrap().clone();
        to_fit(&mut result);
        say_what_is_left_out(&mut result);
        result.into()
    }

    #[test]
    fn what_fits_is_left_alone() {
        let result = json!({ "items": [{ "title": "t".repeat(900) }], "item": { "body": "b".repeat(9000) } });
        assert_eq!(fitted(result.clone()), result);
    }

    #[test]
    fn every_entry_is_shown_or_counted_and_the_latest_events_stay() {
        let numbers: Vec<usize> = (0..5000).collect();
        let result = fitted(json!({ "items": numbers, "events": numbers, "left_out": { "items": 7, "claims": 0 } }));
        let (items, events) = (result["items"].as_array().unwrap(), result["events"].as_array().unwrap());
        assert_eq!(result["left_out"], json!({ "items": 5007 - items.len(), "events": 5000 - events.len() }));
        assert_eq!((items.first(), events.last()), (Some(&json!(0)), Some(&json!(4999))));
    }

    #[test]
    fn the_longest_message_stays_whole_beside_anything() {
        let (name, long) = ("n".repeat(200), "é\"\u{85}".repeat(3000));
        let inbox = json!({ "messages": [{ "from": name, "text": "\"".repeat(1000), "about": "\"".repeat(200) }] });
        let many = vec![json!({ "id": name, "title": long, "holder": name, "dirty_in": [vec![&name; 50]] }); 50];
        let error = json!({ "message": long, "hint": long, "holder": name });
        let lists = json!({ "items": many, "claims": many, "warnings": vec![&long; 50], "inbox": inbox });
        for result in [lists, json!({ "error": error, "inbox": inbox })].map(fitted) {
            assert!(text::json(&result).len() <= 4000, "{result}");
            assert_eq!(result["inbox"], inbox);
        }
    }
}
