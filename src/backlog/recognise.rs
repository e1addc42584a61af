//! Which task of one version is which of another, where IDs cannot say: a local ID changes when its list is renumbered,
//! and a name made of words when they are reworded.

use std::hash::Hash;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::Item;
use super::label::plain_words;
use crate::values::ItemId;

/// How alike two titles must be, from 0 to 1, for one to be the other reworded: anywhere in a file, and in the same place.
const ALIKE: f64 = 0.7;
const ALIKE_IN_PLACE: f64 = 0.5;
/// Beyond this many pairs of titles only those in the same place are compared.
const MOST_COMPARISONS: usize = 250_000;

/// All that an item can be known by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub id: ItemId,
    pub title: String,
    pub file: Utf8PathBuf,
    /// The words of the task or heading that it stands under.
    pub under: String,
    /// The title of the item before it.
    pub follows: Option<String>,
    /// Its Lock as it is written, if someone holds it.
    pub lock: Option<String>,
}

impl Name {
    pub fn of(item: &Item, previous: Option<&Item>, file: &Utf8Path) -> Self {
        let lock = item.text.contains(&b'@').then(|| item.unit().lock.held().map(ToString::to_string)).flatten();
        let follows = previous.map(|previous| previous.title().into_owned());
        let under = item.context.as_ref().map(|context| context.under.clone()).unwrap_or_default();
        Name { id: item.id.clone(), title: item.title().into_owned(), file: file.to_owned(), under, follows, lock }
    }

    fn words(&self) -> Vec<String> {
        plain_words(&self.title)
    }
}

/// For each old name, the index of the new one that is the same item. A numbered ID stands for itself, so it should be
/// given only if the other version lacks it, and is paired only with a task that had or has none.
pub fn successors(old: &[Name], new: &[Name]) -> Vec<Option<usize>> {
    let mut pairs = Pairs { lists: [old, new], successors: vec![None; old.len()], is_taken: vec![false; new.len()] };
    // Of tasks with one title, any may now have the ID that another had, so their surroundings count first.
    pairs.by(|name| Some((&name.id, &name.title, &name.under, &name.follows)), Ties::InOrder);
    pairs.by(|name| Some((&name.file, &name.title, &name.under, &name.follows)), Ties::Skipped);
    pairs.by(|name| Some((&name.file, &name.title, &name.under)), Ties::Skipped);
    pairs.by(|name| Some((&name.file, &name.title, &name.follows)), Ties::Skipped);
    pairs.by(|name| Some((&name.id, &name.title)), Ties::InOrder);
    pairs.by(|name| Some((&name.file, name.words())), Ties::Skipped);
    pairs.by(|name| Some(name.words()).filter(|words| !words.is_empty()), Ties::Skipped);
    pairs.by(|name| name.lock.as_ref(), Ties::Skipped);
    pairs.by_likeness();
    pairs.by(|name| Some(&name.id), Ties::InOrder);
    pairs.successors
}

/// What is done where several names have one key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ties {
    InOrder,
    Skipped,
}

struct Pairs<'a> {
    lists: [&'a [Name]; 2],
    successors: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// The indexes of the old and of the new names that have no partner yet. None, if either list has none.
    fn singles(&self) -> [Vec<usize>; 2] {
        let old: Vec<usize> = (0..self.successors.len()).filter(|index| self.successors[*index].is_none()).collect();
        let new: Vec<usize> = (0..self.is_taken.len()).filter(|index| !self.is_taken[*index]).collect();
        if old.is_empty() || new.is_empty() { Default::default() } else { [old, new] }
    }

    fn join(&mut self, old: usize, new: usize) {
        let stand_for_themselves = self.lists[0][old].id.is_numbered() && self.lists[1][new].id.is_numbered();
        if self.successors[old].is_none() && !self.is_taken[new] && !stand_for_themselves {
            (self.successors[old], self.is_taken[new]) = (Some(new), true);
        }
    }

    /// The single names of each list that have one key.
    fn groups<K: Hash + Eq>(&self, key: impl Fn(&'a Name) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let mut groups: FxHashMap<K, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, indexes) in self.singles().into_iter().enumerate() {
            for (key, index) in indexes.into_iter().filter_map(|index| Some((key(&self.lists[side][index])?, index))) {
                groups.entry(key).or_default()[side].push(index);
            }
        }
        groups.into_values().collect()
    }

    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Name) -> Option<K>, ties: Ties) {
        for [old, new] in self.groups(key) {
            if ties == Ties::InOrder || (old.len() == 1 && new.len() == 1) {
                old.into_iter().zip(new).for_each(|(old, new)| self.join(old, new));
            }
        }
    }

    /// The most alike first, within a file.
    fn by_likeness(&mut self) {
        let size = |[old, new]: &[Vec<usize>; 2]| old.len() * new.len();
        let mut groups = self.groups(|name| Some(&name.file));
        if groups.iter().map(size).sum::<usize>() > MOST_COMPARISONS {
            groups = self.groups(|name| Some((&name.file, &name.follows)));
            groups.retain(|group| size(group) == 1);
        }
        let mut found = Vec::new();
        for group in groups {
            let [old, new] = [0, 1].map(|side| {
                group[side].iter().map(|index| (*index, self.lists[side][*index].words())).collect::<Vec<_>>()
            });
            for ((old, old_words), (new, new_words)) in old.iter().flat_map(|old| new.iter().map(move |new| (old, new)))
            {
                let (before, after) = (&self.lists[0][*old], &self.lists[1][*new]);
                let is_in_place = before.follows == after.follows || before.id == after.id;
                let likeness = likeness(old_words, new_words);
                if likeness >= if is_in_place { ALIKE_IN_PLACE } else { ALIKE } {
                    found.push((likeness + if is_in_place { ALIKE - ALIKE_IN_PLACE } else { 0.0 }, *old, *new));
                }
            }
        }
        found.sort_by(|one, other| other.0.total_cmp(&one.0).then((one.1, one.2).cmp(&(other.1, other.2))));
        found.into_iter().for_each(|(_, old, new)| self.join(old, new));
    }
}

/// Whether `later` is the same title, with no word lost.
pub fn keeps_the_words(title: &str, later: &str) -> bool {
    let [own, others] = [title, later].map(plain_words);
    title == later || (!own.is_empty() && own == others) || is_within(&own, &others)
}

/// One word alone is in too many titles.
fn is_within(short: &[String], long: &[String]) -> bool {
    let mut rest = long.iter();
    short.len() > 1 && short.iter().all(|word| rest.any(|each| each == word))
}

/// A title that only gained or lost words is alike, however many they are.
fn likeness(one: &[String], other: &[String]) -> f64 {
    let is_part = is_within(one, other) || is_within(other, one);
    strsim::sorensen_dice(&one.concat(), &other.concat()).max(if is_part { ALIKE } else { 0.0 })
}
