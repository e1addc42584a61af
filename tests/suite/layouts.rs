//! The commands, the hooks and the driver in every layout, under both protocols.

use crate::backlog::{NOTICE, backlog, has_markers, lock};
use crate::team::{CODE, ONE, Protocol, SETTINGS, Team};
use crate::world::Repo;

struct Layout {
    path: &'static str,
    text: &'static str,
    id: &'static str,
    /// What finishing the item replaces, and with what.
    finished: [&'static str; 2],
    /// The same for a lock that is typed, with `@` for its value.
    locked: [&'static str; 2],
    /// The ID that `new` gives out, and that `renumber` then does.
    fresh: [&'static str; 2],
}

const LAYOUTS: [Layout; 4] = [
    Layout {
        path: "specs/van/tasks.md",
        text: "# Van\n\n- [X] T001 Find it\n- [ ] T002 Wash it\n  - With soap\n- [ ] T003 Dry it\n",
        id: "van/T002",
        finished: ["[ ] T002", "[X] T002"],
        locked: ["Wash it\n", "Wash it\n  - Lock: @\n"],
        fresh: ["van/T004", "van/T005"],
    },
    Layout {
        path: "plan.md",
        text: "| ID  | Status | Title   | Lock |\n|-----|--------|---------|------|\n| F-1 | Done   | Find it | —    |\n\
               | F-2 | Open   | Wash it | —    |\n| F-3 | Open   | Dry it  | —    |\n",
        id: "F-2",
        finished: ["F-2 | Open", "F-2 | Done"],
        locked: ["Wash it | —   ", "Wash it | @"],
        fresh: ["F-4", "F-5"],
    },
    Layout {
        path: "stories.md",
        text: "# Van\n\n## US-1 - Wash it\n\n**Status:** To Do\n**Lock:** —\n\n- [ ] It shines\n\n## US-2 - Dry it\n",
        id: "US-1",
        finished: ["To Do", "Done"],
        locked: ["** —", "** @"],
        fresh: ["US-3", "US-4"],
    },
    Layout {
        path: "backlog/tasks/task-2 - Wash-it.md",
        text: "---\nid: TASK-2\ntitle: Wash it\nstatus: To Do\nlabels: []\nlock: —\n---\n\n## Description\n\n- [ ] #1 It shines\n",
        id: "TASK-2",
        finished: ["To Do", "Done"],
        locked: ["lock: —", "lock: @"],
        fresh: ["TASK-3", "TASK-4"],
    },
];

/// A team whose one task file this is.
pub fn team_for(protocol: Protocol, path: &str, text: &str) -> Team {
    println!("with {path}");
    let covered = if path.starts_with("backlog/") { "backlog/tasks/*.md" } else { path };
    protocol.team_with(&[(path, text), (SETTINGS, &format!("backlog = [\"{covered}\"]\n"))])
}

impl Layout {
    fn team(&self, protocol: Protocol) -> Team {
        team_for(protocol, self.path, self.text)
    }

    fn type_lock<'r>(&self, repo: &'r Repo, holder: &str) -> &'r Repo {
        repo.replace(self.path, self.locked[0], &self.locked[1].replace('@', &lock(holder, "11:00")))
    }
}

#[test]
fn an_item_is_taken_once_and_finished_with_one_change() {
    for (layout, protocol) in LAYOUTS.iter().flat_map(|layout| Protocol::BOTH.map(|protocol| (layout, protocol))) {
        let ([ann, ben], id) = (layout.team(protocol).workers(["ann", "ben"]), layout.id);
        assert_eq!(ann.backlock("next --acquire --json").item_id(), id);
        ben.backlock("acquire 'wash it'").exits(3).says("held by ann-1");
        ann.at("09:10").backlock(&format!("release {id}")).ok().says("as ready");
        assert_eq!(ann.read(layout.path), layout.text);
        ann.at("09:20").backlock(&format!("acquire {id}")).ok();
        ann.at("09:30").backlock("release wash --status done").ok();
        assert_eq!(ann.read(layout.path), layout.text.replacen(layout.finished[0], layout.finished[1], 1));
        ann.try_commit("Finish").ok();
        ann.try_git("push origin HEAD").ok();
        ben.backlock(&format!("acquire {id}")).exits(3).says("is done");
        assert_eq!(ben.logged("wash"), ["acquire ann-1", "release ann-1", "acquire ann-1", "release ann-1"]);
    }
}

#[test]
fn the_earlier_acquire_wins_a_merge_and_a_rebase_and_the_loser_is_told() {
    for (layout, verb) in LAYOUTS.iter().flat_map(|layout| ["merge --no-edit", "rebase"].map(|verb| (layout, verb))) {
        let [ann, ben] = layout.team(Protocol::Branch).workers(["ann", "ben"]);
        layout.type_lock(&ann, "ann-1").at("09:10").try_commit("Take it").ok();
        ann.git("push -q origin ann");
        layout.type_lock(&ben, "ben-1").at("09:12").try_commit("Take it").ok();
        ben.git("fetch -q");
        ben.at("09:20").try_git(&format!("{verb} origin/ann")).ok().says("You (ben-1) lost");
        let text = ben.read(layout.path);
        assert_eq!(
            (text.matches(NOTICE).count(), text.matches("ann-1@").count(), text.matches("ben-1@").count()),
            (1, 1, 0),
            "{text}"
        );
        assert_eq!(ben.holder_of(layout.id), "ann-1");
    }
}

#[test]
fn the_hooks_guard_a_lock() {
    for layout in &LAYOUTS {
        let team = layout.team(Protocol::Branch);
        let (ann, ben) = (team.member("ann"), team.member("ben"));
        layout.type_lock(&ann, "ann-1").write(CODE, "v2\n").try_commit("Bundle").fails().says("bundled-lock");
        ann.write(CODE, "v1\n").try_commit("Take it").ok();
        ann.git("push -q");
        ben.git("pull -q");
        ben.write(layout.path, layout.text).try_commit("Steal it").fails().says("stolen-lock");
    }
}

#[test]
fn an_id_that_two_branches_gave_out_is_renumbered() {
    for layout in &LAYOUTS {
        let [ann, ben] = layout.team(Protocol::Branch).workers(["ann", "ben"]);
        for (repo, title, clock) in [(&ann, "Wax", "09:10"), (&ben, "Park", "09:20")] {
            assert_eq!(repo.at(clock).backlock(&format!("new {title} --json")).item_id(), layout.fresh[0]);
            repo.try_commit("File it").ok();
        }
        ann.git("push -q origin ann");
        ben.try_git("pull --no-rebase --no-edit origin ann").says("backlock renumber");
        ben.backlock(&format!("renumber {}", layout.fresh[0].trim_start_matches("van/"))).ok();
        assert!(!has_markers(&ben.read(layout.path)));
        ben.try_commit("Merge").ok();
        assert_eq!(layout.fresh.map(|id| ben.shown(id)["title"].take()), ["Wax", "Park"]);
        assert!(!ben.git("ls-files").contains("task-3 - park"));
    }
}

#[test]
fn under_branch_an_item_with_no_place_for_a_lock_is_refused() {
    let ann = team_for(Protocol::Branch, "plan.md", "| ID | Status |\n|---|---|\n| F-1 | ready |\n").member("ann");
    for command in ["acquire F-1", "next --acquire"] {
        ann.backlock(command).exits(2).says("install --shared-ref");
    }
}

#[test]
fn a_release_goes_back_to_the_status_that_the_acquire_found() {
    for protocol in Protocol::BOTH {
        let text = backlog(1).replace("ready", "todo");
        let ann = team_for(protocol, "BACKLOG.md", &text).worker("ann");
        for (taken, given_up) in [("09:10", "09:20"), ("09:30", "14:00")] {
            ann.at(taken).backlock("acquire BL-1").ok();
            ann.write("BACKLOG.md", ann.read("BACKLOG.md").replace("todo", "in-progress")).try_commit("Start").ok();
            ann.git("push -q origin ann");
            ann.at(given_up).backlock("release BL-1").ok().says("as backlog");
            assert!(ann.read("BACKLOG.md").contains("| Status | todo |"));
            ann.try_commit("Stop").ok();
            ann.git("push -q origin ann");
            assert_eq!((ann.shown(ONE)["status"].take(), ann.offered()), ("backlog".into(), "nothing".into()));
        }
    }
}

#[test]
fn work_that_is_marked_as_started_is_passed_over_and_stays_marked() {
    for protocol in Protocol::BOTH {
        let text = "- [-] Wash\n- [ ] Dry\n";
        let ann = team_for(protocol, "TODO.md", text).worker("ann");
        assert_eq!(ann.at("09:10").offered(), "TODO/dry");
        ann.backlock("acquire wash").ok().warns("someone may be at work");
        ann.backlock("release wash").ok().says("as in-progress");
        assert_eq!((ann.read("TODO.md"), ann.offered()), (text.into(), "TODO/dry".into()));
    }
}

#[test]
fn a_lock_on_a_task_covers_its_parents_and_children() {
    for protocol in Protocol::BOTH {
        let text = "- [ ] Van\n  - [ ] Wash\n    - [ ] Roof\n  - [ ] Dry\n- [ ] Shed\n";
        let [ann, ben] = team_for(protocol, "TODO.md", text).workers(["ann", "ben"]);
        assert_eq!(ann.offered(), "TODO/roof");
        ann.backlock("acquire TODO.md:2").ok().says("TODO/wash");
        for relative in ["van", "roof"] {
            ben.backlock(&format!("acquire {relative}")).exits(3).says("TODO/wash is held by ann-1");
        }
        assert_eq!(ben.offered(), "TODO/dry");
        ann.backlock("acquire roof").ok();
        ann.backlock("handoff roof --to ben-1").exits(3);
    }
}

#[test]
fn tasks_wait_for_those_before_them_where_some_are_marked_parallel() {
    let team = team_for(Protocol::Shared, "tasks.md", "- [ ] T1 A\n- [ ] T2 [P] B\n- [ ] T3 [P] C\n- [ ] T4 D\n");
    let ann = team.member("ann");
    for offered in [&["T1"][..], &["T2", "T3"], &["T4"]] {
        offered
            .iter()
            .for_each(|id| assert_eq!(ann.backlock("next --acquire --json").item_id(), format!("tasks/{id}")));
        ann.backlock("next").exits(3);
        offered.iter().for_each(|id| {
            team.edit_trunk(|trunk| trunk.replace("tasks.md", &format!("[ ] {id}"), &format!("[x] {id}")))
        });
    }
}

#[test]
fn an_id_that_two_rows_share_blocks_no_other_and_a_struck_one_is_no_duplicate() {
    let table = "| ID | Status |\n|---|---|\n| F-1 | ready |\n| F-1 | ready |\n| ~~F-2~~ | ready |\n| F-2 | ready |\n";
    let ann = team_for(Protocol::Shared, "plan.md", table).member("ann");
    ann.backlock("acquire F-1").exits(2).says("two items");
    assert_eq!(ann.backlock("next --acquire --json").item_id(), "F-2");
    assert_eq!(ann.backlock("check --json").exits(1).json()["findings"].as_array().unwrap().len(), 1);
    let moved = [("BACKLOG.md", "### ~~BL-0021 — Wash~~\n"), ("ARCHIVE.md", "### BL-0021 — Wash\n\nStatus: done\n")];
    Protocol::Branch.team_with(&moved).member("ann").backlock("check").ok();
}

#[test]
fn new_counts_the_rows_of_a_table_that_has_no_headings() {
    for columns in ["| ID | Status |", "| ID | Title |"] {
        let table = format!("{columns}\n|---|---|\n| BL-0001 | done |\n| BL-0002 | ready |\n");
        assert_eq!(
            team_for(Protocol::Branch, "BACKLOG.md", &table).member("ann").backlock("new Wash --json").item_id(),
            "BL-0003"
        );
    }
}
