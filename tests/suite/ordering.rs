//! Changes on different branches keep their order when the clock cannot tell it.

use crate::backlog::{FILE, backlog};
use crate::world::{Repo, World};

fn team() -> (Repo, Repo) {
    let ann = World::new().repo("ann", &[(FILE, &backlog(1))]).by("ann-1");
    let ben = ann.publish().clone_to("ben").by("ben-1");
    ann.git("switch -qc work");
    (ann, ben)
}

#[test]
fn a_lock_taken_again_after_an_override_stands_whatever_the_clocks_say() {
    for overridden_at in ["09:00", "09:30"] {
        let (ann, ben) = team();
        ann.at("09:00").backlock("acquire BL-1").ok();
        ben.at(overridden_at).backlock("override BL-1 --reason incident --yes").ok();
        ann.at("09:00").backlock("refresh BL-1").exits(3).says("incident");
        ann.backlock("acquire BL-1").ok();
        ben.at(overridden_at).backlock("acquire BL-1").exits(3).says("ann-1");
    }
}

#[test]
fn a_lock_released_on_one_branch_and_taken_on_another_in_the_same_second_stands() {
    let (ann, ben) = team();
    ann.backlock("acquire BL-1").ok();
    ann.backlock("release BL-1").ok();
    ann.git("switch -qc other main");
    ann.backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn the_last_word_on_a_status_stands_within_one_second() {
    let (ann, ben) = team();
    ben.git("switch -qc second");
    ann.backlock("acquire BL-1").ok();
    ann.backlock("release BL-1 --status done").ok();
    ben.backlock("acquire BL-1 --reopen").ok();
    ben.backlock("release BL-1").ok();
    ann.git("switch -qc third main");
    ann.backlock("next --acquire").ok();
    ann.backlock("release BL-1 --status done").ok();
    ben.backlock("next").exits(3);
}

#[test]
fn a_status_counts_as_the_trunks_from_when_it_lands_however_old_its_commit() {
    let (ann, ben) = team();
    ann.at("09:10").set("BL-0001", &[("Status", "blocked")]).commit("Block it");
    ann.git("switch -q main");
    for minute in 20..50 {
        ann.at(&format!("09:{minute}")).commit("Other work");
    }
    ann.git("push -q");
    ben.at("10:00").git("switch -qc second");
    ben.set("BL-0001", &[("Status", "under-review")]).commit("Review it");
    let status = || ben.backlock("status --all --json").ok().json()["items"][0]["status"].clone();
    assert_eq!(status(), "under-review");
    ann.at("11:00").git("merge -q work");
    ann.git("push -q");
    assert_eq!(status(), "blocked");
}

#[test]
fn a_release_from_a_branch_that_never_had_the_lock_frees_it_before_and_after_it_lands() {
    let (ann, ben) = team();
    ann.git("switch -q main");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").git("switch -q work");
    ann.backlock("release BL-1").ok();
    assert_eq!(ben.holder_of("BL-0001"), "nobody");
    ann.git("switch -q main");
    ann.git("merge -q work");
    ann.git("push -q");
    ben.at("09:20").backlock("acquire BL-1").ok();
    ben.backlock("check --range HEAD~..HEAD").ok();
}

#[test]
fn refreshing_only_claims_leaves_the_branch_where_it_is() {
    let (ann, ben) = team();
    ann.git("switch -q main");
    ann.commit("Move on");
    ann.git("push -q");
    let before = ben.head();
    ben.backlock("claim src").ok();
    ben.backlock("refresh").ok().says("src");
    assert_eq!(ben.head(), before);
}
