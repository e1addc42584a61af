//! Telling items that fail from an agent that fails, as one does at its usage limit. Pure.

use std::time::Duration;

use crate::values::ItemId;

pub const LONGEST: usize = 5;

/// An item, and the reason to count against it.
pub type Failed = (ItemId, Option<String>);

/// Times are measured from the start of the run.
#[derive(Default)]
pub struct Streak {
    /// The failures since the last success. They are counted only once it is clear that the agent works.
    failed: Vec<Failed>,
    /// When the agent was found to fail, and when it last did.
    outage: Option<(Duration, Duration)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pace {
    Full,
    OneAtATime,
    Pause,
    GiveUp,
}

impl Streak {
    /// Gives the items that are cleared of blame, and may be tried again.
    pub fn fail(&mut self, failed: Failed, now: Duration) -> Vec<ItemId> {
        self.failed.push(failed);
        if self.outage.is_none() && self.failed.len() < LONGEST {
            return Vec::new();
        }
        self.outage = Some((self.outage.map_or(now, |(since, _)| since), now));
        self.failed.drain(..).map(|(id, _)| id).collect()
    }

    /// At a success, and at the end of the run. Gives the failures that count.
    pub fn end(&mut self) -> Vec<Failed> {
        std::mem::take(self).failed
    }

    /// Each pause is as long as the outage has been, from two seconds up to five minutes.
    pub fn pace(&self, wait: Option<Duration>, now: Duration) -> Pace {
        let Some((since, last)) = self.outage else { return Pace::Full };
        let Some(end) = wait.map(|wait| since + wait).filter(|end| last < *end) else { return Pace::GiveUp };
        let pause = (last - since).clamp(Duration::from_secs(2), Duration::from_secs(300));
        if now < end.min(last + pause) { Pace::Pause } else { Pace::OneAtATime }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail(streak: &mut Streak, number: usize, at: u64) -> usize {
        streak.fail((ItemId::new(&format!("BL-{number}")), None), Duration::from_secs(at)).len()
    }

    #[test]
    fn four_failures_count_and_five_do_not() {
        for (failures, cleared, counted, pace) in
            [(4, 0, 4, Pace::Full), (5, 5, 0, Pace::GiveUp), (7, 7, 0, Pace::GiveUp)]
        {
            let mut streak = Streak::default();
            assert_eq!((0..failures).map(|number| fail(&mut streak, number, 0)).sum::<usize>(), cleared);
            assert_eq!((streak.pace(None, Duration::ZERO), streak.end().len()), (pace, counted));
        }
    }

    #[test]
    fn a_wait_backs_off_and_has_a_last_try_at_its_end() {
        let mut streak = Streak::default();
        let pace = |streak: &Streak, at| streak.pace(Some(Duration::from_secs(60)), Duration::from_secs(at));
        assert_eq!((0..5).map(|number| fail(&mut streak, number, 10)).last(), Some(5));
        assert_eq!([pace(&streak, 11), pace(&streak, 12)], [Pace::Pause, Pace::OneAtATime]);
        fail(&mut streak, 0, 50);
        assert_eq!([pace(&streak, 69), pace(&streak, 70)], [Pace::Pause, Pace::OneAtATime]);
        fail(&mut streak, 0, 71);
        assert_eq!(pace(&streak, 71), Pace::GiveUp);
    }
}
