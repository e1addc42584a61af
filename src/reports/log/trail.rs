//! One subject's holds, told as events, with the collisions between them. Pure.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::mark::{ItemHistory, Mark, Source, Subject};
use super::replay::{self, Moment, Replayed};
use super::report::{Ending, Event, EventKind, HoldEnd, HoldReport, Outcome};
use crate::model::holds::{self, End, How, Reason, Timeline};
use crate::values::message::Verb;
use crate::values::{Holder, Span, Time};

/// Each event comes with its rank.
pub fn tell(subject: &Subject, history: &ItemHistory, ttl: Span, now: Time) -> (Vec<(usize, Event)>, Vec<HoldReport>) {
    let events = |in_ledger: bool| {
        let marks = history.marks.iter().filter(move |mark| (mark.source == Source::Ledger) == in_ledger);
        marks.map(|mark| mark.event.clone())
    };
    // What the ledger has dropped is gone, whatever the date of the commit.
    let mut timeline = events(false).collect::<Timeline>().due_by(now);
    timeline.extend(events(true));
    let holds = replay::holds(&timeline, &history.marks, ttl);
    let mut builder = EventBuilder { subject, events: Vec::new(), collided: FxHashSet::default() };
    let (mut previous, mut running) = (None, Vec::<&Replayed>::new());
    let mut granted = Vec::new();
    for (index, each) in holds.iter().enumerate() {
        let holder = each.hold.holder();
        running.retain(|earlier| earlier.until() >= each.start.at);
        if let Some((End { how: How::Withdrawal(winner), .. }, moment)) = &each.end {
            // A race that was backed out of is a collision and nothing else: the hold was never granted.
            let is_mutual = |other: &&Replayed| {
                other.hold.holder() == winner && builder.collided.contains(&(other.hold.id(), holder))
            };
            if !running.iter().any(is_mutual) {
                builder.collision(each.hold.id(), winner, &Moment { rank: moment.rank, ..each.start });
            }
        } else {
            builder.start(each, previous);
            for earlier in running.iter().filter(|earlier| collide(&timeline, earlier, each)) {
                builder.collided.insert((earlier.hold.id(), holder));
                builder.collision(each.hold.id(), earlier.hold.holder(), &each.start);
            }
            builder.sequel(each);
            let report = report(subject, each, &holds[index + 1..], history, now);
            builder.end_with(report.ending.clone());
            granted.push(report);
            previous = Some(each);
        }
        running.push(each);
    }
    // A loser notice may be all that is left of a race.
    for (mark, end) in history.marks.iter().filter_map(|mark| Some((mark, mark.end()?))) {
        if let (How::Outraced, Some(at)) = (&end.how, end.acquired) {
            let moment = Moment { mark, rank: mark.rank, at, is_approximate: false };
            builder.collision((at, &end.lock.holder), &end.by, &moment);
        }
    }
    (builder.in_order(), granted)
}

/// Whether `next` has the item in place of `each`, though this machine's clock may be behind that. The ledger has an
/// order of its own; on branches, a takeover counts for as long as it runs.
fn displaces(next: &Replayed, each: &Replayed, now: Time) -> bool {
    if [next, each].iter().all(|hold| hold.start.mark.source == Source::Ledger) {
        return next.start.rank > each.start.rank && !each.hold.lock.is_live(next.start.at);
    }
    next.end.is_none()
        && next.hold.lock.is_live(now)
        && holds::winner(each.hold, next.hold) == (next.hold, Reason::TookOver)
}

/// The ledger has one holder at a time whatever the clocks say, unless a lock there was written over.
fn collide(timeline: &Timeline, earlier: &Replayed, later: &Replayed) -> bool {
    let was_written_over = earlier.how() == Some(&How::Replaced) && earlier.until() == later.start.at;
    let are_in_ledger = [earlier, later].iter().all(|each| each.start.mark.source == Source::Ledger);
    let overlap = timeline.overlaps(earlier.hold, later.hold) || timeline.overlaps(later.hold, earlier.hold);
    was_written_over || (overlap && earlier.until() > later.start.at && !are_in_ledger)
}

fn report(subject: &Subject, each: &Replayed, later: &[Replayed], history: &ItemHistory, now: Time) -> HoldReport {
    let (lock, from) = (&each.hold.lock, each.start.at);
    let ended = each.end.as_ref().map(|(end, _)| match end.how {
        How::Release if end.by != lock.holder => HoldEnd::Swept,
        How::Release | How::Reported => HoldEnd::Released,
        How::Handoff => HoldEnd::HandedOff,
        How::Override { .. } => HoldEnd::Overridden,
        How::Withdrawal(_) => HoldEnd::Withdrawn,
        How::Outraced | How::Replaced => HoldEnd::Lost,
    });
    let end = match ended.zip(each.end.as_ref()) {
        Some((end, (_, moment))) if lock.is_live(moment.at) || moment.is_approximate => end,
        None if lock.is_live(now) && !later.iter().any(|next| displaces(next, each, now)) => HoldEnd::Live,
        _ => HoldEnd::Expired,
    };
    let is_resumed = || later.iter().any(|next| next.hold.holder() == &lock.holder);
    let was_left = ended.map_or_else(|| !is_resumed(), |end| end == HoldEnd::Swept);
    let closing = history.closings.iter().rfind(|(at, _)| (from..=each.until()).contains(at));
    let released = if ended == Some(HoldEnd::Released) { each.end.as_ref() } else { None };
    // Whoever closes the item in its file, and then only lets go of the lock, has given nothing up.
    let outcome = released.and_then(|(_, moment)| moment.mark.outcome.clone()).map(|left| match closing {
        Some((at, status)) if left.status.is_none() && *at > from => Outcome::leaving(status.clone()),
        _ => left,
    });
    let until = if end == HoldEnd::Live { now.max(from) } else { each.until() };
    HoldReport {
        item: subject.to_string(),
        claim: matches!(subject, Subject::Claim(..)),
        holder: lock.holder.clone(),
        from,
        until,
        ending: Ending { end, held_seconds: (until - from).seconds(), outcome },
        forgotten: was_left && (end != HoldEnd::Live || closing.is_some()),
    }
}

