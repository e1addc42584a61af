//! `doctor` finds each part that git would not call, and its mend works.

use crate::backlog::FILE;
use crate::setup::*;
use crate::team::LOCK_REF;
use crate::world::Repo;

fn installed() -> Repo {
    let repo = fresh();
    install(&repo, "");
    repo
}

/// The mend for a part, which must be broken.
#[track_caller]
fn mend_for(repo: &Repo, part: &str) -> String {
    let found = repo.backlock("doctor --json").exits(1).json();
    let check = found["checks"].as_array().unwrap().iter().find(|check| check["part"] == part).unwrap();
    assert_eq!(check["health"], "broken", "{found:#}");
    check["mend"].as_str().unwrap().to_owned()
}

/// Runs the command that the mend quotes, after which all must be well.
#[track_caller]
fn assert_mendable(repo: &Repo, part: &str) {
    repo.cmd(mend_for(repo, part).split('`').nth(1).unwrap()).run().ok();
    repo.backlock("doctor").ok();
}

#[test]
fn a_sound_clone_passes_and_is_left_as_it_was() {
    let repo = fresh();
    repo.script(".git/hooks/pre-push", "touch .git/ran");
    install(&repo, "");
    assert_unchanged_by(&repo, || {
        repo.backlock("doctor").ok().never_says("warning").says("advisory").never_says("exclusive");
    });
    repo.worktree("linked").cd("src").backlock("doctor").ok();
}

#[test]
fn a_fresh_clone_is_told_to_install() {
    let clone = installed().clone_to("clone");
    assert_mendable(&clone, "merge driver");
}

#[test]
fn each_missing_part_is_found() {
    let repo = installed();
    for event in ["pre-commit", "pre-push", "post-merge", "post-rewrite"] {
        repo.remove(&format!(".git/hooks/{event}"));
        assert_mendable(&repo, &format!("{event} hook"));
    }
    repo.script(".git/hooks/pre-commit", "true");
    assert_mendable(&repo, "pre-commit hook");
    repo.git("config merge.backlock.driver true");
    assert_mendable(&repo, "merge driver");
    repo.remove(".gitattributes").remove(".git/info/attributes").commit("Drop the attributes");
    assert_mendable(&repo, "merge attributes");
}

#[cfg(unix)]
#[test]
fn a_hook_that_is_not_executable_is_found() {
    let repo = installed();
    repo.cmd("chmod -x .git/hooks/pre-push").run().ok();
    assert_mendable(&repo, "pre-push hook");
}

#[test]
fn a_hook_that_ends_before_our_lines_is_found() {
    let repo = installed();
    repo.replace(".git/hooks/pre-commit", "#!/bin/sh\n", "#!/bin/sh\nexit 0\n");
    assert!(mend_for(&repo, "pre-commit hook").contains("top of that script"));
}

#[test]
fn an_attribute_that_outranks_ours_is_found() {
    let repo = installed();
    repo.append(".git/info/attributes", "backlog/** merge=union\n");
    repo.backlock("doctor").exits(1).says(FILE);
    assert!(mend_for(&repo, "merge attributes").contains(".git/info/attributes"));
    repo.append(".git/info/attributes", &format!("{FILE} merge=backlock\n")).backlock("doctor").ok();
}

#[test]
fn new_backlog_patterns_need_another_install() {
    let repo = installed();
    repo.write(".backlock.toml", "backlog = ['TODO.md']\n").write("TODO.md", "");
    assert_mendable(&repo, "merge attributes");
}

#[cfg(unix)]
#[test]
fn a_binary_that_is_gone_is_found() {
    let repo = fresh();
    std::fs::remove_file(install_from_copy(&repo, "bin", "")).unwrap();
    let doctor = || repo.cmd("backlock doctor").env("PATH", short_path()).run();
    doctor().exits(1).says("cannot find the backlock program").says("a trial merge failed");
    repo.backlock("install").ok();
    doctor().ok();
}

#[cfg(unix)]
#[test]
fn under_a_global_hooks_folder_backlock_runs_or_the_mend_makes_it() {
    let repo = fresh();
    let global = repo.world.folder("global");
    repo.cmd("git config --global core.hooksPath").arg(&global.root).run().ok();
    install(&repo, "");
    if !repo.world.git_is_at_least(2, 54) {
        repo.backlock("install").ok().warns("backlock does not run");
        let mend = mend_for(&repo, "pre-commit hook");
        for event in ["pre-commit", "pre-push", "post-merge", "post-rewrite"] {
            global.script(event, mend.lines().last().unwrap());
        }
    }
    repo.backlock("doctor").ok();
    assert_commits_are_judged(&repo);
    repo.world.init("other", "").try_commit("First").ok().never_says("backlock");
}

#[test]
fn the_guarantee_in_force_is_stated() {
    let repo = installed();
    repo.publish();
    assert_eq!(repo.backlock("doctor --json").ok().json()["guarantee"], "advisory");
    install(&repo, "--shared-ref");
    repo.backlock("doctor").ok().says("has not chosen the shared ref yet");
    repo.git("push -q");
    repo.git("switch -q -c older HEAD~");
    repo.backlock("doctor").ok().says("exclusive").never_says("warning");
}

#[test]
fn agents_that_could_not_start_backlock_are_a_warning() {
    let repo = fresh();
    install(&repo, "--agents");
    repo.backlock("doctor").ok().never_says("warning");
    repo.cmd("backlock doctor").env("PATH", short_path()).run().ok().says("not on PATH");
}

#[test]
fn a_ledger_whose_loss_was_accepted_is_not_called_lost() {
    let team = crate::truth::team();
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    ann.backlock("acquire BL-1").ok();
    ben.backlock("status").ok();
    team.remote.git(&format!("update-ref -d {LOCK_REF}"));
    ann.backlock("restore --accept-loss").ok();
    ben.git(&format!("fetch -q origin {LOCK_REF}"));
    ben.backlock("doctor").ok().never_says("has lost");
    ben.backlock("acquire BL-1").ok();
}
