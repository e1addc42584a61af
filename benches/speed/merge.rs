//! A whole `git merge` with one contested lock, against git's own line merge, which fails on it.

use std::cell::Cell;
use std::process::Command;
use std::time::Duration;

use crate::backlog::Backlog;
use crate::import::{Import, project};
use crate::measure::{Contender, medians};
use crate::report;
use crate::world::{NO_HOOKS, Place, attempt, succeed};

/// Each with the command that its own manual gives for `merge.<name>.driver`.
const RIVALS: [(&str, &str); 2] = [
    ("weave-driver", "weave-driver %O %A %B %L %P"),
    ("mergiraf", "mergiraf merge --git %O %A %B -s %S -x %X -y %Y -p %P -l %L"),
];

pub fn contested(scratch: &Place) {
    let rivals: Vec<_> = RIVALS.into_iter().filter(|(name, _)| report::is_available(name)).collect();
    let can_weigh = report::is_available("time") && cfg!(target_os = "linux");
    for (items, most) in [(100, 3.0), (1_000, 3.0), (10_000, 2.0)] {
        let backlog = Backlog::new(0, items);
        let source = project(scratch, &format!("{items}.git"), 10, &backlog, "");
        let repo = scratch.clone_of(&source, &items.to_string(), "").installed();
        let race = Race::stage(&repo, &backlog, items / 2);

        let resolved: Vec<Cell<bool>> = rivals.iter().map(|_| Cell::new(false)).collect();
        let mut contenders: Vec<Contender> = vec![Box::new(|_| race.by_backlock()), Box::new(|_| race.by_git())];
        for ((name, driver), resolved) in rivals.iter().zip(&resolved) {
            repo.git(&format!("config merge.{name}.driver '{driver}'"));
            contenders.push(Box::new(|_| race.by_rival(name, resolved)));
        }
        let times = medians(21, contenders);
        report::ratio(&format!("contested merge / git's own, {items} items"), (times[0], times[1]), most);
        for (((name, _), resolved), time) in rivals.iter().zip(&resolved).zip(&times[2..]) {
            report::rival(name, (*time, times[1]), if resolved.get() { "merged it" } else { "left a conflict" });
        }
        if can_weigh {
            report::amount("  peak memory of the largest process", race.peak_megabytes(), 200.0, " MB");
        }
    }
}

/// The branches `ann` and `bob`, which have both taken one item since `main`.
pub struct Race<'a> {
    repo: &'a Place,
    path: String,
}

impl<'a> Race<'a> {
    pub fn stage(repo: &'a Place, backlog: &Backlog, item: usize) -> Self {
        let mut import = Import::open(repo);
        for (holder, taken) in [("ann", -10), ("bob", -5)] {
            let branch = format!("refs/heads/{holder}");
            import.branch(&branch, "refs/heads/main^0").commit(&branch, taken, "Take an item");
            import.backlog(backlog.clone().take(item, &format!("{holder}-1"), taken));
        }
        import.finish();
        Race { repo, path: backlog.path.clone() }
    }

    /// The same race in any layout, run with backlock's own commands in a repository that is cut off from its remote.
    pub fn for_the_next_item(repo: &'a Place) -> Self {
        repo.git("remote remove origin");
        for holder in ["ann", "bob"] {
            repo.git("checkout -q --force -B taking main");
            repo.run(&format!("backlock next --acquire --holder {holder}-1"));
            // A tag is out of the next holder's sight.
            repo.git(&format!("tag {holder}"));
        }
        Race { repo, path: repo.git("diff --name-only main ann") }
    }

    /// With the hooks, as a user has it.
    pub fn by_backlock(&self) -> Duration {
        let (output, took) = attempt(&mut self.prepare("backlock", "git"));
        let merged = self.repo.read(&self.path);
        assert!(merged.contains("ann-1@") && !merged.contains("bob-1@") && merged.contains("Lock lost"), "{output:?}");
        assert!(output.status.success(), "{output:?}");
        took
    }

    pub fn by_git(&self) -> Duration {
        let (output, took) = attempt(&mut self.prepare("text", &format!("git {NO_HOOKS}")));
        assert!(self.repo.read(&self.path).contains("<<<<<<<"), "{output:?}");
        took
    }

    fn by_rival(&self, name: &str, resolved: &Cell<bool>) -> Duration {
        let (output, took) = attempt(&mut self.prepare(name, &format!("git {NO_HOOKS}")));
        resolved.set(output.status.success());
        // A driver that did not run at all leaves our side as it was.
        assert!(resolved.get() || self.repo.read(&self.path).contains("<<<<<<<"), "{name} did not run: {output:?}");
        took
    }

    /// GNU time reports the largest of a process and all its descendants.
    fn peak_megabytes(&self) -> f64 {
        succeed(&mut self.prepare("backlock", "time -f %M -o .git/peak git"));
        self.repo.read(".git/peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    fn prepare(&self, driver: &str, git: &str) -> Command {
        self.repo.git("checkout -q --force -B merging ann");
        self.repo.write(".git/info/attributes", &format!("*.md merge={driver}\n"));
        self.repo.command(&format!("{git} merge -q --no-edit bob"))
    }
}