struct EventBuilder<'a> {
    subject: &'a Subject,
    /// Hold by hold.
    events: Vec<(usize, Event)>,
    /// Each hold, by its acquire time and holder, and a holder that it has collided with.
    collided: FxHashSet<((Time, &'a Holder), &'a Holder)>,
}

impl<'a> EventBuilder<'a> {
    fn is_claim(&self) -> bool {
        matches!(self.subject, Subject::Claim(..))
    }

    fn start(&mut self, each: &Replayed, previous: Option<&Replayed>) {
        let (Mark { follows, verb, .. }, holder, began) = (each.start.mark, each.hold.holder(), each.start.at);
        let abandoned = previous.filter(|earlier| {
            let ended_by_then = earlier.end.as_ref().is_some_and(|(_, moment)| moment.at <= began);
            earlier.hold.holder() != holder && !earlier.hold.lock.is_live(began) && !ended_by_then
        });
        let transfer = follows.as_ref().filter(|end| matches!(end.how, How::Handoff | How::Override { .. }));
        let (kind, other) = match (transfer, abandoned) {
            (Some(end), _) if end.how == How::Handoff => (EventKind::Handoff, Some(&end.lock.holder)),
            (Some(end), _) => (EventKind::Override, Some(&end.lock.holder)),
            _ if *verb == Some(Verb::Refreshed) => (EventKind::Refresh, None),
            _ if self.is_claim() => (EventKind::Claim, None),
            (_, Some(earlier)) => (EventKind::Takeover, Some(earlier.hold.holder())),
            (_, None) => (EventKind::Acquire, None),
        };
        let event = Event { other: other.cloned(), ..self.event(kind, holder, &each.start, transfer) };
        self.events.push((each.start.rank, event));
    }

    /// The refreshes and the end. A handoff is told with the hold that it begins.
    fn sequel(&mut self, each: &Replayed) {
        let holder = each.hold.holder();
        for moment in &each.refreshes {
            let event = self.event(EventKind::Refresh, holder, moment, None);
            // The claim of a silent holder is made to expire when somebody else needs it.
            if !(self.is_claim() && event.expires <= Some(event.at)) {
                self.events.push((moment.rank, event));
            }
        }
        let Some((end, moment)) = &each.end else { return };
        let kind = match end.how {
            How::Override { .. } if !moment.mark.is_followed => EventKind::Override,
            How::Release if self.is_claim() => EventKind::Unclaim,
            How::Release => EventKind::Release,
            _ => return,
        };
        self.events.push((moment.rank, self.event(kind, holder, moment, Some(end))));
    }

    /// Marks the last event of the hold that has just been told.
    fn end_with(&mut self, ending: Ending) {
        if let Some((_, last)) = self.events.iter_mut().rfind(|(_, event)| event.kind != EventKind::Collision) {
            last.ending = Some(ending);
        }
    }

    /// Told once, however many records it has left.
    fn collision(&mut self, second: (Time, &'a Holder), first: &'a Holder, moment: &Moment) {
        if self.collided.insert((second, first)) {
            let event = self.event(EventKind::Collision, second.1, moment, None);
            self.events.push((moment.rank, Event { other: Some(first.clone()), expires: None, intent: None, ..event }));
        }
    }

    fn event(&self, kind: EventKind, holder: &Holder, moment: &Moment, end: Option<&End>) -> Event {
        let reason =
            end.and_then(|end| if let How::Override { reason } = &end.how { Some(reason.clone()) } else { None });
        let hold = if let holds::Event::Held(hold) = &moment.mark.event { Some(hold) } else { None };
        Event {
            kind,
            item: self.subject.to_string(),
            holder: holder.clone(),
            at: moment.at,
            commit: moment.mark.commit.id.to_string(),
            expires: hold.map(|hold| hold.lock.expires),
            other: None,
            by: end.map(|end| end.by.clone()).filter(|by| by != holder || reason.is_some()),
            reason,
            intent: hold.and(moment.mark.intent.clone()),
            approximate: moment.is_approximate,
            ending: None,
        }
    }

    /// Events of one instant keep the order of their holds, among the ranks that they have between them.
    fn in_order(self) -> Vec<(usize, Event)> {
        let ranks = self.events.iter().map(|(rank, event)| (event.at, *rank)).sorted();
        let events = self.events.into_iter().map(|(_, event)| event).sorted_by_key(|event| event.at);
        ranks.map(|(_, rank)| rank).zip(events).collect()
    }
}
