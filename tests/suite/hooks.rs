//! The hooks under every way that git has of committing, pushing and merging.

use crate::backlog::{FILE, backlog, item, lock};
use crate::rules_setting::{CODE, LOCK_REF, ONE, SETTINGS, TWO, project};
use crate::world::{Repo, World, time};

#[test]
fn commit_all_and_commit_of_a_path_are_judged_by_what_they_record() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").code("two");
    ann.try_git("commit -qam Both").is_denied_by("bundled-lock");
    ann.git("add -A");
    ann.try_git(&format!("commit -qm Lock {FILE}")).is_quiet();
    ann.set(TWO, &[("Lock", "not staged")]).try_git("commit -qm Code").is_quiet();
}

#[test]
fn judging_a_commit_of_code_starts_no_git() {
    let ann = project("");
    ann.code("two").git("add -A");
    // `git commit` does the same before it calls the hook.
    ann.git("write-tree");
    ann.cmd("backlock hook pre-commit").env("PATH", "").run().is_quiet();
}

#[test]
fn the_hint_splits_what_is_staged_from_any_folder() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").code("two").try_commit("Both").follow_hint(&ann.cd("src"));
    assert_eq!(ann.git("show --name-only --format="), FILE);
    ann.try_commit("Code").is_quiet();
    ann.try_push().is_quiet();
}

#[test]
fn the_hint_splits_a_bundle_under_later_commits_and_keeps_its_time() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").code("two").commit("Both");
    let bundle = ann.head();
    ann.at("09:30").code("three").commit("More");
    let tree = ann.git("rev-parse HEAD^{tree}");
    ann.try_push().is_denied_by("bundled-lock").says(&bundle[..7]).says(ONE).says(CODE).follow_hint(&ann);
    assert_eq!(ann.git("log -3 --format=%s"), "More\nBoth\nchore(backlog): update locks");
    assert_eq!(ann.git("log -1 --format=%ad --date=format:%R HEAD~2"), "09:00");
    assert_eq!((ann.git("rev-parse HEAD^{tree}"), ann.git("branch --show-current")), (tree, "main".to_owned()));
    ann.try_push().is_quiet();
}

#[test]
fn code_amended_into_a_lock_commit_is_caught_at_the_commit_and_at_the_push() {
    let ann = project("");
    let message =
        format!("chore(backlog): lock {ONE} for ann-1\n\nLock acquired: {ONE} -> Lock: {}", lock("ann-1", "11:00"));
    ann.take(ONE, "ann-1", "11:00").commit(&message);
    ann.code("two").try_git("commit -qa --amend --no-edit").is_denied_by("bundled-lock").says("without --amend");
    ann.git("commit -qa --amend --no-edit --no-verify");
    ann.try_push().is_denied_by("bundled-lock").follow_hint(&ann);
    assert_eq!(ann.git("log -1 --format=%B HEAD~"), message);
    ann.try_push().is_quiet();
}

#[test]
fn a_first_commit_may_bring_locks_and_code_but_no_bad_lock() {
    let repo = World::new().init("new", "");
    repo.backlock("install").ok();
    repo.write(FILE, backlog(2)).code("one").take(ONE, "ben-1", "11:00").set(TWO, &[("Lock", "me")]);
    repo.try_commit("Start").is_denied_by("lock-syntax");
    repo.free(TWO, "ready").try_commit("Start").is_quiet();
    repo.free(ONE, "ready").try_commit("Clear").is_denied_by("stolen-lock");
}

/// On `main`, beside a branch on which ben-1 has locked an item and then changed code.
fn beside_bens_branch() -> Repo {
    let ann = project("");
    ann.git("switch -qc ben");
    ann.take(ONE, "ben-1", "11:00").commit("Lock");
    ann.note(ONE, "Half done.").code("ben's").commit("Work");
    ann.git("switch -q main");
    ann
}

