//! An agent's whole job: choosing, reading, talking and finishing.

use serde_json::json;

use super::{Client, SHARED, two_clones};

#[test]
fn an_item_comes_with_its_text_and_with_what_the_last_holder_said() {
    for settings in ["", SHARED] {
        let (ann, bob) = two_clones(settings);
        let (mut first, mut second) = (Client::of(&ann), Client::of(&bob));
        assert_eq!(first.ok("next", json!({}))["item"]["body"], "The body of BL-0001.");
        let taken = first.ok("acquire", json!({ "ids": ["BL-1", "BL-2"] })).to_string();
        assert_eq!(["of BL-0001.", "of BL-0002."].map(|text| taken.matches(text).count()), [1, 1], "{taken}");
        first.ok("release", json!({ "id": "BL-1", "status": "blocked", "blocker": "needs a key" }));
        assert_eq!(second.ok("show", json!({ "id": "BL-1" }))["item"]["blocker"], "needs a key");
        assert_eq!(second.ok("next", json!({ "acquire": true }))["item"]["body"], "The body of BL-0003.");
    }
}

#[test]
fn fields_are_set_and_next_filters_by_them() {
    let (ann, bob) = two_clones(SHARED);
    let (mut client, mut tester) = (Client::of(&ann), Client::of(&bob));
    client.ok("set", json!({ "id": "BL-2", "fields": ["Effort=L"] }));
    client.ok("set", json!({ "id": "BL-3", "fields": { "Effort": "L" } }));
    for (filter, id) in [
        (json!({ "skip": "BL-1" }), "BL-0002"),
        (json!({ "where": ["Effort=L"], "skip": ["BL-2"] }), "BL-0003"),
        (json!({ "where": { "Effort": "L" }, "status": "", "file": "backlog" }), "BL-0002"),
    ] {
        assert_eq!(client.ok("next", filter)["item"]["id"], id);
    }
    client.refused("next", json!({ "file": "docs" }), "nothing-to-pick");
    client.ok("acquire", json!({ "id": "BL-3" }));
    client.ok("release", json!({ "id": "BL-3", "status": "to-be-tested" }));
    client.refused("next", json!({ "status": "to-be-tested" }), "nothing-to-pick");
    assert_eq!(tester.ok("next", json!({ "status": "to-be-tested", "acquire": true }))["item"]["id"], "BL-0003");
    assert_eq!(tester.ok("set", json!({ "id": "BL-1", "status": "rejected" }))["items"][0]["status"], "rejected");
}

#[test]
fn messages_and_refusals_reach_the_holders_session_once_as_anothers_words() {
    let (ann, bob) = two_clones(SHARED);
    let ((mut holder, _), (mut asker, name)) = (Client::joined(&ann, "ann"), Client::joined(&bob, "bob"));
    let session = holder.ok("join", json!({ "name": "sub" }))["session"].clone();
    holder.ok("acquire", json!({ "id": "BL-1", "session": session }));
    asker.refused("acquire", json!({ "id": "BL-1" }), "held");
    asker.ok("say", json!({ "text": "How long\nwill you be?", "to": "BL-1" }));

    assert_eq!(holder.ok("status", json!({})).get("inbox"), None);
    let told = holder.call("release", json!({ "id": "BL-2", "session": session }));
    let (message, refusal) = (&told["inbox"]["messages"][0], &told["inbox"]["refusals"][0]);
    assert_eq!((&message["from"], &message["text"]), (&json!(name), &json!("How long will you be?")), "{told}");
    assert_eq!(refusal["from"], name);
    assert!(told["notes"].to_string().contains("other parties' words"), "{told}");
    assert_eq!(holder.ok("status", json!({ "session": session })).get("inbox"), None);
}

#[test]
fn a_message_that_was_left_while_the_agent_was_away_comes_with_join() {
    let (ann, bob) = two_clones(SHARED);
    let (mut client, _) = Client::joined(&ann, "claude");
    client.ok("acquire", json!({ "id": "BL-1" }));
    client.hang_up();
    bob.backlock("say 'Mind the cache' --to BL-1").ok();
    let joined = Client::of(&ann).ok("join", json!({ "name": "claude" }));
    assert_eq!(joined["inbox"]["messages"][0]["text"], "Mind the cache");
}

#[test]
fn an_agent_that_may_push_only_its_branch_does_a_job_there() {
    let (ann, bob) = two_clones(SHARED);
    ann.world.folder("remote.git").script("hooks/update", r#"[ "$1" = refs/heads/agent ]"#);
    ann.git("switch -qc agent");
    let (mut client, holder) = Client::joined(&ann, "claude");
    let denied = client.refused("acquire", json!({ "id": "BL-1" }), "denied");
    assert!(denied["hint"].to_string().contains("on-branch"), "{denied}");
    assert_eq!(client.ok("acquire", json!({ "id": "BL-1", "on_branch": true }))["item"]["lock"]["advisory"], true);
    assert_eq!(client.ok("next", json!({ "on_branch": true }))["item"]["lock"]["holder"], holder);
    bob.backlock("acquire BL-2").exits(3).says(&holder);
    client.ok("done", json!({ "ids": ["BL-1", "BL-2"] }));
    client.hang_up();
}
