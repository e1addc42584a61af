//! History that people make in good faith passes both hooks, and what pre-commit accepts pre-push accepts.

use crate::rules_setting::{CODE, ONE, SHARED, TWO, project};

#[test]
fn a_revert_of_work_that_landed_with_its_release_brings_back_a_live_lock() {
    for settings in ["", SHARED] {
        for revert in ["revert --no-edit HEAD", "revert -n HEAD"] {
            let ann = project(settings);
            ann.take(ONE, "ann-1", "11:00").force_through("Lock");
            ann.at("09:30").free(ONE, "done").code("two").force_through("Finish");
            ann.at("09:40").git(revert);
            if revert.contains("-n ") {
                ann.try_commit("Take it back").is_quiet();
            }
            ann.try_push().is_quiet();
        }
    }
}

#[test]
fn a_revert_may_not_take_the_lock_from_its_next_holder() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").force_through("Lock");
    ann.at("09:30").backlock("handoff BL-1 --to ben-1").ok();
    ann.at("09:40").git("revert --no-edit HEAD");
    ann.try_push().is_denied_by("stolen-lock");
}

#[test]
fn a_typo_in_a_lock_may_be_amended_until_it_is_pushed() {
    let ann = project("");
    ann.take(ONE, "amn-1", "11:00").commit("Lock");
    ann.at("09:05").take(ONE, "ann-1", "10:00").try_git("commit -qa --amend --no-edit").is_quiet();
    ann.try_push().is_quiet();
    ann.take(ONE, "ben-1", "11:00").try_git("commit -qa --amend --no-edit").is_denied_by("stolen-lock");
}

#[test]
fn an_amend_may_not_take_a_lock_that_was_there_before() {
    let ann = project("");
    ann.take(ONE, "ben-1", "11:00").force_through("Lock");
    ann.at("09:05").note(TWO, "More.").commit("Note");
    ann.take(ONE, "ann-1", "11:00").try_git("commit -qa --amend --no-edit").is_denied_by("stolen-lock");
}

#[test]
fn a_squash_with_a_message_of_its_own_can_be_pushed_after_a_rebase_and_without_its_branch() {
    let ann = project("");
    ann.git("switch -qc work");
    ann.take(ONE, "ann-1", "11:00").commit("Lock");
    ann.at("09:10").code("two").commit("Work");
    ann.git("switch -q main");
    ann.at("09:20").git("merge -q --squash work");
    ann.try_commit("Land the work").is_quiet();
    ann.git("branch -qD work");
    ann.at("09:25").colleague("ben").write("other.txt", "ben's").force_through("Elsewhere");
    ann.git("pull -q --rebase");
    ann.try_push().is_quiet();
}

#[test]
fn squashing_your_own_lock_into_your_code_is_a_bundle_that_the_hint_splits() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").commit("Lock");
    ann.at("09:10").code("two").commit("Work");
    ann.git("reset -q --soft HEAD~2");
    ann.try_commit("Both").is_denied_by("bundled-lock");
    ann.commit("Both");
    ann.try_push().is_denied_by("bundled-lock").follow_hint(&ann);
    ann.try_push().is_quiet();
}

#[test]
fn a_cherry_pick_that_pre_commit_accepts_can_be_pushed() {
    let ann = project("");
    ann.git("switch -qc old");
    ann.at("09:05").take(ONE, "ann-1", "11:00").code("two").commit("A bundle from before the hooks");
    ann.git("push -q --no-verify origin old");
    ann.git("switch -q main");
    ann.at("09:10").code("three").commit("Work");
    ann.try_git("cherry-pick old").fails();
    ann.write(CODE, "two\n").try_git("commit -qa --no-edit").is_quiet();
    ann.try_push().is_quiet();
}
