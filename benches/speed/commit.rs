//! A `git commit` that changes only code, against one with no hook.

use std::time::Duration;

use crate::backlog::Backlog;
use crate::import::{code_path, project};
use crate::measure::pair;
use crate::report;
use crate::world::{NO_HOOKS, Place};

const ROUNDS: usize = 501;
const HOOK: &str = ".git/hooks/pre-commit";

/// As git has it by default, each commit ends by starting a process that asks whether upkeep is due.
const UPKEEP_CHECK: &str = "-c maintenance.auto=true";

/// Each with its settings file, which has one job that does nothing.
const RIVALS: [(&str, &str, &str); 2] = [
    (
        "prek",
        ".pre-commit-config.yaml",
        "repos: [{ repo: local, hooks: [{ id: empty, name: empty, entry: 'true', language: system }] }]\n",
    ),
    ("lefthook", "lefthook.yml", "pre-commit: { commands: { empty: { run: 'true' } } }\n"),
];

pub fn code_only(scratch: &Place) {
    let source = project(scratch, "source.git", 5_000, &Backlog::new(0, 1_000), "");
    let ours = scratch.clone_of(&source, "ours", "").installed();
    let mut rivals = Vec::new();
    for (name, file, settings) in RIVALS.into_iter().filter(|(name, ..)| report::is_available(name)) {
        let repo = scratch.clone_of(&source, name, "");
        repo.write(file, settings);
        repo.git(&format!("add {file}"));
        repo.run(&format!("{name} install"));
        rivals.push((name, repo));
    }
    let empty = scratch.clone_of(&source, "empty", "");
    // The copy is there to be overwritten: it makes the hook executable.
    std::fs::copy(ours.0.join(HOOK), empty.0.join(HOOK)).unwrap();
    empty.write(HOOK, "#!/bin/sh\n");
    report::ratio("commit / no hook, 5000 files and 1000 items", against_no_hook(&ours), 1.5);
    report::rival("sh", against_no_hook(&empty), "an empty hook");
    for (name, repo) in &rivals {
        report::rival(name, against_no_hook(repo), "one empty job");
    }
    let no_hook = format!("{UPKEEP_CHECK} {NO_HOOKS}");
    let times = pair(ROUNDS, |_| commit(&ours, UPKEEP_CHECK), |_| commit(&ours, &no_hook));
    report::ratio("the same, with git's default check for upkeep", times, 1.5);
}

pub fn against_no_hook(repo: &Place) -> (Duration, Duration) {
    pair(ROUNDS, |_| commit(repo, ""), |_| commit(repo, NO_HOOKS))
}

fn commit(repo: &Place, options: &str) -> Duration {
    let path = code_path(0);
    repo.write(&path, &(repo.read(&path) + "// more\n"));
    repo.git(&format!("add {path}"));
    repo.time(&format!("git {options} commit -q -m Code"))
}
