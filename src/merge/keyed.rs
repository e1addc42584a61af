//! Merging lists whose members have an identity, such as items, rows and fields: which members are the same one, and
//! in what order the result has them. What is inside a member is the caller's business.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Side, Sides};

/// One member of the result, as each list has it.
pub type Versions<'l, T> = Sides<Option<&'l T>>;

/// The same, as its index in each list.
type Slot = Sides<Option<usize>>;

/// Which members of one list are which members of another.
pub struct Pairing<'l, T> {
    lists: [&'l [T]; 2],
    partners: [Vec<Option<usize>>; 2],
}

impl<'l, T> Pairing<'l, T> {
    /// The members of each list that have no partner yet, with their indexes.
    pub fn singles(&self) -> [impl Iterator<Item = (usize, &'l T)>; 2] {
        [0, 1].map(|list| self.lists[list].iter().enumerate().filter(move |(at, _)| self.partners[list][*at].is_none()))
    }

    /// Pairs the single members that have a key, as `rule` does: it gives each left key's index among the right ones.
    pub fn by_rule<K>(mut self, key: impl Fn(&'l T) -> Option<K>, rule: fn(&[K], &[K]) -> Vec<Option<usize>>) -> Self {
        let [(lefts, old), (rights, new)]: [(Vec<usize>, Vec<K>); 2] =
            self.singles().map(|singles| singles.filter_map(|(at, member)| Some((at, key(member)?))).unzip());
        for (left, right) in lefts.into_iter().zip(rule(&old, &new)) {
            let Some(right) = right.map(|right| rights[right]) else { continue };
            (self.partners[0][left], self.partners[1][right]) = (Some(right), Some(left));
        }
        self
    }

    /// Pairs, in order, the members that are still single and have the same key.
    pub fn by<K: Hash + Eq>(self, key: impl Fn(&'l T) -> Option<K>) -> Self {
        self.by_rule(key, |old, new| {
            // Most lists differ little, and what they start with alike needs no hashing.
            let alike = old.iter().zip(new).take_while(|(old, new)| old == new).count();
            let mut waiting: FxHashMap<&K, Vec<usize>> = FxHashMap::default();
            (alike..new.len()).rev().for_each(|at| waiting.entry(&new[at]).or_default().push(at));
            (0..alike).map(Some).chain(old[alike..].iter().map(|key| waiting.get_mut(key)?.pop())).collect()
        })
    }
}

/// As [`align`], for members that one name tells apart.
pub fn align_by_name<'l, T, K: Hash + Eq, R: Ord>(
    lists: Sides<&'l [T]>,
    name: impl Fn(&'l T) -> K,
    rank: impl Fn(&'l T) -> R,
) -> Vec<Versions<'l, T>> {
    let by_name = |pairing: Pairing<'l, T>| pairing.by(|member| Some(name(member)));
    align(lists, by_name, by_name, rank)
}

/// Every member that either side has, in the result's order. `with_base` pairs the base's members with one side's, and
/// `added` those that the two sides added. `rank` orders two members that the sides put in the same place.
pub fn align<'l, T, R: Ord>(
    lists: Sides<&'l [T]>,
    with_base: impl Fn(Pairing<'l, T>) -> Pairing<'l, T>,
    added: impl Fn(Pairing<'l, T>) -> Pairing<'l, T>,
    rank: impl Fn(&'l T) -> R,
) -> Vec<Versions<'l, T>> {
    let unpaired = |lists: [&'l [T]; 2]| Pairing { lists, partners: lists.map(|list| vec![None; list.len()]) };
    let [[in_ours, our_bases], [in_theirs, their_bases]] =
        lists.both().map(|list| with_base(unpaired([lists.base, list])).partners);
    let old = (0..lists.base.len()).map(|at| Slot { base: Some(at), ours: in_ours[at], theirs: in_theirs[at] });
    let new = Pairing { lists: lists.both(), partners: [our_bases, their_bases] };
    let [ours, _] = new.singles().map(Vec::from_iter);
    let new = added(new);
    let [_, only_theirs] = new.singles();
    let ours = ours.into_iter().map(|(at, _)| Slot { base: None, ours: Some(at), theirs: new.partners[0][at] });
    let only_theirs = only_theirs.map(|(at, _)| Slot { theirs: Some(at), ..Slot::default() });
    let slots: Vec<Slot> = old.chain(ours).chain(only_theirs).collect();
    let versions = |slot: usize| slots[slot].zip(lists).map(|(at, list)| list.get(at?));
    in_order(&slots, |slot, side| versions(slot)[side].map(&rank)).into_iter().map(versions).collect()
}

/// The members that no side moved keep their order. Every other one goes where the side that added or moved it put it:
/// into the gap after one of those.
fn in_order<R: Ord>(slots: &[Slot], rank: impl Fn(usize, Side) -> R) -> Vec<usize> {
    // Each side's list as slots, and for each slot whether that side added it or moved it.
    let (mut sequences, mut placed) = (Sides::<Vec<usize>>::default(), Sides::<Vec<bool>>::default());
    for side in Side::BOTH {
        sequences[side] = (0..slots.len()).filter(|slot| slots[*slot][side].is_some()).collect();
        sequences[side].sort_by_key(|slot| slots[*slot][side]);
        placed[side] = slots.iter().map(|slot| slot[side].is_some()).collect();
        // The base's members are the first slots, in its order.
        let shared = sequences[side].iter().copied().filter(|slot| slots[*slot].transpose().is_some());
        longest_rising(&Vec::from_iter(shared)).into_iter().for_each(|unmoved| placed[side][unmoved] = false);
    }
    let is_fixed = |slot: &usize| !placed.ours[*slot] && !placed.theirs[*slot];
    // What both sides placed waits for what either put before it, and what was there before precedes what is new.
    let standing = |slot: usize| (placed.ours[slot] && placed.theirs[slot], slots[slot].base.unwrap_or(usize::MAX));
    let mut fixed = sequences.ours.iter().copied().filter(is_fixed);
    let (mut order, mut is_out) = (Vec::with_capacity(slots.len()), vec![false; slots.len()]);
    for (ours, theirs) in sequences.ours.split(is_fixed).zip(sequences.theirs.split(is_fixed)) {
        let mut gaps = Sides { base: &[][..], ours, theirs };
        loop {
            let heads = Side::BOTH.map(|side| {
                let passed = gaps[side].iter().take_while(|slot| is_out[**slot] || !placed[side][**slot]).count();
                gaps[side] = &gaps[side][passed..];
                gaps[side].first().map(|slot| (*slot, side))
            });
            let next = heads.into_iter().flatten().min_by_key(|(slot, side)| (standing(*slot), rank(*slot, *side)));
            let Some((slot, _)) = next else { break };
            is_out[slot] = true;
            order.push(slot);
        }
        order.extend(fixed.next());
    }
    order
}

/// A longest rising subsequence, backwards.
fn longest_rising(values: &[usize]) -> Vec<usize> {
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        let length = ends.partition_point(|end| values[*end] < *value);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(index) } else { ends[length] = index }
    }
    std::iter::successors(ends.last().copied(), |index| previous[*index]).map(|index| values[index]).collect()
}