#[test]
fn what_a_merge_or_a_squash_brings_in_is_not_judged_again() {
    for how in ["merge", "merge --squash"] {
        let ann = beside_bens_branch();
        ann.note(TWO, "Ours.").code("ann's").commit("Work");
        ann.try_git(&format!("{how} ben")).fails();
        ann.write(CODE, "both\n").try_git("commit -qa --no-edit").is_quiet();
        ann.try_push().is_quiet();
    }
}

#[test]
fn a_lock_slipped_into_a_merge_is_judged() {
    let ann = beside_bens_branch();
    ann.git("merge -q --no-ff --no-commit ben");
    ann.take(ONE, "ann-1", "12:00").try_commit("Merge").is_denied_by("stolen-lock");
    ann.commit("Merge");
    ann.try_push().is_denied_by("stolen-lock");
}

#[test]
fn a_merge_may_not_be_resolved_for_the_holder_who_came_second() {
    let ann = beside_bens_branch();
    ann.at("09:10").take(ONE, "ann-1", "11:00").commit("Lock");
    ann.git("merge -q -s ours --no-commit ben");
    ann.try_commit("Merge").is_denied_by("stolen-lock").says("ben-1");
    ann.commit("Merge");
    ann.try_push().is_denied_by("stolen-lock").follow_hint(&ann);
    assert_eq!(ann.field(ONE, "Lock"), lock("ben-1", "11:00"));
    ann.try_push().is_warned_by("lost-lock");
}

#[test]
fn merging_a_takeover_of_a_released_lock_steals_nothing() {
    let ann = project("");
    ann.take(ONE, "ann-1", "12:00").force_through("Lock");
    let ben = ann.colleague("ben");
    ann.at("09:10").free(ONE, "ready").commit("Release");
    ann.at("09:20").take(ONE, "cy-1", "12:00").force_through("Lock");
    ben.code("two").commit("Work");
    ben.git("pull -q --no-rebase --no-commit");
    ben.try_commit("Merge").is_quiet();
    ben.try_push().is_quiet();
}

#[test]
fn a_hosts_squash_that_quotes_its_lock_commit_is_no_bundle() {
    let ann = project("");
    let quoted =
        format!("* chore(backlog): lock {ONE} for ann-1\n\nLock acquired: {ONE} -> Lock: {}", lock("ann-1", "11:00"));
    ann.take(ONE, "ann-1", "11:00").code("two").commit(&format!("Add two\n\n{quoted}\n\n* Add two"));
    ann.try_push().is_quiet();
    ann.take(TWO, "ann-1", "11:00").code("three").commit(&format!("Add three\n\n{quoted}"));
    ann.try_push().is_denied_by("bundled-lock").says(TWO);
}

#[test]
fn reverting_finished_work_brings_back_its_expired_lock_without_complaint() {
    let ann = project("");
    ann.take(ONE, "ben-1", "10:00").commit("Lock");
    ann.free(ONE, "done").code("two").commit("Finish");
    ann.at("12:00").git("revert -n HEAD");
    ann.try_commit("Revert").is_quiet();
    ann.try_push().is_quiet();
}

#[test]
fn a_holder_typed_by_hand_is_yours_in_that_worktree_alone() {
    let ann = project("").unnamed();
    ann.take(ONE, "agent-a4f2", "11:00").try_commit("Lock").is_quiet();
    ann.take(TWO, "agent-b7", "11:00").commit("Lock, before the hooks were there");
    ann.worktree("other").free(ONE, "ready").try_commit("Clear").is_denied_by("stolen-lock");
    ann.by("ben-1").free(ONE, "ready").try_commit("Clear").is_denied_by("stolen-lock");
    ann.free(TWO, "ready").try_commit("Release both").is_quiet();
}

