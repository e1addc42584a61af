//! A plan as its author means it: mixed shapes, the words for finished and deferred work, and order.

use super::*;

/// Each item's Status, with a `?` where the file contradicts itself.
fn statuses(text: &str) -> Vec<String> {
    let shown = |entry: Entry| format!("{}{}", entry.unit.status, if entry.doubt.is_some() { "?" } else { "" });
    entries(text).into_iter().map(shown).collect()
}

const MIXED: &str = "| ID | Task | Priority | Status |\n|-|-|-|-|\n| A-1 | Sow | P2 | done |\n| A-2 | Weed | P1 | todo |\n\
    | A-3 | Reap | P2 | todo |\n\n- [ ] Oil the gate\n\n## A-1: Sow\n\nIn rows.\n\n## A-2: Weed\n\n- [ ] The north bed\n";

#[test]
fn rows_headings_and_boxes_are_read_together() {
    let all = ["notes/BACKLOG/oil-the-gate ready Oil the gate", "A-1 done Sow", "A-2 ready Weed", "A-3 ready Reap"];
    assert_eq!(listed(MIXED), all);
    assert_eq!(entries(MIXED)[2].priority, Some(1));
    let epic = |n: usize| format!("## E-{n}: Beds\n| ID | Status |\n|-|-|\n| A-{n} | todo |\n");
    assert_eq!(ids(&(epic(1) + &epic(2))), ["A-1", "A-2"]);
}

#[test]
fn a_status_is_changed_where_it_is_stated() {
    for row in ["A-2 | Weed | P1 | todo", "A-3 | Reap | P2 | todo"] {
        assert_eq!(set(MIXED, &row[..3], Status::Done), MIXED.replace(row, &row.replace("todo", "done")));
    }
    assert_eq!(statuses(&MIXED.replace("In rows.", "Status: todo"))[1], "ready?");
}

#[test]
fn a_file_of_bl_items_takes_nothing_from_its_words() {
    let text = "## Done\n- [ ] A note\n### BL-1 — Sow — done\n- [x] Seeds\n### BL-2 — Reap\nStatus: deferred\nOwner: ann\n\nWords.\n\n**Depends on:** BL-1\n";
    assert_eq!(listed(text), ["BL-1 — Sow — done", "BL-2 deferred Reap"]);
    let last = entries(text).remove(1);
    assert_eq!((last.deps.len(), last.assignees.len(), last.doubt), (0, 0, None));
}

#[test]
fn a_mark_at_the_end_of_a_title_is_a_status_and_a_word_in_its_sentence_is_not() {
    let cases = [
        (
            "done",
            "Sow — done|Sow (Completed 2026-03-01)|Sow DONE|Sow - **shipped** in v2|Sow [done]|[DONE] Sow|Sow -- fixed (#4)|Sow — done by Ann|Sow\u{a0}(done)",
        ),
        ("backlog", "Sow ⏸️ DEFERRED|Sow — **deferred to May**|Sow (someday)|Sow — parked: no seeds"),
        ("rejected", "Sow (cancelled)"),
        (
            "ready",
            "Show done orders|Mark it as DONE|Sow — done in the background|Call `done`|Add columns (done, open)|Complete the form|Filter: completed|Move todo → done|Sow — MOSTLY DONE|Sow — done (partly)|Call on(done)|Show a ✅ when sent",
        ),
    ];
    for (status, titles) in cases {
        for title in titles.split('|') {
            assert_eq!(statuses(&format!("## A-1: {title}\n## A-2: Reap\n"))[0], status, "{title}");
        }
    }
    let text = "## A-1: Sow — done\n## A-2: Reap\n";
    assert_eq!(statuses(&set(text, "A-1", Status::Ready)), ["ready", "ready"]);
}

