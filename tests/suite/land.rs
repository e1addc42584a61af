//! `land`: merging, testing and pushing the work that was handed in.
#![cfg(unix)]

use crate::backlog::{FILE, backlog};
use crate::outcome::{Cmd, race};
use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, ONE, SETTINGS, THREE, TWO, Team};
use crate::world::Repo;

/// A team whose remote keeps a log of each branch's tips.
pub fn team_with(text: &str) -> Team {
    team_that_writes_back("sync", text)
}

pub fn team_that_writes_back(how: &str, text: &str) -> Team {
    let settings = format!("write-back = \"{how}\"\n");
    let team = Shared.team_with(&[(FILE, text), (SETTINGS, &settings), (".gitignore", "*.cache\n")]);
    team.remote.git("config core.logAllRefUpdates true");
    team
}

/// A test that notes each tree that it is run on, and each that passes.
pub fn gate(team: &Team, condition: &str) -> String {
    let [tested, passed] = ["tested", "passed"].map(|name| team.world.path(name).display().to_string());
    format!("git write-tree >>'{tested}' && {{ {condition}; }} && git write-tree >>'{passed}'")
}

/// The files at the top of a branch, once it is known that each tip which was pushed there had passed the test.
#[track_caller]
pub fn landed(team: &Team, branch: &str) -> String {
    let (tips, passed) = (team.remote.git(&format!("log -g --format=%T%s {branch}")), team.remote.read("../passed"));
    let by_people = ["Start", "Plan", "Other"];
    let pushed = Vec::from_iter(tips.lines().filter(|line| !by_people.contains(&&line[40..])));
    assert!(!pushed.is_empty() && pushed.iter().all(|line| passed.contains(&line[..40])), "untested: {pushed:?}");
    team.remote.git(&format!("ls-tree --name-only {branch}"))
}

pub fn statuses(clone: &Repo) -> Vec<String> {
    clone.backlock("status --all --json").rows("items", &["status"])
}

pub fn show(clone: &Repo, id: &str) -> serde_json::Value {
    clone.backlock(&format!("show {id} --json")).ok().json()["item"].take()
}

fn hand_in(clone: &Repo, number: usize, path: &str, text: &str) {
    clone.git(&format!("switch -qc work-{number} origin/main --no-track"));
    clone.backlock(&format!("acquire BL-{number}")).ok();
    clone.write(path, text).commit(&format!("Do part {number}"));
    clone.git("push -q origin HEAD");
    clone.backlock(&format!("done BL-{number}")).ok();
}

/// ann has handed in three items, each with a file `part-N`. ben lands.
fn three_parts() -> (Team, Repo, Repo) {
    let team = team_with(&backlog(3));
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    (1..=3).for_each(|number| hand_in(&ann, number, &format!("part-{number}"), &format!("work {number}\n")));
    (team, ann, ben)
}

fn land(clone: &Repo, options: &str, test: &str) -> Cmd {
    clone.cmd(&format!("backlock land {options} --test")).arg(test)
}

fn landings(team: &Team) -> usize {
    team.remote.git("log --format=%s main").lines().filter(|line| line.starts_with("Land ")).count()
}

#[test]
fn each_item_lands_as_one_commit_that_can_be_reverted_alone() {
    for (options, parents, revert) in [("", 2, "-m1"), ("--squash", 1, "")] {
        let (team, _, ben) = three_parts();
        let before = (ben.head(), ben.write("draft", "mine\n").git("status --porcelain"));
        land(&ben, options, &gate(&team, "test ! -e draft")).run().ok().says("Landed 3 of 3 items.");
        assert!(landed(&team, "main").contains("part-1\npart-2\npart-3"));
        assert_eq!((ben.read("../tested").lines().count(), landings(&team)), (1, 3));
        assert_eq!((ben.head(), ben.git("status --porcelain")), before);
        land(&ben, options, "false").run().ok().says("Nothing waits");

        ben.git("pull -q");
        ben.backlock("sync --check").ok();
        let commit = ben.git("log --format=%H --grep=^Land.BL-0002");
        assert_eq!(ben.git(&format!("show -s --format=%P {commit}")).split(' ').count(), parents);
        ben.git(&format!("revert --no-edit {revert} {commit}"));
        ben.git("push -q");
        assert_eq!(statuses(&ben), ["done", "ready", "done"], "{options}");
    }
}

