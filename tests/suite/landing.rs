//! `done`, and knowing from git alone that the work has landed.

use crate::backlog::{FILE, backlog, with_fields};
use crate::team::{CODE, LOCK_REF, ONE, Protocol, THREE, TWO, Team, teams, teams_with};
use crate::world::Repo;

const WORK: &str = "src/export.txt";
const LINES: &str = "open the file\nwrite the header\nwrite each row\nclose the file\n";

#[derive(Clone, Copy, Debug)]
pub enum Button {
    Merge,
    Rebase,
    Squash,
}

impl Team {
    /// Lands a pushed branch as a host does, with only a title for a message, and deletes the branch.
    pub fn press(&self, button: Button, branch: &str, title: &str) {
        let host = &self.host;
        host.git("pull -q --ff-only");
        match button {
            Button::Merge => drop(host.git(&format!("merge -q --no-ff --no-verify -m '{title}' origin/{branch}"))),
            Button::Rebase => {
                drop(host.git(&format!("cherry-pick --allow-empty --keep-redundant-commits HEAD..origin/{branch}")))
            }
            Button::Squash => {
                host.git(&format!("merge -q --squash origin/{branch}"));
                host.commit(title);
            }
        }
        host.git(&format!("push -q --no-verify origin main :{branch}"));
    }

    /// A clone that has no object of any deleted branch.
    pub fn newcomer(&self, name: &str) -> Repo {
        self.member_with(name, "--no-local")
    }
}

impl Repo {
    pub fn status_of(&self, id: &str) -> String {
        self.shown(id)["status"].as_str().unwrap().to_owned()
    }

    pub fn questions(&self) -> Vec<String> {
        self.backlock("status --json").rows("questions", &["item", "kind"])
    }

    /// Commits these files and no backlog, as under `write-back = "sync"`.
    fn commit_code(&self, message: &str) -> &Repo {
        self.git("add src");
        self.git(&format!("commit -q -m '{message}'"));
        self
    }

    fn push(&self) {
        self.git("push -q -u origin HEAD");
    }
}

/// The second item depends on the first, and the third is blocked.
pub fn chain() -> String {
    with_fields(&with_fields(&backlog(3), TWO, &[("Deps", ONE)]), THREE, &[("Status", "blocked")])
}

/// Ann's branch, with the first item finished on it and pushed.
fn finished(team: &Team) -> Repo {
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").write(WORK, LINES).commit_code("Export");
    ann.at("09:20").backlock("done BL-1").ok().says("under-review until");
    ann.push();
    ann
}

fn shared() -> Team {
    Protocol::Shared.team_with(&[(FILE, &chain())])
}

#[test]
fn work_is_under_review_until_any_button_lands_it() {
    for button in [Button::Merge, Button::Rebase, Button::Squash] {
        for team in teams_with(&[(FILE, &chain())]) {
            let ann = finished(&team);
            ann.at("09:30").append(WORK, "log it\n").commit_code("Review fix").push();
            team.edit_trunk(|host| host.write(CODE, "v2\n"));
            let ben = team.member("ben");
            assert_eq!([ben.status_of(ONE), ben.holder_of(ONE), ben.offered()], ["under-review", "nobody", "nothing"]);
            assert!(ben.questions().is_empty());
            team.world.at("10:00");
            team.press(button, "ann", "Some work");
            team.edit_trunk(|host| host.write(WORK, "rewritten later\n"));
            for clone in [team.newcomer("cy"), ann] {
                assert_eq!([clone.status_of(ONE), clone.offered()], ["done", TWO], "{button:?}");
                clone.backlock("acquire BL-1").exits(3);
            }
        }
    }
}

#[test]
fn the_word_in_the_branchs_file_comes_true_only_when_it_lands() {
    let team = shared();
    let ann = finished(&team);
    assert_eq!([ann.field(ONE, "Status"), ann.status_of(ONE)], ["done", "under-review"]);
    ann.commit("Note it");
    ann.push();
    assert_eq!(team.member("ben").status_of(ONE), "under-review");
    team.press(Button::Squash, "ann", "Some work");
    assert_eq!([team.host.field(ONE, "Status"), team.newcomer("cy").status_of(ONE)], ["done", "done"]);
}

