//! pre-commit's short way: the commits that take it, and those that must not.

use crate::backlog::{FILE, backlog};
use crate::rules_setting::{CODE, ONE, SETTINGS, SHARED, TWO, project};
use crate::world::{Repo, World};

/// Stages everything, and runs the hook with git's settings made unreadable. Only the short way does without them.
fn goes_the_short_way(repo: &Repo) -> bool {
    repo.git("add -A");
    repo.git("write-tree");
    let unreadable = repo.world.folder("home").write("unreadable", "[").path("unreadable");
    let hook = repo.cmd("backlock hook pre-commit").env("GIT_CONFIG_GLOBAL", unreadable).run();
    if !hook.succeeded() {
        hook.says("cannot open the git repository");
    }
    hook.succeeded()
}

fn without_remote(init_options: &str) -> Repo {
    let repo = World::new().init("ann", init_options);
    repo.write(FILE, backlog(3)).write(CODE, "one\n").backlock("install").ok();
    repo.commit("Start");
    repo.by("ann-1")
}

#[test]
fn code_alone_goes_the_short_way_in_the_usual_repositories() {
    let clone = project(SHARED).colleague("ben");
    clone.git("switch -qc work");
    let packed = project("");
    packed.git("gc -q");
    let (linked, sha256) = (project("").worktree("linked"), without_remote("--object-format=sha256"));
    for repo in [clone, packed, linked, sha256, without_remote("")] {
        assert!(goes_the_short_way(repo.code("two").write("new/folder/a.txt", "a")), "{}", repo.root.display());
        assert!(!goes_the_short_way(repo.note(ONE, "More.")));
    }
}

#[test]
fn a_folder_of_any_size_is_read_whole() {
    let ann = project("");
    (0..600).fold(&ann, |ann, number| ann.write(&format!("big/{number}.txt"), "")).commit("Many files");
    assert!(goes_the_short_way(ann.write("big/0.txt", "more")));
    assert!(!goes_the_short_way(ann.write("big/FUTURE.md", "")));
}

#[test]
fn a_ledger_is_in_the_way_only_with_a_live_claim_on_the_path() {
    for ann in [project(SHARED), without_remote("")] {
        ann.by("ben-1").backlock("claim docs --ttl 1h").ok();
        ann.backlock("heartbeat --once").ok();
        assert!(goes_the_short_way(ann.code("two")));
        assert!(!goes_the_short_way(ann.write("docs/a.md", "a")));
        ann.git("pack-refs --all");
        assert!(!goes_the_short_way(&ann));
        assert!(goes_the_short_way(ann.at("10:00")));
    }
}

#[test]
fn a_claim_is_found_on_a_lock_ref_that_only_the_trunk_names() {
    for (ann, has_remote) in [(project(""), true), (without_remote(""), false)] {
        ann.git("branch old");
        ann.backlock("install --shared-ref=locks").ok();
        if has_remote {
            ann.force_through("Choose the ref")
        } else {
            ann.commit("Choose the ref")
        }
        ann.by("ben-1").backlock("claim src").ok();
        ann.git("switch -q old");
        ann.code("two").try_commit("Loose refs").is_warned_by("claimed-path");
        ann.git("pack-refs --all");
        ann.code("three").try_commit("Packed refs").is_warned_by("claimed-path");
    }
}

#[test]
fn the_settings_say_what_is_code() {
    let ann = project("backlog = [\"src/*.rs\"]\n[journal]\nappend-only = [\"log.txt\"]\n");
    assert!(!goes_the_short_way(ann.code("two")));
    assert!(!goes_the_short_way(ann.undo().write("log.txt", "a\n")));
    assert!(!goes_the_short_way(ann.undo().write(SETTINGS, "[rules]\ntrunk-commit = \"warn\"\n")));
    assert!(!goes_the_short_way(ann.undo().write(SETTINGS, "tll = \"1h\"\n")));
    assert!(goes_the_short_way(ann.undo().note(ONE, "No backlog file here.")));
}

#[test]
fn a_merge_that_keeps_the_backlog_as_it_was_is_still_judged() {
    for how in ["--no-commit", "--squash"] {
        let ann = project("");
        ann.git("switch -qc ben");
        ann.take(TWO, "ben-1", "11:00").commit("Lock first");
        ann.git("switch -q main");
        ann.at("09:10").take(TWO, "ann-1", "11:00").commit("Lock second");
        ann.git(&format!("merge -q -s ours {how} ben"));
        ann.code("two").try_commit("Merge").is_denied_by("stolen-lock");
    }
}

#[test]
fn the_index_that_git_names_is_the_one_judged() {
    let ann = project("");
    assert!(goes_the_short_way(ann.code("two")));
    ann.take(ONE, "ann-1", "11:00").try_git("commit -am Bundle").is_denied_by("bundled-lock");
}

#[test]
fn a_hook_that_steps_into_an_inner_repository_still_judges_the_outer() {
    let ann = project("").worktree("linked");
    ann.world.repo("linked/inner", &[(CODE, "one\n")]).git("write-tree");
    ann.take(ONE, "ann-1", "11:00").code("two").git(&format!("add {FILE} {CODE}"));
    ann.git("write-tree");
    let outer = ann.git("rev-parse --absolute-git-dir");
    ann.cd("inner").cmd("backlock hook pre-commit").env("GIT_DIR", outer).run().is_denied_by("bundled-lock");
}

#[test]
fn a_repository_that_only_git_can_read_right_goes_the_long_way() {
    let replaced = project("");
    replaced.code("two").commit("Work");
    replaced.git("replace HEAD HEAD~");
    assert!(!goes_the_short_way(replaced.code("three")));
    let newer = project("");
    newer.hand_ledger().write("FORMAT", "backlock-ledger 2\n").push_ledger("Upgrade").ok();
    assert!(!goes_the_short_way(newer.fetch_ledger().code("two")));
    if newer.world.git_is_at_least(2, 45) {
        assert!(!goes_the_short_way(without_remote("--ref-format=reftable").code("two")));
    }
}

#[test]
fn a_working_tree_that_the_environment_names_supplies_the_settings() {
    let ann = project("");
    assert!(goes_the_short_way(ann.code("two")));
    let other = ann.world.folder("other").write(SETTINGS, "[rules]\ntrunk-commit = \"deny\"\n").root.clone();
    let hook = ann.cmd("backlock hook pre-commit").env("GIT_DIR", ann.path(".git")).env("GIT_WORK_TREE", other);
    hook.run().is_denied_by("trunk-commit");
}
