//! `run`: a lock for as long as a command runs.
#![cfg(unix)]

use crate::outcome::Running;
use crate::team::Protocol::{Branch, Shared};
use crate::team::{ONE, TWO};
use crate::world::Repo;

/// Starts `run` on the real clock, around a command that never ends by itself, and waits until that has begun.
fn endless(worker: &Repo, options: &str) -> Running {
    let line = format!("backlock run BL-1 {options} -- sh -c 'echo $$ >../pid; echo begun; exec sleep 100'");
    let mut running = worker.cmd(&line).without_env("BACKLOCK_NOW").start();
    running.until_output("begun");
    running
}

fn has_stopped(worker: &Repo) -> bool {
    !worker.cmd("sh -c 'kill -0 $(cat ../pid)'").run().succeeded()
}

#[test]
fn the_branch_protocol_is_refused() {
    let ann = Branch.team().worker("ann");
    ann.backlock("run BL-1 -- touch ran").exits(2).warns("shared-ref");
    assert!(!ann.path("ran").exists());
}

#[test]
fn the_command_runs_under_the_lock_and_success_is_under_review() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    let script = "cat; cd ../ben; backlock acquire BL-1 --holder ben-1; echo \"rival: $?\"";
    ann.cmd("backlock run BL-1 -- sh -c").arg(script).stdin("input\n").run().ok().says("input\n").says("rival: 3");
    assert_eq!((ben.holder_of(ONE), ben.shown(ONE)["status"].take()), ("nobody".into(), "under-review".into()));
}

#[test]
fn a_failure_is_passed_on_and_the_item_is_ready_again() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    for (command, code) in [("sh -c 'exit 42'", 42), ("sh -c 'kill -9 $$'", 137)] {
        ann.backlock(&format!("run BL-1 -- {command}")).exits(code);
        assert_eq!(ben.offered(), ONE);
    }
    ann.backlock("run BL-1 -- no-such-program").fails().warns("no-such-program");
    assert_eq!(ben.offered(), ONE);
}

#[test]
fn a_status_that_the_command_set_stands() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.unnamed().backlock("run BL-1 --holder job-1 -- backlock release BL-1 --status done").ok();
    assert_eq!(ben.shown(ONE)["status"], "done");

    ann.write("../edited.md", crate::backlog::with_fields(&ann.backlog(), TWO, &[("Status", "to-be-tested")]));
    ann.backlock(&format!("run BL-2 -- cp ../edited.md {}", crate::backlog::FILE)).ok();
    assert_eq!((ben.holder_of(TWO), ben.shown(TWO)["status"].take()), ("nobody".into(), "to-be-tested".into()));
}

#[test]
fn the_command_does_not_start_without_the_lock() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ben.backlock("acquire BL-1").ok();
    ann.backlock("run BL-1 -- touch ran").exits(3).says("ben-1");
    assert!(!ann.path("ran").exists());
}

#[test]
fn it_keeps_refreshing_and_stops_the_command_when_the_lock_is_lost() {
    let team = Shared.team();
    let [ann, lead] = team.workers(["ann", "lead"]);
    let running = endless(&ann, "--ttl 11s");
    let on_the_real_clock = |line: &str| lead.cmd(line).without_env("BACKLOCK_NOW").run();
    on_the_real_clock("backlock override BL-1 --reason stuck --yes").ok();
    on_the_real_clock("backlock acquire BL-1").ok();
    running.finish().exits(3).says("lead-1");
    assert!(has_stopped(&ann));
    on_the_real_clock("backlock status").ok().says("lead-1");
}

#[test]
fn being_told_to_stop_stops_the_command_and_frees_the_item() {
    let team = Shared.team();
    let ann = team.worker("ann");
    let mut running = endless(&ann, "");
    ann.cmd(&format!("sh -c 'kill {}'", running.child().id())).run().ok();
    running.finish().fails();
    assert!(has_stopped(&ann));
    assert_eq!(ann.by("ben-1").offered(), ONE);
}

#[test]
fn the_command_is_stopped_when_the_lock_runs_out_while_the_remote_hangs() {
    let ann = Shared.team().worker("ann");
    ann.cmd("mkfifo ../answer").run().ok();
    ann.script("../work", "trap 'echo stopped; exit' TERM; : >../begun; sleep 30 & wait");
    let hang = "is fetch && [ -e ../begun ] && nth 1 && cat ../answer";
    let mut running = ann.at("09:00:54").shimmed("run BL-1 --ttl 6s -- ../work", hang).start();
    running.until_output("stopped");
    ann.write("../answer", "");
    running.finish().exits(4).warns("the command was stopped");
    assert_eq!(ann.by("ben-1").offered(), ONE);
}

#[test]
fn a_second_run_under_the_same_name_is_refused_and_frees_nothing() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    let script = "backlock run BL-1 -- touch ran; echo \"second: $?\"; cd ../ben; backlock acquire BL-1 --holder ben-1; echo \"rival: $?\"";
    ann.cmd("backlock run BL-1 -- sh -c").arg(script).run().ok().says("second: 3").says("rival: 3");
    assert!(!ann.path("ran").exists());
    assert_eq!(ben.holder_of(ONE), "nobody");
}
