//! Under the settings that `init` writes, `done` is true and an item stays itself.

use crate::backlog::{FILE, backlog};
use crate::landing::Button;
use crate::team::{CODE, ONE, Protocol, SETTINGS, TWO, Team};
use crate::world::Repo;

const TODO: &str = "TODO.md";
const PLAN: &str = "- [ ] T001 Add the schema\n- [ ] T002 Wash the van\n";

pub fn team() -> Team {
    Protocol::Shared.team_with(&[(SETTINGS, "write-back = \"sync\"\n")])
}

fn with_list(text: &str) -> Team {
    Protocol::Shared
        .team_with(&[(SETTINGS, "write-back = \"sync\"\nbacklog = [\"TODO.md\", \"plans/*.md\"]\n"), (TODO, text)])
}

impl Repo {
    /// Commits three lines of code on a new branch, and pushes it.
    pub fn work_on(&self, branch: &str) -> &Repo {
        self.git(&format!("switch -qc {branch} main"));
        self.write(&format!("src/{branch}.txt"), format!("{branch} one\n{branch} two\n{branch} three\n"))
            .commit("Work");
        self.git("push -q -u origin HEAD");
        self
    }

    pub fn catch_up(&self) -> &Repo {
        self.git("switch -q main");
        self.git("pull -q --prune");
        self
    }
}

/// Ann takes the item and finishes it on the branch `work`, which is then squashed.
pub fn landed(team: &Team, item: &str) -> Repo {
    let ann = team.member("ann");
    ann.backlock(&format!("acquire {item}")).ok();
    ann.work_on("work").backlock(&format!("done {item}")).ok();
    team.press(Button::Squash, "work", "Some work");
    ann.catch_up();
    ann
}

