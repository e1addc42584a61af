//! What `next` and `status` make of a plan's order, its owners and its contradictions.

use crate::world::{Repo, World};

fn project(files: &[(&str, &str)]) -> Repo {
    let repo = World::new().repo("repo", files).by("ann-1");
    repo.backlock("init").ok();
    repo.commit("Set up");
    repo.publish();
    repo
}

/// The IDs that `next` hands out while nothing is finished.
fn offers(repo: &Repo) -> Vec<String> {
    let taken = std::iter::repeat_with(|| repo.backlock("next --acquire --json")).take_while(|taken| taken.succeeded());
    taken.map(|taken| taken.json()["item"]["id"].as_str().unwrap().to_owned()).collect()
}

fn waits_for(repo: &Repo, id: &str) -> String {
    repo.backlock(&format!("show {id} --json")).ok().json()["item"]["waits_for"].to_string()
}

#[test]
fn user_stories_wait_for_the_foundation_and_not_for_each_other() {
    let plan = "## Phase 1: Setup\n- [ ] T001 [P] Dig\n- [ ] T002 [P] Rake\n## Phase 2: User Story 1\n- [ ] T003 Sow\n\
        - [ ] T004 Water\n## Phase 3: User Story 2\n- [ ] T005 Plant\n## Phase 4: Polish\n- [ ] T006 [P] Sweep\n";
    let repo = project(&[("specs/beds/tasks.md", plan)]);
    assert_eq!(waits_for(&repo, "T005"), r#"["beds/T001","beds/T002"]"#);
    let repo = project(&[("specs/beds/tasks.md", &plan.replacen("[ ]", "[x]", 2))]);
    assert_eq!(offers(&repo), ["beds/T003", "beds/T005"]);
}

#[test]
fn numbered_steps_go_in_turn_and_a_plain_checklist_has_no_order() {
    let steps = "## 1. Move\n- [ ] 1.1 Copy (deferred)\n- [ ] 1.2 Cut over\n## 2. Tidy\n- [ ] 2.1 Remove the helper\n";
    let repo = project(&[("openspec/changes/move/tasks.md", steps), ("docs/TODO.md", steps)]);
    assert_eq!(offers(&repo), ["docs/1.2", "docs/2.1", "move/1.2"]);
}

#[test]
fn a_section_waits_for_the_one_that_it_names() {
    let plan = "## Phase 1\n- [ ] Dig\n## Phase 2\n**Depends on:** Phase 1\n- [ ] Sow\n## Phase 3\n- [ ] Paint\n";
    assert_eq!(offers(&project(&[("TODO.md", plan)])), ["TODO/dig", "TODO/paint"]);
}

#[test]
fn an_item_is_offered_to_its_owner_alone_and_first() {
    let table = "| ID | Task | Owner | Status |\n|-|-|-|-|\n| W-1 | Dig | | todo |\n| W-2 | Sow | Ann | todo |\n| W-3 | Reap | an | todo |\n";
    let repo = project(&[("TASKS.md", table)]);
    assert_eq!(offers(&repo), ["W-2", "W-1"]);
    repo.backlock("next").exits(3).warns("assigned to someone else: W-3");
    repo.backlock("acquire W-3").ok().warns("W-3 is assigned to an");
}

#[test]
fn what_the_files_disagree_on_is_not_offered() {
    let index = "| ID | Task | Status |\n|-|-|-|\n| W-1 | Dig | done |\n";
    let repo = project(&[("TODO.md", "- [ ] W-1 Dig\n## Done\n- [ ] W-2 Sow\n"), ("TASKS.md", index)]);
    repo.backlock("next").exits(3).warns("called finished or deferred elsewhere").warns("W-1, W-2");
    repo.backlock("show W-2").ok().says("is done according to \"Done\"");
    repo.backlock("acquire W-2").ok();
}

#[test]
fn two_packages_can_have_a_spec_of_one_name() {
    let task = "- [ ] T001 Log in\n";
    let repo = project(
        &["a/specs/001-auth/tasks.md", "b/specs/001-auth/tasks.md", "b/specs/002-pay/tasks.md"]
            .map(|path| (path, task)),
    );
    assert_eq!(offers(&repo), ["a/specs/001-auth/T001", "b/specs/001-auth/T001", "002-pay/T001"]);
    repo.backlock("check").ok();
}

#[test]
fn what_the_ledger_has_for_a_box_that_is_no_task_any_more_binds_or_is_asked_about() {
    let plan = "Later:\n- [ ] Dig\n- [ ] Sow the\n  beans\n\n## Soon\n- [ ] Reap\n";
    let repo = project(&[("TODO.md", plan)]);
    repo.backlock("acquire beans").ok();
    repo.backlock("set Dig --priority P0").ok();
    let settings = repo.read(".backlock.toml") + "[words]\nnot-a-task = [\"Later\"]\n";
    let ben = repo.write(".backlock.toml", &settings).by("ben-1");
    let questions = ben.backlock("status --json").ok().json()["questions"].to_string();
    assert!(questions.contains("ann-1 holds it") && questions.contains("P0"), "{questions}");
    assert_eq!(offers(&ben), ["TODO/reap"]);
}

#[test]
fn init_leaves_a_plan_in_a_folder_of_finished_work_and_names_what_it_does_not_read() {
    let table = "| Status | ID |\n|-|-|\n| todo | W-1 |\n\n- [x] Dig\n\n## Left\n- Sow\n";
    let repo = World::new().repo("repo", &[("plans/done/tasks.md", "- [ ] Reap\n"), ("TODO.md", table)]);
    repo.write("plans/done/TASK.md", "- Weed\n").write("plans/done/TODO.md", "## W-2: Rake\nStatus: Too wet\n");
    repo.backlock("init")
        .ok()
        .never_says("plans/done")
        .says("line 3: no task, in a table whose first column is not the ID")
        .says("line 8: no task, in a list with no boxes");
}

#[test]
fn a_lock_stays_on_its_task_when_another_package_takes_the_specs_name() {
    let repo = project(&[
        ("a/specs/001-auth/tasks.md", "- [ ] T001 Log in\n"),
        ("b/specs/002-pay/tasks.md", "- [x] T001 Pay\n"),
    ]);
    repo.backlock("acquire 001-auth/T001").ok();
    repo.write("b/specs/001-auth/tasks.md", "- [ ] T001 Log in\n").commit("Plan");
    repo.git("push -q");
    assert_eq!(offers(&repo.by("ben-1")), ["b/specs/001-auth/T001"]);
    repo.backlock("release a/specs/001-auth/T001").ok();
    assert_eq!(offers(&repo.by("ben-1")), ["a/specs/001-auth/T001"]);
}

#[test]
fn an_open_task_is_not_done_because_a_completed_one_has_its_id() {
    let task = |title: &str, status: &str| format!("---\nid: TASK-7\ntitle: {title}\nstatus: {status}\n---\n");
    let (old, new) = (task("Dig", "Done"), task("Sow", "To Do"));
    let repo = project(&[("backlog/completed/task-7 - Dig.md", &old), ("backlog/tasks/task-7 - Sow.md", &new)]);
    assert_eq!(repo.backlock("status --all --json").rows("items", &["title", "status"]), ["Sow ready"]);
    assert!(!repo.backlock("acquire TASK-7").mentions("is done"));
}

#[test]
fn the_list_of_all_items_fits_the_window() {
    let words = "Carry the water from the lower well up to the terraces ".repeat(2);
    let text = format!("- [ ] {words}\n  - Status: waiting until {words}\n");
    let repo = project(&[("the-vegetable-garden/behind-the-house/TODO.md", &text)]);
    let shown = repo.cmd("backlock status --all").env("COLUMNS", "80").run();
    assert_eq!(shown.ok().stdout.lines().map(|line| line.chars().count()).max(), Some(80));
}

#[test]
fn a_table_straight_after_a_byte_order_mark_keeps_its_columns() {
    let phases =
        "\u{feff}| Phase | Status |\n|-|-|\n| 1 | done |\n\n## Phase 1\n- [ ] T1 Dig\n## Phase 2\n- [ ] T2 Sow\n";
    assert_eq!(offers(&project(&[("beds/TODO.md", phases)])), ["beds/T2"]);
}
