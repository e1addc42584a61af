//! `mend --push` over fifty conflicting requests, against a plain `git merge-tree` for each and one push.

use std::time::Duration;

use crate::backlog::Backlog;
use crate::import::{Import, MAIN, project};
use crate::measure::pair;
use crate::report;
use crate::world::{NO_HOOKS, Place, attempt};

const REQUESTS: usize = 50;

pub fn fifty_requests(scratch: &Place) {
    for items in [100, 1_000] {
        let times = pair(5, |_| by_backlock(&stage(scratch, items)), |_| by_git(&stage(scratch, items)));
        report::ratio(&format!("mend {REQUESTS} requests / merge-tree and push, {items} items"), times, 3.0);
    }
}

/// A new clone of a new remote, where each request has finished an item next to one that the trunk has finished since.
fn stage(scratch: &Place, items: usize) -> Place {
    let folder = scratch.join("round");
    std::fs::remove_dir_all(&folder.0).ok();
    std::fs::create_dir(&folder.0).unwrap();
    let mut backlog = Backlog::new(0, items);
    let remote = project(&folder, "remote.git", 1_000, &backlog, "");
    let mut import = Import::open(&remote);
    for number in 1..=REQUESTS {
        let branch = format!("refs/heads/work-{number}");
        import.branch(&branch, "refs/heads/main^0").commit(&branch, -20, "Finish an item");
        import.code(number).backlog(backlog.clone().finish(2 * number));
        let tip = import.latest();
        import.branch(&format!("refs/pull/{number}/head"), &tip);
    }
    for number in 1..=REQUESTS {
        backlog.finish(2 * number - 1);
    }
    import.branch(MAIN, "refs/heads/main^0").commit(MAIN, -10, "Finish other items").backlog(&backlog);
    import.finish();
    folder.clone_of(&remote, "bot", "")
}

fn by_backlock(bot: &Place) -> Duration {
    let took = bot.time("backlock mend --push");
    assert_eq!(bot.git("rev-list --merges --count --remotes"), REQUESTS.to_string());
    took
}

/// The commits that it pushes have git's conflict markers, and making them is not timed.
fn by_git(bot: &Place) -> Duration {
    let (mut took, mut refspecs) = (Duration::ZERO, String::new());
    for number in 1..=REQUESTS {
        let branch = format!("origin/work-{number}");
        let (output, merging) = attempt(&mut bot.command(&format!("git merge-tree --write-tree {branch} origin/main")));
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        let tree = String::from_utf8_lossy(&output.stdout).lines().next().unwrap().to_owned();
        let commit = bot.git(&format!("commit-tree -m Merge -p {branch} -p origin/main {tree}"));
        refspecs += &format!(" {commit}:refs/heads/work-{number}");
        took += merging;
    }
    took + bot.time(&format!("git {NO_HOOKS} push -q origin{refspecs}"))
}
