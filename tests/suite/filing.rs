//! `new`: filing an item under a fresh ID.

use crate::backlog::{ARCHIVE, FILE, FREE, backlog, item, section, summary_status};
use crate::team::{Protocol, teams};
use crate::world::Repo;

#[track_caller]
fn file(worker: &Repo, title: &str) -> String {
    worker.cmd(&format!("backlock new --json --file {FILE}")).arg(title).run().item_id()
}

#[test]
fn an_item_is_filed_in_the_files_own_style_with_its_summary_row() {
    for team in teams() {
        let ann = team.worker("ann");
        assert_eq!(file(&ann, "Prune the pears"), "BL-0004");
        let text = ann.backlog();
        assert!(section(&text, "BL-0004").starts_with("### BL-0004 — Prune the pears\n"), "{text}");
        assert_eq!(ann.field("BL-0004", "Lock"), FREE);
        assert_eq!(summary_status(&text, "BL-0004"), ann.field("BL-0004", "Status"));
        let mut lines = text.lines();
        assert!(backlog(3).lines().all(|old| lines.any(|line| line == old)), "{text}");
        ann.try_commit("File it").ok();
        ann.git("push -q origin ann");
        ann.backlock("acquire BL-4").ok();
    }
}

#[test]
fn another_prefix_heading_level_field_style_and_line_end_are_followed() {
    let ann = Protocol::Branch.alone();
    ann.write(FILE, "## TASK-12: Old\r\n\r\n- **Status:** ready\r\n- **Lock:** —\r\n").commit("Restyle");
    assert_eq!(file(&ann, "New"), "TASK-13");
    let text = ann.backlog();
    assert!(text.contains("## TASK-13: New\r\n") && text.matches("- **Lock:** —\r\n").count() == 2, "{text}");
    assert!(!text.replace("\r\n", "").contains('\n'), "{text:?}");
}

#[test]
fn the_id_is_one_above_the_highest_on_any_branch() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        team.edit_trunk(|trunk| trunk.write(ARCHIVE, item("BL-0010", "Old")).note("BL-0001", "See BL-0900."));
        assert_eq!(file(&ann, "After the archive"), "BL-0011");
        assert_eq!(file(&ann, "After the uncommitted one"), "BL-0012");
        ben.file_item("BL-0020", "Pushed").commit("File");
        ben.git("push -q origin ben");
        assert_eq!(file(&ann, "After the remote branch"), "BL-0021");
        ann.worktree("local").file_item("BL-0030", "Not pushed").commit("File");
        assert_eq!(file(&ann, "After the local branch"), "BL-0031");
    }
}

#[test]
fn under_the_shared_ref_an_id_stays_reserved_though_never_pushed() {
    let team = Protocol::Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    assert_eq!(file(&ann, "Mine"), "BL-0004");
    ben.backlock("sweep --fix").ok();
    assert_eq!(file(&ben, "Mine"), "BL-0005");
}

#[test]
fn a_title_never_becomes_structure() {
    let ann = Protocol::Branch.alone();
    let id = file(&ann, "a | b\n### BL-0099 — Forged\n```");
    assert_eq!(ann.backlock("status --all --json").rows("items", &["id"]), ["BL-0001", "BL-0002", "BL-0003", &id]);
    assert_eq!(file(&ann, "Next"), "BL-0005");
    ann.backlock("check").ok();
}

#[test]
fn the_path_is_relative_to_the_current_folder_and_must_be_a_backlog_file() {
    let ann = Protocol::Branch.alone();
    for bad in ["Title --file ../BACKLOG.md", "Title --file src/app.txt", &format!("' ' --file {FILE}")] {
        ann.backlock(&format!("new {bad}")).exits(2);
    }
    assert_eq!(ann.git("status --porcelain"), "");
    assert!(!ann.path("../BACKLOG.md").exists());
    let filed = ann.cd("backlog").backlock("new Title --file epics/E02-barn/BACKLOG.md --json");
    assert_eq!(ann.shown(&filed.item_id())["file"], "backlog/epics/E02-barn/BACKLOG.md");
}
