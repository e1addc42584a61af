//! An item's earlier holds. Its state has only the last, so these look back through the ledger and the trunk.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::naming::Source;
use super::records;
use super::snapshot::Snapshot;
use super::traces::Traces;
use crate::git::{Commit, Id};
use crate::model::holds::{End, Event, How};
use crate::model::record::Record;
use crate::model::{ItemState, LockCopy, Place};
use crate::store::ledger::Ledger;
use crate::values::{Holder, Lock, Result, Time};

/// How far back the ledger and the trunk are read.
const MOST_COMMITS: usize = 2000;

/// A hold that has ended or lapsed, and the traces by which its work can be found.
pub struct PastHold {
    pub end: End,
    pub traces: Traces,
}

impl Snapshot<'_> {
    /// Each version of the item's record in the ledger, the newest first.
    fn past_records(&self, state: &ItemState) -> Result<Vec<Record>> {
        let (repo, mut found) = (self.history.repo, Vec::from_iter(state.record.clone()));
        let mut id = state.record.as_ref().map_or(&state.id, |record| &record.id).clone();
        for commit in repo.newest_first(self.view.ledger.tip).take(MOST_COMMITS) {
            let commit = commit?;
            if !commit.message.contains(id.as_str()) {
                continue;
            }
            let ledger = Ledger::at(repo, &self.view.settings, Some(commit.id))?;
            let Some(record) = ledger.record(&id)? else { continue };
            // An earlier item may have had the record's name.
            if !self.is_for(state, &record)? {
                break;
            }
            found.push(record);
            // A new hold files the record under the ID that the item has by then.
            let before = Ledger::at(repo, &self.view.settings, commit.parents.first().copied())?;
            if before.record(&id)?.is_none() {
                let dropped = ledger.records_changed_since(&before)?.into_iter().filter(|each| each.after.is_none());
                for former in dropped.filter_map(|each| each.before) {
                    if former.anchor.is_some() && self.is_for(state, &former)? {
                        id = former.id;
                    }
                }
            }
        }
        Ok(found)
    }

    /// Whether the record is certainly the item's. One with no anchor is taken to be.
    fn is_for(&self, state: &ItemState, record: &Record) -> Result<bool> {
        if record.anchor.is_none() || state.record.as_ref().is_some_and(|own| own.anchor == record.anchor) {
            return Ok(true);
        }
        let (naming, followed) = (&self.naming, records::follow(&self.naming.trunk, record.clone(), self.view.now)?);
        let key = naming.known_key(&followed.sought, &followed.item, Source::Records);
        Ok(key.and_then(|key| naming.known_id(&key)).is_some_and(|id| id == state.id))
    }

    /// The last hold of each earlier holder, the newest first.
    pub fn past_holds(&self, state: &ItemState) -> Result<Vec<PastHold>> {
        let records = self.past_records(state)?;
        let in_ledger = records.iter().filter_map(|record| record.ending.clone());
        let mut timeline = self.with_recent_trunk(&[state], state.id.as_str())?.pop().unwrap_or_default();
        timeline.extend(in_ledger.clone().map(Event::Ended));
        // The ledger's order stands where times are equal.
        let mut holders: Vec<Holder> = in_ledger.chain(timeline.ends().cloned()).map(|end| end.lock.holder).collect();
        let mut seen = BTreeSet::new();
        holders.retain(|holder| seen.insert(holder.clone()));
        let mut past = Vec::new();
        for end in holders.iter().filter_map(|holder| timeline.last_end_for(holder)) {
            let record = records.iter().find(|record| record.lock.held() == Some(&end.lock));
            let written_in = if record.is_some() { None } else { self.writer_of(state, &end.lock)? };
            let acquired = record.map_or(end.acquired, |record| record.acquired);
            past.push(PastHold {
                traces: self.traces(record, written_in, acquired, end.at.min(end.lock.expires))?,
                end: end.clone(),
            });
        }
        past.sort_by_key(|hold| Reverse(hold.end.at));
        Ok(past)
    }

    /// A lock that the item still shows, as a hold that ends at `until`.
    pub fn as_past(&self, state: &ItemState, held: &LockCopy, until: Time) -> Result<PastHold> {
        let record = if held.place == Place::Ledger { state.record.as_ref() } else { None };
        let (held, written_in) = if self.branches.is_empty() { (held.clone(), None) } else { self.traced(held)? };
        let mut traces = self.traces(record, written_in, held.acquired, until)?;
        // A refresh after expiry begins a new hold, but the work began with the first.
        let versions = if record.is_some() { self.past_records(state)? } else { Vec::new() };
        let own = versions.iter().take_while(|each| each.lock.holder() == Some(&held.lock.holder));
        if let Some(first) = own.last() {
            traces = self.traces(record, written_in, first.acquired, until)?;
            traces.trunk = first.anchor.as_ref().and_then(|anchor| anchor.trunk);
        }
        Ok(PastHold { end: End::new(held.lock.clone(), until, held.lock.holder, How::Replaced), traces })
    }

    fn traces(
        &self,
        record: Option<&Record>,
        written_in: Option<Id>,
        acquired: Option<Time>,
        until: Time,
    ) -> Result<Traces> {
        let writer = written_in.map(|commit| self.history.repo.commit(commit)).transpose()?;
        Ok(Traces {
            period: acquired.map(|acquired| acquired..=until),
            branch: record.and_then(|record| record.branch.clone()),
            author: writer.map(|commit| commit.author.clone()).or(record.and_then(|record| record.author.clone())),
            trunk: record.and_then(|record| record.anchor.as_ref()?.trunk),
            written_in,
        })
    }

    /// The commits of the branches, and then the trunk's latest.
    fn recent_commits(&self) -> impl Iterator<Item = Result<Rc<Commit>>> {
        let repo = self.history.repo;
        let on_branches = self.branches.iter().flat_map(|branch| &branch.commits).map(|id| repo.commit(*id));
        on_branches.chain(repo.newest_first(self.base).take(MOST_COMMITS))
    }

    fn writer_of(&self, state: &ItemState, lock: &Lock) -> Result<Option<Id>> {
        let words = lock.to_string();
        for commit in self.recent_commits() {
            let commit = commit?;
            let locks = match commit.message.contains(&words) {
                true => self.naming.events(commit.id)?.locks,
                false => continue,
            };
            if locks.iter().any(|(id, change)| *id == state.id && change.wrote(lock).is_some()) {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    /// When one of these holders last released the item unfinished.
    pub fn given_up_at(&self, state: &ItemState, holders: &[Holder]) -> Result<Option<Time>> {
        let is_own = |end: &End| end.how == How::Release && end.by == end.lock.holder && holders.contains(&end.by);
        if state.record.is_none() {
            let timeline = self.with_recent_trunk(&[state], state.id.as_str())?.pop().unwrap_or_default();
            let Some(end) = timeline.ends().filter(|end| is_own(end)).max_by_key(|end| end.at) else { return Ok(None) };
            let is_handed_in = self.hand_in_on_a_branch(state, Some(end.at))?.is_some_and(|each| is_own(&each));
            return Ok((!is_handed_in).then_some(end.at));
        }
        for Record { ending, outcome, .. } in self.past_records(state)? {
            if let Some(end) = ending.filter(is_own) {
                let is_handed_in = outcome.is_some_and(|set| set.at == Some(end.at) && set.status.is_handed_in());
                return Ok((!is_handed_in).then_some(end.at));
            }
        }
        Ok(None)
    }

    /// The holder whose release brought the item to the Status that it has. Those who have verified it since do not count.
    pub fn handed_in_by(&self, state: &ItemState) -> Result<Option<Holder>> {
        let mut first = None;
        for record in self.past_records(state)? {
            match record {
                Record { outcome: Some(outcome), ending, .. } if outcome.status == state.status => first = ending,
                _ if first.is_some() => break,
                _ => {}
            }
        }
        let end = if first.is_some() { first } else { self.hand_in_on_a_branch(state, None)? };
        Ok(end.map(|end| end.lock.holder))
    }

    /// The release in the last commit that called the item's work finished.
    fn hand_in_on_a_branch(&self, state: &ItemState, since: Option<Time>) -> Result<Option<End>> {
        for commit in self.recent_commits().filter(|each| each.iter().all(|commit| Some(commit.committed) >= since)) {
            let events = self.naming.events(commit?.id)?;
            if events
                .statuses
                .iter()
                .any(|set| set.id == state.id && set.after.is_handed_in() && set.before != set.after)
            {
                let mut ends = Vec::new();
                for (_, change) in events.locks.iter().filter(|(id, _)| *id == state.id) {
                    ends.extend(self.history.lock_events(change)?.iter().filter_map(|each| each.event.end().cloned()));
                }
                return Ok(ends.into_iter().max_by_key(|end| end.at));
            }
        }
        Ok(None)
    }
}
