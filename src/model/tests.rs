//! The rules for "done", on facts alone.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use Status::{Blocked, Done, Ready, Rejected, UnderReview};

use super::facts::{Context, Missing, SeenLock, StatusWrite, Unlanded};
use super::family::Family;
use super::hand_in::{self, Candidate, HandIn, Signs, Tie};
use super::identity::Listed;
use super::record::{Finish, Outcome, Record};
use super::trunk::{Arrival, Cause, Effect, TrunkEvent};
use super::*;
use crate::backlog::BacklogFile;
use crate::values::{Holder, Id, ItemId, Lock, Span, Status, Time};

fn day(number: i64) -> Time {
    Time::from_seconds(1_800_000_000 + number * 86_400)
}

fn commit(number: u8) -> Id {
    Id::from_bytes_or_panic(&[number; 20])
}

fn arrival() -> Arrival {
    Arrival { commit: commit(1), origin: commit(1), at: day(1) }
}

/// An item of the trunk with this Status, and the first item as its Deps if it is not that one.
fn listed(id: &str, status: &Status) -> Facts {
    let text = format!("### {id} — Export\n\nStatus: {status}\nDeps: {}\n", if id == "BL-1" { "—" } else { "BL-1" });
    let file = BacklogFile::new("BACKLOG.md".into(), text.into(), &Arc::default());
    let mut facts = Facts::default();
    facts.copies.trunk.extend(file.placed().map(Rc::new));
    facts
}

fn write(status: Status, place: Place) -> StatusWrite {
    let (replaced, expected, last_commit) = Default::default();
    StatusWrite {
        status,
        at: day(0),
        place,
        reopens: false,
        awaits_landing: false,
        seen: -5,
        is_seen_exact: true,
        replaced,
        expected,
        last_commit,
    }
}

/// A ready item that the ledger has given a Status. `under-review` comes with work that is on a branch.
fn recorded(status: Status) -> Facts {
    let (mut facts, mut record) = (listed("BL-1", &Ready), Record::new(ItemId::new("BL-1")));
    let finish = (status == UnderReview).then(|| Finish { branch: Some("export".into()), ..Finish::at(day(0)) });
    facts.unlanded = finish.as_ref().map(|_| Unlanded { has_branch: true, is_in_checkout: false });
    facts.writes.push(StatusWrite { awaits_landing: finish.is_some(), ..write(status.clone(), Place::Ledger) });
    record.outcome = Some(Outcome { status, finish, ..Outcome::default() });
    Facts { record: Some(record), ..facts }
}

/// The same facts, with these as the trunk's last commits.
fn after(facts: Facts, effects: &[Effect]) -> Facts {
    let event =
        |(position, effect): (i64, &Effect)| TrunkEvent { position, arrival: arrival(), effect: effect.clone() };
    let unlanded = if effects.contains(&Effect::Lands) { None } else { facts.unlanded };
    Facts { trunk_events: (1 - effects.len() as i64..).zip(effects).map(event).collect(), unlanded, ..facts }
}

fn sets(before: Status, after: Status, cause: Cause) -> Effect {
    Effect::Sets { before, after, cause }
}

fn on(number: i64, id: &str, facts: Facts) -> ItemState {
    let context = Context {
        now: day(number),
        max_ttl: Span::minutes(1440),
        is_shared: true,
        is_synced: true,
        follows_checkout: false,
    };
    decide(ItemId::new(id), facts, &context)
}

fn status(facts: Facts) -> (Status, StatusReason) {
    let state = on(2, "BL-1", facts);
    (state.status, state.reason)
}

fn held(mut facts: Facts) -> Facts {
    let lock = Lock { holder: Holder::as_typed("ann-1"), expires: day(3) };
    facts.locks.push(SeenLock {
        copy: LockCopy { acquired: Some(day(0)), ..LockCopy::new(&lock, Place::Ledger) },
        traced: None,
    });
    facts
}

