//! `run --next --land`, and what lets a run be left alone.
#![cfg(unix)]

use crate::backlog::{FILE, backlog, with_fields};
use crate::land::{gate, landed, show, statuses, team_that_writes_back, team_with};
use crate::outcome::{Cmd, race};
use crate::team::Protocol::Shared;
use crate::team::{CODE, ONE, SETTINGS, THREE, TWO};
use crate::world::Repo;

const COMMIT: &str = "git add -A && git commit -qm Work";
const WRITE: &str = "echo $BACKLOCK_ITEM >$BACKLOCK_ITEM.txt && git add -A && git commit -qm Work";

fn run(clone: &Repo, options: &str, agent: &str) -> Cmd {
    clone.cmd(&format!("backlock run --next {options} -- sh -c")).arg(agent)
}

fn landing(clone: &Repo, options: &str, test: &str, agent: &str) -> Cmd {
    clone
        .cmd(&format!("backlock run --next --land {options} --test"))
        .arg(test)
        .arg("--")
        .arg("sh")
        .arg("-c")
        .arg(agent)
}

fn chain() -> String {
    with_fields(&with_fields(&backlog(3), TWO, &[("Deps", ONE)]), THREE, &[("Deps", TWO)])
}

fn has_ended(clone: &Repo, pid: &str) -> bool {
    let state = clone.cmd(&format!("ps -o stat= -p {}", pid.trim())).run().stdout;
    state.trim().is_empty() || state.trim().starts_with('Z')
}

#[test]
fn two_machines_finish_a_chain_and_leave_no_branch() {
    let team = team_with(&chain());
    let clones = ["ann", "ben"].map(|name| team.member(name));
    let agent = format!("echo $BACKLOCK_ITEM >>chain && {COMMIT}");
    for ran in race(clones.iter().map(|clone| landing(clone, "--squash", &gate(&team, "true"), &agent))) {
        ran.ok();
    }
    assert!(landed(&team, "main").contains("chain"));
    assert_eq!(team.remote.git("show main:chain"), [ONE, TWO, THREE].join("\n"));
    for clone in [&clones[0], &clones[1], &team.remote] {
        assert!(!clone.git("branch").contains("bl-") && !clone.git("worktree list").contains("bl-"));
    }
}

#[test]
fn a_conflict_goes_back_to_the_same_worktree_with_its_markers() {
    let team = team_that_writes_back("release", &backlog(2));
    let ann = team.member("ann");
    ann.cmd("mkfifo ../meeting").run().ok();
    let agent = format!(
        "if grep -q '<<<<<<<' {CODE}; then test -e mine.cache && grep -qx {CODE} \"$BACKLOCK_BRIEF\" && echo both >{CODE}
        else touch mine.cache; echo $BACKLOCK_ITEM >{CODE}; case $BACKLOCK_WORKER in 1) echo >../meeting;; 2) cat ../meeting;; esac
        fi && {COMMIT}"
    );
    landing(&ann, "--jobs 2", &gate(&team, "true"), &agent).run().ok().says("Finished 2 of 2 items.");
    assert!(landed(&team, "main").contains("src"));
    assert_eq!(team.remote.git(&format!("show main:{CODE}")), "both");
    assert_eq!((statuses(&ann), ann.git("status --porcelain")), (vec!["done".to_owned(); 2], String::new()));
}

#[test]
fn failed_tries_count_across_machines_until_a_person_sets_the_item_back() {
    let team = team_with(&backlog(1));
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    let test = gate(&team, "! grep -s draft work");
    let drafts_once = format!("test ! -e work && echo first draft >work && {COMMIT}");
    landing(&ann, "--attempts 4", &test, &drafts_once).run().exits(1);
    assert_eq!(show(&ben, ONE)["failed"].as_array().unwrap().len(), 2);

    // ben's agent starts from ann's work, and is told what the test says of it.
    let drafts_again = format!("grep -q '    first draft' \"$BACKLOCK_BRIEF\" && echo more >>work && {COMMIT}");
    landing(&ben, "--attempts 3", &test, &drafts_again).run().exits(1).says("3 tries failed");
    assert_eq!(statuses(&ann), ["blocked"]);
    assert_eq!(ann.backlock("board --json").rows("attention", &["kind"]), ["blocked", "failed"]);
    assert_eq!(ben.git("status --porcelain"), "");

    ann.backlock("set BL-1 --status ready").ok();
    landing(&ann, "", &test, &format!("sed /draft/d work >new && mv new work && {COMMIT}")).run().ok();
    assert_eq!(team.remote.git("show main:work"), "more");
}

