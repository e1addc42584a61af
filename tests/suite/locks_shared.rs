//! The `shared-ref` protocol: a lock is a commit on one ref that everybody reads.

use crate::backlog::{FILE, lock};
use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, LOCK_REF, ONE, SETTINGS, TWO, Team};
use crate::world::Repo;

/// Commits to the remote's lock ref with nothing but git.
fn edit_ledger(team: &Team, edit: impl FnOnce(&Repo) -> &Repo) {
    let desk = team.world.init("ledger", "");
    if team.published().contains(LOCK_REF) {
        desk.git(&format!("pull -q ../remote.git {LOCK_REF}"));
    }
    edit(&desk).commit("By hand");
    desk.git(&format!("push -q ../remote.git HEAD:{LOCK_REF}"));
}

#[test]
fn acquire_changes_neither_the_branch_nor_a_file() {
    let team = Shared.team();
    let ann = team.member("ann");
    team.edit_trunk(|trunk| trunk.file_item("BL-0004", "Fresh"));
    ann.write(CODE, "staged\n").git("add -A");
    let before = ann.note(ONE, "Unstaged.").checkout_state();
    for command in ["acquire BL-1 BL-4", "refresh --ttl 3h", "next --acquire", "handoff BL-1 --to ben-1"] {
        ann.backlock(command).ok();
        assert_eq!(ann.checkout_state(), before);
    }
    assert_eq!(team.remote.head(), team.host.head());
}

#[test]
fn each_change_is_one_readable_commit_on_top_of_the_last() {
    let team = Shared.team();
    let ann = team.worker("ann");
    for (count, command) in ["acquire BL-1 BL-2", "refresh --ttl 3h", "release BL-1"].into_iter().enumerate() {
        ann.backlock(command).ok();
        assert_eq!(team.remote.git(&format!("rev-list --count {LOCK_REF}")), (count + 1).to_string());
    }
    let history = team.remote.git(&format!("log -p {LOCK_REF}"));
    for expiry in ["11:00", "12:00"] {
        assert!(history.contains(&format!("\n+Lock: {}\n", lock("ann-1", expiry))), "{history}");
    }
    team.remote.git("fsck --strict");
}

#[test]
fn a_release_leaves_its_status_and_note_for_the_user_to_commit() {
    let team = Shared.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.note(TWO, "Unsaved thought.").backlock("release BL-1 --status done --note 'all green'").ok();
    assert_eq!(ann.head(), team.host.head());
    assert_eq!(ann.git("status --porcelain"), format!(" M {FILE}"));
    assert!(ann.backlog().contains("all green") && ann.backlog().contains("Unsaved thought."));
    let ledger = team.remote.git(&format!("grep -h '' {LOCK_REF}"));
    assert!(ledger.contains("done") && ledger.contains("all green"), "{ledger}");
    ann.try_commit("Finish").ok();
}

#[test]
fn the_lock_ref_may_be_an_ordinary_branch() {
    let team = Branch.team();
    team.edit_trunk(|trunk| {
        trunk.backlock("install --shared-ref=refs/heads/locks").ok();
        trunk
    });
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-1").exits(3).says("ann-1");
    ann.backlock("release BL-1").ok();
    assert_eq!(
        team.remote.git("for-each-ref --format='%(refname)' refs/heads refs/locks"),
        "refs/heads/locks\nrefs/heads/main"
    );
    assert_eq!(ben.logged(""), ["acquire ann-1", "release ann-1"]);
}

#[test]
fn a_new_lock_ref_comes_with_the_command_that_keeps_the_locks() {
    let team = Shared.team();
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    ann.backlock("acquire BL-1").ok();
    let copy = [format!("fetch origin {LOCK_REF}"), "push origin FETCH_HEAD:refs/heads/locks".into()];
    ann.backlock("install --shared-ref=locks").ok().says(&format!("`git {} && git {}`", copy[0], copy[1]));
    copy.iter().for_each(|command| drop(ann.git(command)));
    ann.commit("Keep the ledger on a branch");
    ann.git("push -q");
    team.remote.git(&format!("update-ref -d {LOCK_REF}"));
    ben.backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn the_trunks_choice_binds_a_branch_that_has_not_heard_of_it() {
    let team = Branch.team();
    let old = team.worker("old");
    team.edit_trunk(|trunk| trunk.write(SETTINGS, Shared.setting()));
    let before = old.checkout_state();
    old.backlock("acquire BL-1").ok();
    assert_eq!(old.checkout_state(), before);
    assert!(team.published().contains(LOCK_REF));
}

#[test]
fn a_rewind_is_reported_and_not_quietly_undone() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.backlock("acquire BL-2").ok();
    ben.backlock("status").ok().never_says(LOCK_REF);
    let dropped = team.remote.git(&format!("rev-parse {LOCK_REF}"));
    team.remote.git(&format!("update-ref {LOCK_REF} {LOCK_REF}~"));
    ben.backlock("status").ok().warns(LOCK_REF);
    ann.backlock("acquire BL-3").warns(LOCK_REF);
    team.remote.try_git(&format!("merge-base --is-ancestor {dropped} {LOCK_REF}")).exits(1);
    assert_eq!(ben.holder_of(ONE), "ann-1");
}

