//! `backlock mcp`, spoken to in JSON-RPC as a client would.

mod heartbeats;
mod job;
mod sessions;
mod size;
mod stopping;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::backlog::{FILE, backlog};
use crate::outcome::{Cmd, Outcome};
use crate::world::{Repo, World, time};

const SHARED: &str = "protocol = \"shared-ref\"\n";
/// Makes the server look after its holds four times a second. The clock is pinned, so nobody falls silent.
const BRISK: &str = "[claims]\noffline-after = \"1s\"\n";

fn two_clones(settings: &str) -> (Repo, Repo) {
    let files = [(FILE, backlog(3)), ("src/api.rs", String::new()), (".backlock.toml", settings.to_owned())];
    let ann = World::new().repo("ann", &files.each_ref().map(|(path, text)| (*path, text.as_str())));
    let bob = ann.publish().clone_to("bob");
    (ann, bob)
}

struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// The folders that it has open, if it tells servers of them.
    roots: Option<Vec<String>>,
}

impl Client {
    fn of(repo: &Repo) -> Client {
        Client::start(repo.cmd("backlock mcp"))
    }

    fn start(command: Cmd) -> Client {
        Client::spawn(command.into_command(), None)
    }

    fn spawn(mut command: Command, roots: Option<Vec<String>>) -> Client {
        let mut server = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let capabilities = if roots.is_some() { json!({ "roots": {} }) } else { json!({}) };
        let mut client = Client { output: BufReader::new(server.stdout.take().unwrap()), server, last_id: 0, roots };
        let who = json!({ "name": "Test Client", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": who });
        let answer = client.request("initialize", hello);
        assert!(answer["result"]["instructions"].as_str().unwrap().contains("`join`"), "{answer}");
        client.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn joined(repo: &Repo, name: &str) -> (Client, String) {
        let mut client = Client::of(repo);
        let joined = client.ok("join", json!({ "name": name, "intent": format!("what {name} is up to") }));
        (client, joined["holder"].as_str().unwrap().to_owned())
    }

    fn write(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.answer_to(id)
    }

    fn answer_to(&mut self, id: u64) -> Value {
        loop {
            let line = (&mut self.output).lines().next().expect("an answer").unwrap();
            let message: Value = serde_json::from_str(&line).expect("only JSON on standard output");
            if message["method"] == "roots/list" {
                let roots: Vec<Value> = self.roots.iter().flatten().map(|uri| json!({ "uri": uri })).collect();
                self.write(json!({ "jsonrpc": "2.0", "id": message["id"], "result": { "roots": roots } }));
            } else if message["id"] == id {
                return message;
            }
        }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let answer = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let (result, object) = (&answer["result"], &answer["result"]["structuredContent"]);
        assert!(object.is_object(), "{answer}");
        assert_eq!(serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(), *object);
        assert_eq!(result["isError"], object.get("error").is_some(), "{answer}");
        object.clone()
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result.get("error"), None);
        result
    }

    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value, kind: &str) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result["error"]["kind"], kind, "{result}");
        result["error"].clone()
    }

    /// The warnings of a tool that has none of its own to give.
    fn warnings(&mut self) -> String {
        self.call("unclaim", json!({}))["warnings"].to_string()
    }

    fn hang_up(mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn status(repo: &Repo) -> Value {
    repo.backlock("status --json").ok().json()
}

fn guard(repo: &Repo) -> Outcome {
    let edit = json!({ "tool_name": "Edit", "tool_input": { "file_path": repo.path("src/api.rs") } });
    repo.cmd("backlock guard").stdin(edit.to_string()).run()
}

#[test]
fn the_tools_are_the_documented_ones_and_none_breaks_a_lock() {
    let (ann, _) = two_clones("");
    let mut client = Client::of(&ann);
    let listed = client.request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let names: Vec<&str> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "join status show next acquire refresh done release handoff claim unclaim say new set log"
    );
    for tool in tools {
        assert!(tool["description"].as_str().unwrap().len() > 40, "{tool}");
        assert_eq!(tool["inputSchema"]["type"], "object");
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(
            properties.values().all(|each| each["type"].is_string()) && properties.contains_key("session"),
            "{tool}"
        );
    }
    assert_eq!(tools[4]["inputSchema"]["required"], json!(["ids"]));
    assert_eq!(client.request("tools/call", json!({ "name": "override" }))["error"]["code"], -32602);
}

