//! The commands of whoever looks after the plan: `sync`, `new` and `set`.

use super::checks::orphans;
use super::oracle::{Oracle, Progress, Serial};
use crate::episode::Episode;
use crate::faults::Fault;
use crate::outcome::Outcome;
use crate::team::LOCK_REF;
use crate::world::Repo;

impl Episode<'_, Oracle> {
    /// Where commands write into the checkout's own files, people bring those up to date first.
    pub fn pull_if_files_are_written(&self, repo: &Repo) {
        if !self.only_sync_writes {
            repo.git(&format!("pull -q --ff-only origin {}", self.trunk));
        }
    }

    /// Runs a command in a checkout of the trunk. What it writes there without committing is thrown away.
    pub fn at_desk(&mut self, desk: &Repo, args: &str) -> Outcome {
        self.pull_if_files_are_written(desk);
        let outcome = self.command(desk, args, &Fault::default());
        if !self.only_sync_writes {
            desk.git("reset -q --hard");
        }
        outcome
    }

    fn some_desk(&mut self) -> Repo {
        self.rng.choice(&self.oracle.desks).unwrap().clone()
    }

    pub fn sync(&mut self) {
        let (desk, fault) = (self.some_desk(), Fault::random(&mut self.rng));
        let sync = self.command(&desk, "sync --push", &fault);
        sync.expect(matches!(sync.code, None | Some(0)), "`sync` to succeed");
    }

    /// The host drops the lock ref, or brings back an old state of it. A clone with a copy grants nothing, and restores it.
    pub fn lose_ledger(&mut self) {
        let (desk, remote) = (self.some_desk(), self.team.remote.clone());
        let history = remote.try_git(&format!("rev-list --first-parent {LOCK_REF}")).stdout;
        let Some(back) = self.rng.choice(1..history.lines().count().min(6) + 1) else { return };
        desk.backlock("status").ok();
        let (kind, change) = match history.lines().nth(back).filter(|_| self.rng.bool()) {
            Some(old) => ("ledgers rewound", format!("{LOCK_REF} {old}")),
            None => ("ledgers dropped", format!("-d {LOCK_REF}")),
        };
        remote.git(&format!("update-ref {change}"));
        self.record(kind, &change);
        desk.backlock("next --acquire").exits(2);
        self.check_statuses();
        desk.backlock("restore").ok();
    }

    /// The host makes a new branch the default. The old one is deleted, or stays behind. No clone's `origin/HEAD` is told.
    pub fn change_default_branch(&mut self) {
        let next = ["main", "master", "trunk"].into_iter().skip_while(|name| *name != self.trunk).nth(1);
        let (new, how) = (next.unwrap_or("main").to_owned(), if self.rng.bool() { "--move" } else { "--copy" });
        self.team.remote.git(&format!("branch --force {how} {} {new}", self.trunk));
        self.team.remote.git(&format!("symbolic-ref HEAD refs/heads/{new}"));
        self.record("default branches changed", &format!("{how} {new}"));
        for desk in &self.oracle.desks {
            desk.git("fetch -q");
            if !self.only_sync_writes {
                desk.git(&format!("switch -q {new}"));
            }
        }
        self.trunk = new;
    }

    /// Files a task, which only the ledger has until the next `sync`.
    pub fn file_task(&mut self) {
        let (plan, title) = (self.trunk_plan(), self.oracle.new_title(&mut self.rng));
        let list = plan.list_path(&self.rng.choice(&plan.entries).unwrap().area);
        let (serial, desk) = (self.oracle.add(title, &mut self.rng), self.some_desk());
        let task = &self.oracle.tasks[serial];
        let body = if plan.shape.has_bodies() { format!("--body '{}'", task.body) } else { String::new() };
        self.at_desk(&desk, &format!("new '{}' --file {list} --status ready {body}", task.title.text())).ok();
    }

    /// A person calls a free task done, or reopens one that has no request open.
    pub fn overrule(&mut self) {
        let mut free = self.oracle.living(|task| task.holder(self.minute).is_none());
        free.retain(|&serial| self.oracle.requests.iter().all(|request| request.task != serial));
        if let Some(serial) = self.rng.choice(free) {
            self.set_status(
                serial,
                if self.oracle.tasks[serial].progress == Progress::Open { "done" } else { "ready" },
            );
        }
    }

    pub fn set_status(&mut self, serial: Serial, status: &str) {
        let desk = self.some_desk();
        let set = self.at_desk(&desk, &format!("set {} --status {status}", self.oracle.tasks[serial].name));
        if set.code == Some(3) && !self.oracle.stray_holders(self.minute).is_empty() {
            return;
        }
        set.ok();
        self.oracle.tasks[serial].finish(if status == "done" { Progress::SaidDone } else { Progress::Open });
    }

    /// A person says of every orphan that its task is gone for good.
    pub fn answer_orphans(&mut self) {
        let desk = self.some_desk();
        // An answer may free an ID such as `T001~2` for the next orphan, so the last is answered first.
        for id in orphans(&self.at_desk(&desk, "status --json")).into_iter().rev() {
            self.tally.count("orphans answered");
            let set = self.at_desk(&desk, &format!("set {id} --status rejected"));
            let may_be_held = !self.oracle.stray_holders(self.minute).is_empty();
            set.expect(set.succeeded() || (set.code == Some(3) && may_be_held), "an orphan to take an answer");
        }
        for task in &mut self.oracle.tasks {
            task.replaces.iter_mut().for_each(|old| old.had_work = false);
        }
        // Their workers are told.
        for job in self.oracle.jobs.iter_mut().flatten().filter(|job| self.oracle.tasks[job.task].is_deleted) {
            job.is_committed = false;
        }
    }
}
