//! A large repository with a lived-in history. In ten parts it has 100,000 commits, 100,000 files, 500 remote branches
//! and 10,000 items; in one part, a tenth of each.

use crate::backlog::{Backlog, id};
use crate::import::{Import, MAIN};
use crate::world::Place;

const ITEMS_IN_AN_EPIC: usize = 500;

/// On the trunk an item is taken and finished once in this many commits.
const CYCLE: usize = 100;

/// Branches left the trunk this many commits apart.
const BRANCH_SPACING: usize = 10;

/// The trunk's commits are a minute apart, and its last is this many minutes old.
const QUIET: i64 = 30;

pub struct Large {
    pub remote: Place,
    pub clone: Place,
    /// The last epic, as the trunk has it. Its last item is one that no branch has touched.
    pub last_epic: Backlog,
}

impl Large {
    /// The clone has only `main`, which is the remote's too, and backlock freshly installed.
    pub fn of(parts: usize) -> Self {
        let cache = Place::cached(&format!("large-{parts}"), |folder| {
            let remote = folder.init("remote.git", "--bare");
            write_history(&remote, parts);
            // Packed as a host would send it; fast-import finds few deltas.
            remote.git("repack -adfq");
            folder.clone_of(&remote, "clone", "");
        });
        let (remote, clone) = (cache.join("remote.git"), cache.join("clone"));
        remote.git(&format!("update-ref {MAIN} {}", clone.git(&format!("rev-parse {MAIN}"))));
        clone.git("fetch -q");
        clone.run("backlock uninstall");
        clone.git("checkout -q --force main");
        for branch in clone.git("branch --format=%(refname:short)").lines().filter(|branch| *branch != "main") {
            clone.git(&format!("branch -D {branch}"));
        }
        Large { remote, clone: clone.installed(), last_epic: Backlog::new(2 * parts - 1, ITEMS_IN_AN_EPIC) }
    }
}

fn write_history(remote: &Place, parts: usize) {
    let (commits, files, branches) = (10_000 * parts, 10_000 * parts, 50 * parts);
    let mut epics: Vec<Backlog> = (0..2 * parts).map(|epic| Backlog::new(epic, ITEMS_IN_AN_EPIC)).collect();
    let mut import = Import::open(remote);
    let first = -QUIET - commits as i64;
    epics.iter().fold(import.start(first, files), Import::backlog);
    for step in 1..commits {
        let at = first + step as i64;
        // The trunk's work goes round the epics of the first half, and the branches' round all of them.
        let epic = &mut epics[step / CYCLE % parts];
        let item = epic.numbers.start() + step / CYCLE / parts;
        match step % CYCLE {
            1 => take(&mut import, MAIN, at, epic, item),
            51 => import.commit(MAIN, at, &format!("Finish {}", id(item))).backlog(epic.finish(item)),
            // A prime stride spreads the changes over the whole tree.
            _ => import.commit(MAIN, at, "Change code").code(step * 7919 % files),
        };
        let (branch, offset) = ((commits - step) / BRANCH_SPACING, (commits - step) % BRANCH_SPACING);
        if offset == 1 && branch < branches {
            let (name, mut epic) = (format!("refs/heads/work-{branch}"), epics[branch % epics.len()].clone());
            let item = epic.numbers.start() + ITEMS_IN_AN_EPIC / 2 + branch / epics.len();
            import.branch(&name, &import.latest());
            take(&mut import, &name, at, &mut epic, item);
            import.commit(&name, at + 1, "Change code").code(branch).commit(&name, at + 2, "Change more").code(branch);
        }
    }
    import.finish();
}

fn take<'a>(import: &'a mut Import, branch: &str, at: i64, epic: &mut Backlog, item: usize) -> &'a mut Import {
    let holder = format!("agent-{}", item % 20);
    let message = format!("chore(backlog): lock {} for {holder}", id(item));
    import.commit(branch, at, &message).backlog(epic.take(item, &holder, at))
}