#[test]
fn with_nothing_to_land_it_is_done_now() {
    for team in teams_with(&[(FILE, &chain())]) {
        let ann = team.member("ann");
        assert_eq!(ann.backlock("done BL-1 --json").rows("items", &["id", "status"]), ["BL-0001 done"]);
        let ben = team.member("ben");
        assert_eq!([ben.status_of(ONE), ben.offered()], ["done", TWO]);
        let published = team.published();
        ben.backlock("done BL-1").ok();
        assert_eq!(team.published(), published);
        assert!(ben.at("2026-06-04T09:00:00Z").questions().is_empty());
    }
}

#[test]
fn it_is_refused_while_the_work_is_not_committed() {
    let ann = shared().worker("ann");
    ann.write(WORK, LINES).backlock("done BL-1").exits(2).warns("no work is committed").warns(WORK);
    assert_eq!(ann.status_of(ONE), "ready");
}

#[test]
fn it_is_refused_under_someone_elses_lock() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ben.backlock("done BL-2 BL-1").exits(3).says("ann-1");
        assert_eq!(ben.status_of(TWO), "ready");
    }
}

#[test]
fn a_request_closed_unmerged_is_asked_about_even_if_a_rival_wrote_the_same_file() {
    let team = shared();
    finished(&team).git("push -q origin :ann");
    team.edit_trunk(|host| host.write(WORK, "open the file\ndo it another way\nclose the file\n"));
    let ben = team.newcomer("ben");
    assert_eq!([ben.status_of(ONE), ben.offered()], ["under-review", "nothing"]);
    ben.backlock("status").ok().says("backlock set BL-0001 --status done");
    ben.backlock("sweep --fix").ok();
    assert_eq!(ben.questions(), ["BL-0001 branch-gone"]);
    ben.backlock("set BL-1 --status done").ok();
    ben.commit("It has landed");
    ben.git("push -q");
    assert_eq!([ben.status_of(ONE), ben.offered()], ["done", TWO]);
    assert!(ben.questions().is_empty());
}

#[test]
fn set_hands_unmerged_work_out_again_though_its_branch_says_done() {
    for team in teams() {
        let ann = finished(&team);
        ann.commit("Note it");
        ann.push();
        team.worker("ben").at("10:00").backlock("set BL-1 --status ready").ok();
        assert_eq!(team.member("cy").offered(), ONE);
    }
}

#[test]
fn a_sync_before_the_landing_and_one_after_it_leave_the_file_done() {
    let team = Protocol::Shared.team_with(&[(crate::team::SETTINGS, "write-back = \"sync\"\n")]);
    finished(&team);
    let bot = team.member("bot");
    bot.backlock("sync --push").ok();
    team.world.at("10:00");
    team.press(Button::Squash, "ann", "Some work");
    bot.backlock("sync --push").ok();
    bot.backlock("sweep --fix").ok();
    let cy = team.newcomer("cy");
    assert_eq!([cy.field(ONE, "Status"), cy.status_of(ONE)], ["done", "done"]);
}

#[test]
fn other_work_under_the_same_branch_name_does_not_count() {
    let team = shared();
    let ann = finished(&team);
    ann.at("11:00").git("reset -q --hard origin/main");
    ann.write(WORK, "something else\n").commit_code("Other work").git("push -qf");
    team.press(Button::Squash, "ann", "Other work");
    assert_eq!(team.newcomer("cy").questions(), ["BL-0001 branch-gone"]);
}

#[test]
fn the_first_of_two_stacked_branches_does_not_finish_the_second() {
    let team = shared();
    let ann = team.worker("ann");
    ann.write(WORK, LINES).commit_code("Export").git("push -q origin HEAD:first");
    ann.at("09:10").append(WORK, "zip it\n").commit_code("Zip").backlock("done BL-1").ok();
    team.press(Button::Squash, "first", "Export");
    assert_eq!(team.newcomer("cy").status_of(ONE), "under-review");
}

#[test]
fn a_small_fix_made_on_the_host_does_not_hide_the_work() {
    let team = shared();
    finished(&team);
    let reviewer = team.remote.clone_with("reviewer", "-b ann");
    reviewer.replace(WORK, "each row", "every row").commit_code("Apply suggestion").push();
    team.press(Button::Squash, "ann", "Some work");
    assert_eq!(team.newcomer("cy").status_of(ONE), "done");
}

