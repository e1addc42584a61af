//! Heartbeats, dirty paths and the log of refusals.

use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, ONE, SETTINGS, Team, teams};
use crate::world::Repo;

#[track_caller]
fn conflicts(reader: &Repo) -> Vec<String> {
    reader.backlock("status --json").rows("conflicts", &["path"])
}

#[track_caller]
fn beat(worker: &Repo) {
    worker.backlock("heartbeat --once").ok();
}

fn objects_on(team: &Team) -> usize {
    team.remote.git("rev-list --all --objects").lines().count()
}

#[test]
fn silence_costs_the_claims_but_never_an_item_lock() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ann.backlock("claim src --ttl 2h").ok();
        beat(&ann);
        beat(ann.at("09:04"));
        ben.at("09:08").backlock("claim src").exits(3);
        ben.at("09:10").backlock("claim src/app.txt").ok();
        assert_eq!(ben.holder_of(ONE), "ann-1");
        beat(&ann);
        assert_eq!(ann.claims_shown(), ["ben-1 src/app.txt"]);
    }
}

#[test]
fn a_holder_that_never_sent_a_heartbeat_keeps_its_claims() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ben.backlock("claim docs").ok();
    ann.backlock("claim src --ttl 2h").ok();
    ann.backlock("claim docs").exits(3);
    ben.at("10:30").backlock("claim src").exits(3);
}

#[test]
fn how_long_silence_may_last_is_a_setting() {
    let team = Branch.team_with(&[(SETTINGS, "[claims]\noffline-after = \"20m\"\n")]);
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim src --ttl 2h").ok();
    beat(&ann);
    ben.at("09:19").backlock("claim src").exits(3);
    ben.at("09:21").backlock("claim src").ok();
}

#[test]
fn the_same_dirty_path_in_two_checkouts_is_a_conflict_until_one_is_clean() {
    let team = Shared.team();
    let [ann, cat] = team.workers(["ann", "cat"]);
    let linked = ann.worktree("linked").by("ann-1");
    ann.write(CODE, "one\n").write("new dir/é.txt", "").write("only-here.txt", "").git("add -A");
    linked.remove(CODE).write("new dir/é.txt", "").git("add -A");
    beat(&ann);
    beat(&linked);
    assert_eq!(conflicts(&cat), ["new dir/é.txt", CODE]);
    cat.backlock("status").ok().says(CODE);
    linked.commit("Save");
    beat(&linked);
    assert_eq!(conflicts(&cat).len(), 0);
}

#[test]
fn two_agents_in_one_checkout_do_not_conflict_with_each_other() {
    let ann = Branch.team().worker("ann");
    ann.write(CODE, "v2\n").backlock("claim src").ok();
    beat(&ann);
    beat(&ann.by("ben-1"));
    assert_eq!(conflicts(&ann).len(), 0);
}

#[test]
fn a_dirty_path_inside_anothers_claim_is_a_conflict() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim 'src/**'").ok();
    beat(ben.write(CODE, "v2\n").write("elsewhere.txt", ""));
    assert_eq!([conflicts(&ann), conflicts(&ben)], [[CODE], [CODE]]);
    ann.backlock("unclaim --all").ok();
    assert_eq!(conflicts(&ben).len(), 0);
}

#[test]
fn ignored_files_are_not_published() {
    let team = Branch.team_with(&[(".gitignore", "secret.env\n")]);
    let ann = team.worker("ann");
    ann.write("secret.env", "").write("plain.txt", "private words").git("add -A");
    beat(&ann);
    let published = team.remote.git("log --all -p --not main");
    assert!(published.contains("plain.txt") && !published.contains("secret.env") && !published.contains("private"));
}

#[test]
fn every_clone_sees_who_was_refused_what_and_when() {
    for team in teams() {
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        ann.backlock("claim src").ok();
        ann.backlock("acquire BL-1").ok();
        ben.at("09:07").backlock("claim src/app.txt").exits(3);
        ben.at("09:09").backlock("acquire BL-1").exits(3);
        beat(&ben);
        cat.backlock("log --refusals")
            .ok()
            .says("ben-1")
            .says("ann-1")
            .says(CODE)
            .says("09:07")
            .says(ONE)
            .says("09:09");
    }
}

#[test]
fn heartbeats_and_refusals_add_no_commit_to_the_lock_ref_and_do_not_pile_up() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim src").ok();
    let before = team.published();
    let sizes = ["09:01", "09:02", "09:03", "09:04"].map(|now| {
        beat(ann.at(now));
        ben.backlock("claim src").exits(3);
        objects_on(&team)
    });
    assert_eq!((team.published(), sizes), (before, [sizes[0]; 4]));
}

#[test]
fn a_refusal_is_still_a_refusal_where_it_cannot_be_logged() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("claim src").ok();
    team.protect("*");
    ben.backlock("claim src").exits(3).says("ann-1");
}
