//! One item's file in the ledger: `Name: value` lines. Pure.

use std::cmp::Reverse;
use std::fmt;

use camino::Utf8PathBuf;

use super::finish::{Finish, Unpushed, Work};
use super::tries::{Failure, Tries};
use crate::backlog::labelled_notes;
use crate::model::holds::{End, Event, Hold, How};
use crate::model::identity::{Name, Sought, without_spare};
use crate::values::text::one_line;
use crate::values::{BadLock, Holder, Id, ItemId, Lock, LockValue, Status, Time, parse_id, written};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: ItemId,
    /// A record that was written by hand or by an earlier release may lack it.
    pub anchor: Option<Anchor>,
    pub lock: LockValue,
    pub acquired: Option<Time>,
    /// The holder's branch and git author name, by which whoever takes over can find the work.
    pub branch: Option<String>,
    pub author: Option<String>,
    /// The tag of the clone that the lock was taken or last renewed in.
    pub clone_tag: Option<String>,
    pub outcome: Option<Outcome>,
    /// How the hold before this one ended.
    pub ending: Option<End>,
    /// The `--base` branch that its work was handed in for.
    pub base: Option<String>,
    pub tries: Tries,
    /// Lines that mean nothing to this version, kept as they are.
    other: Vec<String>,
}

/// The item as one commit of the trunk has it. It is followed from there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub title: String,
    pub file: Utf8PathBuf,
    /// The item may have been on its way to the trunk then.
    pub trunk: Option<Id>,
}

/// What a release left for the trunk to catch up with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub status: Status,
    pub at: Option<Time>,
    /// The trunk as its writer saw it, which says without any clock whether the trunk has changed the Status since.
    pub trunk: Option<Id>,
    /// Whether the Status was set knowing that the item had been finished.
    pub reopened: bool,
    /// What earlier releases recorded and the trunk had yet to hear of. It may still arrive there with their work.
    pub replaced: Vec<Status>,
    /// What a sync had written by then. If it reaches the trunk later, it is no newer word.
    pub expected: Vec<Status>,
    pub test: Option<String>,
    pub note: Option<String>,
    pub blocker: Option<String>,
    /// The work that `done` handed in. It stays the item's work when a reviewer sends it back.
    pub finish: Option<Finish>,
    pub unpushed: Option<Unpushed>,
}

impl Outcome {
    pub fn notes(&self) -> Vec<(&'static str, String)> {
        labelled_notes(&self.note, &self.blocker)
    }
}

/// The lines of a file, each taken once by its name.
pub(super) struct Lines<'a>(Vec<&'a str>);

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        Lines(text.lines().map(str::trim).filter(|line| !line.is_empty()).collect())
    }

    pub fn take_all(&mut self, name: &str) -> Vec<&'a str> {
        let value = |line: &'a str| line.split_once(':').filter(|(each, _)| each.trim().eq_ignore_ascii_case(name));
        let taken = self.0.extract_if(.., |line| value(line).is_some());
        taken.filter_map(value).map(|(_, value)| value.trim()).collect()
    }

    /// Of a line that is given twice the first counts. The second goes too, or it would count once the first is cleared.
    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        self.take_all(name).first().copied()
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.take(name).map(one_line)
    }

    pub fn time(&mut self, name: &str) -> Option<Time> {
        self.take(name)?.parse().ok()
    }

    fn lock(&mut self) -> LockValue {
        let mut all = self.take_all("Lock").into_iter();
        let first = all.next().unwrap_or_default();
        let lock = LockValue::parse(first);
        match all.find(|other| LockValue::parse(other) != lock) {
            Some(other) => LockValue::Unreadable(BadLock::Twice(first.into(), other.into())),
            None => lock,
        }
    }

    fn anchor(&mut self) -> Option<Anchor> {
        let (title, file, trunk) = (self.text("Title"), self.text("File"), self.take("Listed-In").and_then(parse_id));
        Some(Anchor { title: title?, file: file?.into(), trunk })
    }

    fn outcome(&mut self) -> Option<Outcome> {
        let replaced = self.take_all("Replaced").into_iter().map(Status::parse);
        let outcome = Outcome {
            status: Status::parse(self.take("Status").unwrap_or_default()),
            at: self.time("Status-Set"),
            trunk: self.take("Trunk").and_then(parse_id),
            reopened: self.take("Reopened") == Some("yes"),
            replaced: replaced.filter(|status| *status != Status::Unset).collect(),
            expected: self.take_all("Expected").into_iter().map(Status::parse).collect(),
            test: self.text("Test"),
            note: self.text("Note"),
            blocker: self.text("Blocker"),
            finish: self.finish(),
            unpushed: self.take("Unpushed").map(Unpushed::parse),
        };
        (outcome != Outcome::default()).then_some(outcome)
    }

    fn finish(&mut self) -> Option<Finish> {
        let (at, branch) = (self.time("Done")?, self.text("Work-Branch"));
        let versions = self.take_all("Work").into_iter().filter_map(Work::parse).collect();
        Some(Finish { at, branch, versions, landed: self.take("Landed").and_then(parse_id) })
    }

    fn ending(&mut self) -> Option<End> {
        let (lock, at, by) = (self.take("Last"), self.time("Ended"), self.text("Ended-By"));
        let (handoff, reason) = (self.take("Handoff"), self.text("Override"));
        let lock = LockValue::parse(lock?).held()?.clone();
        let how = reason.map(|reason| How::Override { reason }).or(handoff.map(|_| How::Handoff));
        let by = by.as_deref().map_or(lock.holder.clone(), Holder::as_typed);
        Some(End::new(lock, at?, by, how.unwrap_or(How::Release)))
    }
}

