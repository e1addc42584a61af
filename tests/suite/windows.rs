//! What is different on Windows: `.cmd` shims, job objects, backslashes and locks that keep readers out.
#![cfg(windows)]

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::backlog::FILE;
use crate::outcome::Cmd;
use crate::team::Protocol::Shared;
use crate::team::{CODE, ONE};
use crate::world::{Repo, World};

/// A backlock command that finds `agent.cmd`, with these lines, on PATH.
fn with_agent(repo: &Repo, lines: &str, args: &str) -> Cmd {
    let shims = repo.world.folder("npm");
    // As npm installs it: beside a script for sh, which Windows cannot start.
    shims.script("agent", "exit 1").write("agent.cmd", format!("@echo off\n{lines}\n").replace('\n', "\r\n"));
    let path = env::join_paths([shims.root].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    repo.cmd(&format!("backlock {args}")).env("PATH", path.unwrap())
}

#[test]
fn run_finds_a_cmd_shim_and_passes_its_status_on() {
    let ann = Shared.alone().by("ann-1");
    with_agent(&ann, "echo got %1\nexit /b 42", "run BL-1 -- agent word").run().exits(42).says("got word");
    assert_eq!(ann.holder_of(ONE), "nobody");
}

#[test]
fn run_stops_the_whole_tree_when_its_lock_is_taken() {
    let ann = Shared.alone().by("ann-1");
    // The shim's child answers each line for as long as it lives.
    let command = with_agent(&ann, "git cat-file --batch-check", "run BL-1 --ttl 1m -- agent");
    let mut running = command.without_env("BACKLOCK_NOW").into_command().stdin(Stdio::piped()).spawn().unwrap();
    let mut input = running.stdin.take().unwrap();
    let lines = BufReader::new(running.stdout.take().unwrap()).lines();
    let mut answers = lines.map(Result::unwrap).filter(|line| line.contains(" commit "));
    input.write_all(b"HEAD\n").unwrap();
    assert!(answers.next().is_some());

    ann.by("ben-1").cmd("backlock override BL-1 --reason Mine --yes").without_env("BACKLOCK_NOW").run().ok();
    assert_eq!(running.wait().unwrap().code(), Some(3));
    input.write_all(b"HEAD\n").ok();
    drop(input);
    assert_eq!(answers.next(), None);
}

#[test]
fn a_workers_command_ends_when_its_run_is_killed() {
    let ann = Shared.alone().by("ann-1");
    let mut running = with_agent(&ann, ":again\necho alive>..\\beat\ngoto again", "run --next -- agent").start();
    let beats = || {
        std::fs::remove_file(ann.path("../beat")).ok();
        std::thread::sleep(std::time::Duration::from_secs(1));
        ann.path("../beat").exists()
    };
    assert!((0..300).any(|_| beats()), "the command never started");
    running.child().kill().unwrap();
    assert!((0..300).any(|_| !beats()), "the command has outlived the run");
}

#[test]
fn a_path_may_be_spelt_in_any_of_windows_ways() {
    let ann = Shared.alone().by("ann-1");
    let full = ann.root.join("src").join("app.txt").to_str().unwrap().to_owned();
    let shouted = ann.root.to_str().unwrap().to_uppercase() + "/src/app.txt";
    for typed in [r"src\app.txt".to_owned(), format!(r"\\?\{full}"), full, shouted] {
        ann.cmd("backlock claim").arg(&typed).run().ok();
        assert_eq!(ann.claims_shown(), [format!("ann-1 {CODE}")], "{typed}");
    }
}

#[test]
fn paths_in_settings_and_answers_have_forward_slashes() {
    let task = "---\nid: task-1\ntitle: One\nstatus: To Do\n---\n";
    let files = [("backlog/tasks/task-1 - One.md", task), (FILE, &crate::backlog::backlog(1))];
    let repo = World::new().repo("repo", &files);
    repo.backlock("init").ok().never_says("\\");
    repo.backlock("install --agents").ok().says(".claude/settings.json");
    assert!(!repo.read(".backlock.toml").contains('\\') && !repo.read(".gitattributes").contains('\\'));
}

#[test]
fn a_command_waits_for_the_clones_turn() {
    let ann = Shared.alone().by("ann-1");
    let turn = File::create(ann.path(".git/backlock/queue")).unwrap();
    turn.lock().unwrap();
    let mut waiting = ann.cmd("backlock acquire BL-1").start();
    waiting.until_progress();
    drop(turn);
    waiting.finish().ok();
    assert_eq!(ann.holder_of(ONE), "ann-1");
}

#[test]
fn under_cmd_exe_the_guards_line_blocks_only_what_is_claimed() {
    let ann = Shared.alone().by("ann-1");
    ann.by("ben-1").backlock("claim src").ok();
    let edit = |path: &str| {
        let input = serde_json::json!({ "tool_input": { "file_path": ann.path(path) } });
        ann.cmd("cmd /C").arg("backlock guard; exit 0").stdin(input.to_string()).run()
    };
    edit("notes.txt").ok();
    edit(CODE).exits(2).warns("ben-1");
}
