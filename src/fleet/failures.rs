//! Counting failed tries, and telling items that fail from an agent that fails, as one does at its usage limit.

use std::num::NonZeroU8;
use std::time::Duration;

use super::report::{Job, JobOutcome};
use crate::backlog::StatusChange;
use crate::commands::write::{self, Move, Plan};
use crate::commands::{Reads, Remarks, Session};
use crate::model::record::{Failure, Tries};
use crate::observe::Scope;
use crate::values::{ItemId, Result, Status};

pub const LONGEST: usize = 5;

/// An item, and the reason to count against it.
type Failed = (ItemId, Option<String>);
/// An item, and the number of one of its failed tries.
pub type Try = (ItemId, usize);

/// What a run has tried, and what has failed. Times are measured from the start of the run.
#[derive(Default)]
pub struct Tally {
    pub tried: Vec<ItemId>,
    /// Each try whose work did not land goes back to the agent once.
    pub reworked: Vec<Try>,
    /// The failures since the last success. They are counted only once it is clear that the agent works.
    streak: Vec<Failed>,
    /// When the agent was found to fail, and when it last did.
    outage: Option<(Duration, Duration)>,
    uncounted: Vec<Failed>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pace {
    Full,
    OneAtATime,
    Pause,
    GiveUp,
}

impl Tally {
    pub fn note(&mut self, job: &Job, now: Duration) {
        if job.reason.is_some() || job.problem.is_some() {
            self.fail((job.item.id.clone(), job.reason.clone()), now);
        } else if job.outcome != JobOutcome::Interrupted {
            self.end_streak();
        }
    }

    /// Once the agent is found to fail, the items are cleared of blame, and may be tried again.
    fn fail(&mut self, failed: Failed, now: Duration) {
        self.streak.push(failed);
        if self.outage.is_some() || self.streak.len() >= LONGEST {
            self.outage = Some((self.outage.map_or(now, |(since, _)| since), now));
            for (cleared, _) in self.streak.drain(..) {
                self.tried.retain(|id| *id != cleared);
                self.reworked.retain(|(id, _)| *id != cleared);
            }
        }
    }

    /// At a success, and at the end of the run. Says whether the streak had failures, which now count.
    pub fn end_streak(&mut self) -> bool {
        let has_failures = !self.streak.is_empty();
        self.uncounted.append(&mut self.streak);
        self.outage = None;
        has_failures
    }

    /// The work of an item's last try did not land, so the next count blocks it.
    pub fn give_up(&mut self, last: Try) {
        self.uncounted.push((last.0.clone(), None));
        self.reworked.push(last);
    }

    /// Each pause is as long as the outage has been, from two seconds up to five minutes.
    pub fn pace(&self, wait: Option<Duration>, now: Duration) -> Pace {
        let Some((since, last)) = self.outage else { return Pace::Full };
        let Some(end) = wait.map(|wait| since + wait).filter(|end| last < *end) else { return Pace::GiveUp };
        let pause = (last - since).clamp(Duration::from_secs(2), Duration::from_secs(300));
        if now < end.min(last + pause) { Pace::Pause } else { Pace::OneAtATime }
    }

    /// Adds each reason to its item's failed tries, and blocks the items that have had all of theirs. No file is written.
    pub fn count(&mut self, session: &Session, attempts: NonZeroU8) -> Result<()> {
        if self.uncounted.is_empty() {
            return Ok(());
        }
        write::publish(session, Reads::Backlog, |view| {
            let snapshot = session.snapshot(view, Scope::All)?;
            let mut moves = Vec::new();
            for (id, reason) in &self.uncounted {
                let Some(state) = snapshot.get(id).filter(|state| !state.status.is_closed()) else { continue };
                let before = state.record.as_ref().map(|record| record.tries.clone()).unwrap_or_default();
                let mut tries = before.clone();
                reason.iter().for_each(|reason| tries.add(Failure { at: view.now, tip: None, reason: reason.clone() }));
                // Someone may have taken it since, or handed in new work.
                let has_new_work = state.is_awaited() && snapshot.stuck(state)?.is_none();
                let is_idle = state.live(view.now).next().is_none() && !has_new_work;
                let mut change = Move { confirms: false, ..Move::keeping_lock(state, StatusChange::Keep) };
                if is_idle && tries.counted().len() >= attempts.get().into() {
                    change.remarks = Remarks { blocker: Tries::summary(&tries.failures), ..Remarks::default() };
                    (change.status, tries.is_spent) = (StatusChange::Set(Status::Blocked), true);
                }
                moves.extend((tries != before).then_some(Move { tries: Some(tries), ..change }));
            }
            Ok(((!moves.is_empty()).then(|| write::propose_moves(session, view, &Plan::of(moves))).transpose()?, ()))
        })?;
        self.uncounted.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the number of items that this clears of blame.
    fn fail(tally: &mut Tally, number: usize, at: u64) -> usize {
        let id = ItemId::new(&format!("BL-{number}"));
        tally.tried.push(id.clone());
        let before = tally.tried.len();
        tally.fail((id, None), Duration::from_secs(at));
        before - tally.tried.len()
    }

    #[test]
    fn four_failures_count_and_five_do_not() {
        for (failures, cleared, counted, pace) in
            [(4, 0, 4, Pace::Full), (5, 5, 0, Pace::GiveUp), (7, 7, 0, Pace::GiveUp)]
        {
            let mut tally = Tally::default();
            assert_eq!((0..failures).map(|number| fail(&mut tally, number, 0)).sum::<usize>(), cleared);
            assert_eq!(tally.pace(None, Duration::ZERO), pace);
            assert_eq!((tally.end_streak(), tally.uncounted.len()), (counted > 0, counted));
        }
    }

    #[test]
    fn a_wait_backs_off_and_has_a_last_try_at_its_end() {
        let mut tally = Tally::default();
        let pace = |tally: &Tally, at| tally.pace(Some(Duration::from_secs(60)), Duration::from_secs(at));
        assert_eq!((0..5).map(|number| fail(&mut tally, number, 10)).last(), Some(5));
        assert_eq!([pace(&tally, 11), pace(&tally, 12)], [Pace::Pause, Pace::OneAtATime]);
        fail(&mut tally, 0, 50);
        assert_eq!([pace(&tally, 69), pace(&tally, 70)], [Pace::Pause, Pace::OneAtATime]);
        fail(&mut tally, 0, 71);
        assert_eq!(pace(&tally, 71), Pace::GiveUp);
    }
}
