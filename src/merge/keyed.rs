//! Merging lists whose members have an identity, such as items, rows and fields: which members are the same one, and
//! in what order the result has them. What is inside a member is the caller's business.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Side, Sides};

/// One member of the result, as its index in each list that has it.
pub type Slot = Sides<Option<usize>>;

/// Which members of one list are which members of another.
pub struct Pairing<'l, T> {
    lists: [&'l [T]; 2],
    partners: [Vec<Option<usize>>; 2],
}

impl<'l, T> Pairing<'l, T> {
    fn new(lists: [&'l [T]; 2]) -> Self {
        Pairing { lists, partners: lists.map(|list| vec![None; list.len()]) }
    }

    fn single(&self, list: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.lists[list].len()).filter(move |index| self.partners[list][*index].is_none())
    }

    /// The members of each list that have no partner yet.
    pub fn singles(&self) -> [Vec<&'l T>; 2] {
        [0, 1].map(|list| self.single(list).map(|index| &self.lists[list][index]).collect())
    }

    fn join(&mut self, left: usize, right: usize) {
        (self.partners[0][left], self.partners[1][right]) = (Some(right), Some(left));
    }

    /// Pairs the single members that have a key, as `rule` does: it gives each left key's index among the right ones.
    pub fn by_rule<K>(
        &mut self,
        key: impl Fn(&'l T) -> Option<K>,
        rule: fn(&[K], &[K]) -> Vec<Option<usize>>,
    ) -> &mut Self {
        let [(lefts, old), (rights, new)]: [(Vec<usize>, Vec<K>); 2] = [0, 1]
            .map(|list| self.single(list).filter_map(|index| Some((index, key(&self.lists[list][index])?))).unzip());
        for (left, right) in lefts.into_iter().zip(rule(&old, &new)) {
            right.into_iter().for_each(|right| self.join(left, rights[right]));
        }
        self
    }

    /// Pairs, in order, the members that are still single and have the same key.
    pub fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'l T) -> Option<K>) -> &mut Self {
        let [left, right] = self.lists;
        let [mut lefts, mut rights]: [Vec<(usize, K)>; 2] = [(0, left), (1, right)]
            .map(|(at, list)| self.single(at).filter_map(|index| Some((index, key(&list[index])?))).collect());
        // Most lists differ little, and what they start with alike needs no hashing.
        let alike = lefts.iter().zip(&rights).take_while(|(left, right)| left.1 == right.1).count();
        lefts.drain(..alike).zip(rights.drain(..alike)).for_each(|(left, right)| self.join(left.0, right.0));
        let mut waiting: FxHashMap<K, Vec<usize>> = FxHashMap::default();
        for (index, key) in lefts.into_iter().rev() {
            waiting.entry(key).or_default().push(index);
        }
        for (index, key) in rights {
            if let Some(partner) = waiting.get_mut(&key).and_then(Vec::pop) {
                self.join(partner, index);
            }
        }
        self
    }
}

/// How the members of a kind of list are told apart and ranked.
pub struct Rules<'r, 'l, T> {
    /// Pairs the base's members with one side's.
    pub with_base: &'r dyn Fn(&mut Pairing<'l, T>),
    /// Pairs the members that the two sides added.
    pub added: &'r dyn Fn(&mut Pairing<'l, T>),
    /// Which of two members comes first, where the sides put them in the same place.
    pub rank: &'r dyn Fn(&T, &T) -> std::cmp::Ordering,
}

/// Every member that either side has, in the result's order.
pub fn align<'l, T>(lists: Sides<&'l [T]>, rules: &Rules<'_, 'l, T>) -> Vec<Slot> {
    let mut slots: Vec<Slot> = (0..lists.base.len()).map(|at| Slot { base: Some(at), ..Slot::default() }).collect();
    let mut added = Pairing::new([lists.ours, lists.theirs]);
    for (list, side) in Side::BOTH.into_iter().enumerate() {
        let mut pairing = Pairing::new([lists.base, lists[side]]);
        (rules.with_base)(&mut pairing);
        let [in_side, in_base] = pairing.partners;
        slots.iter_mut().zip(in_side).for_each(|(slot, index)| slot[side] = index);
        added.partners[list] = in_base;
    }
    let [ours, theirs] = [0, 1].map(|list| added.single(list).collect::<Vec<_>>());
    (rules.added)(&mut added);
    slots.extend(ours.into_iter().map(|at| Slot { base: None, ours: Some(at), theirs: added.partners[0][at] }));
    let only_theirs = theirs.into_iter().filter(|at| added.partners[1][*at].is_none());
    slots.extend(only_theirs.map(|at| Slot { theirs: Some(at), ..Slot::default() }));
    Order::new(&slots, lists).finish(rules.rank).into_iter().map(|slot| slots[slot]).collect()
}

