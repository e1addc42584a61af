//! `backlock guard`, called as Claude Code calls a PreToolUse hook.

use std::path::Path;

use serde_json::json;

use crate::backlog::lock;
use crate::outcome::Outcome;
use crate::rules_setting::{CODE, SETTINGS, project};
use crate::world::{Repo, time};

/// A clone that has fetched ben-1's claim on `src`, and cannot reach its remote any more.
fn under_a_claim() -> Repo {
    let ann = project("");
    let claim = format!("src\t{}\ttree\t\t\tsplit the parser\n", lock("ben-1", "10:00"));
    ann.hand_ledger().write("claims", claim).push_ledger("Claim").ok();
    ann.fetch_ledger().git("remote set-url origin ../gone.git");
    ann
}

fn ask(repo: &Repo, tool: &str, path: impl AsRef<Path>) -> Outcome {
    let key = if tool == "NotebookEdit" { "notebook_path" } else { "file_path" };
    let input = json!({
        "session_id": "abc", "hook_event_name": "PreToolUse", "cwd": repo.root,
        "tool_name": tool, "tool_input": { key: path.as_ref(), "content": "x" },
    });
    repo.cmd("backlock guard").stdin(input.to_string()).run()
}

#[track_caller]
fn is_let_through(outcome: Outcome) {
    outcome.expect(outcome.stdout.is_empty(), "no decision, so that the usual permissions apply").is_quiet();
}

#[test]
fn an_edit_under_anothers_claim_is_blocked_with_exit_two() {
    let ann = under_a_claim();
    for tool in ["Edit", "Write", "MultiEdit", "NotebookEdit"] {
        ask(&ann, tool, ann.path(CODE)).exits(2).warns("ben-1").warns("split the parser").warns(&time("10:00"));
    }
    ask(&ann, "Write", ann.path("docs/../src/new/file.rs")).exits(2);
    ask(&ann.cd("src"), "Edit", "app.rs").exits(2);
    ask(&ann.world.folder("home"), "Edit", ann.worktree("linked").path(CODE)).exits(2);
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_leads_to_the_same_answer() {
    let ann = under_a_claim();
    std::os::unix::fs::symlink("src", ann.path("link")).unwrap();
    std::os::unix::fs::symlink(&ann.root, ann.world.path("alias")).unwrap();
    ask(&ann, "Write", ann.path("link/new.rs")).exits(2);
    ask(&ann, "Edit", ann.world.path("alias").join(CODE)).exits(2);
}

#[test]
fn every_other_use_is_let_through_in_silence() {
    let ann = under_a_claim();
    is_let_through(ask(&ann.by("ben-1"), "Edit", ann.path(CODE)));
    is_let_through(ask(&ann, "Read", ann.path(CODE)));
    is_let_through(ask(&ann, "Edit", ann.path("srcs/app.rs")));
    is_let_through(ask(&ann, "Write", ann.world.path("home/src/app.rs")));
    is_let_through(ask(ann.at("10:00"), "Edit", ann.path(CODE)));
}

#[test]
fn the_claim_of_a_holder_gone_silent_blocks_nothing() {
    let ann = under_a_claim();
    let presence = json!({ "format": 1, "holder": "ben-1", "checkout": "a", "heartbeat": time("09:00"), "dirty": [], "refusals": [] });
    ann.write("presence.json", presence.to_string()).commit("Presence");
    ann.git("update-ref refs/backlock/presence/backlock/ben-1 HEAD");
    ask(ann.at("09:04"), "Edit", ann.path(CODE)).exits(2);
    is_let_through(ask(ann.at("09:06"), "Edit", ann.path(CODE)));
}

#[test]
fn what_cannot_be_read_lets_the_edit_through_with_a_warning() {
    let ann = under_a_claim();
    let inputs: [&[u8]; 5] = [b"", b"{\"tool_input\"", b"[]", b"\xFF\xFE", b"{\"tool_input\": {\"file_path\": 1}}"];
    let mut outcomes = Vec::from(inputs.map(|input| ann.cmd("backlock guard").stdin(input).run()));
    outcomes.push(ask(ann.write(SETTINGS, "nonsense"), "Edit", ann.path(CODE)));
    for outcome in outcomes {
        assert!(outcome.ok().warns("unchecked").json()["systemMessage"].is_string());
    }
}

#[test]
fn another_case_is_the_same_path_where_git_ignores_case() {
    let ann = under_a_claim();
    ann.git("config core.ignoreCase true");
    ask(&ann, "Write", ann.path("SRC/new.rs")).exits(2).warns("ben-1");
}