/// The question about BL-1, and why the item `other` is not offered.
fn beside(first: Facts, other: Facts, parent: Option<&str>, base: Base) -> (Option<Question>, Option<Reason>) {
    let ids = [ItemId::new("BL-1"), ItemId::new("BL-2")];
    let mut states = BTreeMap::from_iter(ids.clone().into_iter().zip([on(2, "BL-1", first), on(2, "BL-2", other)]));
    let family = Family(parent.map(|parent| (ids[1].clone(), ItemId::new(parent))).into_iter().collect());
    family.share_holds(&mut states, day(2));
    orphans::link(&mut states, &[], day(2));
    let readiness = Readiness::new(&states, &family, Box::new(|_, id| states.get(id)), base, day(2));
    (states[&ids[0]].question.clone(), readiness.reason(&states[&ids[1]], &Ready))
}

#[test]
fn an_item_is_done_for_one_of_four_reasons() {
    assert_eq!(status(listed("BL-1", &Done)), (Done, StatusReason::TrunkFile));
    assert_eq!(status(after(recorded(UnderReview), &[Effect::Lands])), (Done, StatusReason::Landed(commit(1))));
    assert_eq!(status(after(listed("BL-1", &Ready), &[Effect::Closes])), (Done, StatusReason::Closed(commit(1))));
    assert_eq!(status(recorded(Done)), (Done, StatusReason::Said(Place::Ledger)));
    assert_eq!(status(recorded(UnderReview)), (UnderReview, StatusReason::Awaited(Place::Ledger)));
}

#[test]
fn work_that_was_sent_back_finishes_the_item_by_landing() {
    assert_eq!(status(recorded(Ready)).0, Ready);
    assert_eq!(status(after(recorded(Ready), &[Effect::Lands])).0, Done);
}

#[test]
fn a_revert_reopens_the_item_until_someone_says_otherwise() {
    let synced = sets(Ready, Done, Cause::Sync);
    for effects in [[synced.clone(), Effect::Reverts], [Effect::Reverts, synced]] {
        assert_eq!(status(after(listed("BL-1", &Done), &effects)), (Ready, StatusReason::Reverted(commit(1))));
    }
    assert_eq!(status(after(listed("BL-1", &Done), &[Effect::Reverts, sets(Ready, Done, Cause::Edit)])).0, Done);
}

#[test]
fn work_that_is_handed_in_after_a_revert_stays_so_when_a_sync_writes_that() {
    let mut facts = Facts { copies: listed("BL-1", &UnderReview).copies, ..recorded(UnderReview) };
    facts.writes[0].seen = -1;
    let facts = after(facts, &[Effect::Reverts, sets(Done, UnderReview, Cause::Sync)]);
    assert_eq!(status(facts), (UnderReview, StatusReason::Awaited(Place::Ledger)));
}

#[test]
fn a_later_edit_of_the_trunk_stands_and_an_older_release_that_lands_late_does_not() {
    let release = Cause::Command { at: day(-1), reopens: false };
    for (cause, expected) in [(Cause::Edit, Ready), (release, Done)] {
        assert_eq!(status(after(recorded(Done), &[sets(Blocked, Ready, cause)])).0, expected);
        assert_eq!(status(after(listed("BL-1", &Ready), &[Effect::Closes, sets(Blocked, Ready, cause)])).0, expected);
    }
    assert_eq!(status(after(recorded(Blocked), &[sets(Status::Unset, Ready, Cause::FirstCommit)])).0, Blocked);
}

#[test]
fn a_branchs_status_stops_counting_after_thirty_days_but_handed_in_work_is_asked_about() {
    let state = |today, awaits_landing| {
        let writes =
            vec![StatusWrite { awaits_landing, last_commit: Some(day(0)), ..write(Done, Place::Branch("old".into())) }];
        let state = on(today, "BL-1", Facts { writes, ..listed("BL-1", &Ready) });
        (state.status.clone(), state.cautions().count(), state.question)
    };
    assert_eq!([state(2, false), state(30, false)], [(Done, 0, None), (Ready, 1, None)]);
    assert_eq!(state(30, true), (UnderReview, 0, Some(Question::Overdue(day(0)))));
}

#[test]
fn a_closing_commit_ends_the_lock_and_leaves_word_for_its_holder() {
    let state = on(2, "BL-1", Facts { closings: vec![arrival()], ..held(listed("BL-1", &Ready)) });
    assert_eq!((state.locks.len(), state.closed_locks.len()), (0, 1));
}

