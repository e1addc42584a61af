//! `backlock guard`, called as the agent clients call it before an edit.

use std::path::Path;

use serde_json::{Value, json};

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

/// Each client's input for an edit of `path`, with the place of "deny" in the answer that it understands.
fn edits(repo: &Repo, path: &str) -> Vec<(Value, &'static str)> {
    const NESTED: &str = "/hookSpecificOutput/permissionDecision";
    let full = repo.path(path);
    let patch =
        format!("*** Begin Patch\n*** Add File: notes.txt\n+x\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch");
    let call = |tool: &str, input: Value, more: Value| {
        let mut all =
            json!({ "hook_event_name": "PreToolUse", "cwd": repo.root, "tool_name": tool, "tool_input": input });
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        all
    };
    let gemini = || json!({ "hook_event_name": "BeforeTool", "timestamp": "t" });
    let cursor = || json!({ "hook_event_name": "preToolUse", "cwd": "", "workspace_roots": [repo.root] });
    let copilot = || json!({ "timestamp": "t" });
    let replacements = json!({ "replacements": [{ "filePath": "a" }, { "filePath": full }] });
    vec![
        (call("Edit", json!({ "file_path": full }), json!({})), NESTED),
        (call("apply_patch", json!({ "command": patch }), json!({})), NESTED),
        (call("write_file", json!({ "file_path": path }), gemini()), "/decision"),
        (call("replace", json!({ "file_path": full }), gemini()), "/decision"),
        (call("Write", json!({ "path": path }), cursor()), "/permission"),
        (call("Delete", json!({ "file_path": full }), cursor()), "/permission"),
        (call("create_file", json!({ "filePath": full }), copilot()), NESTED),
        (call("multi_replace_string_in_file", replacements, copilot()), NESTED),
        (call("editFiles", json!({ "files": ["a", path] }), copilot()), NESTED),
        (call("apply_patch", json!({ "input": patch }), copilot()), NESTED),
        (call("Edit", json!(patch), copilot()), "/permissionDecision"),
        (json!({ "toolName": "create", "toolArgs": json!({ "path": full }).to_string() }), "/permissionDecision"),
        (call("write", json!({ "filePath": full }), json!({})), NESTED),
        (call("apply_patch", json!({ "patchText": patch }), json!({})), NESTED),
    ]
}

fn judge(repo: &Repo, input: &Value) -> Outcome {
    repo.cmd("backlock guard").stdin(input.to_string()).run()
}

#[test]
fn every_clients_edit_is_read_and_answered_in_its_own_form() {
    let ann = under_a_claim();
    for (input, place) in edits(&ann, CODE) {
        let refused = judge(&ann, &input);
        assert_eq!(refused.exits(2).warns("ben-1").json().pointer(place), Some(&json!("deny")), "{input}");
        assert!(refused.stdout.contains("ben-1"), "{input}");
    }
    for (input, place) in edits(&ann, "docs/free.md") {
        match place {
            "/permission" => assert_eq!(judge(&ann, &input).ok().json(), json!({ "permission": "allow" })),
            _ => is_let_through(judge(&ann, &input)),
        }
    }
}

#[test]
fn a_patch_is_judged_by_all_its_headers_and_by_nothing_else() {
    let ann = under_a_claim();
    let apply = |patch: &str| judge(&ann, &json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } }));
    apply("*** Update File: a\r\n*** Move to: src/a b\r\n*** Delete File: src/c\r\n")
        .exits(2)
        .warns("src/a b")
        .warns("src/c");
    apply("*** Begin Patch\n  *** Add File: src/a\n+x\n").exits(2);
    is_let_through(apply("*** Update File: a\n@@\n *** Add File: src/a\n+*** Add File: src/b\n"));
}

