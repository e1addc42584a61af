//! `set` and `new --body`, in every layout and wherever the change is written.

use crate::backlog::{FILE, FREE, backlog};
use crate::sync::SYNC;
use crate::team::{ONE, Protocol, SETTINGS, TWO, Team, teams};

const SETUPS: [(Protocol, &str); 3] = [(Protocol::Branch, ""), (Protocol::Shared, ""), (Protocol::Shared, SYNC)];

struct Case {
    path: &'static str,
    text: &'static str,
    args: &'static str,
    expected: &'static str,
}

const CASES: [Case; 5] = [
    Case {
        path: "specs/van/tasks.md",
        text: "- [ ] T001 Find it\n- [ ] T002 Wash it\n  - Owner: ben\n",
        args: "T002 --status done --priority P1 --deps T001 --field owner=ann",
        expected: "- [ ] T001 Find it\n- [x] T002 Wash it\n  - Depends on: T001\n  - Priority: P1\n  - Owner: ann\n",
    },
    Case {
        path: "TODO.md",
        text: "- [ ] Find it\r\n- [ ] Wash it\r\n  - Priority: P3",
        args: "wash --deps find --field Priority=",
        expected: "- [ ] Find it\r\n- [ ] Wash it\r\n  - Depends on: TODO/find-it",
    },
    Case {
        path: "plan.md",
        text: "| ID  | Title | Status | Priority | Owner |\n|-----|-------|--------|----------|-------|\n\
               | F-1 | Find  | Done   | P2       | ben   |\n| F-2 | Wash  | Open   | P2       | ben   |\n",
        args: "F-2 --status done --priority P1 --field Owner=a|b",
        expected: "| ID  | Title | Status | Priority | Owner |\n|-----|-------|--------|----------|-------|\n\
                   | F-1 | Find  | Done   | P2       | ben   |\n| F-2 | Wash  | Done   | P1       | a\\|b  |\n",
    },
    Case {
        path: "stories.md",
        text: "## US-1 - Wash it\n\n**Status:** To Do\n\nText.\n\n## US-2 - Dry it\n",
        args: "US-1 --deps US-2 --field Owner=ann",
        expected: "## US-1 - Wash it\n\n**Status:** To Do\n**Owner:** ann\n**Deps:** US-2\n\nText.\n\n## US-2 - Dry it\n",
    },
    Case {
        path: "backlog/tasks/task-2 - Wash-it.md",
        text: "---\nid: TASK-2\ntitle: Wash it\nstatus: To Do\nlabels: []\n---\n\nText.\n",
        args: "TASK-2 --status done --priority P1 --field labels=van,wet",
        expected: "---\nid: TASK-2\ntitle: Wash it\nstatus: Done\nlabels:\n  - van\n  - wet\npriority: high\n---\n\nText.\n",
    },
];

fn team(case: &Case, (protocol, setting): (Protocol, &str)) -> Team {
    println!("with {} {setting}", case.path);
    let covered = if case.path.starts_with("backlog/") { "backlog/tasks/*.md" } else { case.path };
    protocol.team_with(&[(case.path, case.text), (SETTINGS, &format!("backlog = [\"{covered}\"]\n{setting}"))])
}

#[test]
fn fields_are_set_in_the_files_own_style() {
    for (case, setup) in CASES.iter().flat_map(|case| SETUPS.map(|setup| (case, setup))) {
        let ann = team(case, setup).worker("ann");
        ann.backlock(&format!("set {}", case.args)).ok();
        if setup.1 == SYNC {
            assert_eq!(ann.read(case.path), case.text);
            ann.backlock("sync").ok();
        }
        assert_eq!(ann.read(case.path), case.expected);
        ann.backlock("sync --check").ok();
        assert_eq!(ann.logged(""), [""; 0]);
    }
}

#[test]
fn an_item_that_waited_is_written_as_it_would_have_been_at_once() {
    for case in &CASES {
        let trees = [SETUPS[1], SETUPS[2]].map(|setup| {
            let ann = team(case, setup).worker("ann");
            let id = ann.cmd("backlock new Polish --json --body -").stdin("With *wax*.\n\n    twice\n").run().item_id();
            ann.backlock(&format!("set {id} --priority P0")).ok();
            ann.backlock(&format!("acquire {id}")).ok();
            ann.backlock(&format!("release {id} --status done --note shiny --test pass")).ok();
            ann.backlock("sync").ok();
            ann.backlock("sync --check").ok();
            ann.git("add -A");
            ann.git("diff --cached")
        });
        assert!(trees[0].contains("With *wax*.") && trees[0].contains("shiny"), "{}", trees[0]);
        assert_eq!(trees[0], trees[1]);
    }
}

