//! The input is a backlog file. Its last line also serves as a user's note and title.

use std::sync::{Arc, LazyLock};

use bstr::{BStr, ByteSlice};

use super::some_lock;
use crate::backlog::{
    Amendment, Document, Draft, Entry, Format, Item, LayoutName, Numbering, Standing, StatusChange, amend,
};
use crate::values::text::without_bom;
use crate::values::{ItemId, LockValue, Serial, Status, Time};

const PATH: &str = "BACKLOG.md";
static FORMAT: LazyLock<Arc<Format>> = LazyLock::new(Arc::default);

fn parse(source: &[u8]) -> Document<'_> {
    Document::parse(source, PATH.into(), &FORMAT).expect("an edit made the file unreadable")
}

/// Every item but one, as its ID and its text, without blank lines at its end, quoted or not.
fn others<'a>(document: &Document<'a>, id: &ItemId) -> Vec<(ItemId, &'a BStr)> {
    let is_blank = |c: char| c == '>' || c.is_ascii_whitespace();
    let others = document.items().filter(|item| item.id != *id);
    others.map(|item| (item.id.clone(), item.text.trim_end_with(is_blank).as_bstr())).collect()
}

pub fn backlog(input: &[u8]) {
    let Ok(document) = Document::parse(input, PATH.into(), &FORMAT) else { return };
    let blocks: Vec<&[u8]> = document.blocks.iter().flat_map(|block| [block.lead, block.part.text()]).collect();
    assert_eq!([&blocks.concat(), document.tail].concat().as_bstr(), without_bom(input).as_bstr(), "bytes were lost");
    let meaning = |document: &Document| -> Vec<_> {
        document.items().map(Entry::of).map(|entry| (entry.id, entry.title, entry.unit, entry.deps)).collect()
    };
    if !input.contains(&b'\r') {
        assert_eq!(meaning(&parse(&input.replace("\n", "\r\n"))), meaning(&document), "CRLF changes the meaning");
    }
    // A row of a table in a task is that task's text too, so a change to the one is a change to the other.
    let holds = |outer: &Item, item: &Item| outer.at < item.at && item.at < outer.at + outer.text.len();
    if document.items().any(|outer| document.items().any(|item| holds(outer, item))) {
        return;
    }
    let words = input.lines().next_back().unwrap_or_default().to_str_lossy();
    let can_be_taken = |item: &&Item| {
        let is_alone = document.items().filter(|other| other.id == item.id).count() == 1;
        is_alone && item.standing < Standing::Spent && !matches!(item.unit().lock, LockValue::Unreadable(_))
    };
    if let Some(item) = document.items().find(can_be_taken) {
        edit(&document, item, &words);
    }
    if !document.items().any(Item::is_file) {
        file(&document, &words);
    }
}

fn edit(document: &Document, item: &Item, words: &str) {
    let (id, amended) = (&item.id, |amendment| amend(document.source, PATH.into(), &FORMAT, &[amendment]));
    let nothing = Amendment { names: vec![(id.clone(), item.title().into())], ..Amendment::default() };
    let lock = if Entry::of(item).takes_lock { LockValue::Held(some_lock()) } else { LockValue::Free };
    let acquire =
        Amendment { lock: Some(lock.clone()), status: StatusChange::Set(Status::InProgress), ..nothing.clone() };
    let remarks = Amendment { test: Some(words.into()), notes: vec![("Notes", words.into())], ..acquire.clone() };
    assert_eq!(amended(nothing).ok().as_deref(), Some(document.source), "an empty edit changes the file");
    // An edit that the text around it would garble is refused, and nothing is written.
    for edited in [acquire, remarks].into_iter().filter_map(|amendment| amended(amendment).ok()) {
        let (after, shown) = (parse(&edited), edited.as_bstr());
        let unit = after.find(id).map(Item::unit).map(|unit| (unit.lock, unit.status));
        assert_eq!(unit, Some((lock.clone(), Status::InProgress)), "an edit does not read back: {shown:?}");
        assert_eq!(others(&after, id), others(document, id), "an edit changes other items: {shown:?}");
    }
}

fn file(document: &Document, words: &str) {
    let id = match document.numbering() {
        Numbering::Like(Some(last)) if last.digits < 9 => Serial { number: last.number + 1, ..last }.id(),
        Numbering::Like(None) => ItemId::new("BL-98765432"),
        Numbering::Like(_) | Numbering::Words => return,
    };
    // A `BL-` heading would settle the layout of a file whose headings are items only by their company.
    let is_settled = document.layout() != LayoutName::Headings || document.items().all(Item::is_strict);
    if document.find(&id).is_some() || !is_settled {
        return;
    }
    let draft = Draft { title: format!("Do {words}"), status: Some("ready".into()), ..Draft::default() };
    let filed = document.file(Some(&id), &draft, Time::from_seconds(0)).text;
    let after = parse(&filed);
    // `new` refuses to file an item that raw HTML above it would swallow.
    let Some(unit) = after.find(&id).map(Item::unit).or_else(|| (!filed.contains(&b'<')).then(Default::default)) else {
        return;
    };
    let is_quoted = matches!(unit.lock, LockValue::Unreadable(_)) && words.contains('@');
    let is_marked = after.find(&id).is_some_and(|item| item.implied().is_some() && item.title().len() > "Do".len());
    let is_ready = (unit.lock, unit.status) == (LockValue::Free, Status::Ready);
    assert!(is_quoted || is_marked || is_ready, "a new item does not read back: {:?}", filed.as_bstr());
    // Whose text an indented heading is depends on the lines below it.
    if !document.source.lines().any(|line| !line.starts_with(b"#") && line.trim_ascii_start().starts_with(b"#")) {
        assert_eq!(others(&after, &id), others(document, &id), "a new item changes the others: {:?}", filed.as_bstr());
    }
}
