//! What the sessions of a clone push between them. A session makes its first round as it joins, and its clock is
//! pinned, so one round at a given minute is a server that joins then and is killed.

use serde_json::json;

use super::Client;
use crate::team::Protocol::Shared;
use crate::team::{CODE, SETTINGS, Team};
use crate::world::Repo;

fn counting_team(settings: &str) -> Team {
    let team = Shared.team_with(&[(SETTINGS, settings)]);
    team.remote.write("pushes", "").script("hooks/pre-receive", "echo >>pushes");
    team
}

/// Since it was last asked.
fn pushes(team: &Team) -> usize {
    let count = team.remote.read("pushes").len();
    team.remote.write("pushes", "");
    count
}

fn session(seat: &Repo, holder: &str) -> Client {
    let mut client = Client::start(seat.cmd(&format!("backlock mcp --holder {holder}")));
    client.ok("join", json!({ "name": "agent" }));
    client
}

#[test]
fn twenty_sessions_in_five_clones_make_five_pushes_a_minute_and_the_one_that_crashed_lapses() {
    let team = counting_team("[claims]\nttl = \"7m\"\n");
    let mut seats = Vec::new();
    for clone in ["a", "b", "c", "d", "e"] {
        let main = team.worker(clone);
        let linked = main.worktree(&format!("{clone}-linked"));
        seats.extend((1..=4).map(|n| (if n % 2 == 0 { &main } else { &linked }.clone(), format!("{clone}-{n}"))));
    }
    for (seat, holder) in &seats {
        let ttl = if holder == "a-1" { "1h" } else { "7m" };
        session(seat, holder).ok("claim", json!({ "patterns": [holder], "ttl": ttl }));
    }
    pushes(&team);
    // The claims are due in the fourth minute. a-1 has its clone's turn when it crashes, after the first.
    for minute in 1..=5 {
        team.world.at(&format!("09:0{minute}"));
        seats.iter().skip(usize::from(minute > 1)).for_each(|(seat, holder)| drop(session(seat, holder)));
        assert_eq!(pushes(&team), 5, "in minute {minute}");
    }
    let reader = team.worker("reader");
    assert_eq!(reader.claims_shown().len(), 20);
    let alive: Vec<String> = seats[1..].iter().map(|(_, holder)| format!("{holder} {holder}")).collect();
    assert_eq!(reader.at("09:06").claims_shown(), alive);
    assert_eq!(reader.at("09:08").claims_shown(), alive);
}

#[test]
fn a_neighbours_renewal_does_not_put_off_the_lapse_of_a_crashed_session() {
    let team = counting_team("[claims]\nttl = \"8m\"\n");
    let [ann, ben] = team.workers(["ann", "ben"]);
    for holder in ["alive-1", "crashed-1"] {
        session(&ann, holder).ok("claim", json!({ "patterns": [holder] }));
    }
    drop(session(ann.at("09:03"), "crashed-1"));
    for now in ["09:03", "09:05", "09:07"] {
        drop(session(ann.at(now), "alive-1"));
    }
    assert_eq!(ben.claims_shown().len(), 2);
    assert_eq!(ben.at("09:08").claims_shown(), ["alive-1 alive-1"]);
}

#[test]
fn an_idle_session_pushes_nothing_from_join_to_goodbye() {
    let team = counting_team("");
    let ann = team.worker("ann");
    session(&ann, "was-busy-1").ok("claim", json!({ "patterns": ["docs"] }));
    ann.by("was-busy-1").backlock("unclaim --all").ok();
    ann.write(CODE, "v2\n");
    pushes(&team);
    for now in ["09:01", "09:02", "09:09"] {
        drop(session(ann.at(now), "was-busy-1"));
        session(&ann, "idle-1").hang_up();
    }
    assert_eq!(pushes(&team), 0);
}

#[test]
fn one_push_carries_the_dirty_paths_of_every_worktree_that_holds_a_lock() {
    let team = counting_team("");
    let [ann, ben] = team.workers(["ann", "ben"]);
    let linked = ann.worktree("linked").by("cat-1");
    for (seat, id) in [(&ann, "BL-1"), (&linked, "BL-2")] {
        seat.write(CODE, "v2\n").backlock(&format!("acquire {id}")).ok();
        seat.backlock("heartbeat --once").ok();
        seat.write("new.txt", "").git("add new.txt");
    }
    pushes(&team);
    drop(session(&ann, "ann-1"));
    drop(session(linked.at("09:01"), "cat-1"));
    assert_eq!(pushes(&team), 1);
    assert_eq!(ben.backlock("status --json").rows("conflicts", &["path"]), ["new.txt", CODE]);
}

#[test]
fn claims_are_renewed_where_heartbeats_are_denied_and_every_session_hears_of_that() {
    let team = counting_team("");
    let [ann, ben] = team.workers(["ann", "ben"]);
    team.protect("refs/presence/*");
    for holder in ["one-1", "two-1"] {
        session(&ann, holder).ok("claim", json!({ "patterns": [holder] }));
    }
    for now in ["09:19", "09:20"] {
        for holder in ["one-1", "two-1"] {
            let mut client = Client::start(ann.at(now).cmd(&format!("backlock mcp --holder {holder}")));
            assert!(client.ok("join", json!({ "name": "agent" }))["warnings"].to_string().contains("GH006"));
        }
    }
    assert_eq!(ben.at("09:40").claims_shown().len(), 2);
}