#[test]
fn a_body_never_becomes_structure() {
    let bodies = [
        "### BL-0009 — Forged\n\n- [ ] T009 Forged\n\n| F-9 | Forged | Open |",
        "- Lock: eve-1@2026-05-04T11:00Z\n**Lock:** eve-1@2026-05-04T11:00Z\n- Status: done",
        "```\nopen <!--",
        "<<<<<<< ours\n=======\n>>>>>>> theirs\n---",
    ];
    for case in &CASES {
        let ann = team(case, SETUPS[1]).worker("ann");
        let count = || ann.backlock("status --all --json").rows("items", &["id"]).len();
        let before = count();
        for (number, body) in bodies.iter().enumerate() {
            let filed = ann.cmd(&format!("backlock new 'Job {number}' --json --body")).arg(body).run();
            assert_eq!(ann.holder_of(&filed.item_id()), "nobody");
        }
        assert_eq!(count(), before + bodies.len());
        ann.try_commit("File them").ok();
    }
}

#[test]
fn code_in_a_body_stays_as_it_is_beside_lines_that_are_escaped() {
    let code = ["```python", "def f():", "    return 1", "```"];
    let body = format!("To see it:\n\n{}\n\n- a list\n- [ ] no crash\n\n## Logs\n", code.join("\n"));
    for case in [&CASES[1], &CASES[3]] {
        let ann = team(case, SETUPS[2]).worker("ann");
        let id = ann.cmd("backlock new Polish --json --body").arg(&body).run().item_id();
        let shown = ann.backlock(&format!("show {id} --json")).json()["item"]["body"].take();
        let shown = shown.as_str().unwrap();
        assert!(shown.starts_with(&format!("To see it:\n\n{}\n\n- a list\n", code.join("\n"))), "{shown}");
    }
}

#[test]
fn a_waiting_change_follows_a_task_that_is_reworded() {
    let team = team(&CASES[1], SETUPS[2]);
    let ann = team.worker("ann");
    ann.backlock("set wash --priority P0").ok();
    team.edit_trunk(|host| host.replace("TODO.md", "Wash it", "Wash it well"));
    assert_eq!(ann.offered(), "TODO/wash-it-well");
    ann.backlock("sync --push").ok();
    assert!(team.remote.git("show main:TODO.md").ends_with("Wash it well\r\n  - Priority: P0"));
}

#[test]
fn only_the_holder_changes_a_locked_item_and_keeps_the_lock_until_it_is_closed() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ben.backlock("set BL-2 BL-1 --priority P0").exits(3).warns("ann-1");
        assert_eq!(ben.backlog(), backlog(3));
        ann.backlock("set BL-1 --priority P0 --status under-review").ok();
        assert_eq!((ben.holder_of(ONE), ben.shown(ONE)["status"].take()), ("ann-1".into(), "under-review".into()));
        ann.backlock("set BL-1 --status rejected").ok().warns("ends");
        assert_eq!(ben.holder_of(ONE), "nobody");
        ben.backlock("set BL-1 --status ready").ok();
        assert_eq!(team.member("cy").shown(ONE)["status"], "ready");
    }
}

#[test]
fn an_item_that_is_not_committed_yet_is_changed_in_place() {
    for team in teams() {
        let ann = team.worker("ann");
        let (head, id) = (ann.head(), ann.backlock("new Export --json").item_id());
        ann.backlock(&format!("set {id} --status ready --deps BL-1,2")).ok();
        assert_eq!([ann.field(&id, "Status"), ann.field(&id, "Deps")], ["ready", &format!("{ONE}, {TWO}")]);
        ann.backlock(&format!("set {id} --deps none")).ok();
        assert_eq!((ann.field(&id, "Deps"), ann.head()), (FREE.to_owned(), head));
    }
}

#[test]
fn what_cannot_be_set_is_refused_before_anything_changes() {
    let table = team(&CASES[2], SETUPS[2]);
    table.worker("ann").backlock("set F-2 --field Effort=S").exits(2).warns("no `Effort` column");
    table.worker("ben").backlock("set F-2 --field Title=Other").exits(2);
    let team = Protocol::Shared.team();
    let (ann, published) = (team.worker("ann"), team.published());
    for args in
        ["", "--field Lock=ann-1@2026-05-04T11:00Z", "--field 'a|b=c'", "--field x", "--deps BL-9", "--deps BL-1"]
    {
        ann.backlock(&format!("set BL-1 {args}")).exits(2);
    }
    assert_eq!((ann.read(FILE), team.published()), (backlog(3), published));
}
