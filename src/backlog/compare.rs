//! What differs between two versions of the backlog, item by item.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{BacklogFile, Entry, Name, Placed, Unit, successors};
use crate::values::ItemId;

/// An item that differs between two versions of the backlog. A move alone is no change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemChange {
    /// The later ID of a task that was renumbered or reworded.
    pub id: ItemId,
    pub before: Option<Placed>,
    pub after: Option<Placed>,
}

impl ItemChange {
    pub fn unit_before(&self) -> Option<&Unit> {
        self.before.as_ref().map(|placed| &placed.entry.unit)
    }

    pub fn unit_after(&self) -> Option<&Unit> {
        self.after.as_ref().map(|placed| &placed.entry.unit)
    }
}

/// The items that differ, in ID order. Each pair is one file before and after; items are compared across files, by
/// ID where that stands for itself, and otherwise as far as they can be recognised.
pub fn compare(files: &[[Option<&BacklogFile>; 2]]) -> Vec<ItemChange> {
    let mut by_id: BTreeMap<ItemId, [Vec<Placed>; 2]> = BTreeMap::new();
    let mut named: [Vec<(Name, Placed)>; 2] = Default::default();
    let differing: Vec<(usize, &BacklogFile, usize)> = files.iter().flat_map(|pair| differing(*pair)).collect();
    let ids =
        |side| differing.iter().filter(|each| each.0 == side).map(|(_, file, index)| file.item(*index).id).collect();
    let ids: [BTreeSet<ItemId>; 2] = [0, 1].map(ids);
    let has_loose = ids.each_ref().map(|ids| !ids.iter().all(ItemId::is_numbered));
    for (side, file, index) in differing {
        let placed = file.place(&file.item(index));
        let id = &placed.entry.id;
        match id.is_numbered() && (ids[1 - side].contains(id) || !has_loose[1 - side]) {
            true => by_id.entry(id.clone()).or_default()[side].push(placed),
            false => named[side].push((file.name(index), placed)),
        }
    }
    let pairs = by_id.into_values().flat_map(by_one_id).chain(by_name(named));
    let change = |(before, after): (Option<Placed>, Option<Placed>)| {
        let [old, new] =
            [&before, &after].map(|placed| placed.as_ref().map(|placed| (&placed.entry.id, placed.entry.fingerprint)));
        let id = new.or(old).filter(|_| old != new)?.0.clone();
        Some(ItemChange { id, before, after })
    };
    let mut changes: Vec<ItemChange> = pairs.filter_map(change).collect();
    changes.sort_by(|one, other| one.id.cmp(&other.id));
    changes
}

type Pair = (Option<Placed>, Option<Placed>);

fn by_one_id([mut before, mut after]: [Vec<Placed>; 2]) -> impl Iterator<Item = Pair> {
    take_pairs(&mut before, &mut after, |entry| entry.fingerprint);
    let mut pairs = take_pairs(&mut before, &mut after, |entry| (entry.standing, entry.title.clone()));
    pairs.extend(take_pairs(&mut before, &mut after, |entry| entry.standing));
    pairs.extend(take_pairs(&mut before, &mut after, |_| ()));
    let alone = before.into_iter().map(|old| (Some(old), None)).chain(after.into_iter().map(|new| (None, Some(new))));
    pairs.into_iter().map(|(old, new)| (Some(old), Some(new))).chain(alone)
}

fn by_name(named: [Vec<(Name, Placed)>; 2]) -> Vec<Pair> {
    let [(old_names, before), (new_names, after)] =
        named.map(|side| side.into_iter().unzip::<_, _, Vec<Name>, Vec<Placed>>());
    let mut after: Vec<Option<Placed>> = after.into_iter().map(Some).collect();
    let partners = before.into_iter().zip(successors(&old_names, &new_names));
    let mut pairs: Vec<Pair> =
        partners.map(|(old, index)| (Some(old), index.and_then(|index| after[index].take()))).collect();
    pairs.extend(after.into_iter().flatten().map(|new| (None, Some(new))));
    pairs
}

/// The items that do not stand unchanged at the same distance from the file's start or end, each as its side, its file
/// and its index. That leaves out nearly all of them before any field is read.
fn differing(pair: [Option<&BacklogFile>; 2]) -> impl Iterator<Item = (usize, &BacklogFile, usize)> {
    let counts = pair.map(|file| file.map_or(0, BacklogFile::count));
    let has_same = move |old, new| pair[0].zip(pair[1]).is_some_and(|(before, after)| before.has_same(old, after, new));
    let shared = counts[0].min(counts[1]);
    let from_end = (1..=shared).take_while(|n| has_same(counts[0] - n, counts[1] - n)).count();
    let indexes = move |side: usize| {
        (0..counts[side] - from_end).filter(move |index| !(*index < shared - from_end && has_same(*index, *index)))
    };
    (0..2)
        .filter_map(move |side| Some((side, pair[side]?)))
        .flat_map(move |(side, file)| indexes(side).map(move |index| (side, file, index)))
}

/// Takes out the items of one ID that agree on `key`, in pairs.
fn take_pairs<K: Ord>(
    before: &mut Vec<Placed>,
    after: &mut Vec<Placed>,
    key: impl Fn(&Entry) -> K,
) -> Vec<(Placed, Placed)> {
    let mut waiting: BTreeMap<K, Vec<Placed>> = BTreeMap::new();
    for new in after.drain(..).rev() {
        waiting.entry(key(&new.entry)).or_default().push(new);
    }
    let mut pairs = Vec::new();
    for old in std::mem::take(before) {
        match waiting.get_mut(&key(&old.entry)).and_then(Vec::pop) {
            Some(new) => pairs.push((old, new)),
            None => before.push(old),
        }
    }
    after.extend(waiting.into_values().flat_map(|rest| rest.into_iter().rev()));
    pairs
}
