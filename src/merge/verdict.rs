//! The lock rule: which side supplies Lock, Status and Test when both changed them.
//! `docs/reference/merge-rules.md` has its table.

use super::evidence::{Ahead, Evidence, SideLog, Stint};
use super::{Side, Sides};
use crate::backlog::{Field, Notice, Unit};
use crate::model::holds::{Basis, Hold, How, Reason, winner};
use crate::values::{Holder, Lock, LockValue, Status};

/// Where one field's value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pick {
    /// The three-way rule.
    #[default]
    Ordinary,
    /// The three-way rule, with this side's value in place of a conflict.
    Favouring(Side),
    From(Side),
    /// A conflict wherever the sides differ, so that whoever resolves it picks a whole unit.
    Open,
}

impl Pick {
    /// The side that supplies the value, or `None` for a conflict.
    pub fn side<T: PartialEq>(self, values: &Sides<T>) -> Option<Side> {
        match self {
            Pick::Ordinary => values.prevailing(),
            Pick::Favouring(side) => values.prevailing().or(Some(side)),
            Pick::From(side) => Some(side),
            Pick::Open => (values.ours == values.theirs).then_some(Side::Ours),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub lock: Pick,
    pub status: Pick,
    pub test: Pick,
    pub notice: Option<Notice>,
    pub reason: String,
}

impl Verdict {
    fn whole(pick: Pick, reason: String) -> Self {
        Verdict { lock: pick, status: pick, test: pick, notice: None, reason }
    }

    fn stands(side: Side, reason: String) -> Self {
        Verdict::whole(Pick::From(side), reason)
    }

    /// `side` has won a race, and the loser gets a notice.
    fn awards(side: Side, lost: &Hold, won: &Hold, reason: String) -> Self {
        let (loser, winner) = (lost.holder().clone(), won.holder().clone());
        let notice = Some(Notice { loser, lost_acquired: lost.acquired, winner, won_acquired: won.acquired });
        Verdict { notice, ..Verdict::stands(side, reason) }
    }

    fn lock_only(side: Side, reason: String) -> Self {
        Verdict { lock: Pick::From(side), ..Verdict::whole(Pick::Ordinary, reason) }
    }

    pub fn pick(&self, field: Option<Field>) -> Pick {
        match field {
            Some(Field::Lock) => self.lock,
            Some(Field::Status) => self.status,
            Some(Field::Test) => self.test,
            _ => Pick::Ordinary,
        }
    }

    pub fn is_open(&self) -> bool {
        self.lock == Pick::Open
    }
}

/// `None` where the fields merge as any others do. `inquire` is called only if a side holds a lock.
pub fn decide(units: Sides<&Unit>, inquire: impl FnOnce() -> Evidence) -> Option<Verdict> {
    match (&units.ours.lock, &units.theirs.lock) {
        _ if !units.clash() => None,
        (LockValue::Unreadable(_), _) | (_, LockValue::Unreadable(_)) => None,
        (LockValue::Free, LockValue::Free) => both_free(units),
        _ => {
            let evidence = inquire();
            let case = Case { units, logs: evidence.logs.as_ref(), gap: &evidence.gap };
            let now = case.verdict()?;
            Some(evidence.ahead.as_ref().and_then(|ahead| case.looking_ahead(&now, ahead)).unwrap_or(now))
        }
    }
}

fn both_free(units: Sides<&Unit>) -> Option<Verdict> {
    let was_held = units.base.lock.held().is_some();
    let is_returned = |status: &Status| *status == Status::Ready || (was_held && *status == Status::Backlog);
    let is_finisher = |side: &Side| units[*side].status.is_finished() && is_returned(&units[side.other()].status);
    let side = Side::BOTH.into_iter().find(is_finisher)?;
    let reason = format!("`{}` stands over the return to `{}`", units[side].status, units[side.other()].status);
    if was_held {
        return Some(Verdict::stands(side, reason));
    }
    // With no lock involved, two testers who disagree need a person.
    let is_status_alone = units.map(|unit| &unit.status).clash() && !units.map(|unit| &unit.test).clash();
    is_status_alone.then(|| Verdict { status: Pick::From(side), reason, ..Verdict::default() })
}

#[derive(Clone, Copy)]
struct Case<'a> {
    units: Sides<&'a Unit>,
    logs: Sides<&'a SideLog>,
    gap: &'a str,
}

impl<'a> Case<'a> {
    fn verdict(&self) -> Option<Verdict> {
        Some(match (self.units.ours.lock.held(), self.units.theirs.lock.held()) {
            (None, None) => return both_free(self.units),
            (Some(ours), Some(theirs)) if ours == theirs => return None,
            (Some(ours), Some(theirs)) => self.two_locks(Sides { base: ours, ours, theirs }),
            (Some(lock), None) => self.one_free(Side::Ours, lock),
            (None, Some(lock)) => self.one_free(Side::Theirs, lock),
        })
    }

