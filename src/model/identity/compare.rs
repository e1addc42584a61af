//! What differs between two versions of the backlog, item by item.

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::name::Name;
use super::pairing::{Features, Match, pair};
use crate::backlog::{BacklogFile, Placed, Standing, Unit};
use crate::model::trunk::Cause;
use crate::values::{ItemId, Status};

/// Each changed file, before and after.
type ChangedFiles<'f> = [[Option<&'f BacklogFile>; 2]];

/// An item whose text differs, for the hooks and for reading locks. It follows a likeness, and a move is no change.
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

/// The same difference, for following items. It joins only what is certain, and includes moves.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub transitions: Vec<Transition>,
    /// Each file that is gone, and the one that got most of its items.
    pub gone_files: Vec<(Utf8PathBuf, Option<Utf8PathBuf>)>,
    /// Whether an item that it adds may be one that was removed earlier: it is a revert, or mends an unreadable file.
    pub restores: bool,
}

/// An item that is added, changed or removed.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub before: Option<Listed>,
    pub after: Option<Listed>,
    /// Items that are removed and added between the same two neighbours have the same gap.
    pub gap: usize,
    /// What a removed item may have become.
    pub lookalike: Option<Name>,
    /// Why the Status was set, if it was, and in which of the commits that the step brought.
    pub cause: Option<(Cause, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub name: Name,
    pub status: Status,
    /// Whether it is ticked or struck through, so that an open item may have its name too.
    pub is_spent: bool,
}

impl Listed {
    pub fn of(placed: &Placed) -> Self {
        let is_spent = placed.entry.standing >= Standing::Spent;
        Listed { name: Name::of(placed), status: placed.entry.unit.status.clone(), is_spent }
    }
}

/// A file's index among the changed ones, and an item's index in that file.
type Spot = (usize, usize);
/// For each old item, the index of the new one that it became.
type Partners = Vec<Option<(usize, Match)>>;

/// An item that may differ.
struct Candidate {
    spot: Spot,
    placed: Placed,
}

