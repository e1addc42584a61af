//! `install --agents` for each client, and the hooks that it writes, called as each client calls them.

use serde_json::{Value, json};

use crate::outcome::Outcome;
use crate::setup::*;
use crate::world::Repo;

const ALL: &str = "--agents=claude,codex,cursor,gemini,copilot,opencode";
const CLAUDE: &str = ".claude/settings.json";
const GUIDE: &str = "<!-- backlock:begin";
/// Each file of hooks, with the places of its guard and of its start hook.
const HOOKS: [(&str, &str, &str); 5] = [
    (CLAUDE, "PreToolUse/0/hooks/0", "SessionStart/0/hooks/0"),
    (".codex/hooks.json", "PreToolUse/0/hooks/0", "SessionStart/0/hooks/0"),
    (".cursor/hooks.json", "preToolUse/0", "sessionStart/0"),
    (".gemini/settings.json", "BeforeTool/0/hooks/0", "SessionStart/0/hooks/0"),
    (".github/hooks/backlock.json", "PreToolUse/0", "SessionStart/0"),
];
const USERS_FILES: [(&str, &str); 8] = [
    (CLAUDE, "{\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"matcher\": \"Bash\", \"hooks\": []}\n    ]\n  }\n}\n"),
    (".codex/config.toml", "# Ours\nmodel = \"m\"\n\n[mcp_servers.other] # kept\ncommand = \"other\"\n"),
    (".cursor/hooks.json", "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": []\n  }\n}\n"),
    (".gemini/settings.json", "{\n  // Ours\n  \"theme\": \"dark\"\n}\n"),
    (".vscode/mcp.json", "{\n\t\"servers\": {\n\t\t/* Ours */\n\t\t\"other\": {},\n\t},\n}\n"),
    ("opencode.jsonc", "{\n  // Ours\n  \"model\": \"m\"\n}\n"),
    ("CLAUDE.md", "Be kind.\n"),
    ("GEMINI.md", "Be brief.\n"),
];