#[test]
fn two_sessions_compete_for_an_item_and_a_path_under_either_protocol() {
    for settings in ["", SHARED] {
        let (ann, bob) = two_clones(settings);
        let ((mut first, winner), (mut second, loser)) = (Client::joined(&ann, "ann"), Client::joined(&bob, "bob"));
        assert_eq!(first.ok("acquire", json!({ "id": "bl-1" }))["item"]["lock"]["holder"], winner);
        first.ok("claim", json!({ "pattern": "src" }));

        let refusal = second.refused("acquire", json!({ "ids": ["BL-0001"] }), "held");
        assert_eq!((&refusal["holder"], &refusal["expires"]), (&json!(winner), &json!(time("11:00:00"))));
        assert!(refusal["hint"].as_str().unwrap().contains("next"));
        let refusal = second.refused("claim", json!({ "patterns": ["src/*.rs"] }), "held");
        assert!(refusal["message"].as_str().unwrap().contains("what ann is up to"), "{refusal}");
        second.refused("release", json!({ "id": "BL-1" }), "held");
        assert_eq!(second.ok("next", json!({ "acquire": true }))["item"]["id"], "BL-0002");

        assert_eq!(first.ok("refresh", json!({ "ttl": "3h" }))["items"][0]["lock"]["expires"], time("12:00:00"));
        first.ok("handoff", json!({ "ids": "BL-1", "patterns": "src", "to": loser }));
        let released = second.ok("release", json!({ "id": "BL-1", "status": "to-be-tested", "note": null }));
        assert_eq!(released["items"][0]["status"], "to-be-tested");
        assert_eq!(second.ok("unclaim", json!({ "all": true }))["claims"][0]["pattern"], "src");

        assert_eq!(first.ok("log", json!({ "id": "BL-1" })), ann.backlock("log BL-1 --json").ok().json());
        let latest = first.ok("log", json!({ "id": "BL-1", "limit": 1 }));
        assert_eq!((latest["events"].as_array().unwrap().len(), &latest["events"][0]["kind"]), (1, &json!("release")));
        assert!(latest["notes"].to_string().contains("left out: events (3)"), "{latest}");
    }
}

#[test]
fn sessions_in_one_checkout_with_one_name_are_told_apart() {
    for ann in [two_clones(SHARED).0, two_clones(SHARED).0.by("ann-laptop")] {
        let ((mut first, holder), (mut second, _)) = (Client::joined(&ann, "claude"), Client::joined(&ann, "claude"));
        assert!(holder.contains("-claude-"), "{holder}");
        first.ok("acquire", json!({ "id": "BL-1" }));
        assert_eq!(second.refused("acquire", json!({ "id": "BL-1" }), "held")["holder"], holder);
    }
}

#[test]
fn sessions_that_are_over_leave_no_file_of_their_own() {
    let (ann, _) = two_clones(SHARED);
    let files = || std::fs::read_dir(ann.path(".git/backlock/sessions")).unwrap().count();
    Client::joined(&ann, "first").0.hang_up();
    let after_one = files();
    for name in ["second", "third", "fourth"] {
        Client::joined(&ann, name).0.hang_up();
    }
    assert_eq!(files(), after_one);
}

#[test]
fn an_agent_that_skips_join_keeps_one_holder() {
    let (ann, _) = two_clones(SHARED);
    let mut client = Client::of(&ann);
    assert_eq!(client.ok("next", json!({}))["item"]["id"], "BL-0001");
    assert_eq!(client.ok("status", json!({ "all": true }))["items"].as_array().unwrap().len(), 3);
    assert_eq!(ann.git("ls-remote origin refs/presence/*"), "");

    let holder = client.ok("acquire", json!({ "id": "BL-1" }))["holder"].clone();
    assert!(holder.as_str().unwrap().contains("-test-client-"), "{holder}");
    assert_eq!(client.ok("claim", json!({ "patterns": "src" }))["claims"][0]["holder"], holder);
    client.ok("release", json!({ "id": "BL-1" }));
}

#[test]
fn a_holder_that_is_meant_for_the_session_is_taken_as_it_is() {
    let ann = two_clones(SHARED).0.by("ann-laptop");
    let under_run = ann.cmd("backlock mcp").env("BACKLOCK_ITEM", "BL-0001");
    for (command, holder) in [(ann.cmd("backlock mcp --holder bot-7"), "bot-7"), (under_run, "ann-laptop")] {
        let mut client = Client::start(command);
        assert_eq!(client.ok("join", json!({ "name": "claude" }))["holder"], holder);
        let second = client.ok("join", json!({ "name": "claude" }));
        assert!(second["holder"].as_str().unwrap().starts_with(&format!("{holder}-claude-")), "{second}");
    }
}

