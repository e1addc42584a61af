//! `kill -9` before and after each call of git, and a read-only file. `.ci/checks/faults.sh` does the same at each
//! write.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::backlog::{FILE, has_markers};
use crate::team::{CODE, ONE, Protocol, TWO, Team, teams};
use crate::world::Repo;

/// Kills `command` at every moment in turn, each time in a new team, until it gets through. Then `recover` must find
/// that the next commands work.
fn at_every_moment(protocol: Protocol, prepare: &str, command: &str, recover: impl Fn(&Team, &Repo)) {
    for moment in 0.. {
        let team = protocol.team();
        let ann = team.worker("ann");
        ann.backlock(prepare).ok();
        ann.write(CODE, "staged\n").note(TWO, "Staged.").git("add -A");
        ann.at("09:10").note(TWO, "Unstaged.");
        let first = if moment % 2 == 0 { ":" } else { "git \"$@\"" };
        let script = format!("nth {} && {{ {first}; kill_backlock; }}", moment / 2 + 1);
        println!("{script}");
        let outcome = ann.shimmed(command, &script).run();
        if outcome.code.is_some() {
            outcome.ok().expect(moment > 0, "at least one kill");
            return;
        }
        let text = ann.backlog();
        assert!(
            text.contains("Unstaged.") && text.ends_with("The body of BL-0003.\n") && !has_markers(&text),
            "{text}"
        );
        recover(&team, &ann);
        assert_eq!(ann.git("status --porcelain"), format!("MM {FILE}\nM  {CODE}"));
        let staged = ann.git(&format!("diff --cached -U0 {FILE}"));
        assert!(staged.contains("+Staged.") && !staged.contains("Lock") && !staged.contains("Unstaged."), "{staged}");
        ann.try_commit("Work").ok();
        ann.git("push -q origin ann");
    }
}

fn acquire(protocol: Protocol) {
    at_every_moment(protocol, "status", "acquire BL-1", |team, ann| {
        ann.backlock("acquire BL-1").ok();
        assert_eq!(team.host.holder_of(ONE), "ann-1");
    });
}

fn release(protocol: Protocol) {
    at_every_moment(protocol, "acquire BL-1", "release BL-1 --status done --note finished", |team, ann| {
        if team.host.holder_of(ONE) == "ann-1" {
            ann.backlock("release BL-1 --status done --note finished").ok();
        }
        ann.backlock("acquire BL-3").ok();
        assert_eq!((team.host.holder_of(ONE), team.host.shown(ONE)["status"].take()), ("nobody".into(), "done".into()));
        assert!(ann.backlog().matches("finished").count() <= 1);
    });
}

#[test]
fn acquire_on_a_branch() {
    acquire(Protocol::Branch);
}

#[test]
fn acquire_on_the_shared_ref() {
    acquire(Protocol::Shared);
}

#[test]
fn release_on_a_branch() {
    release(Protocol::Branch);
}

#[test]
fn release_on_the_shared_ref() {
    release(Protocol::Shared);
}

#[test]
fn the_note_of_a_killed_release_goes_below_what_was_added_to_the_item() {
    for last_call in ["push", "update-index"] {
        let ann = Protocol::Branch.team().worker("ann");
        ann.backlock("acquire BL-1").ok();
        ann.note(ONE, "Staged.").git("add -A");
        let script = format!("is {last_call} && {{ git \"$@\"; kill_backlock; }}");
        assert_eq!(ann.shimmed("release BL-1 --status done --note finished", &script).run().code, None);
        ann.backlock("acquire BL-3").ok();
        assert!(ann.backlog().contains("\nStaged.\n\n**Notes:** finished\n\n###"), "{}", ann.backlog());
        assert_eq!(ann.git("status --porcelain"), format!("M  {FILE}"));
    }
}

#[test]
fn claim() {
    at_every_moment(Protocol::Branch, "claim docs", "claim src", |team, ann| {
        ann.backlock("claim src").ok();
        assert_eq!(team.host.claims_shown(), ["ann-1 docs", "ann-1 src"]);
    });
}

#[test]
fn a_lock_that_was_never_pushed_is_not_yours_once_another_has_the_item() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.shimmed("acquire BL-1", "is push && kill_backlock").run().fails();
        ben.at("09:10").backlock("acquire BL-1").ok();
        ann.at("09:20").backlock("acquire BL-1").exits(3).says("ben-1");
        ann.backlock("acquire BL-2").ok();
        assert_eq!([ONE, TWO].map(|id| ben.holder_of(id)), ["ben-1", "ann-1"]);
    }
}

#[test]
fn an_acquire_that_was_never_confirmed_can_be_neither_kept_nor_passed_on() {
    let [ann, ben] = Protocol::Branch.team().workers(["ann", "ben"]);
    let rival = format!("(cd {:?} && backlock acquire BL-1 --holder ben-1) >/dev/null", ben.root);
    ann.backlock("acquire BL-2").ok();
    ann.shimmed("acquire BL-1", &format!("is push && {{ {rival}; git \"$@\"; kill_backlock; }}")).run().fails();
    for command in ["refresh BL-1", "handoff BL-1 --to cat-1", "refresh"] {
        ann.at("09:10").backlock(command).exits(3).says("ben-1").says("backlock acquire BL-0001");
    }
    assert_eq!([ONE, TWO].map(|id| ann.expiry_of(id)), ["11:00", "11:10"]);
    ann.backlock("acquire BL-1").exits(3).says("ben-1");
    ben.backlock("refresh BL-1").ok();
}

#[test]
fn a_read_only_backlog_is_left_whole_and_the_answer_is_true() {
    for team in teams() {
        let ann = team.worker("ann");
        ann.backlock("acquire BL-1").ok();
        let set_mode = |mode| fs::set_permissions(ann.path(FILE), fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o444);
        let before = ann.checkout_state();
        ann.backlock(&format!("new Title --file {FILE}")).fails().warns("read-only");
        let release = ann.backlock("release BL-1 --status done");
        release.warns("read-only");
        assert_eq!(ann.checkout_state(), before);
        assert_eq!(team.host.holder_of(ONE), if release.succeeded() { "nobody" } else { "ann-1" });
        set_mode(0o644);
        ann.backlock("acquire BL-2").ok();
    }
}

#[test]
fn a_ref_lock_is_named_and_left_to_the_git_that_may_own_it() {
    for lock in ["packed-refs.lock", "refs/remotes/origin/main.lock", "refs/backlock/locks/backlog.lock"] {
        let team = Protocol::Shared.team();
        team.host.git("push -q origin main:gone");
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.shimmed("acquire BL-1", "is push && kill_backlock").run().fails();
        // The next fetch has a ref to move and one to prune.
        team.edit_trunk(|trunk| trunk.write(CODE, "v2\n"));
        team.host.git("push -q origin :gone");
        ben.backlock("acquire BL-2").ok();
        let lock = format!(".git/{lock}");
        let refused = ann.write(&lock, "").backlock("acquire BL-1 --json");
        refused.expect(ann.path(&lock).exists(), "the lock file to stay");
        let hint = refused.exits(4).json()["error"]["hint"].take();
        refused.expect(hint.as_str().unwrap().contains(&lock), "a hint that names the file");
        ann.remove(&lock).backlock("acquire BL-1").ok();
    }
}
