//! `handoff` and `override`.

use crate::team::{ONE, Protocol, THREE, TWO, teams};

#[test]
fn a_handoff_is_one_commit_with_no_free_moment() {
    for team in teams() {
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        ann.backlock("acquire BL-1").ok();
        let target = team.lock_target("ann");
        let before = team.remote.git(&format!("rev-parse {target}"));
        ann.at("09:30").backlock("handoff BL-1 --to ben-1").ok();
        assert_eq!(team.remote.git(&format!("rev-parse {target}~")), before);
        assert_ne!(team.remote.git(&format!("log -1 --format='%(trailers:key=Backlock-Handoff)' {target}")), "");

        cat.backlock("acquire BL-1").exits(3).says("ben-1");
        ann.backlock("refresh BL-1").exits(3).says("ben-1");
        ben.at("10:00").backlock("refresh BL-1").ok();
        assert_eq!((cat.holder_of(ONE), cat.expiry_of(ONE)), ("ben-1".into(), "12:00".into()));
        ben.at("10:10").backlock("release BL-1").ok();
        cat.backlock("acquire BL-1").ok();
    }
}

#[test]
fn a_handoff_that_lands_after_its_release_does_not_oust_the_next_holder() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
    ben.at("09:20").backlock("release BL-1").ok();
    cat.at("09:30").backlock("acquire BL-1").ok();
    team.remote.git("update-ref refs/heads/main ann");
    cat.at("09:40").backlock("refresh BL-1").ok();
    assert_eq!(ann.holder_of(ONE), "cat-1");
}

#[test]
fn a_squash_that_lost_the_record_of_passing_a_lock_on_is_mended_by_rewording() {
    for first in ["handoff BL-1 --to ben-1", "release BL-1", "override BL-1 --reason stuck --yes"] {
        let team = Protocol::Branch.team();
        let ann = team.member("ann");
        ann.backlock("acquire BL-1").ok();
        ann.git("switch -qc work");
        ann.at("09:10").backlock(first).ok();
        ann.by("ben-1").at("09:20").backlock("acquire BL-1").ok();
        ann.git("switch -q main");
        ann.at("09:30").git("merge -q --squash work");
        ann.commit("Land the work");
        ann.try_push().is_denied_by("stolen-lock").says("reword it, to include their messages");
        let messages = ann.git("log --reverse --format=%B origin/main..work");
        ann.cmd("git commit -q --amend -m 'Land the work' -m").arg(messages).run().is_quiet();
        ann.try_push().is_quiet();
    }
}

#[test]
fn only_the_holder_hands_off_and_only_to_a_proper_name() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        let before = team.published();
        ben.backlock("handoff BL-1 --to cat-1").exits(3).says("ann-1");
        ann.backlock("handoff BL-2 --to ben-1").fails();
        for name in ["''", "'two words'", "a@b.example", "a|b"] {
            ann.backlock(&format!("handoff BL-1 --to {name}")).exits(2);
        }
        assert_eq!(team.published(), before);
    }
}

#[test]
fn an_override_needs_a_reason_and_a_yes() {
    for team in teams() {
        let [ann, lead] = team.workers(["ann", "lead"]);
        ann.backlock("acquire BL-1").ok();
        let before = team.published();
        lead.cmd("backlock override BL-1 --reason stuck").stdin("y\n").run().exits(2).warns("--yes");
        for rest in ["BL-1", "BL-1 --reason ' '", "--reason stuck"] {
            lead.backlock(&format!("override {rest} --yes")).exits(2);
        }
        assert_eq!(team.published(), before);
    }
}

#[test]
fn an_override_frees_the_item_records_why_and_the_holder_is_told() {
    for team in teams() {
        let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
        ann.backlock("acquire BL-1").ok();
        lead.at("09:10").backlock("override BL-1 --reason 'site is down' --yes").ok();
        let trailer = format!("log -1 --format='%(trailers:key=Backlock-Override)' {}", team.lock_target("lead"));
        assert!(team.remote.git(&trailer).contains("site is down"));
        ann.at("09:20").backlock("status").ok().says("site is down");
        ann.backlock("refresh BL-1").exits(3).says("lead-1").says("site is down");
        ann.backlock("refresh").says("site is down");
        assert_eq!(ben.offered(), ONE);
        ben.backlock("acquire BL-1").ok();
        assert_eq!([&ann, &ben, &lead].map(|reader| reader.holder_of(ONE)), ["ben-1"; 3]);
    }
}

#[test]
fn an_override_of_a_holder_breaks_all_of_theirs_and_no_others() {
    for team in teams() {
        let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
        for (worker, items, pattern) in [(&ann, "BL-1 BL-2", "src"), (&ben, "BL-3", "docs")] {
            worker.backlock(&format!("acquire {items}")).ok();
            worker.backlock(&format!("claim {pattern}")).ok();
        }
        lead.at("09:10").backlock("override --of ann-1 --reason crashed --yes").ok();
        assert_eq!([ONE, TWO, THREE].map(|id| ben.holder_of(id)), ["nobody", "nobody", "ben-1"]);
        assert_eq!(ben.claims_shown(), ["ben-1 docs"]);
    }
}

#[test]
fn a_lock_typed_into_the_trunk_can_be_overridden() {
    for team in teams() {
        team.edit_trunk(|trunk| trunk.take(ONE, "pat-desk", "20:00"));
        let [ben, lead] = team.workers(["ben", "lead"]);
        lead.at("09:10").backlock("override BL-1 --reason 'on leave' --yes").ok();
        ben.at("09:20").backlock("acquire BL-1").ok();
    }
}

#[test]
fn claims_are_handed_off_and_overridden_too() {
    for team in teams() {
        let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
        ann.backlock("claim 'src/**' docs").ok();
        ben.backlock("handoff docs --to cat-1").exits(3);
        ann.backlock("handoff 'src/**' --to ben-1").ok();
        assert_eq!(lead.claims_shown(), ["ann-1 docs", "ben-1 src/**"]);
        lead.backlock("override 'src/**' --reason 'site is down' --yes").ok();
        assert_eq!(lead.claims_shown(), ["ann-1 docs"]);
        ben.backlock("refresh").says("site is down");
        ann.backlock("claim src").ok();
    }
}
