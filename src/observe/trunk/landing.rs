//! Finding the commit that brought the work which `done` recorded, and its revert.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::items::Trunk;
use super::mentions::{Mentions, arrival};
use crate::git::Commit;
use crate::model::mention::Mention;
use crate::model::record::{Record, Work};
use crate::model::samples::{self, Contents, Likeness};
use crate::model::trunk::{Effect, Position, TrunkEvent};
use crate::observe::work;
use crate::store::ledger::{Ledger, RecordChange};
use crate::values::{Id, ItemId, Result, Span, parse_id};

/// How far clocks may differ.
const DAY: Span = Span::minutes(24 * 60);
/// How old the work may be that a revert names by its title alone.
const OLDEST_TITLE: Span = Span::minutes(90 * 24 * 60);

/// How far a search along the trunk has got.
#[derive(PartialEq, Serialize, Deserialize)]
struct Search {
    last: String,
    is_found: bool,
}

impl Trunk<'_> {
    /// What came of the record's work. `on_branch` is what its branch has now, or `None` if the branch is gone.
    pub fn landing(
        &self,
        mentions: &Mentions,
        record: &Record,
        on_branch: Option<&[Work]>,
    ) -> Result<Option<TrunkEvent>> {
        let Some((outcome, finish)) = record.outcome.as_ref().zip(record.finish()) else { return Ok(None) };
        if let Some(landed) = finish.landed {
            return self.landing_of(mentions, landed);
        }
        let versions = finish.versions.iter().chain(on_branch.unwrap_or_default());
        // While the branch is there it shows its review fixes itself.
        let likenesses =
            if on_branch.is_some() { &[Likeness::Whole][..] } else { &[Likeness::Whole, Likeness::Reviewed] };
        let seen = self.line.seen(outcome.trunk, finish.at - DAY)?.0;
        for (work, likeness) in likenesses.iter().flat_map(|each| versions.clone().map(move |work| (work, *each))) {
            if let Some(landed) = self.search(work, likeness, seen)? {
                return self.last_word_on(mentions, work, &landed).map(Some);
            }
        }
        Ok(None)
    }

    /// The same for a commit of the trunk's history.
    pub fn landing_of(&self, mentions: &Mentions, tip: Id) -> Result<Option<TrunkEvent>> {
        let repo = self.history.repo;
        let Some(fork) = (if repo.has_object(tip) { self.line.fork_of(tip)? } else { None }) else { return Ok(None) };
        let work = work::ending_in(repo, tip)?;
        let landed = self.search(&work, Likeness::Whole, fork - 1)?;
        landed.map(|landed| self.last_word_on(mentions, &work, &landed)).transpose()
    }

    /// The landing, or the last of its reverts and their reverts.
    fn last_word_on(&self, mentions: &Mentions, work: &Work, landed: &Commit) -> Result<TrunkEvent> {
        let (repo, mut later) = (self.history.repo, Vec::new());
        for revert in mentions.reverts() {
            let arrival = repo.commit_named(&revert.arrival)?;
            let is_later = arrival.committed >= landed.committed && !repo.is_ancestor(arrival.id, landed.id)?;
            later.extend(is_later.then_some(revert));
        }
        let first = Mention::of(work.tip, &landed.message, landed.id);
        let (last, is_reverted) = first.last_word(later);
        self.event(arrival(&self.history, last)?, if is_reverted { Effect::Reverts } else { Effect::Lands })
    }

    /// The first commit after `start` that has the work's own commits, or else its samples. Each is tried once.
    pub fn search(&self, work: &Work, likeness: Likeness, start: Position) -> Result<Option<Rc<Commit>>> {
        let (repo, cache, since) = (self.history.repo, &self.history.cache, self.line.at(start)?);
        let since_id = since.as_ref().map(|commit| commit.id);
        let question = format!("search {likeness:?} {:x} {since_id:?}", samples::hash(work.to_string().as_bytes()));
        let mut from = start;
        if let Some(Search { last, is_found }) = cache.recall(&question)
            && let Some(last) = parse_id(&last).filter(|last| repo.has_object(*last))
            && let Some(position) = self.line.position_of(last)?
        {
            if is_found {
                return self.line.at(position);
            }
            from = position;
        }
        let (Some(tip), ..0) = (self.line.at(0)?, from) else { return Ok(None) };
        let is_merged = repo.has_object(work.tip) && repo.is_ancestor(work.tip, tip.id)?;
        let blobs = |commit: &Commit| {
            work.files.iter().map(|(path, _)| repo.blob_at(commit.tree, path)).collect::<Result<Vec<_>>>()
        };
        let (at_start, mut tried) = (since.as_deref().map(blobs).transpose()?, FxHashSet::default());
        let mut has_work = |commit: &Commit| -> Result<bool> {
            if is_merged {
                return repo.is_ancestor(work.tip, commit.id);
            }
            let now = blobs(commit)?;
            let has_untouched = at_start.iter().flatten().zip(&now).any(|(old, new)| old == new);
            if (likeness == Likeness::Reviewed && has_untouched) || !tried.insert(now.clone()) {
                return Ok(false);
            }
            let now: Vec<Contents> = now.into_iter().map(|blob| work::contents(repo, blob)).collect::<Result<_>>()?;
            Ok(work::is_shown(work, likeness, &now) && !work::was_only_moved(repo, work, since_id, commit.tree)?)
        };
        let mut found = None;
        for position in from + 1..=0 {
            cache.count(1 + work.files.len());
            if let Some(commit) = self.line.at(position)?
                && has_work(&commit)?
            {
                found = Some(commit);
                break;
            }
        }
        cache
            .keep(question, &Search { last: found.as_ref().unwrap_or(&tip).id.to_string(), is_found: found.is_some() });
        Ok(found)
    }

    /// The records as they were for work that was then reverted. The ledger may since have dropped them, or have new work.
    pub fn reverted_records(&self, mentions: &Mentions, ledger: &Ledger) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for revert in mentions.reverts().filter(|_| ledger.tip.is_some()) {
            let question = format_args!("reverted {}", revert.commit);
            let found = self.history.cache.answer(question, || self.undone_by(mentions, revert, ledger))?;
            records.extend(found.into_iter().map(|(id, text)| Record::parse(id, &text)));
        }
        Ok(records)
    }

    fn undone_by(&self, mentions: &Mentions, revert: &Mention, ledger: &Ledger) -> Result<Vec<(ItemId, String)>> {
        let (repo, mut found) = (self.history.repo, Vec::new());
        let commit = repo.commit_named(&revert.commit)?;
        let undone = repo.diff(repo.tree_of(commit.parents.first().copied())?, commit.tree)?;
        let is_undone = |work: &Work| work.files.iter().any(|(path, _)| undone.iter().any(|file| file.path == *path));
        let named = revert.reverts.iter().filter_map(|name| parse_id(name)).filter(|id: &Id| repo.has_object(*id));
        let oldest = named.filter_map(|id| Some(repo.commit(id).ok()?.committed)).min();
        let since = oldest.unwrap_or(commit.committed - OLDEST_TITLE) - DAY;
        let is_revert = |id: Id| mentions.reverts().any(|each| parse_id(&each.arrival) == Some(id));
        let earlier = ledger.changes_since(self.history.settings, since)?.into_iter().filter(RecordChange::drops);
        for record in ledger.records()?.into_iter().chain(earlier.filter_map(|change| change.before)) {
            let record = work::with_samples(&self.history, &record)?;
            if let Some(finish) = record.finish()
                && finish.at <= commit.committed + DAY
                && (finish.landed.is_some() || finish.versions.iter().any(is_undone))
                && self.landing(mentions, &record, None)?.is_some_and(|event| is_revert(event.arrival.commit))
            {
                found.push((record.id.clone(), record.to_string()));
            }
        }
        Ok(found)
    }
}
