//! What a server leaves behind, however it ends.

use serde_json::json;

use super::{Client, SHARED, status, two_clones};
use crate::world::Repo;

fn assert_exit_drops_claims_and_keeps_locks(end: impl FnOnce(&Repo, Client)) {
    let (ann, bob) = two_clones(SHARED);
    let (mut client, holder) = Client::joined(&ann, "ann");
    client.ok("acquire", json!({ "id": "BL-1" }));
    client.ok("claim", json!({ "pattern": "src" }));
    end(&ann, client);
    let after = status(&bob);
    assert_eq!((&after["claims"], &after["items"][0]["lock"]["holder"]), (&json!([]), &json!(holder)));
}

#[test]
fn hanging_up_drops_claims_and_keeps_locks() {
    assert_exit_drops_claims_and_keeps_locks(|_, client| client.hang_up());
}

#[cfg(unix)]
#[test]
fn a_signal_drops_claims_and_keeps_locks_even_during_a_wait() {
    for signal in ["TERM", "INT"] {
        assert_exit_drops_claims_and_keeps_locks(|repo, mut client| {
            repo.by("cy-desk").backlock("acquire BL-2").ok();
            client.send("tools/call", json!({ "name": "acquire", "arguments": { "id": "BL-2", "wait": "1h" } }));
            client.request("ping", json!({}));
            repo.cmd(&format!("sh -c 'kill -{signal} {}'", client.server.id())).run().ok();
            assert!(client.server.wait().unwrap().success());
        });
    }
}

#[test]
fn a_killed_sessions_claims_come_free_after_its_silence_and_its_locks_do_not() {
    let (ann, bob) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann, "ann");
    client.ok("acquire", json!({ "id": "BL-1" }));
    client.ok("claim", json!({ "pattern": "src" }));
    drop(client);
    bob.at("09:04").backlock("claim src").exits(3);
    bob.at("09:06").backlock("claim src").ok();
    bob.backlock("acquire BL-1").exits(3);
}

#[cfg(unix)]
mod with_a_slow_remote {
    use std::os::unix::process::CommandExt;

    use super::*;
    use crate::mcp::eventually;

    fn kill_while_it_stops(ann: &Repo) -> Repo {
        kill_this_while_it_stops(ann, "backlock mcp", || {})
    }

    /// Has two sessions claim, and kills the server's whole group while the remote is keeping a push waiting.
    fn kill_this_while_it_stops(ann: &Repo, server: &str, meanwhile: impl Fn()) -> Repo {
        let (remote, mut command) = (ann.world.folder("remote.git"), ann.cmd(server).into_command());
        command.process_group(0);
        let mut client = Client::spawn(command, None);
        for name in ["src", "docs"] {
            let session = client.ok("join", json!({ "name": name }))["session"].clone();
            client.ok("claim", json!({ "pattern": name, "session": session }));
        }
        meanwhile();
        remote.write("slow", "").script("hooks/pre-receive", ": >waiting; while [ -e slow ]; do sleep 0.1; done");
        let signal = |name: &str| ann.cmd(&format!("sh -c 'kill -{name} -{}'", client.server.id())).run();
        signal("INT").ok();
        signal("TERM").ok();
        eventually("a push waits", || remote.path("waiting").exists());
        signal("KILL").ok();
        assert_eq!(client.server.wait().unwrap().code(), None);
        remote
    }

    #[test]
    fn every_sessions_claims_are_dropped_though_the_server_is_killed() {
        let (ann, bob) = two_clones(SHARED);
        let remote = kill_while_it_stops(&ann);
        assert_eq!(bob.claims_shown().len(), 2);
        remote.remove("slow");
        eventually("the claims are gone", || bob.claims_shown().is_empty());
    }

    #[test]
    fn they_are_dropped_after_an_upgrade_too() {
        let (ann, bob) = two_clones(SHARED);
        let install = || {
            ann.cmd(r#"sh -c 'cp "$(command -v backlock)" ../new && mv ../new ../backlock'"#).run().ok();
        };
        install();
        kill_this_while_it_stops(&ann, "../backlock mcp", install).remove("slow");
        eventually("the claims are gone", || bob.claims_shown().is_empty());
    }

    #[test]
    fn they_are_dropped_though_a_signal_hits_the_helper_as_it_starts() {
        let (ann, bob) = two_clones(SHARED);
        ann.cmd(r#"sh -c 'cp "$(command -v backlock)" ../backlock'"#).run().ok();
        let dies_once = r#"[ -e "$0.hit" ] && exec backlock "$@"; : >"$0.hit"; cat >/dev/null; kill -TERM $$"#;
        let replace = || {
            ann.script("../new", dies_once).cmd("mv ../new ../backlock").run().ok();
        };
        kill_this_while_it_stops(&ann, "../backlock mcp", replace).remove("slow");
        assert!(ann.path("../backlock.hit").exists());
        eventually("the claims are gone", || bob.claims_shown().is_empty());
    }

    #[test]
    fn an_agent_that_is_back_before_that_is_done_keeps_what_it_claims() {
        let (ann, bob) = two_clones(SHARED);
        let remote = kill_while_it_stops(&ann);
        let (list, mut client) = (".git/backlock/sessions/list.jsonl", Client::of(&ann));
        let before = ann.read(list);
        client.send("tools/call", json!({ "name": "join", "arguments": { "name": "docs" } }));
        eventually("the session is taken up", || ann.read(list) != before);
        remote.remove("slow");
        client.ok("claim", json!({ "pattern": "lib" }));
        let patterns = || {
            status(&bob)["claims"].as_array().unwrap().iter().map(|claim| claim["pattern"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(patterns(), ["docs", "lib"]);
    }
}