#[test]
fn a_ref_that_holds_something_else_is_never_written() {
    let team = Shared.team();
    team.remote.git(&format!("update-ref {LOCK_REF} main"));
    let (ann, before) = (team.worker("ann"), team.published());
    for command in ["acquire BL-1", "next --acquire", "claim src", &format!("new Title --file {FILE}")] {
        ann.backlock(command).exits(2).warns(LOCK_REF);
    }
    assert_eq!(team.published(), before);
}

#[test]
fn the_trunk_cannot_be_named_as_the_lock_ref() {
    let team = Shared.team();
    let (ann, before) = (team.worker("ann"), team.published());
    team.edit_trunk(|trunk| trunk.append(SETTINGS, "lock-ref = \"refs/heads/main\"\n"));
    ann.git("pull -q origin main");
    ann.backlock("acquire BL-1").exits(2);
    assert_eq!((team.remote.head(), team.published().lines().count()), (team.host.head(), before.lines().count()));
}

#[test]
fn a_newer_format_is_never_written() {
    let team = Shared.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    edit_ledger(&team, |ledger| ledger.replace("FORMAT", "1", "2"));
    let before = team.published();
    for command in ["acquire BL-2", "refresh --ttl 3h", "release BL-1", "claim src", "sweep --fix"] {
        ann.backlock(command).exits(2).warns(LOCK_REF);
    }
    assert_eq!(team.published(), before);
}

#[test]
fn a_lock_written_with_only_git_is_honoured_and_unknown_files_stay() {
    let team = Shared.team();
    let ann = team.worker("ann");
    edit_ledger(&team, |ledger| {
        ledger.write("FORMAT", "backlock-ledger 1\n").write("README", "Ours.\n");
        ledger.write("items/BL-0001", format!("Lock: {}\r\n", lock("pat-desk", "10:00")))
    });
    ann.backlock("acquire BL-1").exits(3).says("pat-desk");
    ann.backlock("acquire BL-2").ok();
    assert_eq!(team.remote.git(&format!("show {LOCK_REF}:README")), "Ours.");
    assert_eq!(ann.logged(""), ["acquire pat-desk", "acquire ann-1"]);
}

#[test]
fn what_a_clone_last_saw_is_never_the_last_word() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-1").exits(3);
    ann.backlock("release BL-1").ok();
    ben.backlock("acquire BL-1").ok();
    ann.backlock("acquire BL-1").exits(3);
    ann.backlock("override BL-1 --reason stuck --yes").ok();
    ann.backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-1").exits(3);
}

#[test]
fn a_clock_that_is_behind_the_lock_ref_gets_a_warning() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.at("12:00").backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-2").ok().never_says("clock");
    ben.at("11:00").backlock("acquire BL-3").ok().warns("clock");
}

#[test]
fn with_no_remote_the_local_ref_serves_all_worktrees() {
    let ann = Shared.alone().by("ann-1");
    ann.backlock("acquire BL-1").ok();
    ann.worktree("ben").by("ben-1").backlock("acquire BL-1").exits(3).says("ann-1");
    assert_eq!(ann.git(&format!("rev-list --count {LOCK_REF}")), "1");
}

#[test]
fn a_detached_or_diverged_checkout_can_take_locks() {
    let team = Shared.team();
    let ann = team.member("ann");
    ann.write(CODE, "mine\n").commit("Work");
    team.edit_trunk(|trunk| trunk.write(CODE, "theirs\n"));
    ann.backlock("acquire BL-1").ok();
    ann.git("switch -q --detach");
    ann.backlock("acquire BL-2").ok();
    assert_eq!(team.remote.head(), team.host.head());
}