#[test]
fn a_push_records_fixes_that_rewrite_the_work() {
    for how in ["", "--amend"] {
        let team = shared();
        let ann = finished(&team);
        ann.at("09:40").write(WORK, "use the library\n").git(&format!("commit -q {how} -m Fix src"));
        ann.git("push -qf");
        team.press(Button::Squash, "ann", "Some work");
        assert_eq!(team.newcomer("cy").status_of(ONE), "done", "{how}");
    }
}

#[test]
fn a_shallow_clone_sees_the_work() {
    let team = shared();
    finished(&team);
    team.press(Button::Squash, "ann", "Some work");
    team.edit_trunk(|host| host.write(CODE, "v2\n"));
    assert_eq!(team.member_with("cy", "--no-local --depth 1").status_of(ONE), "done");
}

#[test]
fn a_revert_of_the_work_or_a_later_edit_reopens_the_item() {
    let team = shared();
    finished(&team);
    team.world.at("10:00");
    team.press(Button::Squash, "ann", "Some work");
    let ben = team.member("ben");
    ben.backlock("sweep --fix").ok();
    assert_eq!(ben.status_of(ONE), "done");
    team.host.at("10:10").git("revert --no-edit HEAD");
    team.host.git("push -q --no-verify");
    assert_eq!(ben.offered(), ONE);
    team.edit_trunk(|host| host.at("10:20").set(ONE, &[("Status", "blocked")]));
    assert_eq!(ben.status_of(ONE), "blocked");
}

#[test]
fn a_week_without_landing_is_asked_about() {
    for team in teams() {
        let ann = finished(&team);
        ann.backlock("acquire BL-2").ok();
        ann.backlock("release BL-2 --status done").ok();
        let ben = team.member("ben");
        assert!(ben.at("2026-05-10T09:00:00Z").questions().is_empty());
        assert_eq!(ben.at("2026-05-12T09:00:00Z").questions(), ["BL-0001 overdue", "BL-0002 overdue"]);
    }
}

#[test]
fn a_task_with_no_id_lands_too() {
    let settings = (crate::team::SETTINGS, "backlog = [\"TODO.md\"]\n");
    let team = Protocol::Shared.team_with(&[settings, ("TODO.md", "- [ ] Export orders\n- [ ] Import orders\n")]);
    let ann = team.worker("ann");
    ann.write(WORK, LINES).commit_code("Export").backlock("done export").ok();
    ann.push();
    let statuses = |repo: Repo| repo.backlock("status --all --json").rows("items", &["title", "status"]);
    assert_eq!(statuses(team.member("ben")), ["Export orders under-review", "Import orders ready"]);
    team.press(Button::Squash, "ann", "Some work");
    assert_eq!(statuses(team.newcomer("cy")), ["Export orders done", "Import orders ready"]);
}

#[test]
fn work_that_took_the_trunk_in_and_was_fast_forwarded_has_landed() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    team.edit_trunk(|repo| repo.free(ONE, "to-be-tested"));
    ann.at("09:10").write(WORK, LINES).commit_code("Export").backlock("done BL-1").ok();
    ann.git("checkout -q -- .");
    ann.at("09:20").git("pull -q --no-rebase --no-edit origin main");
    ann.git("push -q origin HEAD:main");
    assert_eq!(team.newcomer("cat").status_of(ONE), "done");
}

#[test]
fn a_reviewer_who_releases_it_as_done_has_the_last_word() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.write(WORK, LINES).commit_code("Export").backlock("done BL-1").ok();
        ben.at("09:10").backlock("acquire BL-1").ok();
        ben.at("09:20").backlock("release BL-1 --status done").ok();
        assert_eq!(team.newcomer("cat").status_of(ONE), "done");
    }
}

#[test]
fn a_testers_done_waits_for_the_branch_that_was_tested() {
    let team = Protocol::Shared.team();
    let (ann, ben) = (team.worker("ann"), team.member("ben"));
    ann.backlock("acquire BL-1").ok();
    ann.write(WORK, LINES).commit_code("Export").push();
    ann.at("09:10").backlock("release BL-1 --status to-be-tested").ok();
    ben.at("09:20").backlock("acquire BL-1").ok();
    ben.backlock("done BL-1").ok().warns("on the branch ann");
    assert_eq!(team.newcomer("cat").status_of(ONE), "under-review");
    team.press(Button::Squash, "ann", "Export");
    assert_eq!(team.newcomer("dan").status_of(ONE), "done");
}

