//! The `branch` protocol: a lock is a commit of its own on the current branch.

use crate::backlog::{FILE, FREE, backlog, field, lock, summary_status, with_fields};
use crate::team::Protocol::Branch;
use crate::team::{CODE, LOCK_REF, ONE, THREE, TWO};

fn taken(text: &str, id: &str) -> String {
    with_fields(text, id, &[("Lock", &lock("ann-1", "11:00")), ("Status", "in-progress")])
}

#[test]
fn acquire_commits_the_lock_alone_and_pushes_it() {
    let team = Branch.team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok().never_says("xclusive");
    assert_eq!(ann.backlog(), taken(&backlog(3), ONE));
    assert_eq!(ann.git("status --porcelain"), "");
    assert_eq!(ann.git("show --name-only --format="), FILE);
    assert!(ann.git("log -1 --format='%(trailers:key=Backlock-Acquired)'").contains("BL-0001 2026-05-04T09:00"));
    assert_eq!(team.remote.head(), ann.head());
    assert!(!team.published().contains(LOCK_REF));
}

#[test]
fn only_backlog_and_ready_become_in_progress() {
    for (before, during, after) in [
        ("backlog", "in-progress", "backlog"),
        ("todo", "in-progress", "todo"),
        ("under-review", "under-review", "under-review"),
        ("to-be-tested", "to-be-tested", "to-be-tested"),
    ] {
        let ann = Branch.alone().by("ann-1");
        ann.set(ONE, &[("Status", before)]).commit("Set the Status");
        ann.backlock("acquire BL-1").ok();
        assert_eq!([ann.field(ONE, "Status").as_str(), summary_status(&ann.backlog(), ONE)], [during; 2]);
        ann.backlock("release BL-1").ok();
        assert_eq!(ann.field(ONE, "Status"), after);
    }
}

#[test]
fn staged_and_unstaged_work_stays_as_it_was_even_in_the_same_item() {
    let ann = Branch.team().member("ann");
    ann.note(ONE, "Staged.").write(CODE, "staged\n").git("add -A");
    let staged = ann.backlog();
    ann.note(TWO, "Unstaged.").set(ONE, &[("Effort", "XL")]).write(CODE, "unstaged\n").write("new.txt", "untracked\n");
    let (unstaged, status) = (ann.backlog(), ann.git("status --porcelain"));
    let versions =
        || [ann.git(&format!("show HEAD:{FILE}")) + "\n", ann.git(&format!("show :{FILE}")) + "\n", ann.backlog()];
    let before = [backlog(3), staged, unstaged];

    ann.backlock("acquire BL-1").ok();
    assert_eq!(versions(), before.clone().map(|text| taken(&text, ONE)));
    ann.backlock("release BL-1").ok();
    assert_eq!(versions(), before);
    assert_eq!(ann.git("status --porcelain"), status);
    assert_eq!([ann.git(&format!("show :{CODE}")), ann.read(CODE)], ["staged", "unstaged\n"]);
}

#[test]
fn every_other_byte_survives_a_lock_and_its_release() {
    let crlf = backlog(3).replace('\n', "\r\n");
    let odd = [b"\xEF\xBB\xBF", crlf.trim_end().as_bytes(), b" caf\xE9"].concat();
    let ann = Branch.alone().by("ann-1");
    ann.write(FILE, &odd).commit("Save it on Windows");
    ann.backlock("acquire BL-3").ok();
    assert_eq!(ann.holder_of(THREE), "ann-1");
    ann.backlock("release BL-3").ok();
    assert_eq!(ann.bytes(FILE), odd);
}

#[test]
fn line_ends_that_git_converts_stay_converted() {
    let ann = Branch.team().member_with("ann", "-c core.autocrlf=true");
    ann.backlock("acquire BL-1").ok();
    assert_eq!(ann.backlog(), taken(&backlog(3), ONE).replace('\n', "\r\n"));
    assert_eq!(ann.git(&format!("show HEAD:{FILE}")) + "\n", taken(&backlog(3), ONE));
    assert_eq!(ann.git("status --porcelain"), "");
}

#[test]
fn a_branch_that_is_behind_is_fast_forwarded() {
    let team = Branch.team();
    let ann = team.member("ann");
    team.edit_trunk(|trunk| trunk.write(CODE, "v2\n").file_item("BL-0004", "Fresh"));
    ann.write("notes.txt", "mine\n").backlock("acquire BL-4").ok();
    assert_eq!(ann.git("rev-parse HEAD~"), team.host.head());
    assert_eq!([ann.read(CODE), ann.read("notes.txt")], ["v2\n", "mine\n"]);
}

