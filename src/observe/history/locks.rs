//! The one reader of what a commit did to an item's lock. It alone knows of squashes, hand edits and trailers; what
//! comes out is [`Event`]s.

use std::rc::Rc;

use camino::Utf8PathBuf;

use super::History;
use crate::backlog::Notice;
use crate::git::{Commit, Id};
use crate::model::holds::{Basis, End, Event, Hold, How};
use crate::values::message::{LockMessage, ReleaseReason, Step, Verb};
use crate::values::{Holder, ItemId, Lock, Result, Time};

/// A commit that has something to say of one item's lock.
#[derive(Clone, Debug)]
pub struct LockChange {
    /// The item's ID in the commit.
    pub id: ItemId,
    pub commit: Rc<Commit>,
    pub message: Rc<LockMessage>,
    /// The parent that the item is compared with.
    pub parent: Option<Id>,
    /// The lock there and in the commit, if the files were read.
    pub before: Option<LockInFile>,
    pub after: Option<LockInFile>,
    /// Whether the commit itself gave the Lock its value. A merge may only have brought it in.
    pub sets_it: bool,
    /// The loser notices that it adds.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug)]
pub struct LockInFile {
    pub lock: Lock,
    pub file: Utf8PathBuf,
    pub id: ItemId,
}

/// An event, and where it was read.
#[derive(Clone, Debug)]
pub struct LockEvent {
    pub event: Event,
    pub commit: Rc<Commit>,
    /// The line that tells of it. A change that was typed by hand has none.
    pub step: Option<Step>,
    /// Whether a trailer says which hold it ends.
    pub is_named: bool,
}

/// Finds the hold behind a lock that is in a file, given a commit that has it.
type Tracer<'a> = &'a dyn Fn(Id, &LockInFile) -> Result<Option<Hold>>;

impl History<'_> {
    /// Oldest first.
    pub fn lock_events(&self, change: &LockChange) -> Result<Vec<LockEvent>> {
        change.events(&|commit, found| Ok(self.trace(commit, &found.id, &found.file)?.map(|trace| trace.hold)))
    }

    /// What these commits did to one item's lock.
    pub fn item_events(&self, commits: &[Id], id: &ItemId) -> Result<Vec<LockEvent>> {
        let mut events = Vec::new();
        for commit in commits {
            let message = LockMessage::parse(&self.repo.commit(*commit)?.message);
            let is_about_others =
                message.is_command && !message.steps.is_empty() && message.steps_of(id).next().is_none();
            let changes = if is_about_others { Vec::new() } else { self.events(*commit)?.locks };
            for (_, change) in changes.iter().filter(|(each, _)| each == id) {
                events.extend(self.lock_events(change)?);
            }
        }
        Ok(events)
    }
}

/// When a commit that has this lock says that it was written.
pub(super) fn written(commit: &Commit, message: &LockMessage, id: &ItemId, lock: &Lock) -> Option<Time> {
    let step = message.steps_of(id).rfind(|step| step.lock.as_ref() == Some(lock));
    step.map_or(Some(commit.authored), |step| date_of(commit, message, step))
}

fn date_of(commit: &Commit, message: &LockMessage, step: &Step) -> Option<Time> {
    let own = (message.is_command && !commit.is_boundary).then_some(commit.authored);
    step.stated_time().into_iter().chain(own).min()
}

impl LockChange {
    /// What the message alone says of an item.
    pub fn in_message(id: &ItemId, commit: &Rc<Commit>, message: &Rc<LockMessage>) -> Self {
        let (id, commit, message) = (id.clone(), Rc::clone(commit), Rc::clone(message));
        LockChange {
            parent: commit.parents.first().copied(),
            id,
            commit,
            message,
            before: None,
            after: None,
            sets_it: false,
            notices: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.sets_it && self.notices.is_empty() && self.message.steps_of(&self.id).next().is_none()
    }

    /// When it wrote this lock, if it did.
    pub fn wrote(&self, lock: &Lock) -> Option<Time> {
        let is_typed = self.sets_it && self.after.as_ref().is_some_and(|after| after.lock == *lock);
        (is_typed || self.message.steps_of(&self.id).any(|step| step.lock.as_ref() == Some(lock)))
            .then(|| written(&self.commit, &self.message, &self.id, lock).unwrap_or(self.commit.authored))
    }

    pub(super) fn events(&self, trace: Tracer) -> Result<Vec<LockEvent>> {
        let mut reader = Reader { change: self, trace, events: Vec::new() };
        let [mut shown, kept] = [&self.before, &self.after].map(|side| side.as_ref().map(|found| &found.lock));
        for (index, step) in self.message.steps_of(&self.id).enumerate() {
            // A rebase replays a loser's release over the winner's lock, and leaves that lock standing.
            let is_replayed = index == 0 && step.lock.is_none() && shown == kept;
            let before = if is_replayed { None } else { shown };
            shown = step.lock.as_ref();
            reader.read(step.former.as_ref().or(before), step.lock.as_ref(), Some(step))?;
        }
        if self.sets_it && kept != shown {
            reader.read(shown, kept, None)?;
        }
        // A notice for the earlier of two holds says only that it had expired.
        for notice in self.notices.iter().filter(|notice| notice.lost_acquired >= notice.won_acquired) {
            let lock = Lock { holder: notice.loser.clone(), expires: notice.lost_acquired };
            let end = End::new(lock, self.commit.committed, notice.winner.clone(), How::Outraced);
            reader.push(Event::Ended(End { acquired: Some(notice.lost_acquired), ..end }), None, true);
        }
        Ok(reader.events)
    }
}

struct Reader<'a> {
    change: &'a LockChange,
    trace: Tracer<'a>,
    events: Vec<LockEvent>,
}

