//! Finding out, before a push, whether the locks that the work was done under are still yours.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use camino::Utf8Path;

use super::judge;
use super::past::Acquisition;
use super::you::{You, before_recent_pulls};
use crate::backlog::{Field, ItemId};
use crate::clock;
use crate::error::Result;
use crate::git::{Commit, Id};
use crate::history::{History, Hold, LockEvent};
use crate::ledger::{self, Ledger, Record};
use crate::lock::message::{SUBJECT, Said, Transfer};
use crate::lock::{Lock, Time};
use crate::rules::lost::{self, Elsewhere, Tenure};
use crate::rules::{Finding, Spot, Version};

struct Search<'a> {
    history: &'a History<'a>,
    you: You,
    tip: Id,
    now: Time,
}

/// At most one finding for an item.
pub fn lost_locks(history: &History, tip: Id, acquisitions: &[Acquisition]) -> Result<Vec<Finding>> {
    let search = Search { history, you: You::in_worktree(history.repo, None)?, tip, now: clock::now()? };
    let ledger = Ledger::last_known(history.repo, history.settings)?;
    let mut found = search.in_ledger(&ledger)?;
    for earlier in before_recent_pulls(history.repo)? {
        found.extend(search.pulled_away(earlier)?);
    }
    for item in search.items_naming_you()? {
        let in_ledger = ledger.record_of(&item.placed)?.and_then(|record| record.lock.live(search.now).cloned());
        found.extend(search.at_tip(&item, in_ledger)?);
    }
    for acquisition in acquisitions.iter().filter(|each| search.you.are(&each.holder)) {
        if !found.iter().any(|finding| finding.spot.item.as_ref() == Some(&acquisition.id)) {
            found.extend(search.since_released(acquisition)?);
        }
    }
    let by_item: BTreeMap<_, _> = found.into_iter().map(|finding| (finding.spot.item.clone(), finding)).collect();
    Ok(by_item.into_values().collect())
}

fn tenure(hold: Hold, id: &ItemId) -> Tenure {
    let said = Said::parse(&hold.began.message);
    let was_transferred = said.transfer(id).is_some();
    Tenure { lock: hold.lock, acquired: hold.acquired.latest(), was_transferred, outlived: said.ended(id).collect() }
}

