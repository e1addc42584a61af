//! Commits that change no backlog file, and what pre-commit still has to say about them.

use crate::backlog::{FILE, backlog};
use crate::rules_setting::{CODE, ONE, SETTINGS, SHARED, TWO, project};
use crate::world::{Repo, World};

fn without_remote() -> Repo {
    let repo = World::new().init("ann", "");
    repo.write(FILE, backlog(3)).write(CODE, "one\n").backlock("install").ok();
    repo.commit("Start");
    repo.by("ann-1")
}

#[test]
fn only_a_live_claim_on_the_path_is_mentioned() {
    for ann in [project(SHARED), without_remote()] {
        ann.by("ben-1").backlock("claim docs --ttl 1h").ok();
        ann.code("two").try_commit("Elsewhere").ok().never_says("claimed-path");
        ann.write("docs/a.md", "a").try_commit("Claimed").is_warned_by("claimed-path");
        ann.at("10:00").write("docs/a.md", "b").try_commit("Expired").ok().never_says("claimed-path");
    }
}

#[test]
fn a_claim_is_found_on_a_lock_ref_that_only_the_trunk_names() {
    for (ann, has_remote) in [(project(""), true), (without_remote(), false)] {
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
    ann.code("two").git("add -A");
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
fn a_working_tree_that_the_environment_names_supplies_the_settings() {
    let ann = project("");
    ann.code("two").git("add -A");
    let other = ann.world.folder("other").write(SETTINGS, "[rules]\ntrunk-commit = \"deny\"\n").root.clone();
    let hook = ann.cmd("backlock hook pre-commit").env("GIT_DIR", ann.path(".git")).env("GIT_WORK_TREE", other);
    hook.run().is_denied_by("trunk-commit");
}
