//! The lock rule, row by row. Each case is joined by merge and by rebase, from both sides.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::backlog::{FILE, FREE, NOTICE, field, lock, notices, summary_status};
use crate::merging::{ID, Joined, Step, diverged, join, joins, refresh, release, set, take};
use crate::property;
use crate::world::{Repo, time};

const HANDOFF: &str = "Backlock-Handoff: from ann-1";
const OVERRIDE: &str = "Backlock-Override: the laptop was stolen";

fn ann() -> Step {
    take("10:00", "ann-1", "12:00")
}

/// Every way of joining is clean and gives this Lock and Status, and a notice for each of the losers.
#[track_caller]
fn assert_ends(repo: &Repo, lock: &str, status: &str, losers: &[&str]) -> Vec<Joined> {
    let all = joins(repo);
    assert_eq!(all[0].text, all[1].text, "the result depends on which side merged");
    for Joined { outcome, text } in &all {
        let found = (field(text, ID, "Lock"), field(text, ID, "Status"), summary_status(text, ID));
        let lost: Vec<&str> = notices(text).iter().map(|line| line.split('`').nth(1).unwrap()).collect();
        outcome.ok().expect(
            found == (lock, status, status) && lost == losers,
            format_args!("{lock}, {status}, {losers:?} in:\n{text}"),
        );
    }
    all
}

#[test]
fn the_earlier_acquire_wins_whatever_the_expiries() {
    let repo =
        diverged(&[], &[take("10:00", "zed-1", "18:00")], &[take("10:05", "ben-1", "11:00").and("Test", "fail")]);
    let (won, lost) = (time("10:00"), time("10:05"));
    for Joined { outcome, text } in assert_ends(&repo, &lock("zed-1", "18:00"), "in-progress", &["ben-1"]) {
        let notice = format!("{NOTICE} `ben-1` (acquired {lost}) lost this item to `zed-1` (acquired {won}).");
        let winners = repo.git(&format!("show left:{FILE}")) + "\n";
        assert_eq!(text, winners.replace("of BL-0001.\n", &format!("of BL-0001.\n\n{notice}\n")));
        outcome.warns(&format!("BL-0001: zed-1 (acquired {won}) keeps it over ben-1"));
    }
}

#[test]
fn a_tie_goes_to_the_holder_that_sorts_first() {
    let repo = diverged(&[], &[take("10:00", "ben-1", "13:00")], &[ann()]);
    assert_ends(&repo, &lock("ann-1", "12:00"), "in-progress", &["ben-1"]);
}

#[test]
fn a_refresh_keeps_the_acquire_time_and_the_loser_gets_one_notice() {
    let loser =
        [take("10:05", "ben-1", "12:05"), refresh("10:10", "ben-1", "12:10"), refresh("10:15", "ben-1", "12:15")];
    let repo = diverged(&[], &[ann(), refresh("11:00", "ann-1", "13:00")], &loser);
    assert_ends(&repo, &lock("ann-1", "13:00"), "in-progress", &["ben-1"]);
}

#[test]
fn a_refresh_after_expiry_starts_anew() {
    let repo = diverged(&[], &[ann(), refresh("12:30", "ann-1", "14:30")], &[take("11:00", "ben-1", "15:00")]);
    for Joined { outcome, text } in joins(&repo) {
        outcome.ok();
        assert_eq!(field(&text, ID, "Lock"), lock("ben-1", "15:00"));
        assert!(matches!(notices(&text)[..], [only] if only.contains(&time("12:30"))), "{text}");
    }
}

#[test]
fn a_lock_that_had_expired_loses_to_a_later_one() {
    let repo = diverged(&[], &[ann()], &[take("12:00", "ben-1", "14:00")]);
    assert_ends(&repo, &lock("ben-1", "14:00"), "in-progress", &["ann-1"]);
}

#[test]
fn a_lock_that_was_never_live_displaces_nobody() {
    let repo = diverged(&[], &[ann()], &[take("13:00", "ben-1", "12:30")]);
    assert_ends(&repo, &lock("ann-1", "12:00"), "in-progress", &["ben-1"]);
}