impl Search<'_> {
    fn tree(&self) -> Result<Id> {
        self.history.repo.tree_of(Some(self.tip))
    }

    fn items_naming_you(&self) -> Result<Vec<Version>> {
        // Markdown formatters escape underscores, so only what comes before one is sure to be there.
        let starts: Vec<&str> = self.you.names.iter().filter_map(|name| name.as_str().split('_').next()).collect();
        let names_you = |text: &[u8]| starts.iter().any(|start| text.contains_str(start));
        let mut found = Vec::new();
        for sheet in self.history.sheets(self.tree()?)? {
            let items = sheet.items().filter(|item| names_you(item.text));
            found.extend(items.map(|item| Version::of(&sheet, &item)));
        }
        Ok(found)
    }

    fn at_tip(&self, item: &Version, in_ledger: Option<Lock>) -> Result<Option<Finding>> {
        let (Some(lock), spot) = (item.lock().held(), item.spot(Field::Lock)) else { return Ok(None) };
        if !self.you.are(&lock.holder) {
            let lost = item.notices().find(|notice| notice.winner == lock.holder && self.you.are(&notice.loser));
            return Ok(lost.filter(|_| lock.is_live(self.now)).map(|notice| lost::gone(spot, &notice.loser, lock)));
        }
        if let Some(theirs) = in_ledger.filter(|theirs| !self.you.are(&theirs.holder)) {
            return Ok(Some(lost::gone(spot, &lock.holder, &theirs)));
        }
        let Some(hold) = self.history.hold(self.tip, item.id(), &item.placed.file)? else { return Ok(None) };
        let yours = tenure(hold, item.id());
        let elsewhere = self.elsewhere(item.id(), &item.placed.file, &yours)?;
        Ok(match (elsewhere.earlier_than(&yours), elsewhere.successor_of(&yours, self.now)) {
            (Some(earlier), _) => Some(lost::overlaps(spot, &yours, earlier)),
            (None, successor) => successor.map(|theirs| lost::gone(spot, &lock.holder, &theirs.lock)),
        })
    }

    /// The locks that were yours at an `earlier` commit and that someone has since taken, not been given.
    fn pulled_away(&self, earlier: Id) -> Result<Vec<Finding>> {
        let (history, mut found) = (self.history, Vec::new());
        for change in history.changes(history.repo.tree_of(Some(earlier))?, self.tree()?)? {
            let yours = change.unit_before().and_then(|unit| unit.lock.holder()).filter(|holder| self.you.are(holder));
            let (Some(yours), Some(after)) = (yours, &change.after) else { continue };
            let theirs = after.entry.unit.lock.live(self.now).filter(|lock| !self.you.are(&lock.holder));
            let hold = theirs.map(|_| history.hold(self.tip, &change.id, &after.file)).transpose()?.flatten();
            let Some(hold) = hold else { continue };
            let is_taking = |event: &LockEvent| {
                let was_yours = event.before.as_ref().is_some_and(|lock| lock.holder == *yours);
                event.id == change.id && was_yours && event.after.is_some() && event.transfer != Some(Transfer::Handoff)
            };
            if history.events(hold.began.id)?.locks.iter().any(is_taking) {
                found.push(lost::gone(self.spot(&change.id)?, yours, &hold.lock));
            }
        }
        Ok(found)
    }

    /// A hold that began in the pushed commits, and may have ended in them too.
    fn since_released(&self, Acquisition { commit, id, file, .. }: &Acquisition) -> Result<Option<Finding>> {
        let Some(yours) = self.history.hold(*commit, id, file)?.map(|hold| tenure(hold, id)) else { return Ok(None) };
        let elsewhere = self.elsewhere(id, file, &yours)?;
        elsewhere.earlier_than(&yours).map(|earlier| Ok(lost::overlaps(self.spot(id)?, &yours, earlier))).transpose()
    }

    /// The item's place in what is pushed or, if it is not there, in the ledger.
    fn spot(&self, id: &ItemId) -> Result<Spot> {
        let copies = judge::items_by_id(self.history, self.tree()?, [id])?;
        let in_ledger = || Spot { item: Some(id.clone()), ..Spot::in_file(&ledger::item_path(id), 1) };
        Ok(copies.values().flatten().next().map_or_else(in_ledger, |item| item.spot(Field::Lock)))
    }

    /// What the commits that are not being pushed did with an item's lock.
    fn elsewhere(&self, id: &ItemId, file: &Utf8Path, yours: &Tenure) -> Result<Elsewhere> {
        let History { repo, settings, .. } = self.history;
        let lock_branch = settings.lock_ref.as_str().strip_prefix("refs/heads");
        let mut branches = repo.branches()?;
        branches.retain(|branch| lock_branch.is_none_or(|name| !branch.name.ends_with(name)));
        let branches = branches.into_iter().map(|branch| branch.tip.to_string());
        let mut elsewhere = Elsewhere::default();
        for commit in repo.rev_list(&branches.chain([format!("^{}", self.tip)]).collect::<Vec<_>>())? {
            let commit = repo.commit(commit)?;
            let said = Said::parse(&commit.message);
            let is_about_others =
                commit.message.starts_with(SUBJECT) && !said.steps.is_empty() && said.steps_of(id).next().is_none();
            if commit.authored + settings.max_ttl >= yours.acquired && !is_about_others {
                self.read_commit(&commit, id, file, &mut elsewhere)?;
            }
        }
        Ok(elsewhere)
    }

    fn read_commit(&self, commit: &Commit, id: &ItemId, file: &Utf8Path, elsewhere: &mut Elsewhere) -> Result<()> {
        for event in self.history.events(commit.id)?.locks.into_iter().filter(|event| event.id == *id) {
            let was_transferred = event.transfer.is_some();
            if let Some(old) = event.before.filter(|_| event.after.is_none() || was_transferred) {
                if Said::parse(&commit.message).withdraws {
                    elsewhere.tenures.retain(|tenure| tenure.lock != old);
                }
                elsewhere.endings.push((old.holder, event.at));
            }
            if let Some(lock) = event.after.filter(|lock| !self.you.are(&lock.holder)) {
                // A hold that began and ended inside a squash is known only from its message.
                let hold = self.history.hold(commit.id, id, file)?.filter(|hold| hold.lock == lock);
                let quoted = Tenure { lock, acquired: event.at, was_transferred, outlived: Vec::new() };
                elsewhere.tenures.push(hold.map_or(quoted, |hold| tenure(hold, id)));
            }
        }
        Ok(())
    }

    /// The ledger's records of a lock of yours that someone else ended.
    fn in_ledger(&self, ledger: &Ledger) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for id in ledger.ids()? {
            let Some(Record { lock, ending: Some(ending), .. }) = ledger.record(id)? else { continue };
            let (yours, live) = (&ending.lock.holder, lock.live(self.now));
            if !self.you.are(yours) || ending.by == *yours || live.is_some_and(|lock| self.you.are(&lock.holder)) {
                continue;
            }
            match (live, &ending.transfer) {
                (Some(theirs), _) => found.push(lost::gone(self.spot(id)?, yours, theirs)),
                (None, Some(Transfer::Override { reason })) if ending.lock.is_live(self.now) => {
                    found.push(lost::broken(self.spot(id)?, yours, &ending.by, reason));
                }
                (None, _) => {}
            }
        }
        Ok(found)
    }
}