#[test]
fn a_push_is_judged_only_for_commits_that_no_remote_has() {
    let ann = project("");
    ann.git("switch -qc bundle");
    ann.take(ONE, "ann-1", "11:00").code("two").force_through("Both");
    ann.git("switch -qc next");
    ann.code("three").commit("More");
    ann.git("tag -am Tag v1");
    ann.git(&format!("tag blob HEAD:{CODE}"));
    for push in ["origin next", "origin next", "origin v1 blob", "../remote.git next:other", "origin :next"] {
        ann.try_git(&format!("push -q {push}")).is_quiet();
    }
    ann.take(TWO, "ann-1", "11:00").code("four").commit("Both");
    ann.git("tag -am Tag v2");
    ann.try_git("push -q origin v2").is_denied_by("bundled-lock").never_says(ONE);
}

#[test]
fn a_forced_push_over_an_unknown_commit_is_judged_as_any_other() {
    let ann = project("");
    ann.colleague("ben").code("ben's").force_through("Work");
    ann.code("ann's").commit("Work");
    ann.try_git("push -q --force").is_quiet();
}

#[test]
fn the_lock_ref_is_neither_forced_nor_deleted() {
    let ann = project("");
    let ledger = ann.hand_ledger();
    ledger.backlock("install").ok();
    ledger.push_ledger("One").ok();
    ledger.push_ledger("Two").ok();
    ledger.try_git(&format!("push -q origin +HEAD~:{LOCK_REF}")).exits(1).says("only move forward");
    ann.try_git(&format!("push -q origin +HEAD:{LOCK_REF}")).exits(1).says("only move forward");
    ann.try_git(&format!("push -q origin :{LOCK_REF}")).exits(1).says("may not be deleted");
}

#[test]
fn a_hook_manager_may_describe_the_push_in_variables() {
    let ann = project("");
    let before = ann.head();
    ann.take(ONE, "ann-1", "11:00").code("two").commit("Both");
    let hook = || ann.cmd("backlock hook pre-push").env("PRE_COMMIT_REMOTE_BRANCH", "refs/heads/main");
    hook().env("PRE_COMMIT_FROM_REF", &before).env("PRE_COMMIT_TO_REF", ann.head()).run().is_denied_by("bundled-lock");
    hook().env("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/main").run().is_denied_by("bundled-lock");
    hook().env("PRE_COMMIT_TO_REF", &before).run().is_quiet();
}

#[test]
fn broken_settings_are_named_and_do_not_block_their_own_mending() {
    let ann = project("");
    let ben = ann.colleague("ben");
    ann.write(SETTINGS, "max_ttl = \"1h\"").try_commit("Break").fails().says("`max-ttl`");
    ann.force_through("Break");
    ben.try_git("pull -q").ok().warns("`max-ttl`");
    ben.write(SETTINGS, "max-ttl = \"1h\"").try_commit("Mend").is_quiet();
    ben.try_push().is_quiet();
}

#[test]
fn a_pull_tells_of_new_notices_once_and_yours_first() {
    for pull in ["pull -q --no-rebase", "pull -q --rebase"] {
        let ann = project("");
        let ben = ann.colleague("ben");
        let notice = |loser| {
            format!(
                "> **Lock lost** — `{loser}` (acquired {}) lost this item to `ann-1` (acquired {}).",
                time("08:10"),
                time("08:00")
            )
        };
        ann.note(ONE, &notice("cy-1")).note(TWO, &notice("ben-1")).force_through("Notices");
        ben.code("two").commit("Work");
        let told = ben.try_git(pull);
        let place = |words| told.ok().says(words).stderr.find(words);
        assert!(place("You (ben-1) lost BL-0002 to ann-1") < place("cy-1 lost BL-0001"));
        assert_eq!(ben.git("status --porcelain"), "");
        ann.note(TWO, "More.").force_through("Edit");
        ben.try_git(pull).is_quiet();
    }
}

