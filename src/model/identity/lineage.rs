//! Following an item through the trunk's commits. It lives from the commit that adds it to the one that removes it. A
//! later item with its ID, number or words is a new one, unless a revert has put the old one back.

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::compare::{Listed, Step, Transition};
use super::name::{Name, Sought};
use crate::model::trunk::Position;
use crate::values::ItemId;

/// Looks an item up in the trunk's last commit.
pub type AtTip<'t> = &'t dyn Fn(&Sought) -> Option<Name>;

/// The trunk's steps, from its tip back as far as they have been read.
#[derive(Default)]
pub struct Lineage {
    /// Those that change the backlog, the newest first.
    steps: Vec<(Position, Step)>,
    /// The transitions that have an ID on either side, as indexes of the step and within it, the newest first.
    by_id: FxHashMap<ItemId, Vec<(usize, usize)>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Followed {
    /// Its name at the tip.
    Listed(Name),
    Lost(Lost),
    /// The trunk has not had it: it waits in the ledger, or is on a branch.
    NotYet,
}

/// An item that was removed, or changed so much that it may be another.
#[derive(Clone, Debug, PartialEq)]
pub struct Lost {
    pub last: Listed,
    pub removed: Position,
    /// The item at the tip that its lock binds.
    pub lookalike: Option<Name>,
    /// The items at the tip that took its place in that commit.
    pub replacements: Vec<Name>,
}

impl Followed {
    /// The item at the tip that its lock binds.
    pub fn bound(&self) -> Option<&Name> {
        match self {
            Followed::Listed(name) => Some(name),
            Followed::Lost(lost) => lost.lookalike.as_ref(),
            Followed::NotYet => None,
        }
    }
}

impl Lineage {
    pub fn push_older(&mut self, position: Position, step: Step) {
        for (index, each) in step.transitions.iter().enumerate() {
            let [before, after] = [&each.before, &each.after].map(|side| side.as_ref().map(|listed| &listed.name.id));
            for id in before.into_iter().chain(after.filter(|id| Some(*id) != before)) {
                self.by_id.entry(id.clone()).or_default().push((self.steps.len(), index));
            }
        }
        if step != Step::default() {
            self.steps.push((position, step));
        }
    }

    /// The transitions after `from` that have the ID on either side, the oldest first.
    fn mentions(&self, id: &ItemId, from: Position) -> impl DoubleEndedIterator<Item = (Position, &Step, &Transition)> {
        let all = self.by_id.get(id).map_or(&[][..], Vec::as_slice);
        let later = all[..all.partition_point(|(step, _)| self.steps[*step].0 > from)].iter().rev();
        later
            .map(|(step, index)| (&self.steps[*step], *index))
            .map(|((at, step), index)| (*at, step, &step.transitions[index]))
    }

    /// Whether the trunk had the item at `from`. The next commit to name it either changes it or brings it.
    pub fn was_listed(&self, sought: &Sought, from: Position, at_tip: AtTip) -> bool {
        let fits = |side: &Option<Listed>| side.as_ref().is_some_and(|listed| sought.fits(&listed.name));
        let mentions = self.mentions(sought.id(), from).filter(|(.., each)| fits(&each.before) || fits(&each.after));
        let next = mentions.min_by_key(|(at, _, each)| (*at, !fits(&each.before)));
        next.map_or_else(|| at_tip(sought).is_some(), |(.., each)| fits(&each.before))
    }

    /// The first transition after `from` that brings an item which the trunk lacked then.
    pub fn birth(&self, sought: &Sought, from: Position) -> Option<(Position, &Transition)> {
        let exactly = self.mentions(sought.id(), from).map(|(at, _, each)| (at, each));
        let mut exactly = exactly.filter(|(_, each)| each.after.as_ref().is_some_and(|new| sought.fits(&new.name)));
        exactly.find(|(_, each)| each.before.as_ref().is_none_or(|old| !sought.fits(&old.name))).or_else(|| {
            let mut name = sought.name()?.clone();
            self.since(from).find_map(|(at, step)| {
                name.file = step.heir_of(&name.file).flatten().unwrap_or(&name.file).to_owned();
                let mut added = step.transitions.iter().filter(|each| each.before.is_none());
                Some((*at, added.find(|each| each.after.as_ref().is_some_and(|new| name.is_same_task(&new.name)))?))
            })
        })
    }

    /// What has become of the item that went by this name at `from`, or that was on its way to the trunk then.
    pub fn follow(&self, sought: &Sought, from: Position, at_tip: AtTip) -> Followed {
        if self.was_listed(sought, from, at_tip) {
            // Of an open task and a ticked one with one name, the open one is meant. A reopened one is still ticked.
            return match self.onward(sought.clone(), false, from, at_tip) {
                Followed::NotYet => self.onward(sought.clone(), true, from, at_tip),
                found => found,
            };
        }
        match self.birth(sought, from) {
            Some((at, Transition { after: Some(born), .. })) => {
                self.onward(Sought::Named(born.name.clone()), born.is_spent, at, at_tip)
            }
            _ => Followed::NotYet,
        }
    }

