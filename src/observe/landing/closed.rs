//! Finding the commits that say that they close an item.

use std::rc::Rc;

use super::mention::Mention;
use super::trunk::BACKLOG_COST;
use super::{Arrival, Effect, Item, Trunk, end_of};
use crate::git::Commit;
use crate::model::holds::{End, How, Timeline};
use crate::values::{ItemId, Result, Time};

impl Trunk<'_> {
    /// The commits that closed the item, whatever came of them.
    pub fn closings(&mut self, item: Item) -> Result<Vec<Rc<Commit>>> {
        let mut closings = Vec::new();
        for place in self.mentions_of(item)? {
            let (first, (last, effect)) = (self.commit(&self.cache.mentions[place].arrival)?, self.last_word(place)?);
            match effect {
                Effect::Lands => closings.extend([first, last]),
                // One that came with its own revert never stood.
                Effect::Reverts => closings.extend((first.id != last.id).then_some(first)),
            }
        }
        Ok(closings)
    }

    fn last_word(&self, place: usize) -> Result<(Rc<Commit>, Effect)> {
        let (last, effect) = self.cache.mentions[place].last_word(&self.cache.mentions[place + 1..]);
        Ok((self.commit(&last.arrival)?, effect))
    }

    /// The ends that those commits put to the holds of a timeline that were still running.
    pub fn ends(&mut self, id: &ItemId, timeline: &Timeline, now: Time) -> Result<Vec<(End, Rc<Commit>)>> {
        let closings = self.closings(Item { id, placed: None })?;
        let ends = timeline.histories().into_iter().filter_map(|each| {
            let (end, commit) = end_of(each.last, &closings, now)?;
            let was_running =
                end.lock.is_live(end.at) && each.end.is_none_or(|own| own.at > end.at || own.how == How::Reported);
            was_running.then(|| (end, Rc::clone(commit)))
        });
        Ok(ends.collect())
    }

    /// What came of the commits that closed the item.
    pub fn closed(&mut self, item: Item) -> Result<Vec<Arrival>> {
        let is_done = item.placed.is_some_and(|placed| placed.entry.unit.status.is_closed());
        let arrivals: Vec<_> =
            self.mentions_of(item)?.into_iter().map(|place| self.last_word(place)).collect::<Result<_>>()?;
        if is_done && arrivals.iter().all(|(_, effect)| *effect == Effect::Lands) {
            return Ok(Vec::new());
        }
        arrivals.into_iter().map(|(commit, effect)| self.arrival(item, commit, effect, None)).collect()
    }

    /// The places in the cache of the mentions that name the item.
    fn mentions_of(&mut self, item: Item) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for word in [item.id.clone()].into_iter().chain(item.id.local_part().map(ItemId::new)) {
            for place in self.closing.get(&word).cloned().unwrap_or_default() {
                if item.id.is_numbered() || self.meant(&self.cache.mentions[place].clone(), &word, item)? {
                    found.push(place);
                }
            }
        }
        Ok(found)
    }

    /// Whether a local ID named this task and no other when the mention arrived. Tasks get renumbered.
    fn meant(&mut self, mention: &Mention, word: &ItemId, item: Item) -> Result<bool> {
        let (key, arrival) = (format!("{word} {}", mention.arrival), self.commit(&mention.arrival)?);
        if !self.cache.named.contains_key(&key) {
            self.cost += BACKLOG_COST;
            let files = self.history.backlog_files(arrival.tree)?;
            let is_named = |id: &ItemId| id == word || id.local_part().is_some_and(|local| ItemId::new(local) == *word);
            let mut named = files.iter().flat_map(|file| file.items()).filter(|each| is_named(&each.id));
            let only = named.next().filter(|_| named.next().is_none());
            self.cache.named.insert(key.clone(), only.map(|only| (only.id.clone(), only.title().into_owned())));
        }
        let Some((id, title)) = &self.cache.named[&key] else { return Ok(false) };
        Ok(match item.placed {
            // One that has kept only its ID or only its title may be another task.
            Some(placed) if (id == item.id) != (*title == placed.entry.title) => {
                self.version_at(&arrival, placed)?.is_some_and(|then| then.entry.id == *id)
            }
            _ => id == item.id,
        })
    }
}
