//! Tasks, tables and front matter: what is found in them, and what is written.

use super::*;

const TASKS: &str = "# Plan\n\n- [x] Pick a name\n- [ ] Export the `monthly` report,\n  as CSV\n  - For Germany\n\n## Later\n\n\
    * [ ] Dark mode\n    * [-] Charts\n    * [ ] ~~Print~~ (no paper)\n\n```\n- [ ] An example\n```\n";
const TABLE: &str = "| ID | State | Title | Lock |\n|---|---|---|---|\n| F-1 | `ready` | A \\| b | — |\n| **F-18a** | ✅ | C |\n| Total | | |\n";
const FRONT: &str = "---\nid: TASK-7\ntitle: 'Tëst: it''s'\nstatus: To Do # for now\nassignee: @ann\ndependencies:\n  - task-3\npriority: high\nlock:\n---\n\n## Description\n\n- [ ] #1 Works\n";

fn draft(title: &str) -> Draft {
    Draft { title: title.into(), ..Draft::default() }
}

#[test]
fn each_layout_finds_its_items() {
    let tasks = [
        "pick-a-name done Pick a name",
        "export-the-monthly-report-as-csv ready Export the `monthly` report, as CSV",
        "dark-mode ready Dark mode",
        "charts in-progress Charts",
        "print rejected Print",
    ];
    assert_eq!(listed(TASKS), named(tasks));
    assert_eq!(listed(TABLE), ["F-1 ready A | b", "F-18a done C"]);
    assert_eq!(listed(FRONT), ["TASK-7 ready Tëst: it's"]);
    assert_eq!((entries(FRONT)[0].priority, &entries(FRONT)[0].deps[..]), (Some(1), &[ItemId::new("TASK-3")][..]));
    assert_eq!(ids("---\nid: todo\n---\n- [ ] Wash\n"), ["notes/BACKLOG/wash"]);
}

#[test]
fn a_task_has_its_own_id_a_local_one_or_a_name() {
    let text = "- [ ] US-01 A\n- [ ] **T002** [P] B\n- [ ] 2. C\n  - [ ]* 2.1 D\n- [ ] 2.2 E\n- [ ] 3 retries\n- [ ] UTF-8 names\n- [ ] [Ann's](http://x) S3\n";
    let names = [
        "US-01",
        "notes/T002",
        "notes/2",
        "notes/2.1",
        "notes/2.2",
        "notes/BACKLOG/3-retries",
        "notes/BACKLOG/utf-8-names",
        "notes/BACKLOG/anns-s3",
    ];
    assert_eq!(ids(text), names);
    let parents: Vec<_> =
        parse(text).items().filter_map(|item| Some((item.id.to_string(), item.parent()?.to_string()))).collect();
    assert_eq!(parents, [("notes/2.1".into(), "notes/2".into()), ("notes/2.2".into(), "notes/2".into())]);
    assert_eq!(ids("- [ ] A\n  - [ ] Test\n- [ ] B\n  - [ ] Test\n")[1..], named(["a/test", "b", "b/test"]));
}

#[test]
fn a_task_waits_for_what_it_names() {
    let text = "- [ ] T1 A\n- [ ] T2 B (depends on T1, legal)\n- [ ] T3 C\n  - _Depends on: T1, T2_\n  - _Requirements: 1.1_\n";
    let deps: Vec<usize> = entries(text).iter().map(|entry| entry.deps.len()).collect();
    assert_eq!((deps, &entries(text)[1].deps[0]), (vec![0, 1, 2], &ItemId::new("notes/T1")));
}

#[test]
fn taking_and_freeing_a_lock_gives_back_the_file_in_every_layout() {
    let free = FRONT.replace("lock:", "lock: —");
    for (text, added) in [
        ("- [ ] A\n- [ ] B\n", "- [ ] A\n  - Lock: @\n"),
        ("\u{feff}- [ ] A", "- [ ] A\n  - Lock: @"),
        ("1. [ ] A\r\n   wrapped\r\n2. [/] B\r\n", "1. [/] A\r\n   wrapped\r\n   - Lock: @\r\n"),
        ("* [ ] A\n\t* [ ] B\n", "* [ ] A\n\t- Lock: @\n"),
        ("> - [ ] A\n", "> - [ ] A\n>   - Lock: @\n"),
        (TABLE, "| F-1 | `in-progress` | A \\| b | @ |"),
        (&free, "status: In Progress # for now"),
    ] {
        let taken = amended(text, lock(), StatusChange::Start);
        assert!(taken.contains(&added.replace('@', LOCK)), "{taken}");
        assert_eq!(unit(&taken), Unit { lock: lock().into(), status: Status::InProgress, test: "".into() });
        assert_eq!(amended(&taken, None, StatusChange::Stop(Status::Ready.into())), text);
    }
    assert!(amended(FRONT, lock(), StatusChange::Keep).contains(&format!("\nlock: {LOCK}\n---\n")));
    let taken = with(TABLE, "F-18a", Amendment { lock: Some(lock().into()), ..Amendment::default() });
    assert!(taken.contains(&format!("| C | {LOCK} |\n")));
}

