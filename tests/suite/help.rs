//! The help, the completions and the man pages, and what holds for every command.

use crate::backlog::{FILE, backlog};
use crate::world::{Repo, World};

fn repo() -> Repo {
    World::new().repo("ann", &[(FILE, &backlog(2))])
}

/// The commands that the top page lists.
fn commands(repo: &Repo) -> Vec<String> {
    let page = repo.backlock("--help").ok().stdout.clone();
    let listing = page.split("\nOptions:").next().unwrap().lines().filter_map(|line| line.strip_prefix("  "));
    listing.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn the_top_page_is_grouped_by_task_and_has_examples_and_exit_codes() {
    let repo = repo();
    for asking in ["--help", "help"] {
        repo.backlock(asking).ok().says("Claim paths:\n  claim ").says("Examples:").says("  3  refused");
    }
    repo.backlock("-h").ok().says("Claim paths:").never_says("merge-driver");
    repo.backlock("").exits(2).warns("Claim paths:");
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let repo = repo();
    repo.backlock("man --dir man1").ok();
    assert_eq!(repo.backlock("man").ok().stdout, repo.read("man1/backlock.1"));
    let scripts = ["bash", "zsh", "fish", "powershell"].map(|shell| repo.backlock(&format!("completions {shell}")));
    for command in commands(&repo) {
        repo.backlock(&format!("{command} --help")).ok().says("Example").says("--json");
        assert_eq!(
            repo.backlock(&format!("man {command}")).ok().stdout,
            repo.read(&format!("man1/backlock-{command}.1"))
        );
        for script in &scripts {
            script.ok().says(&command).never_says("merge-driver");
        }
    }
    repo.backlock("man nonsense").exits(2).warns("no command `nonsense`");
}

#[test]
fn the_man_page_lists_the_commands_in_the_order_of_the_help() {
    let repo = repo();
    let page = repo.backlock("man").ok().stdout.clone();
    let listed = page.lines().filter_map(|line| line.strip_prefix("backlock\\-")?.strip_suffix("(1)"));
    assert_eq!(Vec::from_iter(listed), commands(&repo));
}

#[test]
fn every_command_prints_one_object_for_json_whether_it_succeeds_or_not() {
    let repo = repo();
    let succeeding = [
        "install --shared-ref",
        "doctor",
        "whoami",
        "next",
        "acquire BL-1 BL-2",
        "refresh",
        "release BL-1",
        "handoff BL-2 --to bob-desk",
        "new Export",
        "set BL-1 --priority P0",
        "sync",
        "claim src",
        "unclaim --all",
        "heartbeat --once",
        "status",
        "board",
        "log",
        "check",
        "resolve",
        "mend main",
        "archive",
        "sweep",
        "override BL-2 --reason gone --yes",
        "guard",
        "recap",
        "run BL-1 -- git version",
        "completions bash",
        "man",
        "uninstall",
    ];
    for line in succeeding {
        assert_eq!(repo.backlock(&format!("--json {line}")).ok().json().get("error"), None, "{line}");
    }
    for command in commands(&repo) {
        assert_eq!(repo.backlock(&format!("{command} --json --nonsense")).exits(2).json()["error"]["kind"], "usage");
    }
}

#[test]
fn colour_is_for_terminals_and_no_color_wins() {
    let repo = repo();
    for line in ["--help", "acquire --nonsense", "next", "release BL-1"] {
        let command = || repo.cmd(&format!("backlock {line}"));
        command().run().never_says("\x1b");
        command().env("CLICOLOR_FORCE", "1").run().says("\x1b[");
        command().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1").run().never_says("\x1b");
    }
}