#[test]
fn the_culprit_is_left_with_its_reason_and_no_tree_is_tested_twice() {
    let (team, ann, ben) = three_parts();
    let test = gate(&team, "touch build.cache; test ! -e part-3 || { echo SECRET; false; }");
    land(&ben, "", &test).run().exits(1).says("left BL-0003: it fails the test").says("SECRET");
    assert!(!landed(&team, "main").contains("part-3"));
    let tested = ben.read("../tested");
    assert_eq!(tested.lines().count(), std::collections::BTreeSet::from_iter(tested.lines()).len());
    assert_eq!(show(&ann, THREE)["stuck"], "it fails the test");
    assert_eq!(ann.backlock("board --json").rows("attention", &["kind", "item"]), ["stuck BL-0003"]);
    assert!(!team.remote.git("log -p --all").contains("SECRET"));

    // What is pushed to the branch later is the work too. The scratch worktree has kept its ignored files.
    ann.git("mv part-3 mended");
    ann.commit("Mend it");
    ann.git("push -q --no-verify origin HEAD");
    land(&ben, "", &gate(&team, "test -e build.cache -a ! -e part-3")).run().ok();
    assert_eq!(statuses(&ann), ["done"; 3]);
}

#[test]
fn a_flaky_test_or_a_failing_base_blames_nobody() {
    let (team, ann, ben) = three_parts();
    let before = team.remote.git("rev-parse main");
    land(&ben, "", "false").run().exits(1).warns("main fails the test by itself");
    assert_eq!((team.remote.git("rev-parse main"), show(&ann, ONE)["failed"].take()), (before, serde_json::json!([])));
    land(&ben, "", &gate(&team, "! mkdir ../flaked")).run().ok();
    assert!(landed(&team, "main").contains("part-3"));
}

#[test]
fn conflicts_and_markers_hold_nothing_else_up() {
    let team = team_with(&backlog(4));
    let ann = team.member("ann");
    let marked = "<<<<<<< HEAD\none\n=======\nother\n>>>>>>> main\n";
    for (number, path, text) in [(1, CODE, "one\n"), (2, CODE, "two\n"), (3, "notes", marked), (4, "part-4", "four\n")]
    {
        hand_in(&ann, number, path, text);
    }
    let left = serde_json::json!([
        {"item": TWO, "reason": "it conflicts with main in src/app.txt"},
        {"item": THREE, "reason": "it has conflict markers in notes"},
    ]);
    assert_eq!(land(&ann, "--json", &gate(&team, "true")).run().exits(1).json()["left"], left);
    assert!(landed(&team, "main").contains("part-4"));
}

#[test]
fn what_changes_during_the_test_means_merging_and_testing_again() {
    let push = "git -C ../project commit -qm Other --allow-empty && git -C ../project push -q --no-verify origin main";
    for (meanwhile, expected) in [(push, "done"), ("cd ../ann && backlock set BL-2 --status ready", "ready")] {
        let (team, ann, ben) = three_parts();
        let meanwhile = meanwhile.replace("../project", team.host.root.to_str().unwrap());
        land(&ben, "", &gate(&team, &format!("! mkdir ../once || ({meanwhile})"))).run().ok();
        assert_eq!(landed(&team, "main").contains("part-2"), expected == "done");
        assert_eq!(statuses(&ann), ["done", expected, "done"]);
    }
}

#[test]
fn a_killed_lander_loses_nothing_and_nothing_lands_twice() {
    for moment in ["test", "push"] {
        let (team, ann, ben) = three_parts();
        let kill = format!("! mkdir '{0}/once' 2>/dev/null || kill -9 $(cat '{0}/pid')", team.world.path("").display());
        if moment == "push" {
            team.remote.script("hooks/post-receive", &format!("grep -q heads/main || exit 0; {kill}"));
        }
        let test = gate(&team, if moment == "test" { &kill } else { "true" });
        ben.cmd("sh -c").arg("echo $$ >../pid; exec backlock land --squash --test \"$0\"").arg(&test).run().fails();
        land(&ben, "--squash", &test).run().ok();
        assert!(landed(&team, "main").contains("part-3"));
        assert_eq!((statuses(&ann), landings(&team)), (vec!["done".to_owned(); 3], 3), "{moment}");
    }
}

#[test]
fn landers_take_turns_and_a_dead_ones_turn_passes_on() {
    let (team, ann, ben) = three_parts();
    let cy = team.member("cy");
    cy.at("14:00").cmd("sh -c").arg("exec backlock land --test \"kill -9 $$\"").run().fails();
    let mut waiting = land(&ben, "", "false").start();
    waiting.until_warning("has the turn");
    waiting.child().kill().unwrap();
    team.world.at("14:02");
    for ran in race([&ann, &ben].map(|clone| land(clone, "", &gate(&team, "true")))) {
        ran.ok();
    }
    assert_eq!((ben.read("../tested").lines().count(), landings(&team)), (1, 3));
}