#[test]
fn a_sections_name_speaks_for_its_items() {
    let cases = [
        ("done", "Done|✅ Completed|Recently completed tasks|Phase 1 — DONE|Phase 1 ✅|Fixed in 2.0"),
        ("backlog", "Someday / maybe|Future enhancements|Icebox|Out of scope"),
        ("ready", "Complete the checkout|✅ To do|Not done|Closed beta|3. Examples|Email templates|Later"),
    ];
    for (status, names) in cases {
        for name in names.split('|') {
            assert_eq!(statuses(&format!("# Plan\n## {name}\n### A-1: Sow\n### A-2: Reap\n")), [status; 2], "{name}");
        }
    }
}

#[test]
fn an_empty_box_among_finished_work_is_neither_done_nor_plainly_open() {
    let text = "## Done\n- [x] T1 Sow\n- [ ] T2 Weed\n- [ ] T3 Reap (deferred)\n## Now\n- [ ] T4 Store — done\n- [ ] T5 Sell ✅\n";
    assert_eq!(statuses(text), ["done", "ready?", "backlog", "ready?", "ready?"]);
    for (index, id) in [(1, "notes/T2"), (2, "notes/T3")] {
        assert_eq!(statuses(&set(text, id, Status::Ready))[index], "ready");
    }
    let text = "| Phase | Status |\n|-|-|\n| 1. Beds | Complete |\n\n## Phase 1: Beds\n- [ ] Dig\n";
    assert_eq!(statuses(text), ["ready?"]);
}

#[test]
fn ticked_boxes_finish_an_item_that_states_no_status() {
    let text =
        "## A-1: Sow\n- [x] Peas\n## A-2: Weed\n- [x] North\n- [ ] South\n## A-3: Reap\nStatus: review\n- [x] Peas\n";
    assert_eq!(statuses(text), ["done", "ready", "under-review"]);
    assert_eq!(statuses(&set(text, "A-1", Status::Ready))[0], "ready");
}

#[test]
fn a_closing_note_finishes_its_brief_but_not_other_work_with_its_id() {
    let text = |note: &str| format!("## A-1: Paint the north fence\n## A-2: Reap\n## A-1: {note} — done\n");
    assert_eq!(statuses(&text("Fence painted")), ["done", "ready"]);
    assert_eq!(statuses(&text("Paint the south fence")), ["ready", "ready", "done"]);
}

#[test]
fn criteria_templates_and_legends_are_no_tasks() {
    let text = "## Legend\n- [ ] Open\n## Now\n- [ ] Sow\n  - Acceptance criteria:\n    - [ ] It grows\n  - [ ] Water\n\n\
        **Done when:**\n- [ ] All is green\nTasks:\n- [ ] Reap\n## Task template\n### A-0: Title\nStatus: todo\n";
    assert_eq!(ids(text), named(["sow", "water", "reap"]));
    assert_eq!(parse(text).left_out.len(), 4);
}

#[test]
fn the_settings_add_words() {
    let words = toml::from_str("done = ['Erledigt']\nnot-a-task = ['Abnahme']\ndeferred = ['später']").unwrap();
    let format = Arc::new(Format { words, ..Format::default() });
    let text = "## Erledigt\n### A-1: Säen\n## Offen\n### A-2: Ernten (Später)\n## Abnahme\n- [ ] Es wächst\n";
    let document = Document::parse(text.as_bytes(), PATH.into(), &format).unwrap();
    assert_eq!(document.items().map(|item| item.unit().status).collect::<Vec<_>>(), [Status::Done, Status::Backlog]);
}

#[test]
fn bullets_and_numbered_headings_stay_items_once_one_has_a_status() {
    for text in [
        "# Plan\n- **E1 (P1): ✅** Sow.\n- **E2 (P2):** Weed.\n- **E3:** Reap.\n- A remark\n",
        "# Plan\n## ~~1. Sow~~ DONE\n## 2. Weed\n\nBy hand.\n\n## 3. Reap\n## Notes\n",
        "# Plan\n## Stage 1 ✅\n## Stage 2\n## Stage 3\n",
        "# Plan\n## Sow\nDone when:\n- [x] Sown\n## Weed\nDone when:\n- [ ] Clean\n## Reap\n### Acceptance\n- [ ] Stored\n",
    ] {
        assert_eq!(statuses(text), ["done", "ready", "ready"], "{text}");
        assert_eq!(statuses(&set(text, &ids(text)[1], Status::Done)), ["done", "done", "ready"], "{text}");
    }
    let text = "## 1. Beds\n- [ ] T1 Dig\n- [ ] T2 Sow\n## 2. Notes\n- T1: first\n- FR-1: green\n- FR-2: cheap\n";
    assert_eq!(ids(text), ["notes/T1", "notes/T2"]);
}