#[test]
fn a_fast_forward_never_overwrites_unsaved_work() {
    let team = Branch.team();
    let ann = team.member("ann");
    team.edit_trunk(|trunk| trunk.write(CODE, "theirs\n"));
    let outcome = ann.write(CODE, "mine\n").backlock("acquire BL-1");
    assert_eq!(ann.read(CODE), "mine\n");
    assert_eq!(ann.holder_of(ONE) == "ann-1", outcome.succeeded(), "{outcome:?}");
}

#[test]
fn a_branch_that_has_diverged_is_refused() {
    let team = Branch.team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.write(CODE, "mine\n").commit("Work");
    team.edit_trunk(|trunk| trunk.write("other.txt", "theirs\n"));
    let before = (ann.checkout_state(), team.published());
    for command in ["acquire BL-2", "refresh --ttl 3h", "release BL-1", "handoff BL-1 --to ben-1"] {
        ann.backlock(command).fails().warns("diverged");
    }
    assert_eq!((ann.checkout_state(), team.published()), before);
}

#[test]
fn the_push_goes_to_the_upstream_or_else_under_the_branchs_own_name() {
    let team = Branch.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    assert_eq!(team.remote.git("rev-parse ann"), ann.head());

    let ben = team.worker("ben");
    ben.git("push -q -u origin ben:topic");
    ben.backlock("acquire BL-2").ok();
    assert_eq!(team.remote.git("rev-parse topic"), ben.head());
    assert_eq!(team.remote.git("branch --format='%(refname:short)'"), "ann\nmain\ntopic");
    assert_eq!(team.remote.head(), team.host.head());
}

#[test]
fn with_no_remote_it_only_commits_and_local_branches_count() {
    let ann = Branch.alone().by("ann-1");
    let ben = ann.worktree("ben").by("ben-1");
    ann.git("switch -qc ann");
    ann.backlock("acquire BL-1").ok();
    assert_eq!(field(&ann.git(&format!("show HEAD:{FILE}")), ONE, "Lock"), lock("ann-1", "11:00"));
    ben.backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn a_protected_trunk_points_to_a_work_branch() {
    let team = Branch.team();
    team.protect("refs/heads/main");
    team.member("ann").backlock("acquire BL-1").exits(4).warns("GH006").warns("--worktree");
}

#[test]
fn a_lock_that_a_branch_merely_inherited_does_not_count() {
    let team = Branch.team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok();
    let cat = team.worker("cat");
    cat.note(TWO, "Unrelated.").commit("Edit another item");
    cat.git("push -q origin cat");
    ann.at("09:10").backlock("release BL-1").ok();
    assert_eq!(team.worker("ben").offered(), ONE);
    cat.backlock("acquire BL-1").ok();
}

#[test]
fn a_lock_on_a_branch_deleted_from_the_remote_does_not_count() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-1").exits(3);
    team.remote.git("branch -D ann");
    ben.backlock("acquire BL-1").ok();
}

#[test]
fn a_lock_that_was_squashed_and_then_released_does_not_live_on_in_its_old_branch() {
    let team = Branch.team();
    team.worker("ann").backlock("acquire BL-1").ok();
    team.world.at("09:10");
    team.squash("ann");
    team.member("desk").by("ann-1").at("09:20").backlock("release BL-1").ok();
    team.worker("ben").at("09:30").backlock("acquire BL-1").ok();
}

#[test]
fn a_lock_can_be_released_from_another_branch() {
    let team = Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.git("switch -qc other origin/main --no-track");
    ann.at("09:10").backlock("release BL-1").ok();
    assert_eq!(ann.field(ONE, "Lock"), FREE);
    ben.at("09:20").backlock("acquire BL-1").ok();
}

#[test]
fn a_detached_head_or_a_merge_in_progress_gets_no_lock_commit() {
    let team = Branch.team();
    let ann = team.worker("ann");
    ann.write(CODE, "mine\n").commit("Work");
    team.edit_trunk(|trunk| trunk.write(CODE, "theirs\n"));
    let refuses = || {
        let before = (ann.checkout_state(), team.published());
        ann.backlock("acquire BL-1").exits(2);
        assert_eq!((ann.checkout_state(), team.published()), before);
    };
    ann.try_git("pull --no-rebase origin main").exits(1);
    refuses();
    ann.git("merge --abort");
    ann.git("switch -q --detach");
    refuses();
}

#[test]
fn the_users_own_pre_push_hook_can_stop_the_push() {
    let team = Branch.team();
    let ann = team.remote.clone_to("ann").by("ann-1");
    ann.script(".git/hooks/pre-push", "echo 'the tests fail' >&2; exit 1");
    let before = (ann.checkout_state(), team.published());
    ann.backlock("acquire BL-1").fails().says("the tests fail");
    assert_eq!((ann.checkout_state(), team.published()), before);
}