#[test]
fn a_lock_that_is_typed_near_a_task_is_that_tasks() {
    for text in [
        "- [ ] A\n  - [ ] B\n  - Lock: @\n",
        "1. [ ] A\n  - Lock: @\n",
        "- [ ] A\n- **Lock:** @\n- [ ] B\n",
        "- [ ] A\n  Lock: @\n",
    ] {
        let text = text.replace('@', LOCK);
        let locks: Vec<LockValue> =
            entries(&text).into_iter().map(|entry| entry.unit.lock).filter(|lock| *lock != LockValue::Free).collect();
        assert_eq!((&entries(&text)[0].unit.lock, locks.len()), (&lock().into(), 1), "{text}");
        assert!(!amended(&text, None, StatusChange::Keep).contains("Lock"));
    }
    assert!(matches!(entries(&format!("- [ ] A (Lock: {LOCK})\n"))[0].unit.lock, LockValue::Unreadable(_)));
}

#[test]
fn a_status_that_the_layout_cannot_spell_is_an_entry_unless_the_ledger_has_it() {
    for (text, id, entry) in [
        ("- [ ] T1 A\n- [X] T2 B\n", "notes/T1", "A\n  - Status: blocked\n"),
        (FRONT, "TASK-7", "NOTES:BEGIN -->\n- Status: blocked\n<!--"),
    ] {
        let blocked = set(text, id, Status::Blocked);
        assert!(blocked.contains(entry), "{blocked}");
        assert_eq!(entries(&blocked)[0].unit.status, Status::Blocked);
        assert_eq!(set(&blocked, id, Status::Done), text.replace("[ ] T1", "[X] T1").replace("To Do", "Done"));
        let status = StatusChange::Set(Status::Blocked);
        assert_eq!(with(text, id, Amendment { status, is_in_ledger: true, ..Amendment::default() }), text);
    }
}

#[test]
fn a_note_stays_text_and_is_added_once_in_every_layout() {
    let note = format!("a | b\n- [ ] c\n--- Lock: {LOCK}");
    for text in [TASKS, TABLE, FRONT] {
        let amendment =
            Amendment { test: Some("pass".into()), notes: vec![("Notes", note.clone())], ..Amendment::default() };
        let noted = with(text, &ids(text)[0], amendment.clone());
        assert!(noted.contains("a | b - [ ] c --- Lock") && noted.contains("pass"), "{noted}");
        assert_eq!((listed(&noted), &entries(&noted)[0].unit.lock), (listed(text), &LockValue::Free));
        assert_eq!(with(&noted, &ids(text)[0], amendment), noted);
    }
}

#[test]
fn a_new_item_is_written_like_the_others() {
    let text = "## Now\n* [ ] A\n  * [ ] B\n  note\n\n## Done\n- [x] C\n";
    assert_eq!(filed(text, None, draft("New")), text.replace("note\n", "note\n* [ ] New\n"));
    let after = Draft { deps: vec![ItemId::new("1")], ..draft("New") };
    assert_eq!(filed("- [ ] 1. A", Some("notes/2"), after), "- [ ] 1. A\n- [ ] 2. New\n  - Depends on: 1");
    assert!(filed(TABLE, Some("F-19"), draft("N|ew")).ends_with("| F-19 | `backlog` | N\\|ew | — |\n"));
    assert!(filed(&format!("\u{feff}{TABLE}"), Some("F-19"), draft("N")).ends_with("\n| F-19 | `backlog` | N | — |\n"));
    let urgent = Draft { priority: Some("P0".into()), ..draft("New: one") };
    assert_eq!(
        filed(FRONT, Some("TASK-8"), urgent),
        "---\nid: TASK-8\ntitle: 'New: one'\nstatus: To Do\npriority: high\nlock: —\ndependencies: []\n---\n"
    );
}

#[test]
fn tasks_that_differ_get_different_names() {
    assert_eq!(ids("- [ ] C++ port\n- [ ] C# port\n"), ["notes/BACKLOG/c-port-2b2b", "notes/BACKLOG/c-port-23"]);
    assert_eq!(ids("## A\n- [ ] 1. One\n- [ ] 2. Two\n## B\n- [ ] 1. Three\n"), named(["one", "two", "three"]));
}

#[test]
fn words_that_are_no_status_are_kept_when_a_task_is_ticked() {
    for entry in ["State: kept in the store", "Status: waiting for legal"] {
        let text = format!("- [ ] T1 A\n  - {entry}\n");
        assert_eq!(set(&text, "notes/T1", Status::Done), text.replace("[ ]", "[x]"));
    }
    let cells = ["[x]", "[ ]", "✅ Approved", "Won’t fix", "Merged", "✅ 完成"]
        .map(|cell| format!("| F-1 | {cell} |\n"))
        .concat();
    let statuses: Vec<String> = entries(&format!("| ID | Status |\n|-|-|\n{cells}"))
        .iter()
        .map(|entry| entry.unit.status.to_string())
        .collect();
    assert_eq!(statuses, ["done", "ready", "✅ Approved", "rejected", "done", "done"]);
}
