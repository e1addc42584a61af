//! `install --shared-ref`, `--agents` and `--server`.

use serde_json::{Value, json};

use crate::setup::*;
use crate::world::Repo;

const SETTINGS: &str = ".claude/settings.json";

fn json_in(repo: &Repo, path: &str) -> Value {
    serde_json::from_str(repo.read(path).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn the_shared_ref_is_written_to_the_settings() {
    let repo = fresh();
    repo.backlock("install --shared-ref").ok().says("exclusive").says(".backlock.toml");
    assert_eq!(repo.read(".backlock.toml"), "protocol = \"shared-ref\"\n");
    repo.backlock("install --shared-ref=locks").ok();
    repo.backlock("install --shared-ref").ok().says("refs/heads/locks");
    repo.backlock("install").ok();
    assert_eq!(repo.read(".backlock.toml"), "protocol = \"shared-ref\"\nlock-ref = \"refs/heads/locks\"\n");
}

#[test]
fn the_rest_of_the_settings_file_survives() {
    let cases = [
        ("protocol = 'branch' # for now\n", "protocol = \"shared-ref\" # for now\n"),
        ("ttl = \"1h\"", "ttl = \"1h\"\nprotocol = \"shared-ref\"\n"),
        ("[claims]\nttl = \"1h\"\n", "protocol = \"shared-ref\"\n[claims]\nttl = \"1h\"\n"),
        (
            "\u{feff}# Ours\r\nbacklog = [\r\n  \"a.md\",\r\n]\r\n\r\n[rules]\r\n",
            "\u{feff}# Ours\r\nbacklog = [\r\n  \"a.md\",\r\n]\r\nprotocol = \"shared-ref\"\r\n\r\n[rules]\r\n",
        ),
    ];
    let repo = fresh();
    for (before, after) in cases {
        repo.write(".backlock.toml", before).backlock("install --shared-ref").ok();
        assert_eq!(repo.read(".backlock.toml"), after);
    }
}

#[test]
fn a_ref_that_cannot_hold_locks_is_refused() {
    let repo = fresh();
    for name in ["main", "refs/heads/main", "refs/tags/v1", "a..b", "-x", "'two words'", "''"] {
        assert_unchanged_by(&repo, || {
            repo.backlock(&format!("install --shared-ref={name}")).exits(2);
        });
    }
}

#[test]
fn agents_get_the_guard_the_server_and_a_guide() {
    let repo = fresh();
    repo.backlock("install --agents").ok();
    let guard = &json_in(&repo, SETTINGS)["hooks"]["PreToolUse"][0];
    assert_eq!(guard["hooks"], json!([{ "type": "command", "command": "backlock guard; exit 0" }]));
    assert!(guard["matcher"].as_str().unwrap().split('|').any(|tool| tool == "Write"));
    let server = json!({ "type": "stdio", "command": "backlock", "args": ["mcp"] });
    assert_eq!(json_in(&repo, ".mcp.json"), json!({ "mcpServers": { "backlock": server } }));
    assert!(repo.read("AGENTS.md").contains("backlock next --acquire"));
}

#[test]
fn agent_files_keep_all_that_they_hold() {
    let settings =
        "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\"matcher\": \"Bash\"}\n\t\t]\n\t}\n}\n";
    let servers = "{\n  \"mcpServers\": {\n    \"other\": {\"command\": \"caf\\u00e9\"}\n  }\n}";
    let files = [(SETTINGS, settings), (".mcp.json", servers), ("AGENTS.md", "# Rules\n\nBe kind.")];
    let as_windows_saves: fn(&str) -> String = |text| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for save in [str::to_owned, as_windows_saves] {
        let repo = fresh();
        for (path, text) in files {
            repo.write(path, save(text));
        }
        repo.backlock("install --agents").ok();
        repo.backlock("install --agents").ok().says("nothing changed");
        for (path, text) in files {
            let (before, after) = (save(text), repo.read(path));
            let mut rest = after.chars();
            assert!(before.chars().all(|old| rest.any(|new| new == old)), "{path} lost text:\n{after}");
            let crlf = if before.contains('\r') { after.matches('\n').count() } else { 0 };
            assert_eq!(after.matches("\r\n").count(), crlf, "{path} has mixed line ends");
        }
        assert_eq!(json_in(&repo, SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().len(), 2);
        assert_eq!(json_in(&repo, ".mcp.json")["mcpServers"].as_object().unwrap().len(), 2);
    }
}

#[test]
fn an_older_guide_is_replaced_where_it_stands() {
    let repo = fresh();
    repo.write("AGENTS.md", "Before.\n<!-- backlock:begin v0 -->\nStale.\n<!-- backlock:end -->\nAfter.\n");
    repo.backlock("install --agents").ok();
    let guide = repo.read("AGENTS.md");
    assert!(guide.starts_with("Before.\n<!--") && guide.ends_with("-->\nAfter.\n") && !guide.contains("Stale"));
}

#[test]
fn an_agent_file_that_cannot_be_added_to_stops_everything() {
    let repo = fresh();
    for broken in ["{\"mcpServers\": ", "[]", "{\"mcpServers\": 3}", "{\0}\0"] {
        repo.write(".mcp.json", broken);
        assert_unchanged_by(&repo, || {
            repo.backlock("install --agents").exits(2).warns(".mcp.json");
        });
    }
}

#[cfg(unix)]
#[test]
fn a_guide_that_is_a_link_stays_one() {
    let repo = fresh();
    repo.write("CLAUDE.md", "Be kind.\n");
    std::os::unix::fs::symlink("CLAUDE.md", repo.path("AGENTS.md")).unwrap();
    repo.backlock("install --agents").ok().says("git add .gitattributes .claude/settings.json .mcp.json CLAUDE.md");
    assert!(repo.path("AGENTS.md").is_symlink());
    assert!(repo.read("CLAUDE.md").starts_with("Be kind.\n\n<!-- backlock:begin"));
}

#[test]
fn a_server_judges_pushes_from_clones_that_were_never_set_up() {
    let repo = fresh();
    let remote = repo.publish();
    remote.script("hooks/pre-receive", "cat >>seen").backlock("install --server").ok();
    remote.backlock("doctor").ok();
    repo.append("src/app.txt", "more\n").commit("Code");
    repo.git("push -q");
    assert!(remote.read("seen").ends_with(&format!("{} refs/heads/main\n", repo.head())));
    bundle(&repo).commit("Bundle");
    repo.try_git("push").fails().says("bundled-lock");
}

#[test]
fn a_server_is_set_up_once_and_put_back_exactly() {
    let remote = fresh().publish();
    assert_unchanged_by(&remote, || {
        remote.backlock("install --server").ok();
        remote.backlock("install --server").ok().says("nothing changed");
        remote.backlock("uninstall").ok();
    });
}

#[cfg(unix)]
#[test]
fn a_server_without_its_binary_takes_no_push() {
    let repo = fresh();
    std::fs::remove_file(install_from_copy(&repo.publish(), "bin", "--server")).unwrap();
    repo.commit("Empty");
    git_on_short_path(&repo, "push").fails().says("backlock program is missing");
}

#[test]
fn each_kind_of_repository_points_to_its_own_command() {
    let repo = fresh();
    repo.backlock("install --server").exits(2).warns("bare repository");
    repo.publish().backlock("install").exits(2).warns("backlock install --server");
}