impl Record {
    pub fn new(id: ItemId) -> Self {
        Record {
            id,
            anchor: None,
            lock: LockValue::Free,
            acquired: None,
            branch: None,
            author: None,
            clone_tag: None,
            outcome: None,
            ending: None,
            base: None,
            tries: Tries::default(),
            other: Vec::new(),
        }
    }

    /// The hold that it has, and the end of the one before.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let hold = self.lock.held().zip(self.acquired).map(|(lock, acquired)| Hold::new(lock.clone(), acquired));
        hold.map(Event::Held).into_iter().chain(self.ending.clone().map(Event::Ended))
    }

    /// The item that it was written for. Its own name may have a `~2` after that item's ID.
    pub fn sought(&self) -> Sought {
        let id = without_spare(&self.id);
        match self.anchor.clone() {
            Some(Anchor { title, file, .. }) => Sought::Named(Name { id, title, file }),
            None => Sought::Id(id),
        }
    }

    /// One record for two that were written in ignorance of each other. The earlier live hold stands, and so does
    /// finished work.
    pub fn merge(self, other: Record, now: Time) -> Record {
        let weight = |outcome: &Outcome| (outcome.status.is_handed_in(), outcome.at);
        let outcome = self.outcome.iter().chain(&other.outcome).max_by_key(|each| weight(each)).cloned();
        let ends = [self.ending.clone(), other.ending.clone()];
        let stands = |record: &Record| {
            let is_ended = |lock: &Lock| {
                ends.iter().flatten().any(|end| end.lock.holder == lock.holder && Some(end.at) > record.acquired)
            };
            let live = record.lock.live(now).filter(|lock| !is_ended(lock));
            let is_free = record.lock == LockValue::Free;
            (
                live.map(|lock| (Reverse(record.acquired), lock.expires)),
                is_free,
                record.ending.as_ref().map(|end| end.at),
            )
        };
        Record { outcome, ..std::cmp::max_by_key(self, other, stands) }
    }

    /// False only if it says that its lock is another clone's.
    pub fn is_of_clone(&self, tag: &str) -> bool {
        self.clone_tag.as_ref().is_none_or(|own| own == tag)
    }

    pub fn unpushed(&self) -> Option<&Unpushed> {
        self.outcome.as_ref()?.unpushed.as_ref()
    }

    pub fn finish(&self) -> Option<&Finish> {
        self.outcome.as_ref()?.finish.as_ref()
    }

    /// The outcome, if it sets a Status.
    pub fn status_outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref().filter(|outcome| outcome.status != Status::Unset)
    }

    pub fn parse(id: ItemId, text: &str) -> Self {
        let mut lines = Lines::of(text);
        lines.take("Item");
        let (lock, acquired, outcome, ending) = (lines.lock(), lines.time("Acquired"), lines.outcome(), lines.ending());
        // By itself, a line of one of those names is someone's own.
        let has = |name: &str| lines.0.iter().any(|line| line.starts_with(name));
        let anchor = (has("Title:") && has("File:")).then(|| lines.anchor()).flatten();
        let (branch, author) = (lines.text("Branch"), lines.text("Author"));
        let failures = lines.take_all("Failed").into_iter().filter_map(Failure::parse).collect();
        let (tries, base) = (Tries { failures, is_spent: lines.take("Gave-Up") == Some("yes") }, lines.text("Base"));
        Record {
            id,
            anchor,
            lock,
            acquired,
            branch,
            author,
            clone_tag: lines.text("Clone"),
            outcome,
            ending,
            base,
            tries,
            other: lines.0.into_iter().map(str::to_owned).collect(),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut line = |name: &str, value: Option<String>| {
            value.map_or(Ok(()), |value| writeln!(out, "{name}: {}", one_line(&value)))
        };
        let yes = |is_so: bool| is_so.then(|| "yes".to_owned());
        line("Item", Some(self.id.to_string()))?;
        if let Some(anchor) = &self.anchor {
            line("Title", Some(anchor.title.clone()))?;
            line("File", Some(anchor.file.to_string()))?;
            line("Listed-In", anchor.trunk.map(|trunk| trunk.to_string()))?;
        }
        line("Lock", Some(written(self.lock.held())))?;
        line("Acquired", self.acquired.map(Time::rfc3339))?;
        line("Branch", self.branch.clone())?;
        line("Author", self.author.clone())?;
        line("Clone", self.clone_tag.clone())?;
        if let Some(outcome) = &self.outcome {
            line("Status", (outcome.status != Status::Unset).then(|| outcome.status.to_string()))?;
            line("Status-Set", outcome.at.map(Time::rfc3339))?;
            line("Trunk", outcome.trunk.map(|trunk| trunk.to_string()))?;
            line("Reopened", yes(outcome.reopened))?;
            outcome.replaced.iter().try_for_each(|status| line("Replaced", Some(status.to_string())))?;
            outcome.expected.iter().try_for_each(|status| line("Expected", Some(status.to_string())))?;
            line("Test", outcome.test.clone())?;
            line("Note", outcome.note.clone())?;
            line("Blocker", outcome.blocker.clone())?;
            line("Unpushed", outcome.unpushed.as_ref().map(Unpushed::to_string))?;
            if let Some(finish) = &outcome.finish {
                line("Done", Some(finish.at.rfc3339()))?;
                line("Work-Branch", finish.branch.clone())?;
                finish.versions.iter().try_for_each(|work| line("Work", Some(work.to_string())))?;
                line("Landed", finish.landed.map(|commit| commit.to_string()))?;
            }
        }
        if let Some(ending) = &self.ending {
            line("Last", Some(ending.lock.to_string()))?;
            line("Ended", Some(ending.at.rfc3339()))?;
            line("Ended-By", (ending.by != ending.lock.holder).then(|| ending.by.to_string()))?;
            match &ending.how {
                How::Override { reason } => line("Override", Some(reason.clone()))?,
                other => line("Handoff", yes(*other == How::Handoff))?,
            }
        }
        line("Base", self.base.clone())?;
        self.tries.failures.iter().try_for_each(|failure| line("Failed", Some(failure.to_string())))?;
        line("Gave-Up", yes(self.tries.is_spent))?;
        self.other.iter().try_for_each(|other| writeln!(out, "{other}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = "Item: BL-0001\nLock: ben-1@2026-04-18T17:00Z\nAcquired: 2026-04-18T15:00:00Z\nStatus: blocked\n\
        Status-Set: 2026-04-18T13:00:00Z\nTrunk: 0123456789012345678901234567890123456789\nReopened: yes\n\
        Replaced: ready\nReplaced: done\nTest: fail: slow\n\
        Note: half done\nBlocker: needs a key\nUnpushed: export\nLast: ann-1@2026-04-18T16:00Z\nEnded: 2026-04-18T14:30:00Z\n\
        Ended-By: lead-1\nOverride: incident\nBase: night\nFailed: 2026-04-18T12:00:00Z - it ran: long\nGave-Up: yes\n\
        Colour: green\n";

    #[test]
    fn a_record_reads_back_with_lines_that_it_does_not_know() {
        assert_eq!(Record::parse(ItemId::new("BL-0001"), FULL).to_string(), FULL);
    }

    #[test]
    fn a_record_saved_on_windows_reads_alike() {
        let id = ItemId::new("BL-0001");
        assert_eq!(Record::parse(id.clone(), FULL.replace('\n', " \r\n").trim_end()), Record::parse(id, FULL));
    }

    #[test]
    fn of_two_records_the_earlier_live_hold_and_the_finished_work_stand() {
        let held = |who: &str, at: &str| format!("Lock: {who}@2026-04-18T16:00Z\nAcquired: 2026-04-18T{at}:00Z\n");
        let ended = "Lock: —\nStatus: done\nLast: ann-1@2026-04-18T16:00Z\nEnded: 2026-04-18T14:10:00Z\n";
        for (one, other, holder, status) in [
            (held("ann-1", "14:00"), held("ben-1", "14:20"), Some("ann-1"), None),
            (held("ann-1", "14:00"), ended.into(), None, Some(Status::Done)),
            (held("ben-1", "14:20"), ended.into(), Some("ben-1"), Some(Status::Done)),
        ] {
            for texts in [[&one, &other], [&other, &one]] {
                let [first, second] = texts.map(|text| Record::parse(ItemId::new("BL-1"), text));
                let merged = first.merge(second, "2026-04-18T15:00:00Z".parse().unwrap());
                assert_eq!(merged.lock.holder().map(Holder::as_str), holder, "{texts:?}");
                assert_eq!(merged.outcome.map(|outcome| outcome.status), status, "{texts:?}");
            }
        }
    }

    #[test]
    fn a_note_cannot_forge_a_lock() {
        let mut record = Record::new(ItemId::new("BL-1"));
        record.outcome = Some(Outcome { note: Some("x\nLock: eve-1@2099-01-01T00:00Z".into()), ..Outcome::default() });
        assert_eq!(Record::parse(record.id.clone(), &record.to_string()).lock, LockValue::Free);
    }
}
