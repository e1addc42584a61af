//! `show`, and the text that `next` and `acquire` give.

use serde_json::{Value, json};

use crate::backlog::{FILE, backlog, with_fields};
use crate::team::Protocol::Shared;
use crate::team::{CODE, ONE, SETTINGS, TWO, teams, teams_with};
use crate::world::Repo;

fn item(reader: &Repo, name: &str) -> Value {
    reader.backlock(&format!("show {name} --json")).ok().json()["item"].take()
}

#[test]
fn a_note_and_a_blocker_reach_other_clones_before_they_land() {
    let synced = Shared.team_with(&[(SETTINGS, "write-back = \"sync\"\n")]);
    for team in teams().chain([synced]) {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ben.backlock("show BL-1").ok().says("Holder: ann-1 until");
        ann.backlock("release BL-1 --status blocked --blocker 'needs a key' --note 'half done' --test 'fail: slow'")
            .ok();
        for shown in [item(&ann, ONE), item(&ben, ONE)] {
            assert_eq!((&shown["blocker"], &shown["notes"]), (&json!("needs a key"), &json!(["half done"])));
            assert_eq!((&shown["status"], &shown["fields"]["Test"]), (&json!("blocked"), &json!("fail: slow")));
            assert_eq!(shown["body"].as_str().unwrap().matches("half done").count(), 1);
        }
        ben.backlock("set BL-1 --status ready").ok();
        assert_eq!(item(&ben, ONE)["blocker"], Value::Null);
    }
}

#[test]
fn the_text_is_the_fresh_trunks_and_comes_with_next_and_acquire() {
    for team in teams() {
        let ann = team.worker("ann");
        team.edit_trunk(|trunk| trunk.note(ONE, "Mind the leap year."));
        for command in ["show BL-1", "next", "acquire BL-1"] {
            let answer = ann.backlock(&format!("{command} --json")).ok().json();
            assert!(answer["item"]["body"].as_str().unwrap().ends_with("Mind the leap year."), "{command}: {answer}");
        }
        let line = ann.backlog().lines().position(|line| line.starts_with('#') && line.contains(TWO)).unwrap() + 1;
        assert_eq!(ann.shown(TWO)["line"], line);
        ann.backlock("show BL-404").exits(2).warns("no item");
    }
}

#[test]
fn every_layout_has_a_body_and_fields() {
    let files = [
        (SETTINGS, "backlog = [\"*.md\", \"tasks/*.md\"]\n"),
        (
            "TODO.md",
            "- [ ] Wash the van\n  Use the soft brush.\n\n  Then dry it.\n  - Priority: P1\n  - [ ] Buy soap\n",
        ),
        ("PLAN.md", "| ID | Title | Status | Owner |\n|---|---|---|---|\n| US-1 | Log in | ready | ann |\n"),
        ("tasks/task-7.md", "---\nid: task-7\ntitle: Export\nstatus: To Do\nlabels: [csv, api]\n---\n\nAs CSV.\n"),
    ];
    let ann = Shared.team_with(&files).worker("ann");
    let task = item(&ann, "'wash the van'");
    assert_eq!(task["body"], "Use the soft brush.\n\nThen dry it.\n- [ ] Buy soap");
    assert_eq!((&task["fields"], &task["waits_for"]), (&json!({"Priority": "P1"}), &json!(["TODO/buy-soap"])));
    assert_eq!((&item(&ann, "US-1")["fields"], &item(&ann, "US-1")["line"]), (&json!({"owner": "ann"}), &json!(3)));
    let file = item(&ann, "task-7");
    assert_eq!((&file["body"], &file["fields"]), (&json!("As CSV."), &json!({"labels": "csv, api"})));
    assert_eq!(ann.backlock("next --where Labels=API --json").item_id(), file["id"]);
}

#[test]
fn it_names_what_the_item_waits_for() {
    let text = with_fields(&backlog(3), ONE, &[("Deps", "BL-2, BL-3")]);
    for team in teams_with(&[(FILE, &text)]) {
        team.edit_trunk(|trunk| trunk.free("BL-0003", "done"));
        team.worker("ann").backlock("show BL-1").ok().says("Waits for: BL-0002\n");
    }
}

#[test]
fn the_branch_of_an_overridden_holder_is_named_to_the_next_and_in_show() {
    for team in teams() {
        let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
        ann.backlock("acquire BL-1").ok();
        ann.at("09:10").write(CODE, "v2\n").commit("Start on the export");
        ann.git("push -q origin ann");
        lead.at("09:20").backlock("override BL-1 --reason 'on leave' --yes").ok();
        let told = ben.at("09:30").backlock("acquire BL-1");
        told.ok().says("ann-1").says("on leave").says("origin/ann").says("Start on the export");
        ben.at("09:40").backlock("release BL-1").ok();
        let shown = lead.backlock("show BL-1");
        shown.ok().says("origin/ann").says("Start on the export");
        shown.expect(
            shown.stdout.lines().all(|line| line.starts_with("Why:") || !line.contains("origin/ben")),
            "no work of Ben's",
        );
        lead.backlock("acquire BL-1").ok().never_says("on leave");
    }
}

#[test]
fn a_limit_on_status_keeps_your_own_and_counts_the_rest() {
    let ann = Shared.team().worker("ann");
    ann.backlock("acquire BL-3").ok();
    let cut = ann.backlock("status --all --limit 2 --json");
    assert_eq!(cut.rows("items", &["id"]), [ONE, "BL-0003"]);
    assert_eq!(cut.json()["left_out"]["items"], 1);
    ann.backlock("status --all --limit 1").ok().says("Left out by --limit: 2 items.");
    ann.backlock("status --all").ok().says(TWO).never_says("Left out");
}