#[test]
fn done_waits_for_work_that_is_not_checked_out_whoever_says_it() {
    let team = team();
    let (ann, ben) = (team.member("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ann.work_on("export").git("switch -q main");
    ann.backlock("done BL-1").ok().says("on the branch export");
    ben.at("09:30").backlock("acquire BL-1").ok();
    ben.backlock("release BL-1 --status done").ok();
    assert_eq!(ben.status_of(ONE), "under-review");
    team.press(Button::Squash, "export", "Export");
    ben.backlock("show BL-1").ok().says("Status: done").says("Why: its work landed in");
}

#[test]
fn done_asks_where_the_facts_do_not_decide() {
    let ann = team().member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.write(CODE, "v2\n").backlock("done BL-1").exits(2).says(CODE);
    ann.git("checkout -q .");
    ann.work_on("one").work_on("two").git("switch -q main");
    ann.backlock("done BL-1").exits(2).says("one, two").says("--branch");
    ann.backlock("done BL-1 --branch three").exits(2).says("no branch three");
    assert_eq!(ann.holder_of(ONE), "ann-1");
    ann.backlock("done BL-1 --branch two").ok().says("under-review");
    ann.backlock("set BL-1 --status done").ok();
    assert_eq!(ann.status_of(ONE), "done");
}

#[test]
fn a_ticked_box_waits_as_done_does() {
    for is_committed in [false, true] {
        let team = with_list(PLAN);
        let ann = team.member("ann");
        ann.backlock("acquire T001").ok();
        ann.work_on("schema").replace(TODO, "[ ] T001", "[x] T001");
        if is_committed {
            ann.commit("Tick it");
        }
        ann.backlock("release T001").ok();
        assert_eq!(team.member("ben").status_of("TODO/T001"), "under-review");
    }
}

#[test]
fn work_that_was_sent_back_finishes_the_item_when_it_lands() {
    let team = team();
    let (ann, ben) = (team.member("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ann.work_on("export").backlock("done BL-1").ok();
    ben.backlock("set BL-1 --status ready").ok();
    ben.backlock("sweep --fix").ok();
    ann.at("10:00").write("src/export.txt", "all\nof it\nagain\n").commit("Rework");
    ann.git("push -q");
    team.press(Button::Squash, "export", "Export");
    assert_eq!(ben.status_of(ONE), "done");
}

#[test]
fn a_revert_reopens_the_item_after_its_record_is_gone() {
    let team = team();
    let ann = landed(&team, ONE);
    let landing = ann.head();
    ann.at("10:00").backlock("sync --push").ok();
    assert_eq!(team.records(), "");
    ann.catch_up().at("11:00").git(&format!("revert --no-edit {landing}"));
    ann.git("push -q");
    assert_eq!(team.newcomer("ben").offered(), ONE);
    ann.backlock("sync --push").ok();
    assert_eq!(ann.catch_up().field(ONE, "Status"), "ready");
}

#[test]
fn a_status_on_a_forgotten_branch_stops_counting() {
    let team = team();
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.at("09:10").free(ONE, "blocked").commit("Block it");
    ann.git("push -q origin ann");
    assert_eq!([ben.offered(), ben.at("2026-06-04T09:00:00Z").offered()], [TWO, ONE]);
    ben.backlock("show BL-1").ok().says("origin/ann");
    ben.backlock("acquire BL-1").ok().warns("origin/ann");
}

#[test]
fn a_name_means_the_task_that_you_took_under_it() {
    let team = with_list(PLAN);
    let ann = landed(&team, "T001");
    team.edit_trunk(|trunk| {
        trunk.write(TODO, "- [ ] T001 Buy soap\n- [ ] T002 Add the schema\n- [ ] T003 Wash the van\n")
    });
    ann.catch_up().backlock("acquire T001").ok().says("Buy soap");
    team.edit_trunk(|trunk| {
        trunk.write(TODO, "- [ ] T001 Find keys\n- [ ] T002 Buy soap\n- [ ] T003 Add the schema\n")
    });
    ann.catch_up().backlock("done T001").ok().says("Buy soap");
    assert_eq!(["T001", "T002", "T003"].map(|id| ann.status_of(&format!("TODO/{id}"))), ["ready", "done", "done"]);
}

#[test]
fn a_plan_that_replaces_another_inherits_nothing_and_waits_for_an_answer() {
    let team = with_list(PLAN);
    let (ann, other) = (landed(&team, "T001"), "- [ ] T001 Paint the shed\n");
    ann.write(TODO, other).backlock("sync").ok();
    assert_eq!(ann.read(TODO), other);
    ann.commit("Plan anew");
    ann.git("push -q");
    ann.backlock("sync --push").ok();
    assert_eq!((ann.catch_up().read(TODO), ann.offered()), (other.into(), "nothing".into()));
    assert_eq!(ann.backlock("board --json").rows("attention", &["kind", "item"]), ["orphan TODO/T001~2"]);
    ann.backlock("set TODO/T001~2 --status rejected").ok();
    assert_eq!((ann.questions(), ann.offered()), (vec![], "TODO/T001".into()));
}

#[test]
fn a_reused_id_is_a_new_item_unless_a_revert_put_the_old_one_back() {
    for (subject, expected) in [("File it", "ready"), ("Revert \"Edit the trunk\"", "done")] {
        let team = team();
        let ann = landed(&team, ONE);
        team.edit_trunk(|trunk| trunk.write(FILE, crate::backlog::without_item(&backlog(3), ONE)));
        ann.catch_up().write(FILE, backlog(3)).commit(subject);
        ann.git("push -q");
        assert_eq!((ann.status_of(ONE), ann.questions()), (expected.into(), vec![]));
    }
}

#[test]
fn a_landed_task_and_a_waiting_one_go_with_their_file() {
    let team = with_list("- [ ] Export the orders\n- [ ] Wash the van\n");
    let ann = landed(&team, "export");
    ann.backlock("new 'Gift cards'").ok();
    team.edit_trunk(|trunk| trunk.write("plans/shop.md", trunk.read(TODO)).remove(TODO));
    ann.backlock("sync --push").ok();
    assert_eq!(ann.catch_up().read("plans/shop.md"), "- [x] Export the orders\n- [ ] Wash the van\n- [ ] Gift cards\n");
    assert!(!ann.path(TODO).exists());
}

#[test]
fn a_waiting_item_whose_file_is_gone_is_asked_about_with_its_text() {
    let team = with_list(PLAN);
    let ann = team.member("ann");
    let id = ann.backlock("new 'Gift cards' --body 'Worth ten each' --json").item_id();
    team.edit_trunk(|trunk| trunk.write("archive/old.md", PLAN).remove(TODO));
    ann.backlock("sync --push").ok().warns("TODO.md is gone");
    ann.catch_up().backlock("status").ok().says("Worth ten each");
    ann.backlock(&format!("set {id} --status rejected")).ok();
    assert!(ann.questions().is_empty() && !ann.path(TODO).exists());
}

#[test]
fn landed_work_stays_done_when_the_trunk_is_squashed_to_one_commit() {
    let team = with_list(PLAN);
    let ann = landed(&team, "T001");
    ann.at("10:00").git("checkout -q --orphan fresh");
    ann.commit("Start afresh");
    ann.git("push -qf --no-verify origin fresh:main");
    assert_eq!([ann.status_of("TODO/T001"), team.newcomer("ben").status_of("TODO/T001")], ["done", "done"]);
}

#[test]
fn an_item_whose_id_is_taken_meanwhile_keeps_its_lock_its_status_and_its_dependants() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("new Export --status ready").ok().says("BL-0004");
    ann.backlock("new Mail --status ready --deps BL-0004").ok();
    ann.backlock("acquire BL-4").ok();
    team.edit_trunk(|trunk| trunk.file_item("BL-0004", "Typo"));
    ann.backlock("done BL-4").ok();
    ann.backlock("set BL-4 --status blocked").exits(2).says("Export").says("Typo");
    ann.backlock("sync --push").ok();
    ann.catch_up();
    assert_eq!(["BL-0004", "BL-0006"].map(|id| ann.field(id, "Status")), ["ready", "done"]);
    assert_eq!(ann.field("BL-0005", "Deps"), "BL-0006");
}

#[test]
fn one_agent_works_through_a_plan_on_one_branch() {
    let team = with_list("- [ ] T001 Add the schema\n- [ ] T002 Fill it\n- [ ] T003 [P] Read it\n");
    let ann = team.member("ann");
    ann.backlock("next --acquire").ok();
    ann.work_on("plan").backlock("done T001").ok();
    assert_eq!(
        [team.member("ben").offered(), ann.backlock("next --acquire --json").item_id()],
        ["nothing", "TODO/T002"]
    );
    ann.write(CODE, "v2\n").backlock("done T002").exits(2);
    ann.backlock("next --acquire --worktree").exits(3);
}

#[test]
fn a_holder_is_told_of_a_closes_and_the_hooks_know_that_it_ended_the_lock() {
    for protocol in Protocol::BOTH {
        let team = protocol.team();
        team.remote.backlock("install --server").ok();
        let (ann, ben) = (team.member("ann"), team.member("ben"));
        ann.backlock("acquire BL-1").ok();
        ben.catch_up().at("09:10").write(CODE, "v2\n").commit("Export (fixes BL-1)");
        ben.git("push -q");
        ann.backlock("refresh").ok().warns("closed the item");
        ben.backlock("sync").ok();
        ben.try_commit("Sync").ok();
        ben.git("push -q");
        ben.at("09:20").backlock("acquire BL-1 --reopen").ok();
    }
}

#[test]
fn the_hooks_know_a_reworded_tasks_lock_and_advise_no_refresh_after_a_takeover() {
    let team = with_list("- [ ] Wash the van\n");
    let (ann, ben) = (team.member("ann"), team.member("ben"));
    ann.backlock("acquire wash").ok();
    team.edit_trunk(|trunk| trunk.write(TODO, "- [ ] Wash the big van\n"));
    ben.catch_up().backlock("status").ok();
    ben.replace(TODO, "[ ]", "[x]").try_commit("Tick it").says("locked-edit");
    let team = self::team();
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ben.at("11:30").backlock("acquire BL-1").ok();
    ann.write(CODE, "v2\n").commit("Work");
    ann.try_git("push -q origin ann").says("ben-1 has taken").never_says("backlock refresh");
    ann.try_commit("More").ok().says("ben-1 has taken").never_says("backlock refresh");
}

#[test]
fn a_takeover_names_no_other_tasks_branch() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1 BL-2").ok();
    ann.work_on("export").work_on("mail").backlock("done BL-2").ok();
    team.member("ben").at("12:00").backlock("acquire BL-1").ok().says("export").never_says("mail");
}

#[test]
fn a_squash_that_quotes_a_withdrawal_keeps_the_other_items_statuses() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    let quoted = "Work\n\nLock released: BL-0002 -> Lock: —\nBacklock-Withdrawn: in favour of cy-1";
    ann.at("09:10").free(ONE, "blocked").commit(quoted);
    ann.git("push -q origin ann");
    assert_eq!(team.member("ben").status_of(ONE), "blocked");
}

#[test]
fn set_writes_no_stray_title() {
    team().member("ann").backlock("set BL-1 --field Title=Other").exits(2).says("Edit the task file");
}

#[test]
fn a_deleted_task_is_not_listed_once_its_lock_has_expired() {
    let team = with_list(PLAN);
    let ann = team.member("ann");
    ann.backlock("acquire T002").ok();
    team.edit_trunk(|host| host.write(TODO, "- [ ] T001 Add the schema\n"));
    ann.backlock("status --all").ok().says("Wash the van");
    team.member("ben").at("12:00").backlock("status --all").ok().never_says("Wash the van");
}

#[test]
fn a_closes_stays_with_its_item_when_the_id_goes_to_another() {
    for (later, statuses) in [
        ("- [x] AB-1 Buy soap\n- [ ] AB-2 Wash the van\n", ["done", "done"]),
        ("- [ ] AB-1 Paint the shed\n- [x] AB-2 Buy soap\n", ["ready", "done"]),
    ] {
        let team = with_list("- [ ] AB-1 Wash the van\n- [x] AB-2 Buy soap\n");
        let ann = team.member("ann");
        ann.backlock("acquire AB-1").ok();
        team.host.at("09:10").commit("Closes AB-1");
        team.edit_trunk(|host| host.write(TODO, later));
        assert_eq!(["AB-1", "AB-2"].map(|id| ann.status_of(id)), statuses);
        assert_eq!(["AB-1", "AB-2"].map(|id| ann.holder_of(id)), ["nobody"; 2]);
    }
}

#[test]
fn a_closes_counts_for_an_item_that_was_reopened_while_its_file_says_done() {
    let team = with_list("- [x] AB-1 Wash the van\n");
    let ann = team.member("ann");
    ann.at("09:10").backlock("set AB-1 --status ready").ok();
    assert_eq!(ann.status_of("AB-1"), "ready");
    team.host.at("09:20").commit("Closes AB-1");
    team.host.git("push -q --no-verify");
    assert_eq!(ann.status_of("AB-1"), "done");
}

#[test]
fn done_asks_about_work_that_only_another_clone_has() {
    for ending in ["release BL-1 --status under-review", "refresh"] {
        let team = team();
        let (ann, ben) = (team.worker("ann"), team.member("ben"));
        ann.backlock("acquire BL-1").ok();
        ann.write("src/new.txt", "one\ntwo\nthree\n").commit("Work");
        ann.backlock(ending).ok();
        ann.git("switch -q main");
        ann.write("other.txt", "other\n").commit("Other work");
        ann.git("push -q");
        ben.at("15:00").backlock("done BL-1").exits(2).warns("on the branch ann");
        ann.git("push -q --no-verify origin ann");
        team.press(Button::Merge, "ann", "Merge pull request #7 from shop/ann");
        ben.backlock("done BL-1").ok();
        assert_eq!(ben.status_of(ONE), "done");
    }
}

#[test]
fn a_push_ends_the_doubt_about_work_that_was_released_unpushed() {
    let team = team();
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ann.write("src/new.txt", "one\ntwo\nthree\n").commit("Work");
    ann.backlock("release BL-1 --status under-review").ok();
    ann.git("push -q origin ann");
    team.press(Button::Squash, "ann", "Work");
    ben.backlock("done BL-1").ok();
    assert_eq!(ben.status_of(ONE), "done");
}

/// Ann's work on the item lands at 09:20 with no `done`, and its branch is deleted. With no button she pushes to the trunk.
fn landed_early(team: &Team, button: Option<Button>) -> Repo {
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").work_on("export").at("09:20");
    match button {
        Some(button) => team.press(button, "export", "Export"),
        None => drop(ann.git("push -q origin export:main :export")),
    }
    ann.catch_up().git("branch -qD export");
    ann
}

fn revert_the_last_commit(repo: &Repo) {
    repo.git("revert --no-edit -m 1 HEAD");
    repo.git("push -q");
}

#[test]
fn a_revert_reopens_an_item_whose_done_came_after_the_landing() {
    for button in [None, Some(Button::Merge), Some(Button::Rebase), Some(Button::Squash)] {
        for is_synced in [false, true] {
            let team = team();
            let ann = landed_early(&team, button);
            let landing = ann.head();
            ann.at("09:30").backlock("done BL-1").ok().never_says("under-review");
            team.newcomer("cy").backlock("show BL-1").ok().says("Status: done").says("its work landed in");
            if is_synced {
                ann.backlock("sync --push").ok();
                assert_eq!(team.records(), "");
            }
            ann.catch_up().at("11:00").git(&format!("revert --no-edit -m 1 {landing}"));
            ann.git("push -q");
            assert_eq!(team.newcomer("ben").offered(), ONE, "{button:?}");
        }
    }
}

#[test]
fn a_refresh_after_expiry_does_not_hide_the_work_that_had_landed() {
    let team = team();
    let ann = landed_early(&team, Some(Button::Squash));
    ann.at("13:00").backlock("refresh BL-1").ok();
    ann.backlock("done BL-1").ok();
    revert_the_last_commit(ann.at("14:00"));
    assert_eq!(ann.offered(), ONE);
}

#[test]
fn a_hold_is_followed_back_through_the_renumbering_of_its_task() {
    let team = with_list(PLAN);
    let ann = team.member("ann");
    ann.backlock("acquire T001").ok();
    ann.at("09:10").work_on("export");
    team.edit_trunk(|host| host.write(TODO, "- [ ] T001 Buy soap\n- [ ] T002 Add the schema\n"));
    team.press(Button::Squash, "export", "Export");
    ann.catch_up().git("branch -qD export");
    ann.at("13:00").backlock("refresh T002").ok();
    ann.backlock("done T002").ok();
    revert_the_last_commit(ann.at("14:00"));
    assert_eq!(ann.status_of("TODO/T002"), "ready");
}

#[test]
fn done_asks_if_some_work_has_landed_and_another_branch_may_have_more() {
    let team = team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").write(CODE, "v2\n").commit("Work");
    ann.git("push -q origin HEAD:main");
    ann.git("switch -qc other");
    ann.at("09:20").write("src/more.txt", "more\n").commit("More");
    ann.git("switch -q main");
    ann.backlock("done BL-1").exits(2).says("on the branch other");
    ann.backlock("done BL-1 --branch ann").ok();
    assert_eq!(ann.status_of(ONE), "done");
}

#[test]
fn the_items_branch_is_its_work_before_any_other_commit_of_the_hold() {
    for (reverted, status) in [("HEAD", "ready"), ("HEAD^", "done")] {
        let team = team();
        let ann = team.worker("ann");
        ann.backlock("acquire BL-1").ok();
        ann.at("09:10").write(CODE, "v2\n").commit("Work");
        ann.git("push -q origin ann");
        ann.catch_up().at("09:15").write("typo.txt", "mended\n").commit("Mend a typo");
        ann.git("push -q");
        team.press(Button::Merge, "ann", "Export");
        ann.catch_up().backlock("done BL-1").ok();
        ann.at("10:00").git(&format!("revert --no-edit -m 1 {reverted}"));
        ann.git("push -q");
        assert_eq!(ann.status_of(ONE), status);
    }
}

#[test]
fn of_two_items_with_one_holder_a_revert_reopens_the_one_that_its_branch_was_named_after() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1 BL-2").ok();
    for branch in ["bl-1", "bl-2"] {
        ann.at("09:30").work_on(branch);
        team.press(Button::Merge, branch, &format!("Merge pull request #7 from shop/{branch}"));
    }
    ann.catch_up().backlock("done BL-1 BL-2").ok();
    revert_the_last_commit(ann.at("10:00"));
    assert_eq!([ONE, TWO].map(|id| ann.status_of(id)), ["done", "ready"]);
}