fn json_in(repo: &Repo, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

fn hook_line(repo: &Repo, file: &str, place: &str) -> String {
    json_in(repo, file).pointer(&format!("/hooks/{place}/command")).unwrap().as_str().unwrap().to_owned()
}

fn run_line(repo: &Repo, line: &str, input: &Value) -> Outcome {
    repo.cmd("sh -c").arg(line).stdin(input.to_string()).run()
}

fn has_guide(repo: &Repo, file: &str) -> bool {
    repo.path(file).exists() && repo.read(file).matches(GUIDE).count() == 1
}

#[test]
fn with_no_list_claude_and_the_clients_in_use_are_set_up() {
    let repo = fresh();
    repo.write(".cursor/rules/a.mdc", "x").write(".vscode/settings.json", "{}").write(".codex", "");
    let installed = repo.backlock("install --agents");
    installed.ok().says(".cursor/mcp.json").says(CLAUDE).never_says(".vscode").never_says("codex").never_says("gemini");
    let args = &json_in(&repo, ".cursor/mcp.json")["mcpServers"]["backlock"]["args"];
    assert_eq!(args, &json!(["mcp", "--repo", "${workspaceFolder}"]));
    repo.backlock("install --agents").ok().says("nothing changed");
}

#[test]
fn a_list_sets_up_those_clients_alone() {
    let repo = fresh();
    assert_unchanged_by(&repo, || {
        repo.backlock("install --agents=codex,emacs").exits(2).warns("opencode");
    });
    repo.backlock("install --agents=codex,gemini").ok().never_says(".claude").never_says(".mcp.json");
    let codex: toml::Table = repo.read(".codex/config.toml").parse().unwrap();
    let passed = codex["mcp_servers"]["backlock"]["env_vars"].to_string();
    assert!(["SSH_AUTH_SOCK", "BACKLOCK_HOLDER", "BACKLOCK_ITEM"].iter().all(|name| passed.contains(name)));
    let gemini = json_in(&repo, ".gemini/settings.json");
    assert_eq!(gemini["mcpServers"]["backlock"]["env"]["SSH_AUTH_SOCK"], "$SSH_AUTH_SOCK");
}

#[test]
fn users_entries_outlast_install_and_uninstall() {
    let as_windows_saves: fn(&str) -> String = |text| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for save in [str::to_owned, as_windows_saves] {
        let repo = fresh();
        for (path, text) in USERS_FILES {
            repo.write(path, save(text));
        }
        install(&repo, "");
        install(&repo, ALL);
        assert_unchanged_by(&repo, || {
            repo.backlock(&format!("install {ALL}")).ok().says("nothing changed");
        });
        for (path, text) in USERS_FILES {
            let after = repo.read(path);
            let mut rest = after.chars();
            assert!(after.contains("backlock"), "{path} has no entry");
            assert!(save(text).chars().all(|old| rest.any(|new| new == old)), "{path} lost text:\n{after}");
        }
        repo.backlock("uninstall --agents").ok().says("Commit the change");
        repo.git("add -A");
        assert_eq!(repo.git("diff --cached HEAD~"), "");
    }
}

#[test]
fn files_that_hold_only_ours_go_with_their_folders() {
    let repo = fresh();
    assert_unchanged_by(&repo, || {
        for command in ["uninstall", "uninstall --agents"] {
            repo.backlock(&format!("install {ALL}")).ok();
            repo.backlock(command).ok();
        }
    });
}

#[test]
fn codex_servers_may_be_written_in_any_way() {
    let repo = fresh();
    for before in
        ["mcp_servers = { a = { command = \"a\" } }\n", "mcp_servers.a.command = \"a\"", "[mcp_servers]\na = {}\n"]
    {
        repo.write(".codex/config.toml", before).backlock("install --agents=codex").ok();
        let settings: toml::Table = repo.read(".codex/config.toml").parse().unwrap();
        assert_eq!(settings["mcp_servers"].as_table().unwrap().len(), 2, "{before}");
    }
    for broken in ["mcp_servers = 3", "[[mcp_servers]]", "[oops"] {
        repo.write(".codex/config.toml", broken).backlock("install --agents=codex").exits(2).warns("config.toml");
    }
    repo.write(".codex/config.toml", "a = 1\n# Mine\n").backlock("install --agents=codex").ok();
    repo.backlock("uninstall --agents").ok();
    assert_eq!(repo.read(".codex/config.toml"), "a = 1\n# Mine\n");
}

#[test]
fn codex_approves_this_server_alone_unless_the_user_has_chosen() {
    const FILE: &str = ".codex/config.toml";
    let repo = fresh();
    let other = "[mcp_servers.other]\ncommand = \"other\"\n";
    let ours = "[mcp_servers.backlock]\ncommand = \"backlock\" # Mine\n";
    let asking = format!("{ours}default_tools_approval_mode = \"prompt\"\n");
    for (before, mode) in [("", "approve"), (ours, "approve"), (&asking, "prompt")] {
        repo.write(FILE, format!("{before}{other}")).backlock("install --agents=codex").ok();
        let text = repo.read(FILE);
        let settings: toml::Table = text.parse().unwrap();
        assert_eq!(settings["mcp_servers"]["backlock"]["default_tools_approval_mode"].as_str(), Some(mode));
        assert!(text.starts_with(before) && text.contains(other) && text.matches("approval").count() == 1, "{text}");
    }
    repo.write(FILE, ours).backlock("doctor").says("the MCP server in .codex/config.toml is out of date");
}

#[test]
fn the_bare_guard_line_is_upgraded_and_a_changed_one_is_kept() {
    let repo = fresh();
    let with =
        |line: &str| json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": line }] }] } });
    repo.write(CLAUDE, with("backlock guard").to_string());
    repo.backlock("doctor").says("the edit guard in .claude/settings.json is out of date");
    for (before, after) in
        [("backlock guard", "backlock guard; exit 0"), ("/opt/backlock guard", "/opt/backlock guard")]
    {
        repo.write(CLAUDE, with(before).to_string()).backlock("install --agents").ok();
        assert_eq!(json_in(&repo, CLAUDE)["hooks"]["PreToolUse"], with(after)["hooks"]["PreToolUse"]);
    }
}

#[test]
fn the_hooks_let_a_teammate_without_backlock_work() {
    let repo = fresh();
    install(&repo, ALL);
    for (file, guard, start) in HOOKS {
        for line in [hook_line(&repo, file, guard), hook_line(&repo, file, start)] {
            let outcome = repo.cmd("sh -c").arg(&line).env("PATH", short_path()).run();
            assert_eq!(outcome.ok().stdout, "", "{file}");
        }
    }
}

#[test]
fn the_committed_guard_refuses_by_what_it_prints() {
    let repo = fresh();
    install(&repo, ALL);
    repo.by("ben-1").backlock("claim src").ok();
    let edit = json!({ "tool_name": "Write", "tool_input": { "file_path": "src/app.txt" } });
    for (file, guard, _) in HOOKS {
        let answer = run_line(&repo.by("ann-1"), &hook_line(&repo, file, guard), &edit).ok().json();
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{file}");
    }
}

#[test]
fn the_guide_reaches_clients_that_have_a_file_of_their_own() {
    let repo = fresh();
    repo.write(".claude/CLAUDE.md", "Be kind.\n").write("AGENTS.override.md", "Mine.\n");
    repo.backlock(&format!("install {ALL}")).ok();
    for file in ["AGENTS.md", ".claude/CLAUDE.md", "AGENTS.override.md", "GEMINI.md"] {
        assert!(has_guide(&repo, file), "{file}");
    }

    let repo = fresh();
    repo.write("CLAUDE.md", "See @AGENTS.md\n")
        .write(".gemini/settings.json", r#"{"context": {"fileName": "RULES.md"}}"#);
    repo.backlock("install --agents").ok();
    assert!(has_guide(&repo, "RULES.md") && !has_guide(&repo, "CLAUDE.md") && !has_guide(&repo, "GEMINI.md"));
}

#[test]
fn a_new_agents_file_does_not_hide_claudes_and_a_long_one_gets_the_guide_first() {
    let repo = fresh();
    repo.write("CLAUDE.md", "Be kind.\n").backlock("install --agents").ok();
    assert!(repo.read("AGENTS.md").contains("CLAUDE.md") && !repo.read("CLAUDE.md").contains("CLAUDE.md"));
    let long = "A rule.\n".repeat(5000);
    repo.write("AGENTS.md", &long).backlock("install --agents").ok();
    assert!(repo.read("AGENTS.md").starts_with(GUIDE));
    repo.backlock("uninstall --agents").ok();
    assert_eq!(repo.read("AGENTS.md"), long);
}

#[cfg(unix)]
#[test]
fn files_that_are_links_to_one_another_get_one_guide() {
    let repo = fresh();
    repo.write("CLAUDE.md", "Be kind.\n");
    std::os::unix::fs::symlink("CLAUDE.md", repo.path("GEMINI.md")).unwrap();
    repo.backlock("install --agents").ok();
    assert!(has_guide(&repo, "CLAUDE.md") && repo.path("GEMINI.md").is_symlink());
}

#[test]
fn doctor_checks_each_client_that_is_set_up() {
    let repo = fresh();
    install(&repo, "--agents=codex,copilot");
    repo.backlock("doctor")
        .ok()
        .says("ok      codex")
        .says("ok      copilot")
        .never_says("claude")
        .never_says("warning");
    repo.remove(".codex/config.toml").write(".vscode/mcp.json", "{");
    let found = repo.backlock("doctor");
    found
        .ok()
        .says(".codex/config.toml lacks the MCP server")
        .says("--agents=codex")
        .says(".vscode/mcp.json cannot be");
}

#[test]
fn doctor_tells_what_the_remote_takes_and_changes_nothing_there() {
    let repo = fresh();
    install(&repo, "--shared-ref");
    let remote = repo.publish();
    remote.backlock("install --server").ok();
    assert_unchanged_by(&repo, || {
        repo.backlock("doctor").ok().says("ok      remote");
    });
    assert_eq!(remote.git("for-each-ref --format=%(refname)"), "refs/heads/main");
    for (allowed, mend) in [("refs/heads/main", "--on-branch"), ("refs/heads/*", "--shared-ref=locks")] {
        let rule =
            format!("while read -r _ _ ref; do case $ref in {allowed}) ;; *) echo not yours; exit 1;; esac; done");
        remote.script("hooks/pre-receive", &rule);
        repo.backlock("doctor").ok().says("not yours").says(mend);
    }
    repo.git("remote set-url origin ../gone.git");
    repo.backlock("doctor").ok().says("does not answer").never_says("--on-branch");
}

#[test]
fn a_session_starts_knowing_what_was_said_to_it_while_it_was_away() {
    let repo = fresh();
    install(&repo, "--shared-ref");
    let (ann, ben) = (repo.by("ann-1"), repo.publish().clone_to("ben").by("ben-1"));
    ann.backlock("acquire BL-1").ok();
    ben.backlock("say 'How long?' --to BL-1").ok();
    // A loaded machine may not end the first fetch in time, and then it ends by itself.
    assert!((0..30).any(|_| ann.backlock("recap").ok().mentions("for ann-1: message from ben-1")));
    ann.backlock("inbox").ok().says("How long?");
    ann.backlock("recap").ok().never_says("How long?");
}

#[cfg(unix)]
#[test]
fn a_remote_that_never_answers_does_not_hold_a_session_up() {
    let ann = fresh().by("ann-1");
    ann.publish();
    ann.backlock("claim src").ok();
    ann.script("../silent", "while [ -e \"$0\" ]; do sleep 1; done").git("config backlock.timeout 3600");
    ann.cmd("git config remote.origin.uploadpack").arg(ann.world.path("silent")).run().ok();
    ann.backlock("recap").ok().says("ann-1 claims src");
}

#[test]
fn a_session_starts_knowing_what_its_worktree_holds() {
    let repo = fresh();
    install(&repo, &format!("--shared-ref {ALL}"));
    repo.publish();
    let (ann, line) = (repo.by("ann-1"), hook_line(&repo, CLAUDE, HOOKS[0].2));
    let claude = json!({ "hook_event_name": "SessionStart", "cwd": repo.root });
    assert_eq!(run_line(&ann, &line, &claude).ok().stdout, "");
    ann.backlock("acquire BL-1").ok();
    ann.backlock("claim src").ok();
    repo.by("ben-1").backlock("acquire BL-2").ok();
    repo.git("remote set-url origin ../gone.git");
    for (input, place) in [
        (claude, "/hookSpecificOutput/additionalContext"),
        (json!({ "timestamp": "now" }), "/additionalContext"),
        (json!({ "workspace_roots": [repo.root] }), "/additional_context"),
    ] {
        let answer = run_line(&ann, &line, &input).ok().json();
        let told = answer.pointer(place).unwrap().as_str().unwrap();
        assert!(
            told.contains("ann-1 holds BL-0001") && told.contains("claims src") && !told.contains("ben-1"),
            "{told}"
        );
    }
    assert_eq!(repo.world.folder("home").backlock("recap").ok().stdout, "");
}
