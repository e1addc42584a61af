//! `run --next`: workers that go through the backlog.
#![cfg(unix)]

use serde_json::Value;

use crate::backlog::{FILE, backlog, with_fields};
use crate::outcome::{Outcome, race};
use crate::team::Protocol::{Branch, Shared};
use crate::team::{ONE, SETTINGS, THREE, TWO};
use crate::world::Repo;

const COMMIT: &str = "echo work >\"$BACKLOCK_ITEM.txt\" && git add -A && git commit -qm Work";

fn fleet(starter: &Repo, options: &str, agent: &str) -> Outcome {
    starter.cmd(&format!("backlock run --next {options} -- sh -c")).arg(agent).run()
}

fn job(ran: &Outcome, id: &str) -> Value {
    ran.json()["jobs"].as_array().unwrap().iter().find(|job| job["item"]["id"] == id).unwrap().clone()
}

fn worktrees(clone: &Repo) -> usize {
    clone.git("worktree list").lines().count() - 1
}

#[test]
fn two_fleets_do_each_of_forty_tasks_once_though_a_worker_is_killed() {
    let list: String = (1..=40).map(|number| format!("- [ ] T{number:03} Task {number}\n")).collect();
    let settings = "backlog = [\"TODO.md\"]\nwrite-back = \"sync\"\n";
    let team = Shared.team_with(&[("TODO.md", &list), (SETTINGS, settings)]);
    let clones = ["ann", "ben"].map(|name| team.member(name));
    let agent = "case $BACKLOCK_ITEM in *T003) mkdir ../killed && kill -9 $$;; esac
        echo work >\"$(basename $BACKLOCK_ITEM).txt\" && git add -A && git commit -qm Work || exit
        head -1 \"$BACKLOCK_BRIEF\" >>../tally";
    team.world.folder("bin").script("agent", agent);
    let ran = race(clones.iter().map(|clone| clone.cmd("backlock run --next --jobs 4 -- ../bin/agent")));
    let mut codes: Vec<_> = ran.iter().map(|each| each.code).collect();
    codes.sort();
    assert_eq!(codes, [Some(0), Some(1)], "{ran:?}");
    let tally = clones[0].read("../tally");
    let mut done: Vec<u32> = tally.lines().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    done.sort();
    assert_eq!(done, (1..=40).collect::<Vec<_>>());
    assert_eq!(clones[0].backlock("status --all --json").rows("items", &["status"]), ["under-review"; 40]);
    assert_eq!(worktrees(&clones[0]) + worktrees(&clones[1]), 40);
}

#[test]
fn committed_work_is_done_once_its_branch_lands() {
    let team = Shared.team();
    let ann = team.member("ann");
    let before = ann.head();
    let ran = fleet(&ann, "--skip BL-2 BL-3 --json", &format!("backlock claim src && {COMMIT}"));
    let worktree = job(ran.ok(), ONE)["worktree"].take();
    assert!(worktree["holder"].as_str().unwrap().starts_with("ann-1-"));
    assert_eq!((ann.shown(ONE)["status"].take(), ann.claims_shown()), ("under-review".into(), vec![]));
    assert_eq!(ann.cd(worktree["path"].as_str().unwrap()).git("status --porcelain"), "");
    assert_eq!((ann.head(), ann.git("status --porcelain")), (before, String::new()));
    let branch = worktree["branch"].as_str().unwrap();
    ann.git(&format!("push -q origin {branch}"));
    team.squash(branch);
    assert_eq!(ann.shown(ONE)["status"], "done");
}

#[test]
fn a_failed_item_is_tried_once_and_only_worktrees_with_work_stay() {
    let ann = Shared.team().member("ann");
    let agent = format!(
        "echo \"$BACKLOCK_ITEM\" | tee -a ../tally; echo trouble >&2
        case $BACKLOCK_ITEM in *1) {COMMIT};; *2) echo draft >notes.txt;; esac; exit 7"
    );
    let ran = fleet(&ann, "--jobs 2 --json", &agent);
    ran.exits(1).warns("exit status 7");
    assert_eq!((ann.read("../tally").lines().count(), worktrees(&ann)), (3, 2));
    for id in [ONE, TWO, THREE] {
        assert_eq!(ann.read(job(&ran, id)["log"].as_str().unwrap()), format!("{id}\ntrouble\n"));
        assert_eq!((ann.holder_of(id), ann.shown(id)["status"].take()), ("nobody".into(), "ready".into()));
    }
    assert_eq!(ann.cd(job(&ran, TWO)["worktree"]["path"].as_str().unwrap()).read("notes.txt"), "draft\n");
    assert_eq!(ann.git("branch --list 'bl-0003-*'"), "");

    let left = job(&ran, ONE)["worktree"]["branch"].take();
    fleet(&ann, "--skip BL-2 BL-3", "cp \"$BACKLOCK_BRIEF\" ../brief").exits(1);
    assert!(ann.read("../brief").contains(left.as_str().unwrap()));
}

#[test]
fn work_that_is_not_committed_is_not_called_done_and_a_status_that_the_command_set_stands() {
    let ann = Shared.team().member("ann");
    let agent = "case $BACKLOCK_ITEM in *1) echo draft >notes.txt;; *2) backlock release BL-2 --status blocked;; esac";
    fleet(&ann, "", agent).exits(1).says("Finished 0 of 3 items.");
    assert_eq!(ann.backlock("status --all --json").rows("items", &["status"]), ["ready", "blocked", "ready"]);
}

