//! Several sessions on one connection, and sessions that outlive their server.

use serde_json::{Value, json};

use super::{Client, SHARED, guard, two_clones};

fn join(client: &mut Client, name: &str) -> (Value, Value) {
    let joined = client.ok("join", json!({ "name": name, "intent": format!("what {name} is up to") }));
    (joined["session"].clone(), joined["holder"].clone())
}

#[test]
fn sessions_on_one_connection_hold_separately_whatever_they_are_called() {
    for (settings, name) in [("", "claude"), (SHARED, "claude"), (SHARED, "reviewer")] {
        let (ann, bob) = two_clones(settings);
        let mut client = Client::of(&ann);
        let ((_, parent), (session, child)) = (join(&mut client, "claude"), join(&mut client, name));
        let taken = client.ok("acquire", json!({ "id": "BL-1" }));
        assert!(taken["holder"] == parent && taken["notes"].to_string().contains("no `session`"), "{taken}");
        client.ok("claim", json!({ "pattern": "src" }));
        for tool in ["acquire", "release", "done"] {
            assert_eq!(client.refused(tool, json!({ "id": "BL-1", "session": session }), "held")["holder"], parent);
        }
        client.refused("claim", json!({ "pattern": "src/api.rs", "session": session }), "held");
        let other = client.ok("next", json!({ "acquire": true, "session": session }));
        assert_eq!((&other["item"]["id"], &other["item"]["lock"]["holder"]), (&json!("BL-0002"), &child));

        assert_eq!(client.ok("join", json!({ "session": session, "intent": "paging" }))["holder"], child);
        assert_eq!(
            client.ok("claim", json!({ "pattern": "docs", "session": session }))["claims"][0]["intent"],
            "paging"
        );
        client.hang_up();
        assert_eq!(bob.claims_shown(), [""; 0]);
    }
}

#[test]
fn a_session_that_waits_does_not_hold_up_the_one_that_it_waits_for() {
    let (ann, _) = two_clones(SHARED);
    let mut client = Client::of(&ann);
    let (_, (session, second)) = (join(&mut client, "first"), join(&mut client, "second"));
    client.ok("claim", json!({ "pattern": "src" }));
    let arguments = json!({ "pattern": "src", "wait": "2m", "session": session });
    let waiting = client.send("tools/call", json!({ "name": "claim", "arguments": arguments }));
    client.send("tools/call", json!({ "name": "unclaim", "arguments": { "all": true } }));
    assert_eq!(client.answer_to(waiting)["result"]["structuredContent"]["claims"][0]["holder"], second);
}

#[test]
fn the_same_name_in_the_same_worktree_gets_its_holds_back_after_an_exit_or_a_kill() {
    for (settings, end) in [("", Client::hang_up as fn(Client)), (SHARED, drop)] {
        let (ann, _) = two_clones(settings);
        let (mut client, holder) = Client::joined(&ann, "claude");
        client.ok("acquire", json!({ "id": "BL-1" }));
        end(client);
        for (repo, name) in [(ann.clone(), "codex"), (ann.worktree("other"), "claude"), (ann.by("cy-desk"), "claude")] {
            assert_ne!(Client::joined(&repo, name).1, holder);
        }
        let mut client = Client::of(&ann.cd("src"));
        let joined = client.ok("join", json!({ "name": "Claude" }));
        assert_eq!((&joined["holder"], &joined["yours"]), (&json!(holder), &json!(["BL-0001"])));
        client.hang_up();
        Client::joined(&ann, &holder).0.ok("done", json!({ "id": "BL-1" }));
    }
}

#[test]
fn of_several_that_have_stopped_the_one_with_work_comes_back_first() {
    let (ann, _) = two_clones(SHARED);
    let ((mut busy, holder), (idle, other)) = (Client::joined(&ann, "claude"), Client::joined(&ann, "claude"));
    busy.ok("acquire", json!({ "id": "BL-1" }));
    busy.hang_up();
    idle.hang_up();
    let (first, second) = (Client::joined(&ann, "claude"), Client::joined(&ann, "claude"));
    assert_eq!([first.1, second.1], [holder, other]);
}

#[cfg(unix)]
#[test]
fn a_copy_of_the_clone_does_not_take_up_its_sessions() {
    let (ann, _) = two_clones(SHARED);
    let (_running, holder) = Client::joined(&ann, "claude");
    ann.cmd("cp -R . ../copy").run().ok();
    assert_ne!(Client::joined(&ann.world.folder("copy"), "claude").1, holder);
}

