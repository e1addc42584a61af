mod commonmark;
mod headings;
mod layouts;
mod meaning;
mod names;
mod shuffled;

use std::sync::{Arc, LazyLock};

use super::*;
use crate::values::{ItemId, Lock, LockValue, Status, Time};

const LOCK: &str = "ann-laptop@2026-04-18T16:00Z";
const PATH: &str = "notes/BACKLOG.md";
static FORMAT: LazyLock<Arc<Format>> = LazyLock::new(Arc::default);

fn parse(text: &str) -> Document<'_> {
    Document::parse(text.as_bytes(), PATH.into(), &FORMAT).unwrap()
}

fn ids(text: &str) -> Vec<String> {
    parse(text).items().map(|item| item.id.to_string()).collect()
}

/// The IDs of tasks that go by these words.
fn named<const N: usize>(words: [&str; N]) -> [String; N] {
    words.map(|words| format!("notes/BACKLOG/{words}"))
}

/// Each item's ID, Status and title.
fn listed(text: &str) -> Vec<String> {
    parse(text).items().map(|item| format!("{} {} {}", item.id, item.unit().status, item.title())).collect()
}

fn entries_in(path: &str, text: &str) -> Vec<Entry> {
    Document::parse(text.as_bytes(), path.into(), &FORMAT).unwrap().items().map(Entry::of).collect()
}

fn entries(text: &str) -> Vec<Entry> {
    entries_in(PATH, text)
}

/// That of the first item.
fn unit(text: &str) -> Unit {
    entries(text).remove(0).unit
}

fn lock() -> Option<Lock> {
    LockValue::parse(LOCK).held().cloned()
}

fn with(text: &str, id: &str, amendment: Amendment) -> String {
    let document = parse(text);
    let item = document.find(&ItemId::new(id)).unwrap();
    let amendment = Amendment { names: vec![(item.id.clone(), item.title().into())], ..amendment };
    String::from_utf8(amend(text.as_bytes(), PATH.into(), &FORMAT, &[amendment]).unwrap()).unwrap()
}

/// The text with a new Lock and Status for its first item.
fn amended(text: &str, lock: Option<Lock>, status: StatusChange) -> String {
    with(text, &ids(text)[0], Amendment { lock: Some(lock.into()), status, ..Amendment::default() })
}

fn set(text: &str, id: &str, status: Status) -> String {
    with(text, id, Amendment { status: StatusChange::Set(status), ..Amendment::default() })
}

fn filed(text: &str, id: Option<&str>, draft: Draft) -> String {
    String::from_utf8(parse(text).file(id.map(ItemId::new).as_ref(), &draft, Time::from_seconds(0)).text).unwrap()
}