#[test]
fn a_lock_refreshed_in_time_had_not_expired() {
    let repo = diverged(&[], &[ann(), refresh("11:50", "ann-1", "13:50")], &[take("12:30", "ben-1", "14:30")]);
    assert_ends(&repo, &lock("ann-1", "13:50"), "in-progress", &["ben-1"]);
    let repo = diverged(&[ann()], &[refresh("11:50", "ann-1", "13:50")], &[take("12:30", "ben-1", "14:30")]);
    assert_ends(&repo, &lock("ann-1", "13:50"), "in-progress", &["ben-1"]);
}

#[test]
fn a_hold_that_the_other_side_released_does_not_compete() {
    let right = [release("10:30", "ready"), take("10:40", "ben-1", "12:40")];
    let repo = diverged(&[ann()], &[refresh("10:20", "ann-1", "12:20")], &right);
    assert_ends(&repo, &lock("ben-1", "12:40"), "in-progress", &[]);
    let repo = diverged(&[ann()], &[refresh("10:35", "ann-1", "12:35")], &right);
    assert_ends(&repo, &lock("ann-1", "12:35"), "in-progress", &["ben-1"]);
}

#[test]
fn a_hold_that_its_branch_gives_up_does_not_compete() {
    for status in ["ready", "blocked"] {
        let left = [ann(), refresh("10:20", "ann-1", "12:20"), release("10:30", status)];
        let repo = diverged(&[], &left, &[take("10:05", "ben-1", "12:05")]);
        assert_ends(&repo, &lock("ben-1", "12:05"), "in-progress", &[]);
    }
}

#[test]
fn one_holder_keeps_the_later_expiry_and_both_sides_fields() {
    let left = refresh("10:10", "ann-1", "15:00").and("Test", "pass");
    let repo = diverged(&[ann()], &[left], &[refresh("10:20", "ann-1", "12:20").and("Status", "under-review")]);
    for Joined { text, .. } in assert_ends(&repo, &lock("ann-1", "15:00"), "under-review", &[]) {
        assert_eq!(field(&text, ID, "Test"), "pass");
    }
}

#[test]
fn a_release_does_not_undo_a_takeover() {
    let repo = diverged(&[ann()], &[release("13:00", "ready")], &[take("12:30", "ben-1", "14:30")]);
    assert_ends(&repo, &lock("ben-1", "14:30"), "in-progress", &[]);
}

#[test]
fn of_a_release_and_a_refresh_the_later_stands() {
    let repo = diverged(&[ann()], &[release("10:30", "ready")], &[refresh("10:20", "ann-1", "12:20")]);
    assert_ends(&repo, FREE, "ready", &[]);
    let refreshes = [refresh("10:20", "ann-1", "12:20"), refresh("10:40", "ann-1", "12:40")];
    let repo = diverged(&[ann()], &[release("10:30", "ready")], &refreshes);
    assert_ends(&repo, &lock("ann-1", "12:40"), "in-progress", &[]);
}

#[test]
fn a_release_does_not_end_a_hold_that_began_after_the_other_sides_own_release() {
    let right = [release("10:10", "ready"), take("10:20", "ann-1", "12:20")];
    let repo = diverged(&[ann()], &[release("10:30", "ready")], &right);
    assert_ends(&repo, &lock("ann-1", "12:20"), "in-progress", &[]);
}

#[test]
fn a_finished_item_is_always_released() {
    let repo = diverged(&[ann()], &[release("10:30", "to-be-tested")], &[refresh("10:40", "ann-1", "12:40")]);
    assert_ends(&repo, FREE, "to-be-tested", &[]);
}

#[test]
fn a_release_keeps_a_test_result_from_the_other_side() {
    let repo = diverged(&[ann()], &[release("10:30", "under-review")], &[set("10:40", "Test", "pass")]);
    for Joined { text, .. } in assert_ends(&repo, FREE, "under-review", &[]) {
        assert_eq!(field(&text, ID, "Test"), "pass");
    }
}

#[test]
fn finished_stands_if_the_finisher_acquired_first() {
    let repo = diverged(&[], &[ann(), release("10:30", "done")], &[take("10:05", "ben-1", "12:05")]);
    assert_ends(&repo, FREE, "done", &["ben-1"]);
}