impl Reader<'_> {
    fn push(&mut self, event: Event, step: Option<&Step>, is_named: bool) {
        self.events.push(LockEvent { event, commit: Rc::clone(&self.change.commit), step: step.cloned(), is_named });
    }

    /// One line of the message or, with no `step`, what the commit's change has beyond its lines.
    fn read(&mut self, before: Option<&Lock>, after: Option<&Lock>, step: Option<&Step>) -> Result<()> {
        let LockChange { commit, message, .. } = self.change;
        let date = step.map_or(Some(commit.authored), |step| date_of(commit, message, step));
        let at = date.unwrap_or(commit.authored);
        let mut named: Vec<_> = step.iter().flat_map(|step| &step.ended).collect();
        let end = |lock: &Lock, acquired, by: &Holder, how| {
            Event::Ended(End { acquired, is_dated: date.is_some(), ..End::new(lock.clone(), at, by.clone(), how) })
        };
        if let Some(old) = before.filter(|old| after.is_none_or(|new| new.holder != old.holder)) {
            let how = self.how(after, step);
            let by = step.map_or(&message.by, |step| &step.by).clone().unwrap_or_else(|| match (&how, after) {
                (How::Replaced, Some(new)) => new.holder.clone(),
                (How::Override { .. }, _) => Holder::from_words(&[&commit.author]),
                _ => old.holder.clone(),
            });
            let name = named.iter().position(|each| each.lock == *old);
            let acquired = match name {
                Some(index) if how == How::Replaced => Some(named[index].acquired),
                Some(index) => Some(named.remove(index).acquired),
                None if how == How::Replaced => None,
                None => self.earlier_hold(old)?.and_then(|hold| hold.exactly_acquired()),
            };
            self.push(end(old, acquired, &by, how), step, name.is_some());
        }
        for each in named {
            self.push(end(&each.lock, Some(each.acquired), &each.lock.holder, How::Reported), step, true);
        }
        if let Some(new) = after {
            let hold = self.hold_of(new, before, step, at)?;
            // Without dates, only expiries can order refreshes, so one that a later line cuts short is left out.
            let is_cut_short =
                |old: &Hold| old.written.is_none() && old.id() == hold.id() && old.lock.expires > new.expires;
            self.events.retain(|each| !matches!(&each.event, Event::Held(old) if is_cut_short(old)));
            self.push(Event::Held(Hold { lock: new.clone(), written: date, ..hold }), step, false);
        }
        Ok(())
    }

    fn how(&self, after: Option<&Lock>, step: Option<&Step>) -> How {
        // A trailer with no line of its own is about the change that it explains.
        let loose = if step.is_none() || after.is_some() { self.change.message.loose_transfer.as_ref() } else { None };
        match (step.and_then(|step| step.reason.as_ref()), step.and_then(|step| step.transfer.as_ref()).or(loose)) {
            (Some(ReleaseReason::Withdrawn(winner)), _) => How::Withdrawal(winner.clone()),
            (Some(ReleaseReason::CatchUp), _) => How::Reported,
            (None, None) if after.is_some() => How::Replaced,
            (None, transfer) => transfer.into(),
        }
    }

    /// The hold that had this lock: from an earlier line, or else from the parent.
    fn earlier_hold(&self, lock: &Lock) -> Result<Option<Hold>> {
        let in_lines = self.events.iter().rev().find_map(|each| match &each.event {
            Event::Held(hold) if hold.lock == *lock => Some(hold.clone()),
            _ => None,
        });
        let in_parent = self.change.before.as_ref().filter(|before| before.lock == *lock);
        match (in_lines, in_parent.zip(self.change.parent)) {
            (None, Some((found, parent))) => (self.trace)(parent, found),
            (in_lines, _) => Ok(in_lines),
        }
    }

    /// The hold that a new value belongs to.
    fn hold_of(&self, new: &Lock, before: Option<&Lock>, step: Option<&Step>, at: Time) -> Result<Hold> {
        let LockChange { id, commit, message, after, .. } = self.change;
        if let Some(acquired) = step.and_then(|step| step.acquired) {
            return Ok(Hold::new(new.clone(), acquired));
        }
        let is_last = step.is_none_or(|step| message.steps_of(id).last().is_some_and(|last| std::ptr::eq(last, step)));
        let is_refresh = step.is_some_and(|step| step.verb == Verb::Refreshed);
        let known = match (after.as_ref().filter(|kept| is_last && kept.lock == *new), before) {
            (Some(kept), _) => (self.trace)(commit.id, kept)?,
            (None, Some(old)) if is_refresh && old.holder == new.holder => self.earlier_hold(old)?,
            (None, _) => None,
        };
        Ok(known.unwrap_or(Hold { basis: Basis::Dated, ..Hold::new(new.clone(), at) }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    use super::*;
    use crate::model::holds::Timeline;
    use crate::property;
    use crate::values::Span;
    use crate::values::message::{Ended, Message, Transfer};

    /// The messages of commands that follow one another, each with its time, and the hold that they leave.
    fn commands(id: &ItemId, choices: &[(&str, u8, i64)]) -> (Vec<(String, Time)>, Option<Hold>) {
        let (mut messages, mut held) = (Vec::new(), None::<Hold>);
        for (index, (name, act, skew)) in (0..).zip(choices) {
            let at = Time::from_seconds(1_800_000_000 + index + skew * 60);
            let lock = |holder: &Holder| Lock { holder: holder.clone(), expires: at + Span::minutes(600) };
            let (someone, mut message) = (Holder::as_typed(name), Message::default());
            let next = match (&held, act) {
                (Some(hold), 0) => Some(Hold::new(lock(hold.holder()), hold.acquired)),
                (Some(hold), 1) if *hold.holder() != someone => Some(Hold::new(lock(&someone), at)),
                (Some(_), _) => None,
                (None, _) => Some(Hold::new(lock(&someone), at)),
            };
            let begins = next.as_ref().is_some_and(|next| next.acquired == at);
            let verb = if begins { Verb::Acquired } else { next.as_ref().map_or(Verb::Released, |_| Verb::Refreshed) };
            message.lock(verb, id, next.as_ref().map(|next| &next.lock));
            if begins {
                message.acquired(id, at);
            }
            if let Some(old) = held.filter(|_| verb != Verb::Refreshed) {
                match (begins, act) {
                    (true, _) => message.transfer(&Transfer::Handoff, old.holder()),
                    (false, 2) => message.transfer(&Transfer::Override { reason: "away".into() }, &someone),
                    (false, _) => {}
                }
                message.ended(id, &Ended { lock: old.lock, acquired: old.acquired });
            }
            messages.push((message.text(), at));
            held = next;
        }
        (messages, held)
    }

    fn read(id: &ItemId, message: String, at: Time) -> Vec<Event> {
        let (null, parsed) = (Id::null(gix::hash::Kind::Sha1), Rc::new(LockMessage::parse(&message)));
        let (parents, author) = (Vec::new(), "Ann".into());
        let commit =
            Commit { id: null, tree: null, parents, is_boundary: false, author, authored: at, committed: at, message };
        let events = LockChange::in_message(id, &Rc::new(commit), &parsed).events(&|_, _| Ok(None)).unwrap();
        events.into_iter().map(|each| each.event).collect()
    }

    #[test]
    fn commands_leave_the_same_holder_squashed_or_not() {
        let choices = vec((select(&["ann-1", "ben-1"][..]), 0..4u8, -5..5i64), 1..8);
        property::check(1000, choices, |choices| {
            let (id, now) = (ItemId::new("BL-1"), Time::from_seconds(1_800_001_000));
            let (messages, held) = commands(&id, &choices);
            let quoted: String = messages.iter().map(|(text, _)| format!("* {text}\n")).collect();
            let squashed = read(&id, format!("Work\n\n{quoted}"), now);
            let holders = |events: Vec<Event>| {
                let timeline: Timeline = events.into_iter().collect();
                timeline.standing(now).iter().map(|hold| (hold.acquired, hold.holder().clone())).collect::<Vec<_>>()
            };
            let expected = Vec::from_iter(held.map(|hold| (hold.acquired, hold.lock.holder)));
            assert_eq!(holders(squashed.clone()), expected);
            // The branch may be there beside its squash. Only its files show which hold a refresh belongs to.
            let beside = messages
                .into_iter()
                .filter(|(text, _)| !text.contains("refreshed"))
                .flat_map(|(text, at)| read(&id, text, at));
            assert_eq!(holders(beside.chain(squashed).collect()), expected);
        });
    }
}