#[test]
fn the_work_for_a_replaced_task_is_not_the_work_of_the_one_in_its_place() {
    let team = with_list(PLAN);
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.backlock("acquire T001").ok();
    ann.at("09:10").write(CODE, "v2\n").commit("Work");
    ann.git("push -q origin ann");
    ann.backlock("release T001").ok();
    team.edit_trunk(|host| host.replace(TODO, "Add the schema", "Add the scenes"));
    ben.at("10:00").backlock("acquire T001").ok();
    ben.backlock("done T001").ok().never_says("under-review");
}

#[test]
fn a_holders_revert_of_one_commit_leaves_the_rest_of_the_work() {
    let ann = team().member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").write(CODE, "v2\n").commit("Work");
    ann.write("debug.txt", "on\n").commit("Debug");
    revert_the_last_commit(&ann);
    ann.backlock("done BL-1").ok();
    assert_eq!(ann.status_of(ONE), "done");
}

#[test]
fn only_the_unpushed_work_itself_ends_the_doubt_about_it() {
    let team = team();
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").write(CODE, "v2\n").commit("First part");
    ann.git("push -q origin ann");
    team.press(Button::Merge, "ann", "Merge pull request #7 from shop/ann");
    ann.at("09:20").write("src/new.txt", "one\ntwo\nthree\n").commit("Second part");
    ann.backlock("release BL-1 --status under-review").ok();
    team.remote.script("hooks/update", "[ \"$1\" != refs/heads/ann ]");
    ann.try_git("push -q origin ann").exits(1);
    ben.catch_up().git("branch ann");
    ben.write("other.txt", "other\n").commit("Other work");
    ben.git("push -q");
    ben.backlock("done BL-1").exits(2).warns("on the branch ann");
}