#[test]
fn a_denied_push_keeps_the_work_for_a_base_that_one_request_merges() {
    let (team, ann, ben) = three_parts();
    team.protect("refs/heads/main");
    land(&ben, "", "true").run().exits(4).warns("--base");
    land(&ben, "--base night", "true").run().exits(2).warns("no branch night");
    ben.git("push -q origin main:night");
    land(&ben, "BL-1 BL-2 --squash --base night", &gate(&team, "true")).run().ok();
    assert!(landed(&team, "night").contains("part-1\npart-2\nsrc"));
    assert_eq!(statuses(&ann), ["under-review"; 3]);
    assert!(show(&ann, TWO)["why"].as_str().unwrap().contains("night"));
    // What waits for that request is not for a plain `land`.
    land(&ben, "BL-1", "true").run().exits(1).says("for the branch night");
    team.squash("night");
    assert_eq!(statuses(&ann), ["done", "done", "under-review"]);
}

#[test]
fn only_the_user_chooses_the_test_and_only_exclusive_locks_will_do() {
    let ann = Shared.team().member("ann");
    ann.backlock("land").exits(2).warns("backlock.test");
    ann.git("config backlock.test true");
    ann.backlock("land").ok();
    ann.backlock("land BL-1").exits(1).says("no work that `done` has handed in");
    land(&Branch.team().member("ann"), "", "true").run().exits(2).warns("shared-ref");
}

#[test]
fn markers_are_known_by_the_length_that_git_gives_them() {
    let team = team_with(&backlog(2));
    let ann = team.member("ann");
    ann.write(".git/info/attributes", "*.txt conflict-marker-size=9\n");
    hand_in(&ann, 1, "example.txt", "<<<<<<< one\n>>>>>>> other\n");
    hand_in(&ann, 2, "merged.txt", "<<<<<<<<< one\n>>>>>>>>> other\n");
    land(&ann, "", "true").run().exits(1).says("landed BL-0001").says("markers in merged.txt");
}

/// ann has handed in BL-1, and BL-2 on top of it.
fn stacked() -> (Team, Repo, Repo) {
    let team = team_with(&backlog(3));
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    hand_in(&ann, 1, "lower", "one\n");
    ann.git("switch -qc upper");
    ann.backlock("acquire BL-2").ok();
    ann.write("upper", "two\n").commit("Build on it");
    ann.git("push -q origin HEAD");
    ann.backlock("done BL-2").ok();
    (team, ann, ben)
}

#[test]
fn work_that_is_held_or_sent_back_does_not_land_under_other_work() {
    let (team, ann, ben) = stacked();
    for (command, why) in [
        ("acquire BL-1", "ben-1 holds"),
        ("release BL-1 --status blocked", "is blocked"),
        ("set BL-1 --status ready", "is ready"),
    ] {
        ben.backlock(command).ok();
        land(&ann, "", "true").run().exits(1).says(&format!("the work of BL-0001, which {why}"));
    }
    assert!(!team.remote.git("ls-tree main").contains("lower"));
}

#[test]
fn rejected_work_does_not_land_under_other_work_even_once_its_record_has_gone() {
    let (team, ann, ben) = stacked();
    for command in ["set BL-1 --status rejected", "sync --push", "acquire BL-3"] {
        ben.backlock(command).ok();
        land(&ann, "", "true").run().exits(1).says("left BL-0002: it has the work of BL-0001, which is rejected");
    }
    assert!(!team.remote.git("ls-tree -r --name-only refs/locks/backlog").contains(ONE));

    ann.git("rebase -q --onto origin/main work-1");
    ann.git("push -qf origin HEAD");
    ann.backlock("done BL-2").ok();
    land(&ann, "", &gate(&team, "true")).run().ok();
    let files = team.remote.git("ls-tree --name-only main");
    assert!(files.contains("upper") && !files.contains("lower"), "{files}");
}

#[test]
fn a_commit_that_was_handed_in_for_a_rejected_duplicate_lands_for_the_right_item() {
    let team = team_with(&backlog(2));
    let ann = team.member("ann");
    hand_in(&ann, 1, "part", "one\n");
    ann.backlock("set BL-1 --status rejected").ok();
    ann.backlock("done BL-2 --branch work-1").ok();
    land(&ann, "", "true").run().ok().says("landed BL-0002");
}

#[test]
fn a_plan_on_the_base_that_the_settings_miss_is_named() {
    let ann = team_with(&backlog(1)).worker("ann");
    ann.write("specs/001-mail/tasks.md", "- [ ] T001 Send it\n").commit("Plan");
    ann.git("push -q origin ann");
    land(&ann, "--base ann", "true").run().ok().warns("specs/001-mail/tasks.md");
}
