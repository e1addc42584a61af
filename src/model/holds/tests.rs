//! The timeline's laws, on made-up logs of one item in which every clock may be wrong.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::property;
use crate::values::{Holder, Lock, Time};

const CASES: u32 = 2000;
const NAMES: [&str; 3] = ["ann-1", "ben-1", "cy-1"];

fn minute(count: i64) -> Time {
    Time::from_seconds(1_800_000_000 + count * 60)
}

/// An acquire, its refreshes, and perhaps an end that names the last of them.
#[derive(Clone, Debug)]
struct SideLog {
    holder: &'static str,
    acquired: i64,
    refreshes: Vec<i64>,
    end: Option<(How, i64)>,
}

impl SideLog {
    fn last(&self) -> Hold {
        self.values().pop().unwrap()
    }

    fn values(&self) -> Vec<Hold> {
        let times = self.refreshes.iter().scan(self.acquired, |at, wait| Some(*at + wait).inspect(|next| *at = *next));
        let lock = |at: i64| Lock { holder: Holder::as_typed(self.holder), expires: minute(at + 120) };
        let value = |at: i64| Hold { written: Some(minute(at)), ..Hold::new(lock(at), minute(self.acquired)) };
        [self.acquired].into_iter().chain(times).map(value).collect()
    }

    fn events(&self) -> Vec<Event> {
        let last = self.last();
        let end = self.end.clone().map(|(how, at)| End {
            acquired: Some(last.acquired),
            ..End::new(last.lock.clone(), minute(at), last.holder().clone(), how)
        });
        self.values().into_iter().map(Event::Held).chain(end.map(Event::Ended)).collect()
    }
}

/// Each holder's holds begin at different times and have different expiries.
fn logs() -> impl Strategy<Value = Vec<SideLog>> {
    let hows = vec![How::Release, How::Handoff, How::Override { reason: "away".into() }, How::Reported];
    let story = (select(&NAMES[..]), 0..40i64, vec(1..10i64, 0..3), proptest::option::of((select(hows), -300..600i64)));
    vec(story, 1..6).prop_map(|all| {
        let story = |(index, (holder, start, waits, end)): (usize, (_, i64, Vec<i64>, _))| {
            let refreshes = waits.iter().map(|wait| wait * 6).collect();
            SideLog { holder, acquired: start * 6 + index as i64, refreshes, end }
        };
        all.into_iter().enumerate().map(story).collect()
    })
}

fn events(logs: &[SideLog]) -> Vec<Event> {
    logs.iter().flat_map(SideLog::events).collect()
}

/// What a host's squash, made at minute 500, leaves of an event.
fn squashed(event: &Event) -> Event {
    match event.clone() {
        Event::Held(hold) => Event::Held(Hold { written: hold.written.filter(|at| *at == hold.acquired), ..hold }),
        Event::Ended(end) => Event::Ended(End { at: minute(500), is_dated: false, ..end }),
    }
}

fn standing(events: impl IntoIterator<Item = Event>, now: i64) -> Vec<(Time, Lock)> {
    let timeline: Timeline = events.into_iter().collect();
    timeline.standing(minute(now)).into_iter().map(|hold| (hold.acquired, hold.lock.clone())).collect()
}

#[test]
fn a_hold_stands_until_it_expires_or_an_end_names_it_whatever_its_date() {
    property::check(CASES, (logs(), 0..400i64), |(logs, now)| {
        let open = logs.iter().filter(|story| story.end.is_none()).map(SideLog::last);
        let mut expected: Vec<_> =
            open.filter(|hold| hold.lock.is_live(minute(now))).map(|hold| (hold.acquired, hold.lock)).collect();
        let mut found = standing(events(&logs), now);
        expected.sort();
        found.sort();
        assert_eq!(found, expected);
    });
}

#[test]
fn neither_order_nor_copies_nor_squashes_change_who_holds_it() {
    let copied = logs().prop_flat_map(|logs| {
        let all = events(&logs);
        (Just(all.clone()), Just(all.clone()).prop_shuffle(), vec(0..4u8, all.len()), 0..400i64)
    });
    property::check(CASES, copied, |(all, shuffled, fates, now)| {
        let met = shuffled.into_iter().zip(fates).flat_map(|(event, fate)| match fate {
            0 => vec![event],
            1 => vec![event.clone(), event],
            2 => vec![squashed(&event)],
            _ => vec![squashed(&event), event],
        });
        assert_eq!(standing(met, now), standing(all, now));
    });
}

#[test]
fn the_winner_does_not_depend_on_who_is_asked_first() {
    property::check(CASES, logs(), |logs| {
        let holds: Vec<Hold> = logs.iter().map(SideLog::last).collect();
        let (first, last) = (&holds[0], &holds[holds.len() - 1]);
        assert_eq!(winner(first, last), winner(last, first));
        assert_eq!(rank(vec![first, last], |hold| hold)[0], winner(first, last).0);
        assert_eq!(rank(holds.iter().rev().collect(), |hold| *hold), rank(holds.iter().collect(), |hold| *hold));
    });
}

#[test]
fn the_earlier_acquire_wins_unless_it_had_expired() {
    let hold = |holder, acquired| SideLog { holder, acquired, refreshes: Vec::new(), end: None }.last();
    let (ann, ben) = (hold("ann-1", 0), hold("ben-1", 0));
    assert_eq!(winner(&ben, &ann), (&ann, Reason::Name));
    assert_eq!(winner(&hold("ann-1", 119), &ben), (&ben, Reason::AcquiredFirst));
    assert_eq!(winner(&hold("ann-1", 120), &ben), (&hold("ann-1", 120), Reason::TookOver));
}

#[test]
fn a_takeover_counts_once_its_time_has_come() {
    let hold = |holder, acquired| SideLog { holder, acquired, refreshes: Vec::new(), end: None }.last();
    let timeline: Timeline = [Event::Held(hold("ben-1", 300))].into_iter().collect();
    let taker = |now| timeline.takeover_of(&hold("ann-1", 0).lock, minute(now)).map(|end| end.by.to_string());
    assert_eq!((taker(299), taker(300)), (None, Some("ben-1".into())));
}
