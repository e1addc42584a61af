//! Which item of one version is which of the next, and how sure that is.

use std::hash::{BuildHasher, Hash};

use camino::Utf8Path;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::name::Name;
use super::titles::{ALIKE, ALIKE_IN_PLACE, Words};
use crate::backlog::Item;

/// Beyond this many pairs of titles, only those in the same place are compared.
const MOST_COMPARISONS: usize = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Match {
    Certain,
    /// Good enough for a lock, and for lining the two up in a merge.
    Likely,
}

/// All that an item can be known by.
pub struct Features {
    name: Name,
    /// The words of the task or heading that it stands under.
    under: String,
    /// The title of the item before it.
    follows: Option<String>,
    lock: Option<String>,
    /// A hash of each line of its description. Headings and comments are left out, as a template gives them to all.
    body: Vec<u64>,
}

impl Features {
    pub fn of(item: &Item, previous: Option<&Item>, file: &Utf8Path) -> Self {
        let is_own = |line: &&[u8]| !line.is_empty() && !line.starts_with(b"#") && !line.starts_with(b"<!--");
        let prose = if item.text.trim_ascii().contains(&b'\n') { item.prose() } else { Vec::new() };
        let lock = if item.text.contains(&b'@') { item.unit().lock.held().map(ToString::to_string) } else { None };
        Features {
            name: Name { id: item.id.clone(), title: item.title().into_owned(), file: file.to_owned() },
            under: item.under().to_owned(),
            follows: previous.map(|previous| previous.title().into_owned()),
            lock,
            body: prose.into_iter().map(<[u8]>::trim_ascii).filter(is_own).map(|l| FxBuildHasher.hash_one(l)).collect(),
        }
    }

    fn words(&self) -> Words {
        Words::of(&self.name.title)
    }

    /// Whether most of its description is still there.
    fn keeps_body_in(&self, later: &Features) -> bool {
        self.body.iter().filter(|line| later.body.contains(line)).count() * 2 > self.body.len()
    }

    fn is_in_place_of(&self, other: &Features) -> bool {
        self.name.id == other.name.id || (self.name.file == other.name.file && self.follows == other.follows)
    }
}

/// For each old item, the index of the new one that it became. The surest signs are tried first.
pub(super) fn pair(old: &[Features], new: &[Features]) -> Vec<Option<(usize, Match)>> {
    use Match::{Certain, Likely};
    let mut pairs = Pairs { lists: [old, new], partners: vec![None; old.len()], is_taken: vec![false; new.len()] };
    let numbered = |each: &Features| each.name.id.is_numbered();
    pairs
        .in_order(|each| numbered(each).then_some((&each.name.id, &each.name.title, &each.body)), |_, _| Some(Certain));
    pairs.in_order(|each| numbered(each).then_some((&each.name.id, &each.name.title)), |_, _| Some(Certain));
    // Of tasks with one title, any may now have the number that another had, so their surroundings count first.
    pairs.in_order(|each| Some((&each.name.id, &each.name.title, &each.under, &each.follows)), |_, _| Some(Certain));
    pairs.if_unique(
        |each| (!numbered(each)).then_some((&each.name.file, &each.name.title, &each.under, &each.follows)),
        Certain,
    );
    pairs.if_unique(|each| (!each.body.is_empty()).then_some((&each.name.title, &each.body)), Certain);
    pairs.in_order(
        |each| numbered(each).then_some(&each.name.id),
        |old, new| (old.words().are_kept_in(&new.words()) || old.keeps_body_in(new)).then_some(Certain),
    );
    pairs.if_unique(|each| Some((&each.name.file, &each.name.title, &each.under)), Certain);
    pairs.if_unique(|each| Some((&each.name.file, &each.name.title, &each.follows)), Certain);
    pairs.in_order(|each| Some((&each.name.id, &each.name.title)), |_, _| Some(Certain));
    pairs.if_unique(|each| Some((&each.name.file, each.words().0)), Certain);
    pairs.if_unique(|each| Some((&each.name.title, &each.under, &each.follows)), Certain);
    pairs.if_unique(|each| Some(each.words().0).filter(|words| !words.is_empty()), Certain);
    pairs.by_rewording();
    pairs.if_unique(|each| each.lock.as_ref(), Likely);
    pairs.in_order(|each| numbered(each).then_some(&each.name.id), |_, _| Some(Likely));
    pairs.by_likeness();
    pairs.in_order(|each| Some(&each.name.id), |_, _| Some(Likely));
    pairs.partners
}

/// The same, for the merge, which lines up likely partners too.
pub fn successors(old: &[Features], new: &[Features]) -> Vec<Option<usize>> {
    pair(old, new).into_iter().map(|partner| Some(partner?.0)).collect()
}

