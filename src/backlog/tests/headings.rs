//! Items that are headings, and what holds for IDs and Status words in any layout.

use super::*;

#[test]
fn ids_ignore_case_and_padding_and_sort_by_number() {
    assert_eq!(ItemId::new("bl-428"), ItemId::new("BL-0428"));
    assert_eq!(ItemId::new("bl-e2-f1"), ItemId::new("BL-E02-F01"));
    assert_ne!(ItemId::new("BL-12.1"), ItemId::new("BL-12"));
    assert!(ItemId::new("BL-9") < ItemId::new("BL-0010"));
}

#[test]
fn headings_are_items_in_every_spelling() {
    for heading in [
        "# BL-7 — T",
        "###### BL-7: T",
        "## BL-7 - T",
        "## BL-7–T ##",
        "## **BL-7** — T",
        "## [BL-7](x) T",
        "  ## BL-7\u{a0}— T",
    ] {
        let document = parse(heading);
        let item = document.items().next().unwrap();
        assert_eq!((item.id.as_str(), item.title().as_ref()), ("BL-7", "T"), "{heading}");
    }
}

#[test]
fn other_headings_are_items_with_an_id_a_lock_or_a_status() {
    let text = "## TASK-1: A\nLock: —\n## TASK-2: B\n## Fix it\n\n| Lock | — |\n## Notes\n## Ship it\nStatus: done\n";
    assert_eq!(ids(text), ["TASK-1", "TASK-2", "Fix it", "Ship it"]);
    assert_eq!(ids("Lock: —\n\n# Title\n"), ["notes/BACKLOG.md"]);
    assert_eq!(ids("---\nlock: —\n---\nText\n"), ["notes/BACKLOG.md"]);
    assert_eq!(ids("## BL-1 — A\n### BL-1 follow-ups\n## BL-1's past\n"), ["BL-1"]);
}

#[test]
fn fences_and_comments_are_only_text_unless_they_never_close() {
    let text = "## BL-1\n````\n```\n## BL-2\n````\n<!--\n## BL-3\n-->\n~~~\n## BL-4\n<!--\n## BL-5\n";
    assert_eq!(ids(text), ["BL-1", "BL-4", "BL-5"]);
    assert_eq!(unit(&format!("## BL-1\n\n```\n| Lock | {LOCK} |\n```\n<!--\nLock: {LOCK}\n-->\n")), Unit::default());
}

#[test]
fn taking_and_freeing_a_lock_gives_back_the_file_in_every_style() {
    for block in [
        "| Field  | Value       |\n|--------|-------------|\n| Status | ready       |\n| Lock   | —           |\n",
        "| Status | ready |\n| Lock | — |",
        "|**Status**|ready|\n|**Lock**|`—`|\n",
        "Field | Value\n--- | ---\nStatus | ready\nLock | —\n",
        "**Status:** ready  \r\n**Lock:** —\r\n",
        "- **Status**: ready (at last)\n- **Owner:** someone\n  else\n- **Lock:** —\n",
        "<!-- fields -->\nStatus: ready\n\nOwner: x\n\nLock: —\n\nBody: text\n",
    ] {
        let text = format!("\u{feff}### BL-1 — A\n\n{block}");
        let taken = amended(&text, lock(), StatusChange::Start);
        let unit = unit(&taken);
        assert_eq!((unit.lock.held(), unit.status), (lock().as_ref(), Status::InProgress), "{taken}");
        assert_eq!(amended(&taken, None, StatusChange::Stop(Status::Ready.into())), text);
    }
}

#[test]
fn the_summary_follows_the_status_and_keeps_its_width() {
    let text = "| ID | Title | Status      |\n|-|-|-|\n| bl-01 | a | b | ready       |\n\n## BL-1\nStatus: ready\n";
    let started = text.replace("ready      ", "ready").replace("ready", "in-progress");
    assert_eq!(amended(text, None, StatusChange::Start), started);
}