#[test]
fn a_lock_taken_on_the_command_line_is_sent_back_there() {
    let (ann, _) = two_clones(SHARED);
    ann.backlock("acquire BL-1").ok();
    let refusal = Client::of(&ann).refused("release", json!({ "id": "BL-1" }), "held");
    assert!(refusal["hint"].as_str().unwrap().contains("command line"), "{refusal}");
}

#[test]
fn the_guard_and_the_hooks_know_the_sessions_holds_as_yours() {
    let (ann, bob) = two_clones("[rules]\nclaimed-path = \"deny\"\nlocked-edit = \"deny\"\n");
    for (repo, id) in [(ann.clone(), "BL-0001"), (ann.by("ann-laptop"), "BL-0002")] {
        let (mut client, holder) = Client::joined(&repo, "claude");
        client.ok("acquire", json!({ "id": id }));
        client.ok("claim", json!({ "patterns": [repo.path("src/api.rs")] }));
        guard(&repo).ok();
        repo.append("src/api.rs", "// more\n").note(id, "Begun.").git("add -A");
        repo.backlock("check --staged").ok();
        guard(&repo.by("someone-else")).exits(2).says(&holder);
        status(&bob);
        guard(&bob).exits(2).says(&holder);
        repo.commit("Work");
        repo.git("push -q --no-verify");
        client.hang_up();
    }
}

