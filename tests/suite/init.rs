//! `init`: which files it finds, what it writes, and what it leaves alone.

use crate::backlog::{FILE, backlog};
use crate::team::SETTINGS;
use crate::world::{Repo, World};

const TODO: &str = "- [ ] Wash the van\n- [x] Buy soap\n";
const TASK: &str = "---\nid: TASK-1\ntitle: Wash\nstatus: To Do\n---\n";

fn project(files: &[(&str, &str)]) -> Repo {
    World::new().repo("repo", files).by("ann-1")
}

fn found(repo: &Repo, options: &str) -> Vec<String> {
    repo.backlock(&format!("init --json {options}")).rows("files", &["file", "layout"])
}

#[test]
fn it_finds_each_tools_files_and_leaves_out_what_is_not_work() {
    let work =
        [".kiro/specs/van/tasks.md", "docs/Roadmap.md", "openspec/changes/van-2/tasks.md", "specs/001-van/tasks.md"];
    let others = [
        "openspec/changes/archive/2026-old/tasks.md",
        ".specify/templates/tasks.md",
        "specs/001-van/checklists/ux.md",
        "vendor/lib/TODO.md",
        "node_modules/x/BACKLOG.md",
        "README.md",
    ];
    let items = backlog(2);
    let lists = work.into_iter().chain(others).map(|path| (path, TODO));
    let repo = project(&lists.chain([(FILE, &*items), ("backlog/tasks/task-1 - Wash.md", TASK)]).collect::<Vec<_>>());
    let mut expected = work.map(|path| format!("{path} tasks")).to_vec();
    expected.splice(1..1, [format!("{FILE} headings"), "backlog/tasks/task-1 - Wash.md front-matter".into()]);
    let head = repo.head();
    assert_eq!(found(&repo, ""), expected);
    assert_eq!((repo.head(), repo.git("status --porcelain")), (head, "?? .backlock.toml\n?? .gitattributes".into()));
    repo.try_commit("Set up").ok();
    repo.backlock("doctor").ok().says("exclusive").never_says("warning");
    repo.write("specs/002-shed/tasks.md", "- [ ] T001 Paint\n").backlock("acquire T1").ok().says("002-shed/T001");
}

#[test]
fn run_again_it_changes_nothing() {
    let repo = project(&[("TODO.md", TODO)]);
    repo.cd("").backlock("init --branch").ok().says("TODO.md (tasks): 2 items, 1 open").says("advisory");
    repo.try_commit("Set up").ok();
    let before = repo.checkout_state();
    repo.backlock("init").ok().says("advisory").says("Next: `backlock next --acquire`");
    assert_eq!(repo.checkout_state(), before);
}

#[test]
fn settings_that_exist_keep_their_choices_and_comments() {
    let repo =
        project(&[("TODO.md", TODO), ("plan/a.md", TODO), (FILE, &backlog(1)), (SETTINGS, "ttl = \"1h\" # short\n")]);
    assert_eq!(found(&repo, ""), ["TODO.md tasks".into(), format!("{FILE} headings")]);
    assert!(repo.read(SETTINGS).starts_with("ttl = \"1h\" # short\nbacklog = ["));
    repo.write("ROADMAP.md", TODO).backlock("init").ok().says("advisory").warns("ROADMAP.md has items");
    assert_eq!(found(&repo.cd("plan"), "a.md").len(), 3);
    repo.backlock("init nowhere.md").exits(2).says("nowhere.md");
}

#[test]
fn with_no_task_file_it_starts_one_that_works() {
    let repo = project(&[("ROADMAP.md", "# Ideas\n\n- Fly\n")]);
    repo.backlock("init").ok().says("started BACKLOG.md").warns("no item was found in ROADMAP.md");
    repo.backlock("new 'Wash the van' --status ready").ok();
    repo.try_commit("Set up").ok();
    assert_eq!(repo.backlock("next --acquire --json").item_id(), "BL-0001");
}

#[test]
fn a_file_with_no_items_is_named_with_the_smallest_mend() {
    for (text, mend) in [
        ("# Plan\n\n- Wash\n", "Put `[ ]`"),
        ("| ID | Stage |\n|---|---|\n| F-1 | done |\n", "no Status column"),
        ("# Plan\n\n## Wash\n\n## Dry\n", "Status: ready"),
        ("---\ntitle: Wash\n---\n", "has no `id`"),
    ] {
        let repo = project(&[("BACKLOG.md", text), ("ARCHIVE.md", "# Archive\n")]);
        repo.backlock("install").ok();
        for command in ["status", "check", "doctor"] {
            repo.backlock(command).ok().says("no item was found in BACKLOG.md").says(mend).never_says("ARCHIVE");
        }
    }
}