struct Pairs<'a> {
    lists: [&'a [Features]; 2],
    partners: Vec<Option<(usize, Match)>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn join(&mut self, old: usize, new: usize, sureness: Match) {
        if self.partners[old].is_none() && !self.is_taken[new] {
            (self.partners[old], self.is_taken[new]) = (Some((new, sureness)), true);
        }
    }

    /// The indexes of the old and of the new items that have no partner yet, grouped by a key.
    fn groups<K: Hash + Eq>(&self, key: impl Fn(&'a Features) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let old: Vec<usize> = (0..self.partners.len()).filter(|index| self.partners[*index].is_none()).collect();
        let new: Vec<usize> = (0..self.is_taken.len()).filter(|index| !self.is_taken[*index]).collect();
        if old.is_empty() || new.is_empty() {
            return Vec::new();
        }
        let mut groups: FxHashMap<K, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, indexes) in [old, new].into_iter().enumerate() {
            for (key, index) in indexes.into_iter().filter_map(|index| Some((key(&self.lists[side][index])?, index))) {
                groups.entry(key).or_default()[side].push(index);
            }
        }
        groups.into_values().collect()
    }

    /// Joins the first old item of each key to the first new one, and so on, if `judge` agrees.
    fn in_order<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&'a Features) -> Option<K>,
        judge: impl Fn(&Features, &Features) -> Option<Match>,
    ) {
        for (old, new) in self.groups(key).into_iter().flat_map(|[old, new]| old.into_iter().zip(new)) {
            if let Some(sureness) = judge(&self.lists[0][old], &self.lists[1][new]) {
                self.join(old, new, sureness);
            }
        }
    }

    fn if_unique<K: Hash + Eq>(&mut self, key: impl Fn(&'a Features) -> Option<K>, sureness: Match) {
        for [old, new] in self.groups(key) {
            if let ([old], [new]) = (&old[..], &new[..]) {
                self.join(*old, *new, sureness);
            }
        }
    }

    /// Each old and new item that `score` takes for partners. Two IDs such as `BL-1` and `BL-2` are two items, however
    /// alike their titles.
    fn candidates<S>(&self, score: impl Fn([&Features; 2], [&Words; 2]) -> Option<S>) -> Vec<(usize, usize, S)> {
        let size = |[old, new]: &[Vec<usize>; 2]| old.len() * new.len();
        let mut groups = self.groups(|_| Some(()));
        if groups.iter().map(size).sum::<usize>() > MOST_COMPARISONS {
            groups = self.groups(|each| Some((&each.name.file, &each.follows)));
            groups.retain(|group| size(group) == 1);
        }
        let mut found = Vec::new();
        for group in groups {
            let [old, new] = [0, 1].map(|side| {
                group[side].iter().map(|index| (*index, self.lists[side][*index].words())).collect::<Vec<_>>()
            });
            for ((old, old_words), (new, new_words)) in old.iter().flat_map(|old| new.iter().map(move |new| (old, new)))
            {
                let both = [&self.lists[0][*old], &self.lists[1][*new]];
                if !both.iter().all(|each| each.name.id.is_numbered()) {
                    found.extend(score(both, [old_words, new_words]).map(|score| (*old, *new, score)));
                }
            }
        }
        found
    }

    /// A rewording is certain only if it has no rival: a task that is split in two has become neither.
    fn by_rewording(&mut self) {
        let found = self.candidates(|[old, new], [before, after]| {
            (before.are_kept_in(after) || (old.is_in_place_of(new) && old.keeps_body_in(new))).then_some(())
        });
        let mut counts = self.lists.map(|list| vec![0; list.len()]);
        for (old, new, ()) in &found {
            counts[0][*old] += 1;
            counts[1][*new] += 1;
        }
        for (old, new, ()) in found.into_iter().filter(|(old, new, ())| counts[0][*old] + counts[1][*new] == 2) {
            self.join(old, new, Match::Certain);
        }
    }

    /// The most alike first, within a file.
    fn by_likeness(&mut self) {
        let mut found = self.candidates(|[old, new], [before, after]| {
            let bonus = if old.is_in_place_of(new) { ALIKE - ALIKE_IN_PLACE } else { 0.0 };
            (old.name.file == new.name.file).then(|| before.likeness(after) + bonus).filter(|score| *score >= ALIKE)
        });
        found.sort_by(|one, other| other.2.total_cmp(&one.2).then((one.0, one.1).cmp(&(other.0, other.1))));
        found.into_iter().for_each(|(old, new, _)| self.join(old, new, Match::Likely));
    }
}
