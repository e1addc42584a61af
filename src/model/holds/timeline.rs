//! One item's events as a set, so that neither their order nor their copies matter.

use std::collections::{BTreeMap, BTreeSet};

use super::{Basis, End, Event, Hold, How, rank};
use crate::values::{Holder, Lock, Span, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    holds: BTreeSet<Hold>,
    ends: BTreeSet<End>,
}

/// All that a timeline has of one hold.
#[derive(Debug, PartialEq, Eq)]
pub struct HoldHistory<'a> {
    /// The acquire and each refresh, in order. There is at least one.
    pub values: Vec<&'a Hold>,
    /// The value that stands or, once the hold has ended, that stood last.
    pub last: &'a Hold,
    pub end: Option<&'a End>,
}

impl Extend<Event> for Timeline {
    fn extend<I: IntoIterator<Item = Event>>(&mut self, events: I) {
        for event in events {
            match event {
                Event::Held(hold) => self.holds.insert(hold),
                Event::Ended(end) => self.ends.insert(end),
            };
        }
    }
}

impl FromIterator<Event> for Timeline {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut timeline = Timeline::default();
        timeline.extend(events);
        timeline
    }
}

impl Timeline {
    /// Without the ends whose time has not come.
    pub fn due_by(mut self, now: Time) -> Self {
        self.ends.retain(|end| end.is_due(now));
        self
    }

    pub fn ends(&self) -> impl Iterator<Item = &End> + Clone {
        self.ends.iter()
    }

    /// Whether a record made by `time` says that the holder's hold of `acquired` had ended.
    pub fn had_ended(&self, holder: &Holder, acquired: Time, time: Time) -> bool {
        let ends = self.ends.iter().filter(|end| end.how != How::Replaced && end.at <= time);
        ends.filter(|end| end.lock.holder == *holder).any(|end| end.acquired == Some(acquired))
    }

    pub fn has_seen(&self, hold: &Hold) -> bool {
        self.holds.iter().any(|each| each.id() == hold.id() || each.lock == hold.lock)
    }

    /// Whether `end` is about this hold.
    fn names(&self, end: &End, hold: &Hold) -> bool {
        if end.lock.holder != *hold.holder() {
            return false;
        }
        let is_same_lock = end.lock == hold.lock;
        let Some(acquired) = self.acquired_in(end) else {
            return hold.acquired <= end.at || (is_same_lock && hold.basis != Basis::Stated);
        };
        // A copy that lost its acquire time is known by its value, or by turning up while its holder had the item.
        let is_during = end.by == end.lock.holder && (acquired..=end.at).contains(&hold.acquired);
        let is_copy = hold.basis != Basis::Stated && (is_same_lock || is_during);
        // Whoever saw only such a copy names it by a later time.
        acquired == hold.acquired || is_copy || (is_same_lock && acquired > hold.acquired)
    }

    /// The acquire time that an end gives, or else that of the last hold before it that had its lock. An override is
    /// dated by another machine, whose clock may put it before them all.
    fn acquired_in(&self, end: &End) -> Option<Time> {
        let times = self.holds.iter().filter(|hold| hold.lock == end.lock).map(|hold| hold.acquired);
        let by_value = || times.clone().filter(|at| *at <= end.at).max();
        let first = || if let How::Override { .. } = end.how { times.clone().min() } else { None };
        end.acquired.or_else(by_value).or_else(first)
    }

    /// The acquire time for a hold that begins `now`: a holder who was quick gets the next second that is unused.
    pub fn unused_time(&self, holder: &Holder, now: Time) -> Time {
        let begun = self.holds.iter().filter(|hold| hold.holder() == holder).map(|hold| hold.acquired);
        let ended = self.ends.iter().filter(|end| end.lock.holder == *holder).filter_map(|end| end.acquired);
        let used: BTreeSet<Time> = begun.chain(ended).collect();
        used.range(now..).fold(now, |free, at| if *at == free { free + Span::from_seconds(1) } else { free })
    }