#[test]
fn a_dependency_is_met_where_its_work_is() {
    for (is_in_checkout, base, expected) in [
        (true, Base::Checkout, None),
        (true, Base::Trunk, Some(Reason::WaitsForDeps)),
        (false, Base::Checkout, Some(Reason::WaitsForDeps)),
    ] {
        let first = Facts { unlanded: Some(Unlanded { has_branch: true, is_in_checkout }), ..recorded(UnderReview) };
        assert_eq!(beside(first, listed("BL-2", &Ready), None, base).1, expected);
    }
}

#[test]
fn subtasks_wait_while_their_parent_is_held_or_awaited() {
    for (parent, expected) in
        [(held(listed("BL-1", &Ready)), Reason::KinHeld), (recorded(UnderReview), Reason::UnderAwaited)]
    {
        assert_eq!(beside(parent, listed("BL-2", &Ready), Some("BL-1"), Base::Trunk).1, Some(expected));
    }
}

#[test]
fn what_cannot_be_followed_is_asked_about_and_holds_up_what_took_its_place() {
    let lost = |mut facts: Facts, is_replaced: bool, is_known_to_ledger| {
        let replacements = Vec::from_iter(is_replaced.then(|| ItemId::new("BL-2")));
        let missing =
            Missing { replacements, is_known_to_ledger, ..Missing::new(Listed::of(&facts.copies.trunk.remove(0)), -1) };
        let (question, reason) =
            beside(Facts { missing: Some(missing), ..facts }, listed("BL-2", &Ready), None, Base::Trunk);
        (question == Some(Question::Orphan), reason == Some(Reason::MayBeAnother))
    };
    for facts in [held(listed("BL-1", &Ready)), recorded(UnderReview), recorded(Done), recorded(Rejected)] {
        assert_eq!(lost(facts, true, false), (true, true));
    }
    assert_eq!(lost(recorded(UnderReview), false, false), (true, false));
    let synced = Facts { copies: listed("BL-1", &UnderReview).copies, ..recorded(UnderReview) };
    assert_eq!(lost(synced, true, false), (true, true));
    assert_eq!([lost(recorded(Done), false, false), lost(recorded(Rejected), true, true)], [(false, false); 2]);
}

#[test]
fn done_waits_for_the_one_branch_that_has_the_work_and_otherwise_asks() {
    let branch = |name: &str, commits: &[u8], tie| {
        let commits: Vec<Id> = commits.iter().map(|number| commit(*number)).collect();
        Candidate { branch: Some(name.into()), tip: commits[0], commits, tie, is_spoken_for: false }
    };
    let (awaited, plan) =
        (branch("export", &[1], Tie::Worked), Candidate { is_spoken_for: true, ..branch("plan", &[4], Tie::Resumed) });
    for (candidates, has_uncommitted, expected) in [
        (vec![], false, HandIn::NoWork),
        (vec![], true, HandIn::Uncommitted),
        (vec![plan.clone()], true, HandIn::Uncommitted),
        (vec![plan], false, HandIn::Await(0)),
        (vec![branch("elsewhere", &[2], Tie::Coincidence)], false, HandIn::Await(0)),
        (vec![branch("reviewer", &[2], Tie::Resumed), awaited.clone()], true, HandIn::Await(1)),
        (vec![awaited.clone(), branch("fixes", &[2, 1], Tie::Worked)], false, HandIn::Await(1)),
        (vec![branch("export", &[3], Tie::Worked), awaited.clone()], false, HandIn::Await(0)),
        (vec![branch("other", &[2], Tie::Worked), awaited], false, HandIn::Several(vec![0, 1])),
    ] {
        assert_eq!(hand_in::decide(&candidates, has_uncommitted), expected, "{candidates:?}");
    }
    let anothers = Signs { is_anothers: true, was_worked_on: true, ..Signs::default() };
    assert_eq!(
        [anothers.tie_earlier(), Signs { is_checked_out: true, ..anothers }.tie_now()],
        [None, Some(Tie::Resumed)]
    );
}
