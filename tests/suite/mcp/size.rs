//! What the server costs of a model's context.

use serde_json::{Value, json};

use super::{Client, SHARED, two_clones};
use crate::backlog::{FILE, item, lock};
use crate::world::World;

#[test]
fn the_list_of_tools_is_under_9000_bytes() {
    let (ann, _) = two_clones("");
    let listed = Client::of(&ann).request("tools/list", json!({})).to_string();
    assert!(listed.len() < 9000, "{} bytes: {listed}", listed.len());
}

#[test]
fn the_annotations_own_up_to_the_remote_and_to_overwriting() {
    let (ann, _) = two_clones("");
    let listed = Client::of(&ann).request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let with = |hint: &str| {
        let marked = tools.iter().filter(|tool| tool["annotations"][hint] == true);
        Vec::from_iter(marked.map(|tool| tool["name"].as_str().unwrap()))
    };
    assert_eq!(with("openWorldHint").len(), tools.len());
    assert_eq!(with("destructiveHint"), ["set"]);
    assert_eq!(with("readOnlyHint"), ["status", "show", "log"]);
}

fn count(result: &Value, list: &str) -> u64 {
    result[list].as_array().unwrap().len() as u64 + result["left_out"][list].as_u64().unwrap_or(0)
}

/// Of 1,000 items with long titles, 300 are locked by as many holders, and 100 have a lock that draws a warning.
fn crowded_backlog() -> String {
    let each = |n: usize| {
        let text = item(
            &format!("BL-{n:04}"),
            &format!("Task {n} {}", "très long ".repeat(if n % 50 == 1 { 600 } else { 20 })),
        );
        match n {
            1..=300 => text
                .replace("| Lock | — |", &format!("| Lock | {} |", lock(&format!("{}-{n}", "h".repeat(150)), "10:00"))),
            301..=400 => text.replace("| Lock | — |", "| Lock | ask around |"),
            _ => text,
        }
    };
    (1..=1000).map(each).collect::<Vec<_>>().join("\n")
}

#[test]
fn no_result_passes_4000_bytes_with_1000_items_unless_more_is_asked_for() {
    let body = "A long account of the work. ".repeat(400);
    let text = crowded_backlog().replace("The body of BL-0500.", body.trim());
    let ann = World::new().repo("ann", &[(FILE, &text), (".backlock.toml", SHARED)]);
    let bob = ann.publish().clone_to("bob").by("bob-desk");
    let paths = |folder: &str| (0..200).map(|n| format!("{folder}/{}/{n}.rs", "deep".repeat(30))).collect::<Vec<_>>();
    bob.backlock(&format!("claim {} --intent '{}'", paths("src").join(" "), "why ".repeat(120))).ok();
    for path in paths("src") {
        ann.write(&path, "dirty");
    }

    let mut client = Client::of(&ann);
    let mut small = |tool: &str, arguments: Value| {
        let result = client.call(tool, arguments);
        let bytes = result.to_string().replace(body.trim(), "").len();
        assert!(bytes <= 4000, "{tool} gives {bytes} bytes: {result}");
        result
    };
    let joined = small("join", json!({ "name": "claude" }));
    assert_eq!(["items", "claims", "conflicts"].map(|list| count(&joined, list)), [300, 200, 200], "{joined}");
    assert!(joined["left_out"]["warnings"].as_u64() > Some(50), "{joined}");
    assert_eq!(small("acquire", json!({ "id": "BL-500" }))["item"]["body"], body.trim());
    assert_eq!(small("show", json!({ "id": "BL-500" }))["item"]["body"], body.trim());
    for _ in 0..3 {
        bob.backlock(&format!("say '{}' --to BL-500", "word ".repeat(199))).ok();
    }
    let mut heard = 0;
    for listing in [json!({}), json!({ "all": true }), json!({})] {
        let seen = small("status", listing);
        assert_eq!(seen["items"][0]["id"], "BL-0500", "{seen}");
        heard += seen["inbox"]["messages"].as_array().unwrap().len();
    }
    assert_eq!(heard, 3);
    assert_eq!(count(&small("claim", json!({ "patterns": paths("docs") })), "claims"), 200);
    let many: Vec<String> = (600..630).map(|n| format!("BL-{n}")).collect();
    for (tool, arguments, failure) in [
        ("next", json!({}), None),
        ("next", json!({ "where": "Priority=P0" }), Some("nothing-to-pick")),
        ("acquire", json!({ "id": "BL-1" }), Some("held")),
        ("claim", json!({ "pattern": "src" }), Some("held")),
        ("set", json!({ "ids": many, "fields": "Effort=S" }), None),
        ("refresh", json!({}), None),
        ("log", json!({ "timeline": true, "stats": true, "refusals": true }), None),
        ("unclaim", json!({ "all": true }), None),
        ("done", json!({ "ids": many }), Some("input")),
        ("set", json!({ "ids": many, "status": "done" }), None),
    ] {
        let result = small(tool, arguments);
        assert_eq!(result["error"]["kind"].as_str(), failure, "{result}");
    }

    let asked = client.ok("status", json!({ "all": true, "limit": 600 }));
    assert_eq!((asked["items"].as_array().unwrap().len(), &asked["left_out"]["items"]), (600, &json!(400)));
}