    fn ends_of<'a>(&'a self, hold: &Hold) -> impl Iterator<Item = &'a End> {
        self.ends.iter().filter(|end| self.names(end, hold) && end.reaches(hold))
    }

    /// What ended the hold, from the record that tells it best.
    pub fn end_of(&self, hold: &Hold) -> Option<&End> {
        self.ends_of(hold).min_by_key(|end| (end.how == How::Reported, !end.is_dated, end.at))
    }

    /// The first hold to begin after the lock had expired, wherever that was, if its time has come.
    pub fn takeover_of(&self, lock: &Lock, now: Time) -> Option<End> {
        let later = self.holds.iter().filter(|next| Hold::expired_before(lock, next) && next.acquired <= now);
        let taker = later.min_by_key(|next| next.id())?;
        Some(End::new(lock.clone(), taker.acquired, taker.holder().clone(), How::Replaced))
    }

    /// How the holder's latest hold to end did so.
    pub fn last_end_for(&self, holder: &Holder) -> Option<&End> {
        let own = self.ends.iter().filter(|end| end.lock.holder == *holder);
        own.max_by_key(|end| {
            let began = self.acquired_in(end).unwrap_or(end.at);
            (began, !matches!(end.how, How::Reported | How::Replaced), end.how != How::Reported, end.at)
        })
    }

    /// Every hold, in the order in which they began.
    pub fn histories(&self) -> Vec<HoldHistory<'_>> {
        // A lock that turns up with no acquire time of its own is a copy, if an earlier hold had that very lock.
        let mut originals = BTreeMap::new();
        for same in self.holds.iter().collect::<Vec<_>>().chunk_by(|one, other| one.lock == other.lock) {
            let copies = same.iter().filter(|hold| hold.basis != Basis::Stated && hold.acquired > same[0].acquired);
            originals.extend(copies.map(|copy| (copy.id(), same[0].id())));
        }
        let mut by_id: BTreeMap<_, Vec<&Hold>> = BTreeMap::new();
        for hold in &self.holds {
            by_id.entry(*originals.get(&hold.id()).unwrap_or(&hold.id())).or_default().push(hold);
        }
        by_id.into_values().filter_map(|values| self.history(values)).collect()
    }

    fn history<'a>(&'a self, mut values: Vec<&'a Hold>) -> Option<HoldHistory<'a>> {
        // Of equal values, the first that is dated is the original. A later one counts only as a refresh of its own.
        values.sort_by_key(|hold| (&hold.lock, hold.acquired, hold.written.is_none(), hold.written));
        values.dedup_by(|copy, first| copy.lock == first.lock && (copy.written.is_none() || copy.id() != first.id()));
        // Where a squash has dropped a date, expiries give the order.
        let are_dated = values.iter().all(|hold| hold.written.is_some());
        values.sort_by_key(|hold| {
            (hold.written != Some(hold.acquired), are_dated.then_some(hold.written), hold.lock.expires)
        });
        let last = *values.last()?;
        Some(HoldHistory { end: self.end_of(last), last, values })
    }

    /// The holds that are live and that nothing has ended, the winner first.
    pub fn standing(&self, now: Time) -> Vec<&Hold> {
        let open = self.histories().into_iter().filter(|each| each.end.is_none() && each.last.lock.is_live(now));
        rank(open.map(|each| each.last).collect(), |hold| hold)
    }

    /// Whether `earlier` was still running when `later` began. Knowing of an end is enough, whatever the clocks say.
    pub fn overlaps(&self, earlier: &Hold, later: &Hold) -> bool {
        let is_over = |hold: &Hold, by: &Hold| {
            self.ends_of(hold).any(|end| end.at <= by.acquired || matches!(end.how, How::Withdrawal(_)))
        };
        earlier.holder() != later.holder()
            && earlier.id() < later.id()
            && earlier.lock.is_live(later.acquired)
            && !is_over(earlier, later)
            && !is_over(later, earlier)
    }
}