#[test]
fn missing_fields_are_added_in_the_blocks_style() {
    let table = "## BL-1\n| **Status** | done |";
    assert_eq!(amended(table, lock(), StatusChange::Keep), format!("{table}\n| **Lock** | {LOCK} |"));
    let taken = amended("## BL-1\nWords.\n", lock(), StatusChange::Start);
    assert_eq!(taken, format!("## BL-1\n\n**Lock:** {LOCK}\n\nWords.\n"));
}

#[test]
fn a_users_text_never_becomes_structure() {
    let hostile = "a | b\n### BL-9 — x\n<!-- #";
    let text = "| ID | Title |\n|--|--|\n| BL-1 | A |\n\n---\n\n## BL-1: A\n\n| Test | — |\n";
    let filed =
        filed(text, Some("BL-2"), Draft { title: hostile.into(), status: Some("ready".into()), ..Draft::default() });
    assert!(filed.contains("| BL-2 | a \\| b ### BL-9 — x <\\!-- # |\n"), "{filed}");
    assert!(filed.ends_with("\n---\n\n## BL-2: a | b ### BL-9 — x <\\!-- \\#\n\n| Test | not-tested |\n| Status | ready |\n| Lock | — |\n"), "{filed}");
    let amendment =
        Amendment { test: Some(hostile.into()), notes: vec![("Notes", hostile.into())], ..Amendment::default() };
    assert_eq!(ids(&with(&filed, "BL-1", amendment)), ["BL-1", "BL-2"]);
}

#[test]
fn a_users_text_does_not_close_a_comment_that_was_left_open() {
    let text = "## BL-1\n<!-- a slip\n\n## BL-2\n";
    let amendment = Amendment { notes: vec![("Notes", "a --> b".into())], ..Amendment::default() };
    assert_eq!(ids(&with(text, "BL-2", amendment)), ["BL-1", "BL-2"]);
}

#[test]
fn statuses_and_deps_are_read_as_people_mean_them() {
    for (text, status) in [
        ("In Progress", Status::InProgress),
        ("✅ **done** 2026", Status::Done),
        ("todo", Status::Backlog),
        ("—", Status::Unset),
    ] {
        assert_eq!(Status::parse(text), status);
    }
    assert_eq!(Status::parse("ready for review"), Status::Other("ready for review".into()));
    let text = "## BL-1\nDeps: bl-2 (schema, API), [BL-3](#bl-3), Fix it\n";
    assert_eq!(entries(text)[0].deps, ["BL-2", "BL-3", "Fix it"].map(ItemId::new));
}

#[test]
fn what_only_looks_like_a_fence_or_a_comment_hides_no_item() {
    for body in [
        "```markdown\n- step\n    ```\n```\n",
        "Run this:\n\n    <!-- an example\n",
        "- step\n  ```\n  never closed\n\nAfter the list.\n",
        "> ```\n> quoted\n",
    ] {
        let text = format!("### BL-1 — A\n\n{body}\n### BL-2 — B\n\n### BL-3 — C\n\n```\nlog -->\n```\n");
        assert_eq!(ids(&text), ["BL-1", "BL-2", "BL-3"], "{body}");
    }
}

#[test]
fn a_lock_counts_wherever_it_stands_in_its_item() {
    for body in [
        "Urgent.\n\n| Field | Value |\n|---|---|\n| Status | ready |\n| Lock | @ |\n",
        "<a id=\"one\"></a>\n\n**Status:** ready\n**Lock:** @\n",
        "<a id=\"one\">\n| Status | ready |\n| Lock | @ |\n",
        "Urgent.\nStatus: ready\nLock: @\n",
        "Status: ready\n\nWords.\n\n#### Notes\n\n> **Lock:** @\n",
        "| Status | ready |\n\n- [ ] Step\n  - Lock: @\n",
        "Status: ready\nLock: @\n---\n",
    ] {
        let text = format!("### BL-1 — A\n\n{}", body.replace('@', LOCK));
        assert_eq!(unit(&text), Unit { lock: lock().into(), status: Status::Ready, test: "".into() }, "{text}");
        assert_eq!(amended(&text, None, StatusChange::Keep), text.replace(LOCK, "—"));
    }
    for body in [
        "Lock: —\n\nWords.\n\n**Lock:** @\n",
        "Urgent. **Lock:** @\n",
        "| Status | Lock | Effort |\n|---|---|---|\n| ready | @ | M |\n",
    ] {
        let text = format!("### BL-1 — A\n\n{}", body.replace('@', LOCK));
        assert!(matches!(unit(&text).lock, LockValue::Unreadable(_)), "{text}");
    }
    let example = format!("### BL-1 — A\n\nLock: —\n\nLike so:\n\n| Lock | {LOCK} |\n");
    assert_eq!(unit(&example), Unit::default());
}

