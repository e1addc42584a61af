//! Under `branch`, a lock can reach the trunk after its hold has ended on another branch.

use crate::backlog::FILE;
use crate::team::{ONE, Protocol, Team};
use crate::world::{Repo, Squash};

/// What ann, ben and cat do so that ann's branch shows a lock whose hold is over.
type Ending = fn(&[Repo; 3]);

const ENDINGS: [(&str, Ending); 7] = [
    ("handed on and released", |[ann, ben, _]| {
        ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
        ben.at("09:20").backlock("release BL-1").ok();
    }),
    ("released in the second of the handoff", |[ann, ben, _]| {
        ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
        ben.backlock("release BL-1").ok();
    }),
    ("released by a slow clock", |[ann, ben, _]| {
        ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
        ben.at("09:08").backlock("release BL-1").ok();
    }),
    ("refreshed, and released elsewhere", |[ann, ..]| {
        ann.at("09:05").backlock("refresh").ok();
        ann.git("switch -qc later");
        ann.at("09:20").backlock("release BL-1").ok();
    }),
    ("released on a branch that starts from it", |[ann, ..]| {
        ann.git("switch -qc later");
        ann.at("09:20").backlock("release BL-1").ok();
    }),
    ("broken by a third", |[_, ben, _]| {
        ben.at("09:20").backlock("override BL-1 --reason stuck --yes").ok();
    }),
    ("broken by the next holder", |[.., cat]| {
        cat.at("09:20").backlock("override BL-1 --reason stuck --yes").ok();
    }),
];

/// Each way of ending, with the team and cat, who has acquired since.
fn each_ending(check: impl Fn(&Team, &Repo)) {
    for (name, end) in ENDINGS {
        println!("{name}");
        let team = Protocol::Branch.team();
        let workers = team.workers(["ann", "ben", "cat"]);
        workers[0].backlock("acquire BL-1").ok();
        end(&workers);
        let [.., cat] = &workers;
        cat.at("09:30").backlock("acquire BL-1").ok();
        check(&team, cat.at("09:40"));
    }
}

fn land_ann(team: &Team) {
    team.remote.git("update-ref refs/heads/main ann");
}

/// Brings the trunk in and pushes, with the hooks on.
#[track_caller]
fn catch_up(repo: &Repo, how: &str) -> String {
    repo.git("fetch -q");
    repo.try_git(&format!("{how} origin/main")).ok();
    repo.try_git("push -q --force-with-lease").is_quiet();
    repo.backlog()
}

#[track_caller]
fn assert_cat_keeps_it(cat: &Repo, how: &str) {
    let backlog = catch_up(cat, how);
    assert!(backlog.contains("cat-1@") && !backlog.contains("Lock lost"), "{backlog}");
    assert_eq!(cat.holder_of(ONE), "cat-1");
}

#[test]
fn the_next_holder_keeps_it_in_a_merge() {
    each_ending(|team, cat| {
        land_ann(team);
        assert_cat_keeps_it(cat, "merge");
    });
}

#[test]
fn the_next_holder_keeps_it_in_a_rebase() {
    each_ending(|team, cat| {
        land_ann(team);
        assert_cat_keeps_it(cat, "rebase");
    });
}

#[test]
fn the_next_holder_keeps_it_against_a_squash() {
    each_ending(|team, cat| {
        team.squash("ann");
        assert_cat_keeps_it(cat, "merge");
    });
}

#[test]
fn the_next_holder_keeps_it_against_a_hosts_squash() {
    each_ending(|team, cat| {
        team.squash_as("ann", Squash::Host);
        assert_cat_keeps_it(cat, "merge");
    });
}

#[test]
fn the_next_holder_keeps_it_after_moving_to_another_branch() {
    each_ending(|team, cat| {
        cat.git("switch -qc moved main");
        cat.backlock("refresh BL-1").ok();
        land_ann(team);
        assert_cat_keeps_it(cat, "merge");
    });
}

