//! One subject's holds as its timeline has them, each with the marks that tell it best and their times. Pure.

use std::collections::BTreeMap;

use super::mark::{Mark, Source};
use crate::model::holds::{End, Event, Hold, HoldHistory, How, Timeline};
use crate::values::message::Verb;
use crate::values::{Span, Time};

/// A mark, and when it happened.
pub struct Moment<'a> {
    pub mark: &'a Mark,
    /// The lowest rank of any copy: a squash on the trunk shows what came after it, which its own branch cannot.
    pub rank: usize,
    pub at: Time,
    /// Whether `at` is an estimate.
    pub is_approximate: bool,
}

pub struct Replayed<'a> {
    pub hold: &'a Hold,
    pub start: Moment<'a>,
    pub refreshes: Vec<Moment<'a>>,
    pub end: Option<(&'a End, Moment<'a>)>,
}

impl Replayed<'_> {
    /// When it ceased to bind, or will.
    pub fn until(&self) -> Time {
        let ended = self.end.iter().map(|(_, moment)| moment.at);
        ended.fold(self.hold.lock.expires, Time::min).max(self.start.at)
    }

    pub fn how(&self) -> Option<&How> {
        self.end.as_ref().map(|(end, _)| &end.how)
    }
}

type Copies<'a> = BTreeMap<&'a Event, Vec<&'a Mark>>;

/// The holds, in the order in which they began. `ttl` is how long a lock usually lasts.
pub fn holds<'a>(timeline: &'a Timeline, marks: &'a [Mark], ttl: Span) -> Vec<Replayed<'a>> {
    let mut copies = Copies::new();
    marks.iter().for_each(|mark| copies.entry(&mark.event).or_default().push(mark));
    // Typing over a live lock ends no hold for the rules, but its holder has lost it all the same.
    let thefts =
        marks.iter().filter(|mark| matches!(mark.source, Source::Ledger | Source::Typed)).filter_map(Mark::end);
    let thefts: Vec<&End> = thefts.filter(|end| end.how == How::Replaced && end.lock.is_live(end.at)).collect();
    let mut holds: Vec<Replayed> =
        timeline.histories().into_iter().filter_map(|each| replay(each, &copies, &thefts, ttl)).collect();
    // Of holds that began at one instant, one that also ended then came first.
    holds.sort_by_key(|each| (each.start.at, each.until() > each.start.at, each.start.rank));
    // A release that a squash left undated came no later than the next acquire.
    for index in 1..holds.len() {
        let next = holds[index].start.at;
        let undated = holds[index - 1].end.as_mut().filter(|(_, moment)| moment.is_approximate);
        undated.into_iter().for_each(|(_, moment)| moment.at = moment.at.min(next));
    }
    holds
}

fn replay<'a>(history: HoldHistory<'a>, copies: &Copies<'a>, thefts: &[&'a End], ttl: Span) -> Option<Replayed<'a>> {
    let mut told: Vec<(&Hold, Moment)> = Vec::new();
    for value in history.values {
        let estimate = || match told.last() {
            Some((earlier, moment)) => {
                let as_before = value.lock.expires.seconds() - (earlier.lock.expires - moment.at).seconds();
                Time::from_seconds(as_before).min(earlier.lock.expires).max(moment.at)
            }
            None => value.lock.expires - ttl,
        };
        let at = value.written.unwrap_or_else(estimate);
        for moment in moments(copies, &Event::Held(value.clone()), at, value.written.is_some()) {
            let is_new = told.last().is_none_or(|(earlier, _)| earlier.lock != value.lock);
            if is_new || moment.mark.verb == Some(Verb::Refreshed) {
                told.push((value, moment));
            }
        }
    }
    let mut told = told.into_iter().map(|(_, moment)| moment);
    let (start, hold) = (told.next()?, history.last);
    let end = history.end.or_else(|| thefts.iter().copied().find(|end| end.lock == hold.lock && end.at >= start.at));
    let told_end = |end: &End| moments(copies, &Event::Ended(end.clone()), end.at, end.is_dated).into_iter().next();
    let end = end.zip(end.and_then(told_end));
    Some(Replayed { hold, start, refreshes: told.collect(), end })
}

/// The mark that tells an event best. The ledger keeps no copies, so there each one counts.
fn moments<'a>(copies: &Copies<'a>, event: &Event, at: Time, is_dated: bool) -> Vec<Moment<'a>> {
    let mut marks = copies.get(event).cloned().unwrap_or_default();
    let lowest = marks.iter().map(|mark| mark.rank).min().unwrap_or_default();
    marks.sort_by_key(|mark| (mark.source, mark.commit.committed, mark.rank));
    marks.truncate(marks.iter().filter(|mark| mark.source == Source::Ledger).count().max(1));
    let moment = |mark: &'a Mark| Moment {
        mark,
        rank: if mark.source == Source::Ledger { mark.rank } else { lowest },
        at: if is_dated { at } else { at.min(mark.commit.authored) },
        is_approximate: !is_dated || (mark.commit.is_boundary && mark.source == Source::Typed),
    };
    marks.into_iter().map(moment).collect()
}