#[test]
fn a_story_is_one_item() {
    let path = "docs/stories/1.2.story.md";
    for status in ["## Status\n\n@\n", "## Status: @\n", "Status: @\n"] {
        let text = |word| format!("# Story 1.2: Sow\n\n{}\n## Tasks\n\n- [ ] Dig\n", status.replace('@', word));
        let [story] = &entries_in(path, &text("Approved"))[..] else { panic!("{status}") };
        assert_eq!((story.id.as_str(), &*story.title, &story.unit.status), ("stories/1.2", "Sow", &Status::Ready));
        let names = vec![(story.id.clone(), story.title.clone())];
        let done = Amendment { names, status: StatusChange::Set(Status::Done), ..Amendment::default() };
        assert_eq!(amend(text("Approved").as_bytes(), path.into(), &FORMAT, &[done]).unwrap(), text("Done").as_bytes());
    }
}

#[test]
fn depends_on_counts_anywhere_in_an_item_and_on_a_section() {
    let text = "## Phase 1\n### A-1: Sow\n- [ ] Peas\n\n**Depends on:** nothing.\n### A-2: Weed\n- [ ] Beds\n\n\
        **Size:** S · **Depends on:** A-1.\n\nDependencies: a hoe\n## Phase 2\n**Depends on**: Phase 1 (all of it)\n\
        ### A-3: Reap\nWords.\n\nBlocked by:\n- A-2\n";
    let entries = entries(text);
    let deps: Vec<Vec<&str>> = entries.iter().map(|entry| entry.deps.iter().map(ItemId::as_str).collect()).collect();
    assert_eq!(deps, [vec![], vec!["A-1"], vec!["A-2"]]);
    assert_eq!((&entries[1].turn.after[..], &entries[2].turn.after[..]), (&[][..], &["Phase 1".to_owned()][..]));
}

#[test]
fn an_owner_is_read_in_every_layout() {
    for text in [
        "## A-1: Sow\n**Owner:** @ann, ben\n",
        "- [ ] Sow\n  - Assignee: ann and ben\n",
        "| ID | Assigned to | Status |\n|-|-|-|\n| A-1 | ann / ben | todo |\n",
        "---\nid: A-1\nstatus: To Do\nassignee:\n  - '@ann'\n  - ben\n---\n",
    ] {
        assert_eq!(entries(text)[0].assignees, ["ann", "ben"], "{text}");
    }
    assert_eq!(entries("## A-1: Sow\n**Owner:** Unassigned\n")[0].assignees, [""; 0]);
}

#[test]
fn a_status_line_never_parts_a_label_from_its_list() {
    let links = "**Links:**\n- Plan: one.md\n- [Two](two.md)\n";
    let text = format!("## A-1: Sow\n**Effort:** S\n{links}");
    assert_eq!(set(&text, "A-1", Status::Done), format!("## A-1: Sow\n**Effort:** S\n**Status:** done\n{links}"));
    let text = "- [ ] T1 Sow these:\n  - peas\n";
    assert_eq!(set(text, "notes/T1", Status::Blocked), format!("{text}  - Status: blocked\n"));
}

#[test]
fn a_new_item_is_not_filed_among_finished_or_deferred_work() {
    let draft = || Draft { title: "Reap".into(), status: Some("ready".into()), ..Draft::default() };
    let tasks = filed("## Done\n- [x] Sow\n## Someday\n- [ ] Weed\n", None, draft());
    assert_eq!(statuses(&tasks), ["done", "backlog", "ready"]);
    let headings = filed("## Done\n### A-1: Sow\n### A-2: Weed\n", Some("A-3"), draft());
    assert_eq!(statuses(&headings), ["done", "done", "ready"]);
}