#[test]
fn finished_stands_if_the_other_lock_had_expired() {
    let repo = diverged(&[], &[ann()], &[take("10:05", "ben-1", "14:00"), release("12:30", "rejected")]);
    for Joined { outcome, text } in joins(&repo) {
        outcome.ok();
        assert_eq!((field(&text, ID, "Lock"), field(&text, ID, "Status")), (FREE, "rejected"));
        assert!(text.contains(&format!("{NOTICE} `ann-1`")), "{text}");
    }
}

#[test]
fn finishing_under_someone_elses_live_lock_is_a_conflict() {
    let repo = diverged(&[], &[ann()], &[take("10:05", "ben-1", "12:05"), release("10:30", "done")]);
    for Joined { outcome, text } in joins(&repo) {
        outcome.fails().warns("BL-0001: conflict");
        assert!(text.contains("| Status | done |") && text.contains(&lock("ann-1", "12:00")), "{text}");
    }
}

#[test]
fn a_lock_taken_after_to_be_tested_is_a_verifiers() {
    let repo = diverged(&[], &[ann(), release("10:30", "to-be-tested")], &[take("10:40", "ben-1", "12:40")]);
    assert_ends(&repo, &lock("ben-1", "12:40"), "to-be-tested", &[]);
}

#[test]
fn with_both_free_finished_stands_over_ready_and_the_rest_is_ordinary() {
    let repo = diverged(&[ann()], &[release("10:30", "done")], &[release("10:40", "ready")]);
    assert_ends(&repo, FREE, "done", &[]);
    let repo = diverged(&[ann()], &[release("10:30", "done")], &[release("10:40", "blocked")]);
    for Joined { outcome, text } in joins(&repo) {
        outcome.fails();
        assert_eq!(text.matches("| Lock |").count(), 3, "{text}");
    }
}

#[test]
fn a_handoff_or_override_stands_over_the_former_holders_refresh() {
    let refreshed = [refresh("10:40", "ann-1", "12:40")];
    let repo = diverged(&[ann()], &[take("10:30", "ben-1", "12:30").saying(HANDOFF)], &refreshed);
    assert_ends(&repo, &lock("ben-1", "12:30"), "in-progress", &[]);
    let repo = diverged(&[ann()], &[release("10:30", "ready").saying(OVERRIDE)], &refreshed);
    assert_ends(&repo, FREE, "ready", &[]);
}

#[test]
fn a_handoff_starts_a_hold_of_its_own() {
    let left = [ann(), take("10:30", "cy-1", "12:30").saying(HANDOFF)];
    let repo = diverged(&[], &left, &[take("10:05", "ben-1", "12:05")]);
    assert_ends(&repo, &lock("ben-1", "12:05"), "in-progress", &["cy-1"]);
}

#[test]
fn against_a_side_with_no_lock_status_and_test_are_ordinary() {
    let repo = diverged(
        &[set("09:30", "Status", "backlog")],
        &[ann()],
        &[set("10:05", "Status", "ready").and("Test", "fail")],
    );
    for Joined { text, .. } in assert_ends(&repo, &lock("ann-1", "12:00"), "in-progress", &[]) {
        assert_eq!(field(&text, ID, "Test"), "fail");
    }
    for Joined { outcome, text } in joins(&diverged(&[], &[ann()], &[set("10:05", "Status", "blocked")])) {
        outcome.fails();
        assert_eq!((text.matches("| Lock |").count(), field(&text, ID, "Lock")), (3, &*lock("ann-1", "12:00")));
    }
}

#[test]
fn the_acquired_trailer_outranks_the_author_time() {
    let squashed =
        take("11:00", "ann-1", "12:00").saying(&format!("* Lock it\n\n    Backlock-Acquired: BL-1 {}", time("10:00")));
    let repo = diverged(&[], &[squashed], &[take("10:05", "ben-1", "12:05")]);
    assert_ends(&repo, &lock("ann-1", "12:00"), "in-progress", &["ben-1"]);
}