#[test]
fn other_tools_pass_where_a_client_ignores_matchers() {
    let ann = under_a_claim();
    for (tool, input) in [
        ("read_file", json!({ "filePath": CODE })),
        ("run_in_terminal", json!({ "command": "cat src/app.rs" })),
        ("Edit", json!({ "command": "view", "path": CODE })),
        ("mcp_backlock_claim", json!("src")),
        ("manage_todo_list", Value::Null),
    ] {
        is_let_through(judge(&ann, &json!({ "tool_name": tool, "tool_input": input })));
    }
}

fn nested_worktree(repo: &Repo, path: &str) -> Repo {
    repo.git(&format!("worktree add -q --detach {path}"));
    repo.cd(path)
}

#[test]
fn an_agent_that_moves_into_a_worktree_keeps_its_claims() {
    let ann = project("").unnamed();
    ann.backlock("claim src").ok();
    let (moved, apart) = (nested_worktree(&ann, ".claude/worktrees/x"), nested_worktree(&ann, ".worktrees/y"));
    let started_in = |home: &Repo, repo: &Repo| {
        let edit = json!({ "cwd": repo.root, "tool_input": { "file_path": CODE } });
        repo.cmd("backlock guard").env("CLAUDE_PROJECT_DIR", &home.root).stdin(edit.to_string()).run()
    };
    is_let_through(ask(&moved, "Edit", CODE));
    is_let_through(started_in(&ann, &apart));
    is_let_through(ask(&ann, "Edit", apart.path(CODE)));
    moved.backlock("recap").ok().says("claims src");
    moved.append(CODE, "more\n").git("add -A");
    moved.backlock("check --staged").ok().never_says("claim");

    started_in(&moved, &moved).exits(2);
    ask(&apart, "Edit", CODE).exits(2);
    ask(&moved.by("ben-1"), "Edit", CODE).exits(2);
}

#[test]
fn agents_that_were_each_given_a_worktree_are_told_apart() {
    let ann = project("");
    let [one, two] = ["one", "two"].map(|name| {
        let agent = ann.by(&format!("agent-{name}"));
        agent.backlock(&format!("claim {name}")).ok();
        let taken = agent.backlock("next --worktree --json").json();
        ann.unnamed().cd(taken["worktree"]["path"].as_str().unwrap())
    });
    let edit = |repo: &Repo| {
        let edit = json!({ "cwd": repo.root, "tool_input": { "file_path": "one/file" } });
        repo.cmd("backlock guard").env("CLAUDE_PROJECT_DIR", &ann.root).stdin(edit.to_string()).run()
    };
    is_let_through(edit(&one));
    edit(&two).exits(2).warns("agent-one");
}

#[test]
fn a_claim_of_a_path_in_another_worktree_protects_the_repositorys_path() {
    let ann = project("");
    let (inner, beside) = (nested_worktree(&ann, ".claude/worktrees/x"), ann.worktree("beside"));
    let typed = [inner.path(CODE), beside.path("docs/**"), ".claude/worktrees/x/lib/*.rs".into()];
    for (path, pattern) in typed.iter().zip([CODE, "docs/**", "lib/*.rs"]) {
        assert_eq!(ann.cmd("backlock --json claim").arg(path).run().ok().json()["claims"][0]["pattern"], pattern);
    }
    ask(&ann.by("ben-1"), "Edit", CODE).exits(2);
    ann.cmd("backlock claim").arg(ann.world.repo("other", &[("a", "")]).path("a")).run().exits(2).warns("outside");
}

#[test]
fn the_installed_lines_work_as_cmd_exe_splits_them() {
    let ann = under_a_claim();
    let edit = |path: &str| json!({ "tool_input": { "file_path": ann.path(path) } }).to_string();
    is_let_through(ann.cmd("backlock 'guard;' exit 0").stdin(edit("docs/free.md")).run());
    ann.cmd("backlock 'guard;' exit 0").stdin(edit(CODE)).run().exits(2).warns("ben-1");
    ann.backlock("'recap;' exit 0").ok();
}
