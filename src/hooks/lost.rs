//! Finding out, before a push, whether the locks that the work was done under are still yours.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::past::Written;
use super::you::{You, before_recent_pulls};
use super::{holders, judge};
use crate::backlog::{Entry, Field, Placed};
use crate::git::Id;
use crate::model::holds::{End, Event, How, Timeline};
use crate::model::record::Record;
use crate::model::rules::{Finding, Spot, Version, lost};
use crate::observe::history::{History, Trace};
use crate::store::ledger::{self, Ledger};
use crate::system::clock;
use crate::values::{ItemId, Lock, Result, Time};

struct Search<'a> {
    history: &'a History<'a>,
    you: You,
    tip: Id,
    tree: Id,
    now: Time,
}

/// At most one finding for an item.
pub fn lost_locks(history: &History, tip: Id, acquired: &[Written]) -> Result<Vec<Finding>> {
    let (repo, now) = (history.repo, clock::now()?);
    let search = Search { history, you: You::in_worktree(repo, None)?, tip, tree: repo.commit(tip)?.tree, now };
    let ledger = Ledger::last_known(repo, history.settings)?;
    let mut found = search.in_ledger(&ledger)?;
    for earlier in before_recent_pulls(history.repo)? {
        found.extend(search.pulled_away(earlier)?);
    }
    let (items, mut in_ledger) = (search.items_naming_you()?, Vec::new());
    if !items.is_empty() && holders::has_live_lock(&ledger, now)? {
        in_ledger = holders::ask(repo, history.settings, ledger, |snapshot| {
            items.iter().map(|item| Ok(holders::in_ledger(snapshot.item_at(Some(tip), &item.placed)?, now))).collect()
        })?;
    }
    for (index, item) in items.iter().enumerate() {
        found.extend(search.at_tip(item, in_ledger.get(index).cloned().flatten())?);
    }
    // A hold that began in the pushed commits may have ended in them too.
    for (commit, Placed { file, entry: Entry { id, unit, .. }, .. }) in acquired {
        if unit.lock.holder().is_some_and(|holder| search.you.are(holder))
            && !found.iter().any(|finding| finding.spot.item.as_ref() == Some(id))
            && let Some(yours) = history.trace(*commit, id, file)?
        {
            let timeline = search.timeline(id, &yours)?;
            found.extend(lost::overlaps(search.spot(id)?, &timeline, &yours.hold, &search.you.names));
        }
    }
    let by_item: BTreeMap<_, _> = found.into_iter().map(|finding| (finding.spot.item.clone(), finding)).collect();
    Ok(by_item.into_values().collect())
}

