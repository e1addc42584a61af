//! Whether a merge made line by line can stand: it does where no lock, Status or ID is involved.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Side, Sides};
use crate::backlog::lookup::looks_like_an_id;
use crate::backlog::summary::SummaryRow;
use crate::backlog::{Document, Field, Item, Unit, is_notice, lines};
use crate::values::ItemId;

type Items<'d, 'a> = FxHashMap<&'d ItemId, Vec<&'d Item<'a>>>;

pub fn is_kept(documents: Sides<&Document>, result: &Document) -> bool {
    // A line that is put above the fields changes what is read there, although neither side meant anything by it.
    let is_meant = Side::BOTH.into_iter().any(|side| !telling_lines(documents[side]).eq(telling_lines(documents.base)));
    let (versions, merged) = (documents.map(Document::by_id), result.by_id());
    let ids: FxHashSet<&ItemId> =
        versions.as_ref().all().into_iter().chain([&merged]).flat_map(|items| items.keys().copied()).collect();
    let rows =
        |document: &Document| count(document.summaries().iter().flat_map(|table| &table.rows).map(|row| row.id()));
    let copies = |id| (versions.as_ref().map(|items| of_id(items, id)), of_id(&merged, id));
    ids.into_iter().map(copies).all(|(versions, merged)| is_item_kept(versions, merged, is_meant))
        && doubles_nothing(&rows(result), Side::BOTH.map(|side| rows(documents[side])))
}

/// The lines that start with an ID or have a Lock, a Status or a Test, and each box with its first word, whichever
/// layout they are read in.
fn telling_lines<'a>(document: &Document<'a>) -> impl Iterator<Item = &'a [u8]> {
    let words = document.words();
    document.source.lines().filter_map(move |line| {
        if let Some(task) = lines::task_text(line) {
            let rest = task.splitn_str(2, " ").nth(1).unwrap_or_default();
            return line.trim_ascii_end().strip_suffix(rest);
        }
        let text = line.strip_prefix(b"id:").unwrap_or(line).trim_start_with(|c| !c.is_alphanumeric());
        let has_id = ItemId::leading(text).is_some()
            || (line.starts_with(b"|") && looks_like_an_id(&SummaryRow { at: 0, line }.id()));
        (has_id || matches!(words.field_on(line), Some(Field::Lock | Field::Status | Field::Test))).then_some(line)
    })
}

fn of_id<'i, 'd, 'a>(items: &'i Items<'d, 'a>, id: &ItemId) -> &'i [&'d Item<'a>] {
    items.get(id).map_or(&[], Vec::as_slice)
}

fn is_item_kept(versions: Sides<&[&Item]>, merged: &[&Item], is_meant: bool) -> bool {
    fn texts<'a>(copies: &[&Item<'a>]) -> Vec<&'a [u8]> {
        copies.iter().map(|item| item.text).collect()
    }
    if versions.map(texts).resolved() == Some(texts(merged)) {
        return true;
    }
    let is_removed_and_changed = Side::BOTH
        .into_iter()
        .any(|side| versions[side].len() < versions.base.len() && versions.map(texts).changed(side.other()));
    let units = |copies: &[&Item]| copies.iter().map(|item| item.unit()).collect::<Vec<Unit>>();
    let names = |copies: &[&Item]| count(copies.iter().flat_map(|item| names(item)));
    (!is_meant || (!is_removed_and_changed && versions.map(units).resolved() == Some(units(merged))))
        && doubles_nothing(&names(merged), Side::BOTH.map(|side| names(versions[side])))
}

/// What an item may have only once: each field, key, member of a list and notice.
fn names(item: &Item) -> Vec<Vec<u8>> {
    let parts = item.parts();
    let fields = parts.fields.lines.iter().map(|line| line.name().to_ascii_lowercase());
    let keys = parts.keys.iter().flat_map(|key| {
        let members = key.members().into_iter().flatten().map(|(text, _)| [key.name, b": ", text.as_bytes()].concat());
        members.chain([key.name.to_vec()])
    });
    fields.chain(keys).chain(item.prose().into_iter().filter(|line| is_notice(line)).map(<[u8]>::to_vec)).collect()
}

fn count<K: Ord>(all: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    all.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn doubles_nothing<K: Ord>(merged: &BTreeMap<K, usize>, sides: [BTreeMap<K, usize>; 2]) -> bool {
    merged.iter().all(|(key, count)| *count == 1 || sides.iter().any(|side| side.get(key) >= Some(count)))
}