#[test]
fn a_status_goes_to_the_item_that_was_filed_again_and_not_to_an_expired_lock_on_the_old_one() {
    let team = team();
    team.member("ann").backlock("acquire BL-1").ok();
    team.edit_trunk(|trunk| trunk.write(FILE, crate::backlog::without_item(&backlog(3), ONE)));
    team.edit_trunk(|trunk| trunk.write(FILE, backlog(3)));
    let ben = team.member("ben");
    ben.at("13:00").backlock("set BL-1 --status done").ok();
    assert_eq!(ben.status_of(ONE), "done");
}

#[test]
fn a_closes_counts_for_a_task_that_still_waits_in_the_ledger() {
    let team = with_list("- [ ] Wash the van\n");
    let ann = team.member("ann");
    let id = ann.backlock("new 'Gift cards' --json").item_id();
    team.host.at("09:10").commit(&format!("Closes {id}"));
    team.host.git("push -q --no-verify");
    assert_eq!(ann.status_of(&id), "done");
    ann.backlock("sync --push").ok();
    assert_eq!(ann.catch_up().read(TODO), "- [ ] Wash the van\n- [x] Gift cards\n");
}

#[test]
fn a_closed_task_that_is_replaced_before_a_sync_is_asked_about_until_someone_answers() {
    for answer in ["set TODO/T001~2 --status rejected", "set TODO/T001 --status ready"] {
        let team = with_list(PLAN);
        let ann = team.member("ann");
        team.host.at("09:10").commit("Closes T001");
        team.host.git("push -q --no-verify");
        team.edit_trunk(|host| host.write(TODO, "- [ ] T001 Add the tables\n"));
        assert_eq!((ann.questions(), ann.offered()), (vec!["TODO/T001~2 orphan".into()], "nothing".into()));
        ann.backlock(answer).ok();
        ann.backlock("sweep --fix").ok();
        assert_eq!((ann.questions(), ann.offered()), (vec![], "TODO/T001".into()));
    }
}

