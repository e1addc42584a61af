//! `acquire` on the shared ref: alone, against a bare fetch and push, and in a crowd, against taking turns.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use crate::backlog::{Backlog, id, lock};
use crate::import::{Import, project};
use crate::measure::pair;
use crate::report;
use crate::world::Place;

pub const LOCK_REF: &str = "refs/locks/backlog";
pub const SHARED_REF: &str = "protocol = \"shared-ref\"\n";

/// How many items the ledger's history goes round. The benches take later ones.
const RECORDED: usize = 200;

pub fn uncontended(scratch: &Place) {
    for commits in [10, 100_000] {
        let cache = Place::cached(&format!("ledger-{commits}"), |folder| with_history(folder, commits));
        let remote = scratch.clone_of(&cache.join("remote.git"), &format!("{commits}.git"), "--mirror");
        let repo = scratch.clone_of(&remote, &commits.to_string(), "").installed();
        let by_hand = ByHand::new(scratch, &remote, &format!("{commits}-by-hand"));
        let times = pair(
            21,
            |round| repo.time(&format!("backlock acquire {}", id(RECORDED + 1 + round))),
            |round| by_hand.fetch_and_push(&format!("items/{}", id(RECORDED + 1 + round)), &record(round, "—")),
        );
        report::ratio(&format!("acquire / fetch and push, {commits} commits on the lock ref"), times, 1.3);
    }
}

pub fn crowd(scratch: &Place) {
    const CLONES: usize = 32;
    const ROUNDS: usize = 5;
    let remote = project(scratch, "remote.git", 10, &Backlog::new(0, 2 * CLONES * (ROUNDS + 1)), SHARED_REF);
    let clones: Vec<Place> =
        (0..CLONES).map(|n| scratch.clone_of(&remote, &format!("clone{n}"), "").installed()).collect();
    let acquire = |batch: usize, n: usize| {
        clones[n].time(&format!("backlock acquire {} --holder agent-{n}", id(batch * CLONES + n + 1)))
    };
    let at_once = |round: usize| {
        let start = Instant::now();
        thread::scope(|scope| (0..CLONES).for_each(|n| drop(scope.spawn(move || acquire(2 * round, n)))));
        start.elapsed()
    };
    let in_turn = |round: usize| (0..CLONES).map(|n| acquire(2 * round + 1, n)).sum();
    report::ratio("32 clones acquire 32 items at once / in turn", pair(ROUNDS, at_once, in_turn), 2.0);
}

/// Each agent has a clone of its own, so that nothing but the remote's lock ref puts them in order.
pub fn fleet(scratch: &Place) {
    const AGENTS: usize = 200;
    let settings = format!("{SHARED_REF}write-back = \"sync\"\n");
    let team = |name: &str| -> Vec<Place> {
        let remote = project(scratch, &format!("{name}.git"), 10, &Backlog::new(0, AGENTS), &settings);
        (0..AGENTS).map(|n| scratch.clone_of(&remote, &format!("{name}{n}"), "").installed()).collect()
    };
    let work = |(n, clone): (usize, &Place)| {
        let taken: serde_json::Value =
            serde_json::from_str(&clone.run(&format!("backlock next --acquire --json --holder agent-{n}"))).unwrap();
        let id = taken["item"]["id"].as_str().unwrap().to_owned();
        clone.run(&format!("backlock done {id} --holder agent-{n}"));
        id
    };
    let timed = |run: &dyn Fn() -> BTreeSet<String>| {
        let start = Instant::now();
        assert_eq!(run().len(), AGENTS, "an item was handed out twice");
        start.elapsed()
    };
    let (queue, crowd) = (team("queue"), team("crowd"));
    let in_turn = timed(&|| queue.iter().enumerate().map(work).collect());
    let at_once = timed(&|| {
        thread::scope(|scope| {
            let agents: Vec<_> = crowd.iter().enumerate().map(|agent| scope.spawn(move || work(agent))).collect();
            agents.into_iter().map(|agent| agent.join().unwrap()).collect()
        })
    });
    report::ratio("200 agents take and finish an item at once / in turn", (at_once, in_turn), 2.0);
}

/// Begins a ledger in the format of `docs/reference/ledger.md`.
pub fn start_ledger(import: &mut Import, at_minute: i64) -> &mut Import {
    import.commit(LOCK_REF, at_minute, "Start the ledger").file("FORMAT", "backlock-ledger 1\n")
}

fn record(item: usize, lock: &str) -> String {
    format!("Item: {}\nLock: {lock}\n", id(item))
}

/// A remote whose lock ref has this many commits, one a minute, that take and release items in turn.
fn with_history(folder: &Place, commits: usize) {
    let remote = project(folder, "remote.git", 10, &Backlog::new(0, 1_000), SHARED_REF);
    let mut import = Import::open(&remote);
    let first = -(commits as i64);
    start_ledger(&mut import, first);
    for step in 0..commits - 1 {
        let (item, at) = (step / 2 % RECORDED + 1, first + step as i64);
        let (id, holder) = (id(item), format!("agent-{}", item % 20));
        let (value, subject, verb) = match step % 2 {
            0 => (lock(&holder, at), format!("lock {id} for {holder}"), "acquired"),
            _ => ("—".to_owned(), format!("release lock on {id}"), "released"),
        };
        let message = format!("chore(backlog): {subject}\n\nLock {verb}: {id} -> Lock: {value}\n");
        import.commit(LOCK_REF, at, &message).file(&format!("items/{id}"), &record(item, &value));
    }
    import.finish();
    remote.git("repack -adq");
}

/// The least that changing a ledger costs with git alone. It works on a twin of the lock ref, in a clone with no hooks.
pub struct ByHand(Place);

impl ByHand {
    const TWIN: &str = "refs/locks/twin";

    pub fn new(folder: &Place, remote: &Place, name: &str) -> Self {
        remote.git(&format!("update-ref {} {LOCK_REF}", Self::TWIN));
        let repo = folder.clone_of(remote, name, "");
        repo.git(&format!("config --add remote.origin.fetch {0}:{0}", Self::TWIN));
        repo.git("fetch -q");
        ByHand(repo)
    }

    /// Making the commit is not timed.
    pub fn fetch_and_push(&self, path: &str, contents: &str) -> Duration {
        let mut import = Import::open(&self.0);
        import.branch("refs/next", Self::TWIN).commit("refs/next", 0, "Change the ledger").file(path, contents);
        import.finish();
        self.0.time("git fetch -q") + self.0.time(&format!("git push -q origin refs/next:{}", Self::TWIN))
    }
}