#[test]
fn settings_name_a_teams_fields_and_words_and_force_a_layout() {
    let table = "| ID | Étape | Title |\n|---|---|---|\n| F-1 | À faire | Wash |\n| F-2 | Idée | Dry |\n";
    let settings = "protocol = \"shared-ref\"\nbacklog = [\"*.md\"]\n[fields]\nstatus = [\"Étape\"]\n\
                    [statuses]\nready = [\"à faire\"]\ndone = [\"Fait\"]\n[layouts]\ntasks = [\"TODO.md\"]\n";
    let repo = project(&[("plan.md", table), ("TODO.md", "## W-1: A\n- [ ] Mop\n## W-2: B\n"), (SETTINGS, settings)]);
    assert_eq!(
        repo.backlock("status --all --json").rows("items", &["id", "status"]),
        ["TODO/mop ready", "F-1 ready", "F-2 Idée"]
    );
    repo.backlock("acquire F-1").ok();
    repo.backlock("release F-1 --status fait").ok().says("as done");
    assert_eq!(repo.read("plan.md"), table.replace("À faire", "Fait"));
    repo.write(SETTINGS, "[statuses]\ndon = [\"Fait\"]\n").backlock("status").exits(2).says("did you mean `done`?");
    repo.write(SETTINGS, "[fields]\nlock = [\"a|b\"]\n").backlock("status").exits(2).says("cannot be a field's name");
}

#[test]
fn backlog_mds_own_statuses_are_written_as_it_has_them() {
    let config = "project_name: Shop\nstatuses: [\"To Do\", \"In Progress\", \"In Review\", \"Done\"]\n";
    let repo = project(&[("backlog/config.yml", config), ("backlog/tasks/task-1 - Wash.md", TASK)]);
    repo.backlock("init").ok();
    repo.backlock("acquire 1").ok();
    repo.backlock("release 1 --status under-review").ok();
    assert_eq!(repo.read("backlog/tasks/task-1 - Wash.md"), TASK);
    repo.backlock("sync").ok();
    assert_eq!(repo.read("backlog/tasks/task-1 - Wash.md"), TASK.replace("To Do", "In Review"));
}

#[test]
fn the_branch_protocol_can_be_chosen_afterwards() {
    let repo = project(&[("TODO.md", TODO)]);
    repo.backlock("init").ok();
    repo.backlock("init --branch").ok().says("advisory");
}

#[test]
fn a_heading_that_html_hides_is_named_and_its_id_is_not_given_out() {
    let repo = project(&[("BACKLOG.md", "### BL-0001 — Wash\n\n</details>\n### BL-0002 — Dry\n")]);
    repo.backlock("check").ok().warns("BACKLOG.md:4: BL-0002 is no item");
    assert_eq!(repo.backlock("new Wax --json").item_id(), "BL-0003");
}

#[test]
fn a_box_after_a_no_break_space_is_named() {
    let repo = project(&[("TODO.md", "- [ ] Wash\n\n```\n-\u{a0}[ ] Code\n```\n\n-\u{a0}[\u{a0}] Dry\n")]);
    repo.backlock("init").ok();
    repo.backlock("status").ok().warns("TODO.md:7: this is no task, because a no-break space");
}

#[test]
fn it_finds_plans_by_what_they_hold_and_skips_prompts_and_backups() {
    let others = [".claude/commands/roadmap.md", ".tool/backups/v1/TODO.md", "docs/release-checklist.md"];
    let repo = project(
        &others.map(|path| (path, TODO)).into_iter().chain([("docs/sprint-plan.md", TODO)]).collect::<Vec<_>>(),
    );
    assert_eq!(found(&repo, ""), ["docs/sprint-plan.md tasks"]);
    repo.write("fix_plan.md", TODO).backlock("doctor").ok().says("does not cover the tasks in fix_plan.md");
}

#[test]
fn it_covers_the_plans_that_a_tool_has_yet_to_write() {
    let config = ("backlog.config.yml", "project_name: van\nbacklog_directory: \"work\"\n");
    let repo = project(&[("openspec/project.md", "# Van\n"), (".specify/memory/rules.md", "# Rules\n"), config]);
    repo.backlock("init").ok().says("No tasks yet").never_says("started");
    repo.write("openspec/changes/wax/tasks.md", TODO)
        .write("specs/001-wax/tasks.md", TODO)
        .write("work/tasks/task-1 - Wash.md", TASK);
    assert_eq!(found(&repo, "").len(), 3);
}

#[test]
fn a_format_that_it_cannot_read_is_named_and_never_written() {
    let repo = project(&[("prd.json", "{}\n"), (".beads/issues.jsonl", "{}\n")]);
    repo.backlock("init").exits(2).warns("prd.json has tasks in").warns("beads");
    repo.backlock("init prd.json").exits(2).warns("is not Markdown");
    assert_eq!(repo.git("status --porcelain"), "");
    repo.write(SETTINGS, "backlog = [\"prd.json\"]\n").backlock("new Wash").exits(2).warns("is not Markdown");
    assert_eq!(repo.read("prd.json"), "{}\n");
}

#[test]
fn it_shows_how_each_file_is_read_and_so_does_doctor() {
    let text = "## Done\n- [x] Buy soap\n- [ ] Rinse\n## Now\n- [ ] Wax (deferred)\n- [ ] Wash\n\nDone when:\n- [ ] It shines\n";
    let repo = project(&[("TODO.md", text)]);
    for command in ["init", "doctor"] {
        repo.backlock(command)
            .ok()
            .says("4 items, 3 open (1 backlog, 1 done, 2 ready)")
            .says("line 9: no task, under \"Done when\"")
            .says("line 3: not offered")
            .says("first offer: TODO/wash");
    }
}