#[test]
fn a_reopened_task_is_followed_while_its_box_is_still_ticked() {
    let team = with_list("- [x] Wash the van\n");
    let ann = team.member("ann");
    ann.backlock("acquire wash --reopen").ok();
    team.edit_trunk(|host| host.write(TODO, "- [x] Wash the big van\n"));
    assert_eq!(ann.backlock("status --json").rows("items", &["title", "status"]), ["Wash the big van in-progress"]);
}

#[test]
fn an_item_that_is_closed_after_a_revert_stays_done_once_its_file_says_so() {
    let team = team();
    let ann = landed(&team, ONE);
    revert_the_last_commit(ann.at("10:00"));
    ann.at("11:00").write(CODE, "v2\n").commit("Closes BL-1");
    ann.git("push -q");
    ann.backlock("sync --push").ok();
    assert_eq!([ann.catch_up().field(ONE, "Status"), team.newcomer("ben").status_of(ONE)], ["done", "done"]);
}

#[test]
fn done_asks_about_work_that_has_landed_and_been_reverted() {
    let team = team();
    let ann = landed_early(&team, Some(Button::Merge));
    revert_the_last_commit(&ann);
    ann.at("09:30").backlock("done BL-1").exits(2).says("reverts it");
    assert_eq!(ann.holder_of(ONE), "ann-1");
}