impl Search<'_> {
    fn items_naming_you(&self) -> Result<Vec<Version>> {
        // Markdown formatters escape underscores, so only what comes before one is sure to be there.
        let starts: Vec<&str> = self.you.names.iter().filter_map(|name| name.as_str().split('_').next()).collect();
        let names_you = |text: &[u8]| starts.iter().any(|start| text.contains_str(start));
        let mut found = Vec::new();
        for file in self.history.backlog_files(self.tree)? {
            let items = file.items().filter(|item| names_you(item.text));
            found.extend(items.map(|item| Version::of(&file, &item)));
        }
        Ok(found)
    }

    fn at_tip(&self, item: &Version, in_ledger: Option<Lock>) -> Result<Option<Finding>> {
        let (Some(lock), spot) = (item.lock().held(), item.spot(Field::Lock)) else { return Ok(None) };
        if !self.you.are(&lock.holder) {
            let mut won = item.notices().filter(|notice| notice.winner == lock.holder && lock.is_live(self.now));
            let lost = won.find(|notice| self.you.are(&notice.loser));
            return Ok(lost.map(|notice| lost::gone(spot, &notice.loser, lock)));
        }
        if let Some(theirs) = in_ledger.filter(|theirs| !self.you.are(&theirs.holder)) {
            return Ok(Some(lost::gone(spot, &lock.holder, &theirs)));
        }
        let Some(yours) = self.history.trace(self.tip, item.id(), &item.placed.file)? else { return Ok(None) };
        Ok(lost::contested(spot, &self.timeline(item.id(), &yours)?, &yours.hold, &self.you.names, self.now))
    }

    /// The locks that were yours at an `earlier` commit and that someone has since taken, not been given.
    fn pulled_away(&self, earlier: Id) -> Result<Vec<Finding>> {
        let (history, mut found) = (self.history, Vec::new());
        for change in history.changes(history.repo.tree_of(Some(earlier))?, self.tree)? {
            let yours = change.unit_before().and_then(|unit| unit.lock.holder()).filter(|holder| self.you.are(holder));
            let (Some(yours), Some(after)) = (yours, &change.after) else { continue };
            if after.entry.unit.lock.live(self.now).is_none_or(|lock| self.you.are(&lock.holder)) {
                continue;
            }
            let Some(theirs) = history.trace(self.tip, &change.id, &after.file)? else { continue };
            let is_taking =
                |end: &End| end.lock.holder == *yours && matches!(end.how, How::Replaced | How::Override { .. });
            let events = history.item_events(&[theirs.began.id], &change.id)?;
            if events.iter().filter_map(|each| each.event.end()).any(is_taking) {
                found.push(lost::gone(self.spot(&change.id)?, yours, &theirs.hold.lock));
            }
        }
        Ok(found)
    }

    /// The item's place in what is pushed or, if it is not there, in the ledger.
    fn spot(&self, id: &ItemId) -> Result<Spot> {
        let copies = judge::items_by_id(self.history, self.tree, [id])?;
        let in_ledger = || Spot { item: Some(id.clone()), ..Spot::in_file(&ledger::item_path(id), 1) };
        Ok(copies.values().flatten().next().map_or_else(in_ledger, |item| item.spot(Field::Lock)))
    }

    /// What was known when your hold began, and what the commits that are not being pushed have done with the item.
    fn timeline(&self, id: &ItemId, yours: &Trace) -> Result<Timeline> {
        let History { repo, settings, .. } = self.history;
        let tips: Vec<Id> = ledger::work_branches(repo, settings)?.iter().map(|branch| branch.tip).collect();
        let mut commits = vec![yours.began.id];
        for commit in repo.commits_between(&[self.tip], &tips)? {
            commits.extend((repo.commit(commit)?.authored + settings.max_ttl >= yours.hold.acquired).then_some(commit));
        }
        let mut timeline = self.history.timeline_for(yours, &self.history.item_events(&commits, id)?)?.due_by(self.now);
        if timeline.histories().len() > 1 {
            timeline.extend(self.ends_known_before(id, yours)?);
            holders::add_closings(self.history, id, &mut timeline, self.now)?;
        }
        Ok(timeline)
    }

    /// The ends of other people's holds that your branch had before your hold began.
    fn ends_known_before(&self, id: &ItemId, yours: &Trace) -> Result<Vec<Event>> {
        let mut commits = Vec::new();
        for commit in self.history.repo.newest_first([yours.began.id]) {
            let commit = commit?;
            if commit.committed + self.history.settings.max_ttl < yours.hold.acquired {
                break;
            }
            commits.extend(commit.message.contains("Backlock-Ended").then_some(commit.id));
        }
        let events = self.history.item_events(&commits, id)?.into_iter().map(|each| each.event);
        let is_wanted = |end: &End| end.lock.holder != *yours.hold.holder() && end.is_due(self.now);
        Ok(events.filter(|event| event.end().is_some_and(is_wanted)).collect())
    }

    /// The ledger's records of a lock of yours that someone else ended.
    fn in_ledger(&self, ledger: &Ledger) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for Record { id, lock, ending, .. } in &ledger.records()? {
            let Some(ending) = ending else { continue };
            let (yours, live) = (&ending.lock.holder, lock.live(self.now));
            if !self.you.are(yours) || ending.by == *yours || live.is_some_and(|lock| self.you.are(&lock.holder)) {
                continue;
            }
            match (live, &ending.how) {
                (Some(theirs), _) => found.push(lost::gone(self.spot(id)?, yours, theirs)),
                (None, How::Override { reason }) if ending.lock.is_live(self.now) => {
                    found.push(lost::broken(self.spot(id)?, yours, &ending.by, reason));
                }
                (None, _) => {}
            }
        }
        Ok(found)
    }
}