#[test]
fn done_waits_for_commits_in_another_worktree() {
    let ann = Protocol::Shared.team().member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.worktree("inner").write(WORK, LINES).commit_code("Export");
    ann.backlock("done BL-1").ok().warns("inner");
    assert_eq!(ann.status_of(ONE), "under-review");
}

#[test]
fn other_work_that_looks_like_a_small_change_does_not_land_it() {
    type Edit = fn(&Repo) -> &Repo;
    let rename: Edit = |repo| repo.write("src/moved.txt", LINES).remove(WORK);
    let cut: Edit = |repo| repo.replace(WORK, "write the header\n", "");
    let cases: [(Edit, Edit); 4] = [
        (cut, rename),
        (|repo| repo.remove(WORK), rename),
        (cut, |repo| repo.replace(WORK, "the header", "the heading")),
        (|repo| repo.replace(WORK, "each row", "each row\nreturn"), |repo| repo.append(WORK, "import\nreturn\n")),
    ];
    for (number, (work, other)) in cases.into_iter().enumerate() {
        for is_merged in [false, true] {
            let team = Protocol::Shared.team_with(&[(WORK, LINES)]);
            let ann = team.worker("ann");
            work(&ann).commit_code("Work").backlock("done BL-1").ok();
            ann.push();
            if is_merged {
                team.press(Button::Squash, "ann", "Work")
            } else {
                team.edit_trunk(other)
            }
            assert_eq!(team.newcomer("cy").status_of(ONE) == "done", is_merged, "{number}");
        }
    }
}

#[test]
fn work_that_is_applied_again_is_done_though_a_sync_has_reopened_it() {
    let team = Protocol::Shared.team_with(&[(crate::team::SETTINGS, crate::sync::SYNC)]);
    finished(&team);
    team.press(Button::Squash, "ann", "Some work");
    let (bot, mut last) = (team.member("bot"), team.host.head());
    for (clock, status) in [("10:00", "ready"), ("10:10", "done")] {
        bot.backlock("sync --push").ok();
        team.host.at(clock).git("pull -q --ff-only");
        team.host.git(&format!("revert --no-edit {last}"));
        team.host.git("push -q --no-verify");
        last = team.host.head();
        assert_eq!(bot.status_of(ONE), status);
    }
}

#[test]
fn a_landed_task_stays_done_when_it_is_reworded() {
    let settings = (crate::team::SETTINGS, "backlog = [\"TODO.md\"]\nwrite-back = \"sync\"\n");
    let team = Protocol::Shared.team_with(&[settings, ("TODO.md", "- [ ] Export orders\n- [ ] Count stock\n")]);
    let ann = team.worker("ann");
    ann.write(WORK, LINES).commit_code("Export").backlock("done export").ok();
    ann.push();
    team.press(Button::Squash, "ann", "Some work");
    team.edit_trunk(|host| host.replace("TODO.md", "orders", "orders for the shop"));
    assert_eq!(team.newcomer("cy").status_of("TODO/export-orders-for-the-shop"), "done");
}

#[test]
fn a_release_as_done_says_that_it_does_not_wait() {
    let ann = shared().worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.write(WORK, LINES).commit_code("Export").backlock("release BL-1 --status done").ok().warns("`backlock done`");
}

#[test]
fn done_goes_by_the_worktree_that_was_made_for_the_item() {
    for team in teams() {
        let ann = team.member("ann");
        let made = |id: &str| {
            let taken = ann.backlock(&format!("acquire {id} --worktree --json")).json();
            ann.cd(taken["worktree"]["path"].as_str().unwrap())
        };
        let (first, second) = (made(ONE), made(TWO));
        first.write(WORK, LINES).commit_code("Export").push();
        second.write(CODE, "v2\n").commit_code("Other work").push();
        let said = second.backlock("done BL-1");
        if !team.published().contains(LOCK_REF) {
            said.exits(2).warns("bl-0001");
            continue;
        }
        said.ok();
        for (worktree, status) in [(second, "under-review"), (first, "done")] {
            team.press(Button::Squash, &worktree.git("branch --show-current"), "Some work");
            assert_eq!(ann.status_of(ONE), status);
        }
    }
}
