//! Whether a merge made line by line can stand: it does where no lock, Status or ID is involved.

use std::collections::HashMap;
use std::hash::Hash;

use bstr::ByteSlice;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::misaligned::row_id;
use super::{Side, Sides};
use crate::backlog::{Document, Field, Item, is_notice, lines};
use crate::values::ItemId;

pub fn is_kept(documents: Sides<&Document>, result: &Document) -> bool {
    // A line that is put above the fields changes what is read there, although neither side meant anything by it.
    let is_meant = Side::any(|side| !telling_lines(documents[side]).eq(telling_lines(documents.base)));
    let (versions, merged) = (documents.map(Document::by_id), result.by_id());
    let ids = FxHashSet::from_iter(versions.as_ref().all().into_iter().chain([&merged]).flat_map(HashMap::keys));
    let are_items_kept = ids.into_iter().all(|id| {
        let copies = versions.as_ref().map(|items| items.get(id)).or_default(Vec::as_slice);
        is_item_kept(copies, merged.get(id).map_or(&[], Vec::as_slice), is_meant)
    });
    let rows = |each: &Document| each.summaries().iter().flat_map(|table| &table.rows).counts_by(|row| row.id());
    are_items_kept && doubles_nothing(rows(result), documents.both().map(rows))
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
        let has_id = ItemId::leading(text).is_some() || row_id(line).is_some();
        (has_id || matches!(words.field_on(line), Some(Field::Lock | Field::Status | Field::Test))).then_some(line)
    })
}

fn is_item_kept<'a>(versions: Sides<&[&Item<'a>]>, merged: &[&Item<'a>], is_meant: bool) -> bool {
    let texts = |copies: &[&Item<'a>]| Vec::from_iter(copies.iter().map(|item| item.text));
    if versions.map(texts).resolved() == Some(texts(merged)) {
        return true;
    }
    let is_removed_and_changed =
        Side::any(|side| versions[side].len() < versions.base.len() && versions.map(texts).changed(side.other()));
    let units = |copies: &[&Item]| Vec::from_iter(copies.iter().map(|item| item.unit()));
    let names = |copies: &[&Item]| copies.iter().flat_map(|item| names(item)).counts();
    (!is_meant || (!is_removed_and_changed && versions.map(units).resolved() == Some(units(merged))))
        && doubles_nothing(names(merged), versions.both().map(names))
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

fn doubles_nothing<K: Hash + Eq>(merged: HashMap<K, usize>, sides: [HashMap<K, usize>; 2]) -> bool {
    merged.iter().all(|(key, count)| *count == 1 || sides.iter().any(|side| side.get(key) >= Some(count)))
}
