//! Lock commands and a team's own git hooks.
#![cfg(unix)]

use crate::team::{CODE, ONE, Protocol, TWO, teams};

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

/// A hook that runs a backlock command, and fails rather than nest a third time.
fn calling(command: &str) -> String {
    format!("export DEPTH=x$DEPTH; [ $DEPTH != xxx ] || {{ touch .git/recursed; exit 1; }}; backlock {command}")
}

#[test]
fn refresh_inside_a_hook_neither_recurses_nor_moves_head() {
    for event in ["pre-commit", "post-commit", "pre-push", "post-checkout"] {
        for team in teams() {
            let ann = team.worker("ann");
            ann.backlock("acquire BL-1").ok();
            ann.backlock("claim src").ok();
            ann.script(&format!(".git/hooks/{event}"), &calling("refresh"));
            let before = ann.head();
            let outcomes = [
                ann.at("09:10").write(CODE, "v2\n").try_commit("Work"),
                ann.try_git("-C . -c color.ui=never push -q origin ann"),
                ann.try_git("switch -q ann"),
            ];
            let said: String = outcomes.iter().map(|each| each.ok().stderr.as_str()).collect();
            assert_eq!([ann.git("rev-parse HEAD~"), team.remote.git("rev-parse ann~")], [before.clone(), before]);
            let is_shared = team.protocol == Protocol::Shared;
            assert_eq!(ann.expiry_of(ONE), if is_shared { "11:10" } else { "11:00" }, "{event}");
            assert_eq!(said.contains("BL-0001 is not refreshed"), !is_shared, "{event}: {said}");
            assert!(ann.backlock("status --json").rows("claims", &["expires"])[0].contains("09:40"));

            ann.at("09:20").backlock("refresh").ok();
            assert_eq!(ann.expiry_of(ONE), "11:20");
            assert!(!ann.path(".git/recursed").exists(), "{event}");
        }
    }
}

#[test]
fn a_hook_that_every_ref_update_runs_does_not_recurse() {
    for team in teams() {
        let ann = team.worker("ann");
        ann.script(
            ".git/hooks/reference-transaction",
            &format!("[ $1 = committed ] || exit 0; {}", calling("heartbeat --once")),
        );
        ann.backlock("acquire BL-1").ok();
        assert!(!ann.path(".git/recursed").exists());
    }
}

#[test]
fn a_lock_commit_is_refused_in_a_hook_and_made_in_an_alias() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    ann.git("config alias.take '!backlock acquire'");
    ann.git("take BL-1");
    ann.git("config alias.send push");
    let before = (ann.checkout_state(), team.published());
    for command in ["acquire BL-2", "acquire BL-2 --worktree", "release BL-1"] {
        ann.script(".git/hooks/pre-push", &calling(command));
        ann.try_git("send -q origin ann:other").fails().warns("inside a git hook");
        assert_eq!((ann.checkout_state(), team.published()), before);
    }
    assert_eq!([ONE, TWO].map(|id| ann.holder_of(id)), ["ann-1", "nobody"]);
}