#[test]
fn a_merge_or_a_squash_tells_of_duplicate_ids_and_locks_on_closed_items() {
    for how in ["merge", "merge --squash"] {
        let ann = project("");
        ann.git("switch -qc other");
        ann.write("a/BACKLOG.md", item("BL-0004", "Theirs"))
            .take(ONE, "ben-1", "11:00")
            .set(ONE, &[("Status", "done")]);
        ann.commit("File");
        ann.git("switch -q main");
        ann.write("b/BACKLOG.md", item("BL-0004", "Ours")).commit("File");
        ann.try_git(&format!("{how} other")).ok().warns("duplicate-id").warns("lock-on-closed");
    }
}

#[test]
fn the_winner_of_a_race_can_rebase_onto_the_loser_and_push() {
    let ann = project("");
    let ben = ann.colleague("ben");
    ann.take(ONE, "ann-1", "11:00").commit("Lock");
    ben.at("09:05").take(ONE, "ben-1", "11:05").force_through("Lock");
    ann.try_git("pull -q --rebase").ok().warns("ben-1 lost BL-0001");
    ann.try_push().is_quiet();
    ben.try_git("pull -q").ok().warns("You (ben-1) lost BL-0001");
}

#[test]
fn broken_settings_that_are_already_committed_are_named_and_the_last_good_ones_serve() {
    let ann = project("max-ttl = \"3h\"");
    ann.write(SETTINGS, "max_ttl = \"3h\"").force_through("Break");
    ann.code("two").try_commit("Work").ok().warns("`max-ttl`");
    ann.try_push().ok().warns("`max-ttl`");
    ann.take(ONE, "ann-1", "14:00").try_commit("Lock").is_denied_by("ttl-ceiling");
    ann.undo().write(SETTINGS, "tll = \"3h\"").try_commit("Break anew").fails().says("`ttl`");
}

#[test]
fn the_remote_is_asked_what_it_has_before_a_push_is_refused() {
    let ann = project("");
    ann.take(ONE, "ann-1", "11:00").code("two").force_through("Both");
    ann.git("remote remove origin");
    ann.code("three").commit("More");
    ann.try_git("push -q ../remote.git HEAD:refs/heads/next").is_quiet();
    ann.take(TWO, "ann-1", "11:00").code("four").commit("Both");
    ann.try_git("push -q ../remote.git HEAD:refs/heads/last").is_denied_by("bundled-lock").never_says(ONE);
}

#[test]
fn another_remote_excuses_what_came_from_it_but_not_what_was_sent_to_it() {
    let ann = project("");
    let ben = ann.colleague("ben");
    ann.git("init -q --bare ../other.git");
    for clone in [&ann, &ben] {
        clone.git("remote add other ../other.git");
    }
    ann.take(ONE, "ann-1", "11:00").code("two").commit("Both");
    ann.git("push -q --no-verify other main");
    ann.try_git("push -q origin main").is_denied_by("bundled-lock");
    ben.git("pull -q other main");
    ben.try_git("push -q origin main").is_quiet();
}

#[test]
fn a_fault_that_only_the_merge_of_two_good_changes_has_is_told_and_blocks_no_push() {
    let ann = project("");
    let ben = ann.colleague("ben");
    ben.write("a/BACKLOG.md", item("BL-0004", "Theirs")).set(ONE, &[("Status", "done")]).force_through("Close");
    ann.write("b/BACKLOG.md", item("BL-0004", "Ours")).set(ONE, &[("Lock", &lock("ann-1", "11:00"))]).commit("Lock");
    ann.write(".git/info/attributes", "* merge=text\n").git("pull -q --no-rebase");
    ann.try_push().is_warned_by("duplicate-id").is_warned_by("lock-on-closed");
}

#[test]
fn markers_that_a_merge_leaves_in_fenced_code_are_refused() {
    let ann = project("");
    ann.note(ONE, "```\nsize = 1\n```").commit("Quote");
    ann.git("switch -qc other");
    ann.replace(FILE, "size = 1", "size = 2").commit("Two");
    ann.git("switch -q main");
    ann.replace(FILE, "size = 1", "size = 3").commit("Three");
    ann.try_git("merge other").fails();
    ann.try_commit("Merge").is_denied_by("conflict-markers").says(ONE);
}