    fn onward(&self, mut sought: Sought, mut is_spent: bool, mut from: Position, at_tip: AtTip) -> Followed {
        loop {
            let is_it = |old: &Listed| sought.fits(&old.name) && (is_spent || !old.is_spent);
            let next = self
                .mentions(sought.id(), from)
                .find_map(|(at, step, each)| Some((at, step, each, each.before.as_ref().filter(|old| is_it(old))?)));
            let Some((at, step, transition, before)) = next else {
                return at_tip(&sought).map_or(Followed::NotYet, Followed::Listed);
            };
            let now = transition.after.as_ref().unwrap_or(before);
            (sought, is_spent, from) = (Sought::Named(now.name.clone()), now.is_spent, at);
            // A second copy of an item, as a bad merge leaves one, can go while the item stays.
            let stays = || {
                before.name.id.is_numbered() && step.brings_no(&before.name.id) && self.was_listed(&sought, at, at_tip)
            };
            if transition.after.is_none() && !stays() {
                match self.put_back(&before.name, at) {
                    Some(back) => from = back,
                    None => return Followed::Lost(self.lost(before, transition, (at, step), at_tip)),
                }
            }
        }
    }

    fn put_back(&self, name: &Name, removed: Position) -> Option<Position> {
        let is_it =
            |each: &Transition| each.before.is_none() && each.after.as_ref().is_some_and(|new| new.name == *name);
        self.mentions(&name.id, removed).find(|(_, step, each)| step.restores && is_it(each)).map(|(at, ..)| at)
    }

    fn lost(&self, last: &Listed, removal: &Transition, (removed, step): (Position, &Step), at_tip: AtTip) -> Lost {
        let onward = |name: &Name, from| self.onward(Sought::Named(name.clone()), true, from, at_tip).bound().cloned();
        let at_the_tip = |name: &Name| onward(name, removed);
        let in_gap = step.transitions.iter().filter(|each| each.before.is_none() && each.gap == removal.gap);
        let in_gap = in_gap.filter_map(|each| Some(&each.after.as_ref()?.name));
        let mut replacements: Vec<Name> = in_gap.filter_map(at_the_tip).collect();
        let likely = removal.lookalike.as_ref().and_then(at_the_tip);
        replacements.extend(likely.clone().filter(|name| !replacements.contains(name)));
        let namesake = if last.name.id.is_numbered() {
            Sought::Id(last.name.id.clone())
        } else {
            Sought::Named(last.name.clone())
        };
        // An item that is only renumbered into its ID is known to be another.
        let born_as_namesake = |(at, _, each): (Position, &Step, &Transition)| match (&each.before, &each.after) {
            (None, Some(new)) if namesake.fits(&new.name) => onward(&new.name, at),
            _ => None,
        };
        let lookalike = likely.or_else(|| self.mentions(&last.name.id, removed - 1).find_map(born_as_namesake));
        Lost { last: last.clone(), removed, lookalike, replacements }
    }

    /// The transitions of the item that has this name at `until`, back to `since` or to its birth, the oldest first.
    pub fn past(&self, name: &Name, since: Position, until: Position) -> Vec<(Position, &Transition)> {
        let (mut found, mut name, mut until, mut is_away) = (Vec::new(), name, until, false);
        loop {
            // An item that a revert has put back goes on from the commit that removed it.
            let is_it = |each: &Transition| match (&each.before, &each.after) {
                (Some(removed), None) => is_away && removed.name == *name,
                (_, after) => !is_away && after.as_ref().is_some_and(|new| new.name == *name),
            };
            let earlier = self.mentions(&name.id, since).rfind(|(at, _, each)| *at <= until && is_it(each));
            let Some((at, step, transition)) = earlier else { break };
            (until, is_away) = (at - 1, transition.before.is_none());
            match &transition.before {
                Some(_) if transition.after.is_none() => found.truncate(found.len() - 1),
                Some(before) => {
                    found.push((at, transition));
                    name = &before.name;
                }
                None => found.push((at, transition)),
            }
            if is_away && !step.restores {
                break;
            }
        }
        found.reverse();
        found
    }

    fn since(&self, from: Position) -> impl Iterator<Item = &(Position, Step)> {
        self.steps[..self.steps.partition_point(|(at, _)| *at > from)].iter().rev()
    }

    /// Where a file of that time is now. `None` if it was deleted, or moved out of the backlog.
    pub fn file_now(&self, file: &Utf8Path, from: Position) -> Option<Utf8PathBuf> {
        let mut steps = self.since(from);
        steps.try_fold(file, |file, (_, step)| step.heir_of(file).unwrap_or(Some(file))).map(Utf8Path::to_owned)
    }

    /// Where the files of a folder have been moved since, if they have.
    pub fn folder_now(&self, folder: &Utf8Path, from: Position) -> Option<Utf8PathBuf> {
        let mut moves = self.since(from).flat_map(|(at, step)| step.gone_files.iter().map(move |moved| (*at, moved)));
        let is_moved_out =
            |old: &Utf8Path, new: &Utf8Path| old.parent() == Some(folder) && new.parent() != Some(folder);
        let (at, new) =
            moves.find_map(|(at, (old, new))| Some((at, new.as_ref().filter(|new| is_moved_out(old, new))?)))?;
        Some(self.file_now(new, at)?.parent()?.to_owned())
    }
}

impl Step {
    /// `None` unless the file is gone.
    fn heir_of(&self, file: &Utf8Path) -> Option<Option<&Utf8Path>> {
        self.gone_files.iter().find(|(gone, _)| gone == file).map(|(_, heir)| heir.as_deref())
    }

    fn brings_no(&self, id: &ItemId) -> bool {
        let has_id = |side: &Option<Listed>| side.as_ref().is_some_and(|listed| listed.name.id == *id);
        !self.transitions.iter().any(|each| has_id(&each.after) && !has_id(&each.before))
    }
}