    /// Who holds the item after a verdict, if it settles that.
    fn holder_after(&self, verdict: &Verdict) -> Option<Option<&'a Holder>> {
        verdict.lock.side(&self.units.map(|unit| &unit.lock)).map(|side| self.holder(side))
    }

    fn holder(&self, side: Side) -> Option<&'a Holder> {
        self.units[side].lock.holder()
    }

    /// A rebase replays a branch one commit at a time, but must end with the holder that a merge would give. This is
    /// the verdict that leads there, if `now` does not.
    fn looking_ahead(&self, now: &Verdict, ahead: &Ahead) -> Option<Verdict> {
        let units = Sides { base: &ahead.base, ours: self.units.ours, theirs: &ahead.theirs };
        let whole = Case { units, logs: ahead.logs.as_ref(), gap: self.gap };
        if self.is_untouched(Side::Ours) && !whole.is_untouched(Side::Ours) {
            // The lock on our side is the branch's own, from an earlier commit.
            return None;
        }
        let (ours, replayed) = (self.holder(Side::Ours), self.holder(Side::Theirs));
        let keep_ours = || {
            let kept = ours.map_or("it stays free".into(), |holder| format!("{holder} keeps it"));
            Verdict::stands(Side::Ours, format!("{kept}, as in a merge of the whole branch"))
        };
        let end = if units.changed(Side::Theirs) { whole.verdict() } else { Some(keep_ours()) };
        let last_holder = end.as_ref().map_or(Some(ours), |end| whole.holder_after(end));
        if ahead.theirs == *self.units.theirs {
            return if self.holder_after(now) == Some(last_holder?) { None } else { end };
        }
        let acquired = self.logs.theirs.acquired();
        let lasts =
            replayed.is_some() && replayed == whole.holder(Side::Theirs) && acquired == whole.logs.theirs.acquired();
        if lasts && ours.is_some() && ours != replayed {
            return end;
        }
        let mut stints = whole.logs.theirs.stints.iter().filter(|stint| !stint.left.is_finished());
        let is_given_up = stints.any(|stint| Some(&stint.holder) == replayed && stint.acquired == acquired);
        let competes = now.is_open() || now.notice.is_some();
        // Once the sides agree on the lock, git applies the later commits without asking.
        let must_stay = ours != whole.holder(Side::Theirs) && last_holder.map_or(ours.is_some(), |last| last == ours);
        ((is_given_up && competes) || (must_stay && now.lock != Pick::From(Side::Ours))).then(keep_ours)
    }

    /// Whether the side has the very lock that the base has.
    fn is_untouched(&self, side: Side) -> bool {
        self.units[side].lock == self.units.base.lock
    }

    /// Whether the other side has never seen this side's hold: it follows one that this side ended or, by an acquire's
    /// own word, all that the other did.
    fn is_new_hold(&self, side: Side) -> bool {
        let (log, elsewhere) = (self.logs[side], &self.logs[side.other()].stints);
        let began = || elsewhere.iter().map(|stint| stint.acquired);
        let stated = log.hold.as_ref().filter(|hold| hold.basis == Basis::Stated).map(|hold| hold.acquired);
        let is_later = began().max().is_some_and(|last| last < stated);
        (!log.stints.is_empty() || is_later) && began().all(|at| at.is_some() && at != log.acquired())
    }

    /// The lock of `side` goes, without having lost a race. What that side changed beside the lock is kept if it can be.
    fn ended(&self, side: Side, reason: String) -> Verdict {
        let stands = side.other();
        let is_undone = self.units[side].status.is_finished() && self.units[stands].status.is_unstarted();
        if is_undone {
            Verdict { status: Pick::From(side), test: Pick::Favouring(side), ..Verdict::stands(stands, reason) }
        } else if self.is_untouched(side) {
            Verdict { lock: Pick::From(stands), ..Verdict::whole(Pick::Favouring(stands), reason) }
        } else {
            Verdict::stands(stands, reason)
        }
    }

    /// The verdict if the hold of `side` has ended.
    fn if_ended(&self, side: Side, lock: &Lock) -> Option<Verdict> {
        let log = self.logs[side];
        let end = log.timeline.end_of(log.hold.as_ref()?)?;
        let how = match end.how {
            How::Release | How::Withdrawal(_) => format!("was released at {}", end.at),
            How::Handoff => format!("was handed off at {}", end.at),
            How::Override { .. } => format!("was broken at {}", end.at),
            How::Outraced => format!("was lost to {}", end.by),
            How::Reported | How::Replaced => "had ended on another branch".to_owned(),
        };
        let now = self.holder(side.other()).map_or("it is free".into(), |holder| format!("{holder} holds it"));
        Some(self.ended(side, format!("{}'s lock {how}; {now}", lock.holder)))
    }

    fn unknown(&self, what: String) -> Verdict {
        Verdict::whole(Pick::Open, format!("cannot tell when {what}: {}", self.gap))
    }

    fn unknown_acquire(&self, holder: &Holder) -> Verdict {
        self.unknown(format!("{holder} acquired it"))
    }

    fn two_locks(&self, locks: Sides<&Lock>) -> Verdict {
        if let [Some(verdict), None] | [None, Some(verdict)] = Side::BOTH.map(|side| self.if_ended(side, locks[side])) {
            return verdict;
        }
        if locks.ours.holder == locks.theirs.holder {
            let side = Side::with_greatest(|side| locks[side].expires);
            let Lock { holder, expires } = locks[side];
            return Verdict::lock_only(side, format!("{holder} holds it on both sides, until {expires}"));
        }
        let Some(ours) = self.exact_hold(Side::Ours) else { return self.unknown_acquire(&locks.ours.holder) };
        let Some(theirs) = self.exact_hold(Side::Theirs) else { return self.unknown_acquire(&locks.theirs.holder) };
        let (won, why) = winner(ours, theirs);
        let (side, lost) = if won == ours { (Side::Ours, theirs) } else { (Side::Theirs, ours) };
        let how = match why {
            Reason::TookOver => format!("whose lock had expired at {}", lost.lock.expires),
            Reason::Name => "acquired at the same moment, whose name sorts later".to_owned(),
            Reason::AcquiredFirst => format!("who acquired later, at {}", lost.acquired),
        };
        let reason = format!("{} (acquired {}) keeps it over {}, {how}", won.holder(), won.acquired, lost.holder());
        let verdict = Verdict::awards(side, lost, won, reason);
        if why == Reason::TookOver { verdict } else { self.if_squashed(side.other(), won).unwrap_or(verdict) }
    }

    /// A conflict, if the hold of `side` loses to `rival` only by a date that may be a squash's.
    fn if_squashed(&self, side: Side, rival: &Hold) -> Option<Verdict> {
        let (log, holder) = (self.logs[side], self.holder(side)?);
        let reason = format!("cannot tell when {holder} acquired it: its commit may be a squash that dropped the time");
        (log.earliest? <= rival.acquired).then(|| Verdict::whole(Pick::Open, reason))
    }

    /// The side's hold, if history shows when it began.
    fn exact_hold(&self, side: Side) -> Option<&'a Hold> {
        self.logs[side].hold.as_ref().filter(|hold| hold.exactly_acquired().is_some())
    }

    fn one_free(&self, held: Side, lock: &Lock) -> Verdict {
        let free = held.other();
        let (base, log) = (self.units.base, self.logs[free]);
        let has_released = base.lock.held().is_some() || !log.stints.is_empty();
        let status = &self.units[free].status;
        if status.is_finished() && (has_released || *status != base.status) {
            return self.finished_against(held, lock);
        }
        if let Some(verdict) = self.if_ended(held, lock) {
            return verdict;
        }
        let mut holders = log.stints.iter().map(|stint| &stint.holder).chain(base.lock.holder());
        let is_same_holder = holders.any(|holder| *holder == lock.holder);
        if is_same_holder && (self.is_untouched(held) || self.units[held].status.is_closed()) {
            return self.ended(held, format!("{}'s lock is released", lock.holder));
        }
        // Where history shows no release, the lock was taken over and has been released since.
        let is_known = self.logs[held].hold.is_some() && !log.stints.is_empty();
        if is_same_holder && !is_known {
            return self.unknown(format!("{} released it and refreshed it", lock.holder));
        }
        if has_released {
            return Verdict::stands(held, format!("{}'s lock stands over the other side's release", lock.holder));
        }
        let verdict = Verdict::lock_only(held, format!("{}'s lock stands; the other side took none", lock.holder));
        let is_started = self.units[held].status == Status::InProgress && *status == Status::Ready;
        if is_started { Verdict { status: Pick::From(held), ..verdict } } else { verdict }
    }

    fn finished_against(&self, held: Side, lock: &Lock) -> Verdict {
        let free = held.other();
        let (log, status, holder) = (self.logs[free], &self.units[free].status, &lock.holder);
        let stint = log.finishing_stint();
        let finisher = stint.map(|stint| &stint.holder).or(self.units.base.lock.holder());
        let released = || self.ended(held, format!("it is `{status}`, so {holder}'s lock is released"));
        if finisher == Some(holder) && !self.is_new_hold(held) {
            return released();
        }
        if let Some(verdict) = self.if_ended(held, lock) {
            return verdict;
        }
        let Some(hold) = self.exact_hold(held) else { return self.unknown_acquire(holder) };
        let acquired = hold.acquired;
        let finished = log.finish.as_ref().map(|finish| finish.at);
        // An acquire that names the end of the finisher's hold came after it, whatever the clocks say.
        let was_known = stint.is_some_and(|Stint { holder, acquired: began, .. }| {
            began.is_some_and(|began| self.logs[held].timeline.had_ended(holder, began, acquired))
        });
        let was_set_before = was_known || *status == self.units.base.status || finished.is_some_and(|at| at < acquired);
        if *status == Status::ToBeTested && was_set_before {
            let reason = format!("{holder} acquired it after it was `{status}`, so both stand");
            return Verdict { status: Pick::From(free), ..Verdict::lock_only(held, reason) };
        }
        let (finisher, began) = match (stint, &log.finish) {
            _ if finisher == Some(holder) => return released(),
            (Some(Stint { holder, acquired: Some(at), .. }), _) => (holder, *at),
            (Some(Stint { holder, .. }), _) => return self.unknown_acquire(holder),
            (None, Some(finish)) => (&finish.author, finish.at),
            (None, None) => return self.unknown(format!("it became `{status}`")),
        };
        // Finished work does not expire.
        let work = Hold::new(Lock { holder: finisher.clone(), expires: lock.expires.max(began) }, began);
        let why = if stint.is_some() && winner(&work, hold).0 == &work {
            if let Some(verdict) = self.if_squashed(held, &work) {
                return verdict;
            }
            format!("{finisher} acquired it first, at {began}")
        } else if finished.or(stint.map(|stint| stint.at)).is_some_and(|at| !lock.is_live(at)) {
            format!("that had expired at {}", lock.expires)
        } else {
            let reason =
                format!("{finisher} made it `{status}` while {holder}'s lock of {acquired} had the better claim");
            return Verdict::whole(Pick::Open, reason);
        };
        Verdict::awards(free, hold, &work, format!("`{status}` stands over {holder}'s lock: {why}"))
    }
}