#[test]
fn an_agent_that_outlives_its_server_carries_on_with_its_session() {
    let (ann, _) = two_clones(SHARED);
    let (mut old, mut new) = (Client::of(&ann), Client::of(&ann));
    let (session, _) = join(&mut old, "claude");
    let arguments = json!({ "id": "BL-1", "session": session });
    old.ok("acquire", arguments.clone());
    assert!(new.refused("release", arguments.clone(), "usage")["message"].to_string().contains("still runs"));
    drop(old);
    new.ok("release", arguments);
}

#[test]
fn a_restart_finishes_the_work_on_the_branch_that_has_it() {
    for restarts_there in [false, true] {
        let (ann, _) = two_clones(SHARED);
        let (mut client, holder) = Client::joined(&ann, "claude");
        let worktree = ann.cd(client.ok("next", json!({ "worktree": true }))["worktree"]["path"].as_str().unwrap());
        worktree.write("src/api.rs", "// work\n").commit("Work");
        client.hang_up();
        let (mut client, again) = Client::joined(if restarts_there { &worktree } else { &ann }, "claude");
        assert_eq!(again, holder);
        assert_eq!(client.ok("done", json!({ "id": "BL-1" }))["items"][0]["status"], "under-review");
    }
}

#[test]
fn a_session_works_in_the_worktree_that_it_names_and_outlasts_its_removal() {
    let (ann, bob) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann, "claude");
    ann.git("worktree add -q .claude/worktrees/x");
    let inner = ann.cd(".claude/worktrees/x");
    let session = client.ok("join", json!({ "name": "sub", "cwd": inner.root }))["session"].clone();
    let claimed = client.ok("claim", json!({ "pattern": inner.path("src/api.rs"), "session": session }));
    assert_eq!(claimed["claims"][0]["pattern"], "src/api.rs");
    guard(&inner).ok();

    client.ok("acquire", json!({ "id": "BL-1" }));
    inner.write("src/api.rs", "// work\n").commit("Work");
    let finished = client.ok("done", json!({ "id": "BL-1", "cwd": ".claude/worktrees/x" }));
    assert_eq!(finished["items"][0]["status"], "under-review");
    ann.git("worktree remove --force .claude/worktrees/x");
    client.hang_up();
    assert_eq!(bob.claims_shown(), [""; 0]);
}

#[test]
fn done_with_no_cwd_waits_for_what_the_session_committed_in_a_worktree() {
    let (ann, _) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann, "claude");
    client.ok("acquire", json!({ "id": "BL-1" }));
    ann.git("worktree add -q .claude/worktrees/x");
    ann.cd(".claude/worktrees/x").write("src/api.rs", "// work\n").commit("Work");
    assert_eq!(client.ok("done", json!({ "id": "BL-1" }))["items"][0]["status"], "under-review");
}

#[test]
fn a_sessions_holder_begins_with_the_name_of_whoever_started_it() {
    let (ann, bob) = two_clones(SHARED);
    bob.backlock("whoami --set bob-desk").ok();
    for (repo, start) in [(ann.by("ann-laptop"), "ann-laptop-claude-"), (bob, "bob-desk-claude-"), (ann, "tester-")] {
        let holder = Client::joined(&repo, "claude").1;
        assert!(holder.starts_with(start), "{holder}");
    }
}

#[test]
fn a_name_that_merely_begins_or_ends_alike_does_not_own_a_session() {
    let (ann, _) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann.by("bot-2"), "claude");
    client.ok("claim", json!({ "pattern": "src" }));
    guard(&ann.by("bot-2")).ok();
    guard(&ann.by("bot")).exits(2);
    client.hang_up();
    ann.by("claude-4d71839c-for-bot").backlock("claim src").ok();
    guard(&ann.by("bot")).exits(2);
}

#[test]
fn an_agent_that_is_refused_its_own_lock_after_a_restart_has_it_once_it_joins() {
    let (ann, _) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann, "claude");
    client.ok("acquire", json!({ "id": "BL-1" }));
    client.hang_up();
    let mut client = Client::of(&ann);
    assert!(client.refused("done", json!({ "id": "BL-1" }), "held")["hint"].as_str().unwrap().contains("`join`"));
    client.ok("join", json!({ "name": "claude" }));
    client.ok("done", json!({ "id": "BL-1" }));
}