#[test]
fn underlined_ticked_and_struck_headings_have_their_ids() {
    let text = "Plan\n====\n\nBL-1 — A\n---\n\nBody.\n---\n\n### ✅ BL-2 — B\n\n### ~~BL-3 — C~~\n\n### 🚧 BL-4 — D\n";
    assert_eq!(listed(text), ["BL-1 — A", "BL-2 done B", "BL-3 done C", "BL-4 — D"]);
    assert!(parse(text).items().next().unwrap().text.ends_with(b"Body.\n"));
    assert!(amended(text, lock(), StatusChange::Keep).contains(&format!("---\n\n**Lock:** {LOCK}\n\nBody.")));
}

#[test]
fn titles_groups_and_strays_are_no_items() {
    let logs = "# PRJ-1 - Plan\nStatus: draft\n## EPIC-1: Rooms\n### US-1 - Book\n- [ ] Price\n### US-2 Cancel ✅\n## UTF-8 support\n";
    assert_eq!(listed(logs), ["US-1 ready Book", "US-2 done Cancel"]);
    assert_eq!(ids("## Summary\nStatus: active\n## BL-1 — A\n### RFC-7: notes\n"), ["BL-1"]);
    assert_eq!(ids("### BL-1 — A\nBL-2 comes later\n---\n### US-1 - B\n## ADR-12: Use SQL\n"), ["BL-1", "US-1"]);
    for heading in ["UTF-8 support", "GH-12 fallout", "Summary\nStatus: done"] {
        let text = format!("## Now\n- [ ] Wash\n## {heading}\n- [ ] Dry\n");
        assert_eq!(ids(&text), named(["wash", "dry"]));
    }
    let phases = "## Phase 1\nStatus: done\n- [x] T001 A\n## Phase 2\nStatus: open\n- [ ] T002 B\n";
    assert_eq!(ids(phases), ["notes/T001", "notes/T002"]);
}

#[test]
fn a_status_is_written_as_the_file_writes_them() {
    for (old, other, new) in [
        ("To Do", "Blocked", "Done"),
        ("`TODO`", "`BLOCKED`", "`DONE`"),
        ("⬜ Open", "✅ Complete", "✅ Complete"),
        ("⬜ open", "blocked", "done"),
        ("Ready (since May)", "Closed (twice)", "Closed (since May)"),
    ] {
        let text = |first: &str| format!("## US-1 - A\nStatus: {first}\n## US-2 - B\nStatus: {other}\n");
        assert_eq!(set(&text(old), "US-1", Status::Done), text(new));
    }
    assert_eq!(set("## US-1 - A\n## ✅ US-2 - B\n", "US-1", Status::Done), "## ✅ US-1 - A\n## ✅ US-2 - B\n");
    assert_eq!(set("## US-1 - A\n## ✅ US-2 - B\n", "US-2", Status::Ready), "## US-1 - A\n## US-2 - B\n");
    let done = set("## US-1 - A\n## US-2 - B\n\n**Status:** To Do\n", "US-1", Status::Done);
    assert_eq!(done.lines().nth(2), Some("**Status:** Done"));
}

#[test]
fn to_do_is_ready_except_in_backlocks_own_format() {
    let text = "## BL-1 - A\nStatus: To Do\n## US-2 - B\nStatus: To Do\n## US-3 - C\nStatus: todo\nLock: —\n## BL-4 - D\nStatus: Dropped\n";
    assert_eq!(listed(text), ["BL-1 backlog A", "US-2 ready B", "US-3 backlog C", "BL-4 rejected D"]);
}