#[test]
fn what_the_next_holder_finished_stays_finished() {
    each_ending(|team, cat| {
        cat.backlock("release BL-1 --status done").ok();
        land_ann(team);
        let backlog = catch_up(cat, "merge");
        assert!(backlog.contains("done") && !backlog.contains('@') && !backlog.contains("Lock lost"), "{backlog}");
    });
}

#[test]
fn a_new_hold_with_the_very_same_lock_still_wins_and_cannot_be_resolved_away() {
    let team = Protocol::Branch.team();
    let [ann, cat] = team.workers(["ann", "cat"]);
    ann.backlock("acquire BL-1").ok();
    cat.at("09:10").backlock("override BL-1 --reason stuck --yes").ok();
    ann.at("09:20").free(ONE, "ready").commit("Release");
    ann.take(ONE, "ann-1", "11:00").commit("Lock again, and push late");
    cat.at("09:30").backlock("acquire BL-1").ok();
    let trailer = "Backlock-Ended: BL-0001 ann-1@2026-05-04T11:00Z 2026-05-04T09:00:00Z";
    assert!(cat.git("log -1 --format=%B").contains(trailer));
    ann.git("push -q --no-verify");
    cat.git("fetch -q");
    cat.try_git("merge --no-commit origin/ann").ok();
    assert!(cat.backlog().contains("`cat-1` (acquired 2026-05-04T09:30Z) lost this item to `ann-1`"));
    cat.git(&format!("checkout HEAD -- {FILE}"));
    cat.try_commit("Keep mine").is_denied_by("stolen-lock");
}

#[test]
fn a_refresh_that_the_next_holder_had_not_seen_still_competes() {
    let team = Protocol::Branch.team();
    let [ann, cat] = team.workers(["ann", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ann.git("switch -qc later");
    ann.at("09:10").backlock("release BL-1").ok();
    ann.git("switch -q ann");
    ann.at("09:20").take(ONE, "ann-1", "11:20").commit("Refresh, and push late");
    cat.at("09:30").backlock("acquire BL-1").ok();
    ann.git("push -q --no-verify");
    cat.git("fetch -q");
    cat.try_git("merge origin/ann").ok().says("ann-1 (acquired 2026-05-04T09:00Z) keeps it over cat-1");
}

#[test]
fn an_end_that_a_host_squashes_late_leaves_a_later_shorter_hold_alone() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ann.backlock("acquire BL-1 --ttl 4h").ok();
    ben.at("09:10").backlock("override BL-1 --reason stuck --yes").ok();
    ann.at("09:20").backlock("acquire BL-1").ok();
    team.world.at("09:30");
    team.squash_as("ben", Squash::Host);
    cat.at("09:35").backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn a_release_ends_a_lock_that_a_later_squash_brings_to_the_trunk() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
    ben.at("09:20").backlock("release BL-1").ok();
    team.world.at("09:30");
    team.squash("ann");
    team.squash("ben");
    cat.backlock("acquire BL-1").ok();
}

#[test]
fn a_release_does_not_end_the_next_hold_in_the_same_squash() {
    let team = Protocol::Branch.team();
    let [ann, cat] = team.workers(["ann", "cat"]);
    for command in ["acquire BL-1", "release BL-1", "acquire BL-1"] {
        ann.backlock(command).ok();
    }
    team.world.at("09:30");
    team.squash("ann");
    cat.backlock("acquire BL-1").exits(3).says("ann-1");
    team.remote.git("branch -D ann");
    cat.backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn a_tester_with_a_slow_clock_keeps_the_item_that_was_handed_in() {
    let team = Protocol::Branch.team();
    let [ann, cat] = team.workers(["ann", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:20").backlock("release BL-1 --status to-be-tested").ok();
    cat.at("09:18").backlock("acquire BL-1").ok();
    land_ann(&team);
    assert_cat_keeps_it(cat.at("09:30"), "merge");
}