#[test]
fn bad_arguments_are_answered_with_what_is_wrong() {
    let (ann, _) = two_clones(SHARED);
    let mut client = Client::of(&ann);
    client.ok("claim", json!({ "patterns": "src" }));
    for (tool, arguments, cause) in [
        ("acquire", json!({}), "`ids`"),
        ("acquire", json!({ "ids": [] }), "empty"),
        ("acquire", json!({ "ids": 7 }), "a list of strings"),
        ("acquire", json!({ "id": "BL-1", "ttl": "soon" }), "`soon`"),
        ("acquire", json!({ "id": "BL-1", "holder": "bob-desk" }), "`holder`"),
        ("claim", json!({ "patterns": ["../outside"] }), "repository"),
        ("handoff", json!({ "to": "bob-desk" }), "nothing is named"),
        ("handoff", json!({ "pattern": "src", "to": "bob@example.org" }), "e-mail"),
        ("unclaim", json!({ "patterns": [] }), "which claims"),
        ("status", json!({ "session": "s0" }), "`s0` is not known"),
        ("status", json!({ "session": 1 }), "a string"),
        ("next", json!({ "where": "P1" }), "FIELD=VALUE"),
        ("set", json!({ "id": "BL-1" }), "nothing is named"),
        ("done", json!({ "id": "BL-1", "cwd": "../bob" }), "another clone"),
        ("join", json!({ "intent": "long ".repeat(200) }), "500 bytes"),
    ] {
        let error = client.refused(tool, arguments, "usage");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
    assert_eq!(status(&ann)["claims"][0]["pattern"], "src");
}

#[test]
fn outside_a_repository_or_without_the_remote_the_tools_say_so() {
    let (ann, _) = two_clones(SHARED);
    Client::of(&ann.world.folder("empty")).refused("join", json!({ "name": "ann" }), "usage");
    ann.git("remote set-url origin ../gone.git");
    let mut client = Client::of(&ann);
    assert!(client.ok("join", json!({ "name": "ann" }))["warnings"].to_string().contains("heartbeats"));
    client.refused("acquire", json!({ "id": "BL-1" }), "unreachable");
}

#[test]
fn the_option_names_the_repository() {
    let (ann, _) = two_clones(SHARED);
    let elsewhere = ann.world.folder("empty");
    Client::start(elsewhere.cmd("backlock mcp --repo ../ann")).ok("acquire", json!({ "id": "BL-1" }));
    elsewhere.backlock("mcp --repo ../gone").exits(2).warns("--repo");
}

#[test]
fn the_clients_roots_name_the_repository_unless_the_server_is_in_one_of_them_or_is_told() {
    let (ann, bob) = two_clones(SHARED);
    let (spaced, empty) = (ann.clone_to("my shop"), ann.world.folder("empty"));
    let unrelated = ann.world.repo("dotfiles", &[]);
    let uri = |repo: &Repo| {
        let path = repo.root.to_str().unwrap().replace('\\', "/").replace(' ', "%20");
        format!("file:///{}", path.trim_start_matches('/'))
    };
    for (server, roots, expected) in [
        (empty.cmd("backlock mcp"), vec![&empty, &unrelated, &spaced], &spaced),
        (unrelated.cmd("backlock mcp"), vec![&ann], &ann),
        (bob.cmd("backlock mcp"), vec![&ann, &bob], &bob),
        (bob.cmd("backlock mcp"), vec![&empty], &bob),
        (bob.cmd("backlock mcp --repo ../ann"), vec![&bob], &ann),
    ] {
        let mut client = Client::spawn(server.into_command(), Some(roots.into_iter().map(uri).collect()));
        assert_eq!(client.ok("status", json!({}))["holder"], status(expected)["holder"], "{:?}", expected.root);
    }
}

#[test]
fn new_work_is_announced() {
    let (ann, _) = two_clones(SHARED);
    let filed = Client::of(&ann).ok("new", json!({ "title": "Export", "status": "ready", "deps": "BL-0001, BL-0002" }));
    assert_eq!(filed["item"]["id"], "BL-0004");
    assert_eq!(ann.field("BL-0004", "Deps"), "BL-0001, BL-0002");
}

#[test]
fn the_session_follows_the_worktree_that_it_makes() {
    let (ann, _) = two_clones("");
    let (mut client, trunk) = (Client::of(&ann), ann.head());
    let taken = client.ok("next", json!({ "worktree": true }));
    let worktree = ann.cd(taken["worktree"]["path"].as_str().unwrap());
    client.ok("claim", json!({ "patterns": [worktree.path("src/api.rs")] }));
    guard(&worktree).ok();
    client.ok("release", json!({ "id": "BL-1", "status": "done" }));
    assert_eq!((worktree.field("BL-0001", "Status").as_str(), ann.head()), ("done", trunk));
}

#[test]
fn a_cancelled_wait_lets_the_next_call_in() {
    let (ann, bob) = two_clones(SHARED);
    bob.backlock("claim src").ok();
    let (mut client, _) = Client::joined(&ann, "ann");
    let id = client.send("tools/call", json!({ "name": "claim", "arguments": { "pattern": "src", "wait": "1h" } }));
    client.request("ping", json!({}));
    client.write(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    assert_eq!(client.ok("claim", json!({ "pattern": "docs" }))["claims"][0]["pattern"], "docs");
}

#[test]
fn what_is_held_in_the_ledger_is_renewed_and_its_loss_is_told_once() {
    let (ann, bob) = two_clones(&format!("{SHARED}{BRISK}"));
    let (mut client, _) = Client::joined(&ann, "ann");
    client.ok("acquire", json!({ "id": "BL-1", "ttl": "5m" }));
    client.ok("claim", json!({ "pattern": "src", "ttl": "5m" }));
    eventually("both are renewed", || {
        let seen = status(&bob);
        seen["items"][0]["lock"]["expires"] == time("11:00:00") && seen["claims"][0]["expires"] == time("09:30:00")
    });
    for (name, reason) in [("BL-1", "an incident"), ("src", "a rewrite")] {
        bob.backlock(&format!("override {name} --reason '{reason}' --yes")).ok();
        let mut told = String::new();
        eventually("the session is told", || {
            told += &client.warnings();
            told.contains(reason)
        });
        assert_eq!(told.matches("overridden").count(), 1, "{told}");
    }
}

#[test]
fn a_lock_on_a_branch_gets_a_reminder_and_no_commit() {
    let (ann, _) = two_clones(BRISK);
    let (mut client, _) = Client::joined(&ann, "ann");
    let mut told = client.ok("acquire", json!({ "id": "BL-1", "ttl": "5m" }))["warnings"].to_string();
    let head = ann.head();
    eventually("the session is reminded", || {
        told += &client.warnings();
        told.contains("BL-0001 runs out")
    });
    assert_eq!(ann.head(), head);
}

#[test]
fn a_hook_of_a_push_can_neither_prompt_nor_write_into_the_protocol() {
    let (ann, _) = two_clones("");
    ann.script(".git/hooks/pre-push", "echo noise; echo \"$GIT_TERMINAL_PROMPT\" > .git/prompt");
    Client::of(&ann).ok("acquire", json!({ "id": "BL-1" }));
    assert_eq!(ann.read(".git/prompt"), "0\n");
}