#[test]
fn a_revert_of_what_a_holder_only_pulled_reopens_nothing() {
    let team = team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    team.host.at("09:10").write(CODE, "v2\n").commit("Other work");
    team.host.git("push -q --no-verify");
    ann.git("pull -q --ff-only origin main");
    ann.backlock("done BL-1").ok();
    revert_the_last_commit(ann.catch_up().at("11:00"));
    assert_eq!(ann.status_of(ONE), "done");
}

#[test]
fn a_release_for_review_notes_whether_it_left_anything_unpushed() {
    for (has_work, code) in [(true, 2), (false, 0)] {
        let team = team();
        let ann = team.member("ann");
        ann.backlock("acquire BL-1").ok();
        ann.git("switch -qc later");
        if has_work {
            ann.write(CODE, "v2\n").commit("Work");
        }
        ann.backlock("release BL-1 --status under-review").ok();
        let ben = team.member("ben");
        ben.backlock("acquire BL-1").ok();
        ben.backlock("done BL-1").exits(code);
    }
}

#[test]
fn a_stash_and_code_under_backlocks_prefix_are_work() {
    let ann = team().worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.write(CODE, "v2\n").git("stash -q");
    ann.git("switch -q main");
    ann.backlock("done BL-1").exits(2).warns("stash@{0}");
    ann.git("switch -q ann");
    ann.git("stash pop -q");
    ann.commit("chore(backlog): add the import script");
    ann.backlock("done BL-1").ok().says("under-review");
}

#[test]
fn a_revert_of_a_task_whose_line_was_tidied_away_is_asked_about() {
    let team = with_list(PLAN);
    let ann = landed(&team, "T001");
    let landing = ann.git("rev-parse HEAD");
    ann.backlock("sync --push").ok();
    team.edit_trunk(|host| host.replace(TODO, "- [x] T001 Add the schema\n", ""));
    ann.catch_up().at("11:00").git(&format!("revert --no-edit {landing}"));
    ann.git("push -q");
    let ben = team.member("ben");
    ben.backlock("status").ok().says("Add the schema").says("reverted");
    ben.backlock("set T001 --status rejected").ok();
    ben.backlock("acquire T002").ok();
    team.edit_trunk(|host| host.write(TODO, "- [ ] T002 Wash the van\n- [ ] T001 Buy soap\n"));
    ben.backlock("acquire T001").ok();
    ben.backlock("status").ok().never_says("question");
}