#[test]
fn the_board_tells_of_a_retry_while_it_runs_and_after_its_record_has_gone() {
    let team = team_with(&backlog(3));
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    let agent = format!(
        "if test -e draft; then backlock board >../during; rm draft; elif test $BACKLOCK_ITEM = {ONE}; then touch draft; fi
        {WRITE}"
    );
    landing(&ann, "--skip BL-3", &gate(&team, "test ! -e draft"), &agent).run().ok();
    assert!(ann.read("../during").contains("ago, after 1 failed try"), "{}", ann.read("../during"));

    ben.backlock("acquire BL-3").ok();
    assert!(!team.remote.git("ls-tree -r --name-only refs/locks/backlog").contains(ONE));
    let board = ben.backlock("board --json").ok().json();
    let failed = Vec::from_iter(board["items"].as_array().unwrap().iter().map(|item| item["failed"].to_string()));
    assert_eq!(failed, [r#"["it fails the test"]"#, "null", "null"]);
    assert!(!ben.backlock("log BL-1").ok().stdout.contains("given up"));
    ben.backlock("board").ok().says("Landed this week (2)").says("ago, after 1 failed try");
}

#[test]
fn five_failures_in_a_row_count_against_no_item_and_a_wait_outlasts_them() {
    let ann = team_with(&backlog(6)).member("ann");
    run(&ann, "--attempts 1", "echo >>../ran; false").run().exits(1).warns("--wait");
    assert_eq!((ann.read("../ran").len(), statuses(&ann)), (5, vec!["ready".to_owned(); 6]));
    let limited = format!("echo >>../ran; test $(wc -l <../ran) -gt 10 && {WRITE}");
    run(&ann, "--attempts 1 --wait 5m", &limited).run().ok();
    assert_eq!(statuses(&ann), ["under-review"; 6]);
}

#[test]
fn a_command_that_hangs_is_ended_and_its_try_is_counted() {
    for (options, reason) in [("--timeout 1s", "ran for longer than 1s"), ("--ttl 2s", "changed no file for 2s")] {
        let ann = team_with(&backlog(1)).member("ann");
        // A lock of two seconds lasts to the end of its minute.
        run(ann.at("14:00"), &format!("{options} --attempts 1"), "sleep 100").run().exits(1).warns(reason);
        assert!(show(&ann, ONE)["blocker"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn nothing_outlives_a_command_or_a_killed_run() {
    let ann = team_with(&backlog(2)).member("ann");
    run(&ann, "--skip BL-2", &format!("sleep 100 & echo $! >../child; {WRITE}")).run().ok();
    assert!(has_ended(&ann, &ann.read("../child")));
    // The pipe closes only when the command and its child have gone.
    ann.cmd("mkfifo ../begun ../alive").run().ok();
    let mut running = run(&ann, "", "exec >../alive; echo >../begun; sleep 1000 & wait").start();
    let alive = ann.cmd("cat ../alive").start();
    ann.read("../begun");
    running.child().kill().unwrap();
    alive.finish().ok();
}

#[test]
fn a_plan_on_its_feature_branch_is_run_with_base() {
    let team = team_with("# Backlog\n");
    let ann = team.member("ann");
    ann.git("switch -qc feature");
    ann.write(FILE, chain()).commit("Plan");
    ann.git("push -qu origin feature");
    let trunk = team.remote.git("rev-parse main");
    run(&ann, "", WRITE).run().exits(2).warns("--base feature");
    let agent = format!("cp \"$BACKLOCK_BRIEF\" ../brief && {WRITE} && backlock done $BACKLOCK_ITEM");
    landing(&ann, "--base feature", &gate(&team, "true"), &agent).run().ok().says("Finished 3 of 3 items.");
    assert!(landed(&team, "feature").contains("BL-0003.txt"));
    assert!(ann.read("../brief").contains("It depends on BL-0002"));
    assert_eq!(team.remote.git("rev-parse main"), trunk);
    // The ledger keeps each item until the trunk has it.
    assert_eq!(team.remote.git("ls-tree --name-only refs/locks/backlog:items").lines().count(), 3);
    team.squash("feature");
    assert_eq!(statuses(&team.member("ben")), ["done"; 3]);
}

#[test]
fn worktrees_get_included_files_and_go_only_when_nothing_would_be_lost() {
    let team = team_with(&backlog(3));
    let ann = team.member("ann");
    ann.write(".worktreeinclude", "key.cache\n").write("key.cache", "key\n").write("other.cache", "");
    ann.git("config backlock.worktrees ../trees");
    let agent = format!(
        "test -e key.cache -a ! -e other.cache -a -e \"$BACKLOCK_CLONE/other.cache\" || exit 0
        case $BACKLOCK_ITEM in *1) git branch -m mine && {WRITE} && git push -q origin mine;; *2) touch out.cache;; esac"
    );
    run(&ann, "", &agent).run().exits(1).says("mine").says("All of it is pushed");
    let kept = || [1, 2, 3].map(|number| ann.path(&format!("../trees/ann-bl-000{number}")).exists());
    assert_eq!(kept(), [true, true, false]);

    // A reviewer starts from the work.
    run(&team.member("ben"), "--status under-review", "cp BL-0001.txt ../seen").run().exits(1);
    assert_eq!(ann.read("../seen"), "BL-0001\n");
    team.squash("mine");
    ann.backlock("sweep --fix").ok();
    assert_eq!((kept(), ann.git("branch -a --list *mine")), ([false, true, false], String::new()));
}

#[test]
fn work_that_met_a_flake_alone_lands_once_it_is_handed_in_again_unchanged() {
    let team = team_with(&backlog(1));
    let ann = team.member("ann");
    let test = gate(&team, "! mkdir ../flaked 2>/dev/null");
    let agent = format!("if grep -q flaky \"$BACKLOCK_BRIEF\"; then backlock done $BACKLOCK_ITEM; else {WRITE}; fi");
    landing(&ann, "--attempts 2", &test, &agent).run().ok();
    assert_eq!(statuses(&ann), ["done"]);
}

#[test]
fn a_reverted_item_is_not_done_until_its_new_work_has_landed() {
    for (options, text) in [("", "better"), ("--squash", "better"), ("--squash", "first")] {
        let team = team_with(&backlog(1));
        let ann = team.member("ann");
        landing(&ann, options, "true", &format!("echo first >work && {COMMIT}")).run().ok();
        ann.git("pull -q");
        ann.git("revert --no-edit -m 1 HEAD^");
        ann.git("push -q");
        team.world.at("11:00");
        run(&ann, "", &format!("echo {text} >work && {COMMIT}")).run().ok();
        assert_eq!([statuses(&ann), statuses(&team.member("ben"))], [["under-review"]; 2]);
        ann.backlock(&format!("land {options} --test true")).ok().says("landed BL-0001");
        assert_eq!(team.remote.git("show main:work"), text);
        ann.backlock("sync --push").ok();
        assert_eq!([statuses(&ann), statuses(&team.member("cy"))], [["done"]; 2]);
    }
}

#[test]
fn a_task_that_its_agent_rewords_gets_another_try_and_leaves_nothing() {
    let settings = "write-back = \"sync\"\nbacklog = [\"TODO.md\"]\n";
    let team = Shared.team_with(&[("TODO.md", "- [ ] Wash the van\n"), (SETTINGS, settings)]);
    let ann = team.member("ann");
    let agent = format!("rm bad || touch bad; echo '- [x] Wash the van again' >TODO.md; echo x >>work; {COMMIT}");
    landing(&ann, "", "test ! -e bad", &agent).run().ok().says("TODO/wash-the-van  finished  done");
    assert!(!team.remote.git("branch").contains("wash") && !ann.git("worktree list").contains("wash"));
}

#[test]
fn only_what_a_command_has_handed_in_lands_and_the_exit_code_says_so() {
    let done = "backlock done $BACKLOCK_ITEM";
    for (agent, code, files) in [
        (format!("git switch -q --detach; {WRITE}"), 0, 1),
        (format!("{WRITE}; {done}; touch BL-half; {COMMIT}; exit 1"), 1, 1),
        (format!("{WRITE}; backlock set $BACKLOCK_ITEM --status under-review"), 1, 0),
    ] {
        let team = team_with(&backlog(1));
        landing(&team.member("ann"), "", "true", &agent).run().exits(code);
        assert_eq!(team.remote.git("ls-tree main").matches("BL-").count(), files, "{agent}");
    }
}

#[test]
fn the_next_run_frees_what_a_killed_one_held_unless_someone_has_taken_it_up() {
    let team = team_with(&chain());
    let ann = team.member("ann");
    let script = "echo $$ >../pid; exec backlock run --next -- sh -c 'kill -9 $(cat ../pid); sleep 60'";
    ann.cmd("sh -c").arg(script).run().fails();
    let there = ann.cd("../ann-bl-0001").unnamed();
    there.backlock("acquire BL-1").ok();
    run(&ann, "", WRITE).run().ok().says("1 held");
    there.backlock("release BL-1").ok();
    ann.cmd("sh -c").arg(script).run().fails();
    landing(&ann, "", "true", WRITE).run().ok().says("a run was killed");
    assert_eq!(statuses(&ann), ["done"; 3]);
}