/// The members that no side moved keep their order. Every other one goes where the side that added or moved it put it:
/// into the gap after one of those.
struct Order<'o, T> {
    slots: &'o [Slot],
    lists: Sides<&'o [T]>,
    /// Each side's list, as slots.
    sequences: Sides<Vec<usize>>,
    /// For each slot, whether the side added it or moved it.
    placed: Sides<Vec<bool>>,
}

impl<'o, T> Order<'o, T> {
    fn new(slots: &'o [Slot], lists: Sides<&'o [T]>) -> Self {
        let mut sequences = lists.map(|list| vec![0; list.len()]);
        let mut placed = lists.map(|_| vec![false; slots.len()]);
        for side in Side::BOTH {
            for (slot, index) in slots.iter().enumerate().filter_map(|(slot, each)| Some((slot, each[side]?))) {
                sequences[side][index] = slot;
                placed[side][slot] = true;
            }
            // The base's members are the first slots, in its order.
            let shared = sequences[side].iter().copied().filter(|slot| slots[*slot].all().iter().all(Option::is_some));
            for unmoved in longest_rising(&shared.collect::<Vec<_>>()) {
                placed[side][unmoved] = false;
            }
        }
        Order { slots, lists, sequences, placed }
    }

    fn is_fixed(&self, slot: usize) -> bool {
        self.slots[slot].ours.is_some() && !self.placed.ours[slot] && !self.placed.theirs[slot]
    }

    fn finish(&self, rank: &dyn Fn(&T, &T) -> std::cmp::Ordering) -> Vec<usize> {
        let mut gaps = Side::BOTH.map(|side| self.sequences[side].split(|slot| self.is_fixed(*slot)));
        let mut fixed = self.sequences.ours.iter().filter(|slot| self.is_fixed(**slot));
        let mut is_out = vec![false; self.slots.len()];
        let mut order = Vec::with_capacity(self.slots.len());
        while let [Some(ours), Some(theirs)] = gaps.each_mut().map(Iterator::next) {
            let mut runs = Sides { base: &[][..], ours, theirs };
            while let Some(slot) = self.next_in_gap(&mut runs, &is_out, rank) {
                is_out[slot] = true;
                order.push(slot);
            }
            order.extend(fixed.next());
        }
        order
    }

    fn next_in_gap(
        &self,
        runs: &mut Sides<&[usize]>,
        is_out: &[bool],
        rank: &dyn Fn(&T, &T) -> std::cmp::Ordering,
    ) -> Option<usize> {
        let heads = Side::BOTH.map(|side| {
            let passed = runs[side].iter().take_while(|slot| is_out[**slot] || !self.placed[side][**slot]).count();
            runs[side] = &runs[side][passed..];
            let slot = *runs[side].first()?;
            Some((slot, &self.lists[side][self.slots[slot][side]?]))
        });
        let [Some(ours), Some(theirs)] = heads else { return heads[0].or(heads[1]).map(|(slot, _)| slot) };
        // What both sides placed waits for what either put before it, and what was there before precedes what is new.
        let standing = |slot: usize| {
            (self.placed.ours[slot] && self.placed.theirs[slot], self.slots[slot].base.unwrap_or(usize::MAX))
        };
        let order = standing(ours.0).cmp(&standing(theirs.0)).then_with(|| rank(ours.1, theirs.1));
        Some(if order.is_le() { ours.0 } else { theirs.0 })
    }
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

/// The members that a slot stands for.
pub fn members<T>(slot: Slot, lists: Sides<&[T]>) -> Sides<Option<&T>> {
    slot.zip(lists).map(|(index, list)| list.get(index?))
}