/// The items of each version that may differ, and each old one's partner.
fn matched(files: &ChangedFiles) -> ([Vec<Candidate>; 2], Partners) {
    let mut spots: [Vec<(Spot, &BacklogFile)>; 2] = Default::default();
    for (number, versions) in files.iter().enumerate() {
        differing(*versions).for_each(|(side, file, index)| spots[side].push(((number, index), file)));
    }
    let features = |((_, index), file): &(Spot, &BacklogFile)| {
        Features::of(&file.item(*index), index.checked_sub(1).map(|index| file.item(index)).as_ref(), &file.path)
    };
    let partners = if spots.iter().any(Vec::is_empty) {
        vec![None; spots[0].len()]
    } else {
        let [old, new] = spots.each_ref().map(|spots| spots.iter().map(features).collect::<Vec<_>>());
        pair(&old, &new)
    };
    let read = |(spot, file): (Spot, &BacklogFile)| Candidate { spot, placed: file.place(&file.item(spot.1)) };
    (spots.map(|spots| spots.into_iter().map(read).collect()), partners)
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

fn has_same_text(before: &Placed, after: &Placed) -> bool {
    (&before.entry.id, before.entry.fingerprint) == (&after.entry.id, after.entry.fingerprint)
}

/// In ID order.
pub fn compare(files: &ChangedFiles) -> Vec<ItemChange> {
    let ([old, new], partners) = matched(files);
    let mut new: Vec<Option<Placed>> = new.into_iter().map(|each| Some(each.placed)).collect();
    let mut changes = Vec::new();
    for (Candidate { placed: before, .. }, partner) in old.into_iter().zip(partners) {
        let after = partner.and_then(|(index, _)| new[index].take());
        if after.as_ref().is_none_or(|after| !has_same_text(&before, after)) {
            let id = after.as_ref().unwrap_or(&before).entry.id.clone();
            changes.push(ItemChange { id, before: Some(before), after });
        }
    }
    let added = |after: Placed| ItemChange { id: after.entry.id.clone(), before: None, after: Some(after) };
    changes.extend(new.into_iter().flatten().map(added));
    changes.sort_by(|one, other| one.id.cmp(&other.id));
    changes
}

pub fn step(files: &ChangedFiles) -> Step {
    let ([old, new], partners) = matched(files);
    let kept = |index: usize| partners[index].filter(|(_, sureness)| *sureness == Match::Certain).map(|(new, _)| new);
    let mut is_kept = vec![false; new.len()];
    (0..old.len()).filter_map(kept).for_each(|index| is_kept[index] = true);
    let mut numbers = FxHashMap::default();
    let old_gaps = gaps(files, &old, |index| Some(new[kept(index)?].spot), &mut numbers);
    let new_gaps = gaps(files, &new, |index| is_kept[index].then_some(new[index].spot), &mut numbers);

    let mut transitions = Vec::new();
    for (index, Candidate { placed, .. }) in old.iter().enumerate() {
        let after = kept(index).map(|index| &new[index].placed);
        if after.is_none_or(|after| after.file != placed.file || !has_same_text(placed, after)) {
            let likely = partners[index].filter(|(_, sureness)| *sureness == Match::Likely);
            let (before, after) = (Some(Listed::of(placed)), after.map(Listed::of));
            let lookalike = likely.map(|(index, _)| Name::of(&new[index].placed));
            transitions.push(Transition { before, after, gap: old_gaps[index], lookalike, cause: None });
        }
    }
    for (index, added) in new.iter().enumerate().filter(|(index, _)| !is_kept[*index]) {
        transitions.push(Transition {
            after: Some(Listed::of(&added.placed)),
            gap: new_gaps[index],
            ..Transition::default()
        });
    }
    let gone = files.iter().filter(|[_, after]| after.is_none()).filter_map(|[before, _]| *before);
    let gone_files = gone.map(|file| (file.path.clone(), heir(file, files, &transitions))).collect();
    let restores = files.iter().any(|[before, _]| before.is_some_and(|file| file.fault.is_some()));
    Step { transitions, gone_files, restores }
}

/// A number for each item's gap. A gap is known by the surviving item above it, which `survivor` finds in the new
/// version. Files that are deleted or created share one gap at their top.
fn gaps(
    files: &ChangedFiles,
    side: &[Candidate],
    survivor: impl Fn(usize) -> Option<(usize, usize)>,
    numbers: &mut FxHashMap<(Option<usize>, Option<usize>), usize>,
) -> Vec<usize> {
    let mut above = (None, None);
    let gap_of = |(index, Candidate { spot: (file, place), .. }): (usize, &Candidate)| {
        let previous = index.checked_sub(1).filter(|previous| side[*previous].spot == (*file, place.wrapping_sub(1)));
        above = match (previous.map(&survivor), place.checked_sub(1)) {
            (Some(Some((file, place))), _) => (Some(file), Some(place)),
            (Some(None), _) => above,
            (None, Some(unchanged)) => (Some(*file), Some(unchanged)),
            (None, None) => (files[*file].iter().all(Option::is_some).then_some(*file), None),
        };
        let next = numbers.len();
        *numbers.entry(above).or_insert(next)
    };
    side.iter().enumerate().map(gap_of).collect()
}

fn heir(gone: &BacklogFile, files: &ChangedFiles, transitions: &[Transition]) -> Option<Utf8PathBuf> {
    let own = transitions.iter().filter(|each| each.before.as_ref().is_some_and(|old| old.name.file == gone.path));
    let mut heirs: Vec<&Utf8PathBuf> = own.filter_map(|each| Some(&each.after.as_ref()?.name.file)).collect();
    heirs.sort();
    let most = heirs.chunk_by(PartialEq::eq).max_by_key(|same| same.len()).map(|same| same[0]);
    let copy = || files.iter().filter_map(|[_, after]| *after).find(|file| file.source == gone.source);
    most.or_else(|| Some(&copy()?.path)).cloned()
}
