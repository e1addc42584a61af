//! Lock commands and a team's own git hooks.
#![cfg(unix)]

use crate::team::{ONE, Protocol};

#[test]
fn a_pre_push_hook_may_take_longer_than_the_remote_is_given() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.git("config backlock.timeout 3");
    ann.cmd("mkfifo .git/gate").run().ok();
    ann.script(".git/hooks/pre-push", "git status >/dev/null; cat .git/gate");
    let mut acquire = ann.cmd("backlock acquire BL-1").start();
    // That is first said when three seconds are over.
    acquire.until_warning("waiting for the pre-push hook");
    ann.write(".git/gate", "");
    acquire.finish().ok();
    assert_eq!(ben.holder_of(ONE), "ann-1");
}

#[test]
fn a_pre_push_hook_that_fails_is_named_and_runs_once() {
    let ann = Protocol::Branch.team().member("ann");
    // Its words are those of a lost race, and its own git succeeds.
    ann.script(
        ".git/hooks/pre-push",
        "echo >>.git/runs; git -c alias.ok=!true ok; echo 'build/ already exists' >&2; exit 1",
    );
    let refused = ann.backlock("acquire BL-1");
    refused.exits(4).warns("pre-push hook").warns("build/ already exists").never_says("protected");
    assert_eq!(ann.read(".git/runs"), "\n");
}

#[test]
fn a_hook_that_passes_is_not_blamed_for_a_denial() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    ann.script(".git/hooks/pre-push", "git -c alias.no=!false no; true");
    team.protect("*");
    ann.backlock("acquire BL-1").exits(4).warns("was denied").never_says("pre-push");
}

#[test]
fn a_push_that_the_remote_never_answers_is_no_denial() {
    let ann = Protocol::Shared.team().worker("ann");
    ann.git("config backlock.timeout 3");
    ann.cmd("mkfifo .git/gate").run().ok();
    let silent = ann.shimmed("acquire BL-1 --json", "is push && read -r line <.git/gate").run();
    assert_eq!(silent.exits(4).says("backlock.timeout").json()["error"]["kind"], "unreachable");
}