#[test]
fn backlog_md_gets_text_in_the_sections_that_it_shows() {
    let model = "---\nid: TASK-1\ntitle: Sow\nstatus: To Do\n---\n";
    let draft = Draft { title: "Reap".into(), body: "By hand.".into(), ..Draft::default() };
    let (new, _) = parse(model).file_checked(Some(&ItemId::new("TASK-2")), &draft, Time::from_seconds(0)).unwrap();
    let section =
        |name: &str, text: &str| format!("<!-- SECTION:{name}:BEGIN -->\n{text}\n<!-- SECTION:{name}:END -->\n");
    assert!(new.text.ends_with(section("DESCRIPTION", "By hand.").as_bytes()));
    let note = |text: &str| Amendment { notes: vec![("Notes", text.into())], ..Amendment::default() };
    let noted = with(&with(model, "TASK-1", note("Dry")), "TASK-1", note("Wet"));
    assert!(noted.ends_with(&section("NOTES", "**Notes:** Dry\n\n**Notes:** Wet")), "{noted}");
    let rejected = set(model, "TASK-1", Status::Rejected);
    assert_eq!(rejected, model.replace("To Do", "Rejected"));
    assert_eq!(set(&rejected, "TASK-1", Status::Ready), model);
}

#[test]
fn a_code_of_several_parts_is_one_id() {
    let text = "## TSK-SUM-001: Sow\n## AP-2026-003: Weed\nDepends on: TSK-SUM-001\n## TASK_01 — Reap\n";
    assert_eq!(ids(text), ["notes/TSK-SUM-001", "notes/AP-2026-003", "notes/TASK_01"]);
    assert_eq!(entries(text)[1].deps, [ItemId::new("notes/TSK-SUM-001")]);
    assert_eq!(ids("- [ ] ISO-8859-1 support\n"), ["notes/BACKLOG/iso-8859-1-support"]);
    assert_eq!(ids("### BL-12-404 page\n"), ["BL-12"]);
    assert_eq!(ItemId::mentioned(b"FIX-US-12-404")[0].0, ItemId::new("US-12"));
}

#[test]
fn the_steps_of_a_numbered_task_are_its_text() {
    let text =
        "# Task A1: Sow\n## Step 1: Dig\n| Case | Status |\n|-|-|\n| Wet | 404 |\n# Task A2: Reap\n## Step 1: Cut\n";
    assert_eq!(ids(text), ["Task A1: Sow", "Task A2: Reap"]);
}

#[test]
fn a_file_that_calls_itself_finished_offers_nothing_and_closes_nothing() {
    assert_eq!(statuses("---\nstatus: complete\n---\n- [ ] Sow\n- [x] Dig\n"), ["ready?", "done"]);
    assert_eq!(statuses("# Plan\n**Status:** Done\n## Phase 1\n## Phase 2\n"), ["ready?", "ready?"]);
    assert_eq!(statuses("# Plan\n**Status:** Draft\n\n- [ ] Sow\n"), ["ready"]);
}

#[test]
fn a_box_that_has_a_holder_is_a_task_wherever_it_stands() {
    let text = format!("## Done when\n- [ ] It grows\n- [ ] It is ripe\n  - Lock: {LOCK}\n");
    assert_eq!(ids(&text), ["notes/BACKLOG/it-is-ripe"]);
}

#[test]
fn a_box_with_an_exclamation_mark_is_blocked() {
    let text = "- [!] T1 Sow\n- [ ] T2 Reap\n";
    assert_eq!(statuses(text), ["blocked", "ready"]);
    assert_eq!(set(text, "notes/T1", Status::Ready), text.replace('!', " "));
    assert_eq!(set(text, "notes/T1", Status::Done), text.replace('!', "x"));
    let item = format!("### BL-1 — Sow\nStatus: ready\n\nWords.\n\n- [!] Mind the frost\n  - Lock: {LOCK}\n");
    assert_eq!(entries(&item)[0].unit, entries(&item.replace("[!] ", ""))[0].unit);
}