#[test]
fn a_hold_inside_a_squash_still_counts() {
    let message = format!(
        "Lock acquired: {ID} -> Lock: {}\n\nBacklock-Acquired: {ID} {}\n\nLock released: {ID} -> Lock: —",
        lock("ann-1", "12:00"),
        time("10:00")
    );
    let repo = diverged(&[], &[release("11:00", "done").saying(&message)], &[take("10:05", "ben-1", "12:05")]);
    assert_ends(&repo, FREE, "done", &["ben-1"]);
}

#[test]
fn a_lock_without_a_zone_is_a_conflict_that_says_so() {
    let repo = diverged(&[], &[ann()], &[set("10:05", "Lock", "ben-1@2026-05-04T12:05")]);
    join(&repo, "merge", "left", "right").outcome.fails().warns("no time zone");
}

#[test]
fn notices_from_two_sides_never_conflict() {
    let repo = diverged(&[], &[ann()], &[take("10:05", "ben-1", "12:05")]);
    repo.branch("third").play(&[take("10:10", "cy-1", "12:10")]).git("merge left");
    repo.note(ID, "**Notes:** after the notice").commit("Note");
    repo.git("switch -q right");
    repo.git("merge left");
    let [one, other] = [("right", "third"), ("third", "right")].map(|(here, there)| join(&repo, "merge", here, there));
    one.outcome.ok();
    assert_eq!((notices(&one.text).len(), one.text.contains("after the notice")), (2, true));
    assert_eq!(one.text, other.text);
}

/// The minutes until a step, the minutes that its lock lasts, and choices of a holder, an act and a Status.
type Choice = (u32, u32, &'static str, u8, &'static str);

fn choices() -> impl Strategy<Value = Vec<Choice>> {
    let holders = select(&["ann-1", "ben-1", "cy-1"][..]);
    let statuses = select(&["ready", "ready", "blocked", "to-be-tested", "done"][..]);
    vec((1..80u32, 20..260u32, holders, 0..6u8, statuses), 1..5)
}

/// Steps that follow the protocol, on a branch where `holder` has the lock if anyone does.
fn steps_of(choices: &[Choice], mut holder: Option<&'static str>) -> Vec<Step> {
    let clock = |minute: u32| format!("{:02}:{:02}", 10 + minute / 60, minute % 60);
    let mut minute = 0;
    let step = |&(wait, ttl, someone, act, status): &Choice| {
        minute += wait;
        let (now, expiry) = (clock(minute), clock(minute + ttl));
        let (step, next) = match (holder, act) {
            (None, _) => (take(&now, someone, &expiry), Some(someone)),
            (Some(same), 0 | 1) => (refresh(&now, same, &expiry), holder),
            (Some(same), 2) if same != someone => (take(&now, someone, &expiry).saying(HANDOFF), Some(someone)),
            (_, 3) => (release(&now, "ready").saying(OVERRIDE), None),
            _ => (release(&now, status), None),
        };
        holder = next;
        step
    };
    choices.iter().map(step).collect()
}

#[test]
fn a_rebase_never_ends_with_another_holder_than_a_merge() {
    let compared = Cell::new(0);
    let cases = property::check(10, (any::<bool>(), choices(), choices()), |(is_held, left, right)| {
        let holder = is_held.then_some("ann-1");
        let [left, right] = [left, right].map(|choices| steps_of(&choices, holder));
        let all = joins(&diverged(&Vec::from_iter(holder.map(|_| ann())), &left, &right));
        let holders: Vec<Option<&str>> = all
            .iter()
            .map(|joined| field(&joined.text, ID, "Lock").split('@').next().filter(|_| joined.outcome.succeeded()))
            .collect();
        let rebased: Vec<_> = holders[2..].iter().filter(|each| each.is_some() && holders[0].is_some()).collect();
        assert!(holders[0] == holders[1] && rebased.iter().all(|each| **each == holders[0]), "{holders:?}");
        compared.update(|count| count + u32::from(!rebased.is_empty()));
    });
    assert!(compared.get() * 2 >= cases, "only {} of {cases} cases could be joined in both ways", compared.get());
}