#[test]
fn an_idle_worker_waits_for_the_items_that_landing_work_makes_ready() {
    let text = [TWO, THREE].iter().fold(backlog(3), |text, id| with_fields(&text, id, &[("Deps", ONE)]));
    let ann = Shared.team_with(&[(FILE, &text), (SETTINGS, "write-back = \"sync\"\n")]).member("ann");
    ann.cmd("mkfifo ../meeting").run().ok();
    // The last two end only if they run at once.
    let agent = format!(
        "case $BACKLOCK_ITEM in *1) {COMMIT} && git push -q origin HEAD:main;;
        *2) test -e BL-0001.txt && echo >../meeting && backlock set BL-2 --status done;;
        *3) cat ../meeting && backlock set BL-3 --status done;; esac"
    );
    fleet(&ann, "--jobs 2", &agent).ok().says("Finished 3 of 3 items.");
    assert_eq!(ann.backlock("status --all --json").rows("items", &["status"]), ["done"; 3]);
    assert_eq!(worktrees(&ann), 0);
    fleet(&ann, "", "false").ok().says("all is done");
}

#[test]
fn an_interrupt_stops_whole_process_trees_and_frees_their_items() {
    let ann = Shared.team().member("ann");
    ann.cmd("mkfifo ../begun").run().ok();
    // With job control, the shell puts `sleep` in a process group of its own.
    let agent = "set -m; echo draft >notes.txt; sleep 100 & echo $! >../begun; wait";
    let mut running = ann.cmd("backlock run --next -- bash -c").arg(agent).start();
    let sleeper = ann.read("../begun");
    ann.cmd(&format!("sh -c 'kill -INT {}'", running.child().id())).run().ok();
    running.finish().exits(1).warns("stopped BL-0001").says("Interrupted.").never_says(TWO);
    let state = ann.cmd(&format!("ps -o stat= -p {}", sleeper.trim())).run().stdout;
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");
    assert_eq!((ann.offered(), worktrees(&ann)), (ONE.into(), 1));
}

#[test]
fn a_command_may_remove_its_worktree_but_only_its_own_done_counts_then() {
    let ann = Shared.team().member("ann");
    let agent = "case $BACKLOCK_ITEM in *1) backlock done BL-1;; esac; git worktree remove --force .";
    let ran = fleet(&ann, "--skip BL-3 --json", agent);
    ran.exits(1).warns("its worktree is gone");
    assert_eq!([&job(&ran, ONE)["outcome"], &job(&ran, TWO)["outcome"]], ["finished", "failed"]);
}

#[test]
fn what_cannot_work_takes_no_lock() {
    let team = Shared.team();
    let (ann, before) = (team.member("ann"), team.published());
    for words in ["--next -- no-such", "--next -j0 -- true", "--next --skip BL-9 -- true", "BL-1 --next -- true"] {
        ann.backlock(&format!("run {words}")).exits(2);
    }
    for words in ["BL-1 --jobs 2 -- true", "BL-1 --where a=b -- true", "-- true"] {
        ann.backlock(&format!("run {words}")).exits(2);
    }
    assert_eq!(team.published(), before);
    fleet(&Branch.team().member("ann"), "", "true").exits(2).warns("shared-ref");
}

#[test]
fn work_that_is_not_on_the_workers_branch_is_not_done() {
    let elsewhere = format!("git switch -qc other && {COMMIT} && git switch -q -");
    for agent in [&elsewhere, "echo work >new.txt && git stash -qu", &format!("echo 'A plan.' >>{FILE}")] {
        let ann = Shared.team().member("ann");
        fleet(&ann, "--skip BL-2 BL-3", agent).exits(1);
        assert_eq!(ann.shown(ONE)["status"], "ready", "{agent}");
    }
}

#[test]
fn a_message_that_the_command_never_read_is_shown() {
    let team = Shared.team();
    let [ann, _ben] = ["ann", "ben"].map(|name| team.member(name));
    fleet(&ann, "--skip BL-2 BL-3", "cd ../ben && backlock say 'wrong way' --to BL-1 --holder ben-1 >/dev/null 2>&1")
        .exits(1)
        .says("wrong way");
}

#[test]
fn taking_the_trunk_in_is_no_work() {
    let team = Shared.team();
    let ann = team.member("ann");
    let pull = "git -C ../host commit -qm Other --allow-empty && git -C ../host push -q --no-verify && git pull -q origin main";
    let agent = pull.replace("../host", team.host.root.to_str().unwrap()) + " && echo work >work.txt";
    fleet(&ann, "--skip BL-2 BL-3", &agent).exits(1);
    assert_eq!(ann.status_of(ONE), "ready");
}

#[test]
fn a_worktree_stays_if_only_its_reflog_leads_to_the_work() {
    let ann = Shared.team().member("ann");
    fleet(&ann, "--skip BL-2 BL-3", &format!("git switch -q --detach && {COMMIT} && git switch -q -")).exits(1);
    assert_eq!(worktrees(&ann), 1);
}