#[test]
fn a_tick_beside_a_phase_finishes_it_whatever_the_column_is_called() {
    let text = "| Teil | Stand |\n|-|-|\n| Phase 1 | ✅ |\n| Phase 2 | Complete the beds |\n\n\
        ## Phase 1\n### A-1: Sow\n## Phase 2\n### A-2: Reap\n";
    assert_eq!(statuses(text), ["done", "ready"]);
}

#[test]
fn a_testing_checklist_does_not_hide_the_plan_that_it_checks() {
    let text = "# Plan\n## Phase 1: Sow\n## Phase 2: Reap\n## Manual testing checklist\n1. [ ] It grows\n";
    assert_eq!(ids(text), ["Phase 1: Sow", "Phase 2: Reap"]);
}

#[test]
fn a_status_counts_beside_another_field_and_under_a_heading_of_its_own() {
    for stated in ["**Priority:** High | **Status:** Todo", "Owner: ben · Status: Todo", "### Status\nTodo"] {
        let text = format!("## W-1: Sow\n{stated}\n## W-2: Reap\n");
        let done = set(&text, "W-1", Status::Done);
        assert_eq!(done, text.replace("Todo", "Done"));
        assert_eq!(statuses(&done), ["done", "ready"]);
    }
    assert_eq!(entries("## W-1: Sow\n**Status:** todo | **Owner:** ben\n")[0].assignees, ["ben"]);
}

#[test]
fn work_is_set_aside_with_its_section_its_file_or_its_parent() {
    for (text, expected) in [
        ("## Beds\nStatus: Complete\n### W-1: Sow\n## Paths\n**Status:** Deferred\n### W-2: Rake\n", "done backlog"),
        ("# Plan\nStatus: Parked\n\n- [ ] Sow\n", "backlog"),
        ("- [ ] Orchard (deferred)\n  - [ ] Dig\n    - [ ] Deep\n- [ ] Sow\n", "backlog backlog backlog ready"),
        (
            "## Done this week\n### W-1: Sow\n## Done in January\n### W-2: Dig\n## Explicitly deferred\n### W-3: Reap\n",
            "done done backlog",
        ),
        (
            "- [ ] Sow\n\nThis is done when:\n- [ ] It grows\n## Release acceptance criteria\n- [ ] It is ripe\n",
            "ready",
        ),
    ] {
        assert_eq!(statuses(text).join(" "), expected, "{text}");
    }
}

#[test]
fn a_done_that_is_taken_back_is_work_in_progress() {
    for stated in ["Done (partially)", "Implemented, not tested", "Done: 3 of 7", "~~Done~~ Reopened"] {
        let text = format!("## W-1: Sow\n**Status:** {stated}\n");
        assert_eq!(statuses(&text), ["in-progress"], "{stated}");
        assert_eq!(statuses(&set(&text, "W-1", Status::Done)), ["done"], "{stated}");
    }
    assert_eq!(statuses("## W-1: Sow\n**Status:** Done: 7 of 7, and not late\n"), ["done"]);
}

#[test]
fn a_dependency_is_read_however_it_is_set_out() {
    for stated in [
        "**Dependencies:**\n\n- W-1",
        "### Depends on\n\n- W-1",
        "**Depends on**\n- W-1",
        "Depends on:\n1. W-1",
        "Needs a bed; depends on W-1.",
    ] {
        let text = format!("## W-1: Dig\n## W-2: Sow\n{stated}\n");
        for text in [text.replace('\n', "\r\n"), text] {
            assert_eq!(entries(&text)[1].deps, [ItemId::new("W-1")], "{text}");
        }
    }
    let text = "## Phase 1\n- [ ] Dig\n## Phase 2 (depends on Phase 1)\n- [ ] Sow\n";
    assert_eq!(entries(text)[1].turn.after, ["Phase 1"]);
    for last in ["Phase N: Polish", "Final Phase: Polish"] {
        let text = format!("## Phase 1: Setup\n- [ ] T001 Dig\n## {last}\n- [ ] T002 [P] Sweep\n");
        assert_eq!(entries_in("specs/001-a/tasks.md", &text)[1].turn.after, ["Phase 1: Setup"]);
    }
}
