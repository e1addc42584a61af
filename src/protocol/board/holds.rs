//! Which locks stand. A copy of a lock outlives the hold on every branch that never heard of its end.

use super::Branch;
use super::facts::{Facts, Held, Place};
use crate::backlog::ItemId;
use crate::error::Result;
use crate::git::{Commit, Id};
use crate::history::{History, Hold, LockEvent, Origin, order_of, quoted_order};
use crate::ledger::Ending;
use crate::lock::message::{Ended, Verb};
use crate::lock::{Lock, Time};
use crate::protocol::View;

pub struct Judge<'a> {
    pub history: &'a History<'a>,
    pub view: &'a View<'a>,
    pub branches: &'a [Branch],
}

/// The holds that stand, one a holder and the strongest first, and how the others ended.
pub struct Standing {
    pub holds: Vec<Held>,
    pub endings: Vec<Ending>,
    pub lingering: Vec<Ended>,
}

impl Judge<'_> {
    pub fn weigh(&self, id: &ItemId, facts: &Facts) -> Result<Standing> {
        let now = self.view.now;
        let mut endings = Vec::new();
        let (mut holds, mut lingering) = (Vec::new(), Vec::new());
        for mut held in facts.holds.iter().cloned() {
            if let Some(ending) = takeover_of(&held, facts) {
                endings.push(ending);
            } else if !self.has_ended(id, &mut held, facts)? {
                holds.push(held);
            } else if let Some(acquired) = held.acquired.filter(|_| held.lock.is_live(now)) {
                let ended = Ended { lock: held.lock, acquired };
                if !lingering.contains(&ended) {
                    lingering.push(ended);
                }
            }
        }
        holds.sort_by_key(|held| {
            let strength = (
                held.lock.is_live(now),
                held.place == Place::Ledger,
                held.lock.expires,
                held.is_published,
                held.place == Place::Trunk,
            );
            (held.lock.holder.clone(), std::cmp::Reverse(strength))
        });
        holds.dedup_by(|weaker, stronger| weaker.lock.holder == stronger.lock.holder);
        let (mut live, mut expired): (Vec<Held>, Vec<Held>) =
            holds.into_iter().partition(|held| held.lock.is_live(now));
        if live.len() > 1 {
            live.iter_mut().try_for_each(|held| look_up(self.history, held).map(drop))?;
            live.sort_by_key(|held| {
                (!(self.view.is_shared() && held.place == Place::Ledger), held.acquired.unwrap_or(now))
            });
        }
        expired.sort_by_key(|held| std::cmp::Reverse(held.lock.expires));
        let mut events =
            facts.events.iter().map(|event| Ok((self.order(event)?, event))).collect::<Result<Vec<_>>>()?;
        events.sort_by_key(|(order, _)| *order);
        endings.extend(events.into_iter().filter_map(|(_, event)| ending_in(event)));
        endings.extend(facts.record.iter().filter_map(|record| record.ending.clone()));
        endings.sort_by_key(|ending| ending.at);
        Ok(Standing { holds: [live, expired].concat(), endings, lingering })
    }

    fn is_here_or_landed(&self, commit: Id) -> bool {
        let mut having = self.branches.iter().filter(|branch| branch.commits.contains(&commit)).peekable();
        having.peek().is_none() || having.any(|branch| branch.is_current)
    }

    fn order(&self, event: &LockEvent) -> Result<Time> {
        Ok(if event.origin == Origin::Command { order_of(&*self.history.repo.commit(event.commit)?) } else { event.at })
    }

    fn is_followed_by_an_acquire(&self, release: &LockEvent, facts: &Facts) -> Result<bool> {
        let is_acquire = |event: &&LockEvent| event.step.as_ref().is_some_and(|step| step.verb == Verb::Acquired);
        let released = self.order(release)?;
        for acquire in facts.events.iter().filter(is_acquire) {
            if acquire.commit != release.commit && self.order(acquire)? > released {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_ended(&self, id: &ItemId, held: &mut Held, facts: &Facts) -> Result<bool> {
        let holder = held.lock.holder.clone();
        let in_ledger =
            facts.record.iter().filter_map(|record| record.ending.as_ref()).find(|ending| ending.lock.holder == holder);
        let ends = |event: &&LockEvent| ending_in(event).is_some_and(|ending| ending.lock.holder == holder);
        let events: Vec<&LockEvent> = facts.events.iter().filter(ends).collect();
        if held.place == Place::WorkingTree {
            return Ok(in_ledger.is_some_and(|ending| ending.lock == held.lock));
        }
        if held.place == Place::Ledger || (events.is_empty() && in_ledger.is_none()) {
            return Ok(false);
        }
        let Some(hold) = look_up(self.history, held)? else { return Ok(false) };
        let stated = |commit: &Commit, otherwise: Time| {
            Some(order_of(commit)).filter(|order| *order > commit.authored).unwrap_or(otherwise)
        };
        let (began, renewed) = (
            stated(&hold.began, hold.acquired.latest()),
            stated(&hold.renewed, held.set_at.unwrap_or(hold.renewed.authored)),
        );
        // A handoff or override outweighs a refresh that was made without knowing of it.
        let is_in_time = |at: Time, is_transfer: bool| at >= renewed || (is_transfer && at > began);
        if in_ledger.is_some_and(|ending| is_in_time(ending.at, ending.transfer.is_some())) {
            return Ok(true);
        }
        // A squash is dated when it lands, which may be after the end of the very lock that it brings.
        let quoted =
            quoted_order(&hold.renewed, held.found_at.as_ref().map_or(id, |(.., there)| there), &held.lock, began);
        for event in events {
            let is_transfer = event.transfer.is_some();
            let is_takeover = !is_transfer && ending_in(event).is_some_and(|ending| ending.by != holder);
            // A squash is dated long after its release, anyone can type one, and whoever takes over an expired lock
            // may be racing its renewal, so those end no later value.
            let covers = (event.origin == Origin::Command && !is_takeover)
                || (event.before.as_ref().is_some_and(|before| before.expires >= held.lock.expires)
                    && (is_dated(event) || has_passed_through(event, &held.lock, facts)));
            let order = self.order(event)?;
            let ends_the_quoted = event.before.as_ref() == Some(&held.lock) && quoted.is_some_and(|at| order >= at);
            // Until a release lands, the trunk's lock binds every branch but the one that made it. A lock that came to
            // the trunk only after it had been released must not oust whoever has taken the item since.
            let reaches = held.place != Place::Trunk
                || is_transfer
                || self.is_here_or_landed(event.commit)
                || !held.lock.is_live(self.view.now)
                || self.is_followed_by_an_acquire(event, facts)?;
            if covers
                && reaches
                && (is_in_time(order, is_transfer) || ends_the_quoted)
                && !self.history.repo.is_ancestor(event.commit, hold.renewed.id)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A host's squash message quotes lock lines without their dates.
fn is_dated(event: &LockEvent) -> bool {
    event.origin != Origin::Quoted || event.step.as_ref().is_some_and(|step| step.stated_time().is_some())
}

/// Whether the commit's events, up to this one, have this very lock in them.
fn has_passed_through(event: &LockEvent, lock: &Lock, facts: &Facts) -> bool {
    let earlier = facts.events.iter().take_while(|each| !std::ptr::eq(*each, event));
    let mut of_commit = earlier.chain([event]).filter(|each| each.commit == event.commit);
    of_commit.any(|each| each.before.as_ref() == Some(lock))
}

/// Traces a file's lock through history, and fills in its acquire time.
pub fn look_up(history: &History, held: &mut Held) -> Result<Option<Hold>> {
    let Some((commit, file, id)) = &held.found_at else { return Ok(None) };
    let hold = history.hold(*commit, id, file)?;
    held.acquired = hold.as_ref().map(|hold| hold.acquired.latest());
    Ok(hold)
}

/// A live lock that is simply typed over has been stolen, not ended.
pub fn ending_in(event: &LockEvent) -> Option<Ending> {
    let lock = event.before.clone()?;
    let next = event.after.as_ref().map(|after| &after.holder);
    let is_end = next.is_none_or(|next| *next != lock.holder && (event.transfer.is_some() || !lock.is_live(event.at)));
    let by = event.by.as_ref().or(next.filter(|_| event.transfer.is_none())).unwrap_or(&lock.holder).clone();
    is_end.then(|| Ending { lock, at: event.at, by, transfer: event.transfer.clone() })
}

/// Someone else's acquire after the lock had expired, wherever it was made.
fn takeover_of(held: &Held, facts: &Facts) -> Option<Ending> {
    let in_files = facts.events.iter().filter_map(|event| Some((event.after.as_ref()?, event.at)));
    let in_ledger = facts.record.iter().filter_map(|record| Some((record.lock.held()?, record.acquired?)));
    let later =
        in_files.chain(in_ledger).filter(|(lock, at)| lock.holder != held.lock.holder && !held.lock.is_live(*at));
    let (taker, at) = later.min_by_key(|(_, at)| *at)?;
    Some(Ending { lock: held.lock.clone(), at, by: taker.holder.clone(), transfer: None })
}
