//! A worker takes a task, works on it and says `done`, in the right way or in one of the wrong ones.

use super::oracle::{Hold, Job, Oracle, Progress, Request, Serial, TTL};
use crate::episode::{Episode, Sabotage};
use crate::faults::Fault;
use crate::outcome::Outcome;
use crate::team::Protocol;
use crate::world::Repo;

impl Episode<'_, Oracle> {
    /// Does the next thing in a worker's job.
    pub fn advance(&mut self, who: usize) {
        let Some(job) = self.oracle.jobs[who].clone() else { return self.take(who) };
        let task = &self.oracle.tasks[job.task];
        let is_theirs = task.hold.as_ref().is_some_and(|hold| hold.holder == self.holders[who].name);
        let (is_live, has_commits) = (task.holder(self.minute).is_some(), task.has_commits);
        if !is_theirs || task.progress != Progress::Open {
            return self.walk_away(who);
        }
        if task.is_deleted {
            return self.finish_deleted_task(who, &job);
        }
        match (job.is_committed, self.rng.u8(..20)) {
            (_, 0) if is_live => self.release(who, &job),
            (false, 1) if !has_commits => self.finish_with_no_work(who, &job),
            (false, 2..6) if !has_commits => self.finish_uncommitted(who, &job),
            (false, _) => self.commit_work(who),
            (true, 1..4) => self.land_with_closes(who, &job),
            (true, 10..14) if self.only_sync_writes && job.is_first => self.finish_late(who, &job),
            (true, 4..10) => self.finish_elsewhere(who, &job),
            (true, _) => self.finish(who, &job),
        }
    }

    /// Asks for the best task, or for any one by name.
    fn take(&mut self, who: usize) {
        let repo = self.turn_of(who);
        self.pull_if_files_are_written(&repo);
        let wanted = self
            .rng
            .choice(self.oracle.living(|task| !matches!(task.progress, Progress::HandedIn | Progress::Abandoned)));
        let (serial, name) = if let (Some(serial), 0) = (wanted, self.rng.u8(..3)) {
            let name = self.oracle.tasks[serial].name.clone();
            let acquire = self.command(&repo, &format!("acquire {name}"), &Fault::default());
            if !acquire.succeeded() {
                let task = &self.oracle.tasks[serial];
                let is_free = task.progress == Progress::Open && task.holder(self.minute).is_none();
                let may_be_bound = task.replaces.is_some() || !self.oracle.stray_holders(self.minute).is_empty();
                acquire.exits(3).expect(!is_free || may_be_bound, "a free task to be granted");
                return;
            }
            self.check_grant(serial, &acquire);
            (serial, name)
        } else {
            let next = self.command(&repo, "next --acquire --json", &Fault::default());
            if next.code == Some(3) {
                return;
            }
            (self.check_offer(next.ok()), next.item_id())
        };
        self.grant(serial, &self.holders[who].name.clone());
        let is_first = !self.oracle.tasks[serial].has_commits;
        self.oracle.jobs[who] = Some(Job { task: serial, name, is_committed: false, is_first });
    }

    pub fn grant(&mut self, serial: Serial, holder: &str) {
        let task = &mut self.oracle.tasks[serial];
        (task.progress, task.hold) =
            (Progress::Open, Some(Hold { holder: holder.to_owned(), until: self.minute + TTL }));
    }

    fn write_work(&self, who: usize) -> Repo {
        let (repo, branch) = (self.turn_of(who), &self.holders[who].branch);
        let code: String = ["read", "check", "write"].map(|verb| format!("fn {verb}_{branch}() {{}}\n")).concat();
        repo.write(&format!("src/{branch}.rs"), code);
        repo
    }

    fn commit_work(&mut self, who: usize) {
        self.write_work(who).try_commit("Work").ok();
        let job = self.oracle.jobs[who].as_mut().unwrap();
        (job.is_committed, self.oracle.tasks[job.task].has_commits) = (true, true);
        self.record("work committed", &self.holders[who].branch.clone());
    }

    /// Runs a command on the worker's task. It is typed with the ID that was granted, though that may name another
    /// task by now, or with the present one.
    fn run_on_task(&mut self, who: usize, job: &Job, verb: &str) -> Outcome {
        let (repo, task) = (self.turn_of(who), &self.oracle.tasks[job.task]);
        let (name, is_live) = (task.name.clone(), task.holder(self.minute).is_some());
        if is_live && self.rng.bool() {
            let outcome = self.command(&repo, &format!("{verb} {}", job.name), &Fault::default());
            if outcome.code != Some(2) {
                return outcome;
            }
        }
        if !self.only_sync_writes {
            self.merge_trunk(&repo, None);
        }
        self.command(&repo, &format!("{verb} {name}"), &Fault::default())
    }

    fn release(&mut self, who: usize, job: &Job) {
        self.run_on_task(who, job, "release").ok();
        self.oracle.tasks[job.task].hold = None;
        self.start_afresh(who);
    }

    fn finish(&mut self, who: usize, job: &Job) {
        let verb = if self.sabotage == Some(Sabotage::DoneAtOnce) { "set --status done" } else { "done" };
        let mut done = self.run_on_task(who, job, verb);
        if done.code == Some(2) && done.mentions("--branch") {
            done = self.run_on_task(who, job, &format!("done --branch {}", self.holders[who].branch));
        }
        done.ok();
        self.hand_in(who, job.task);
    }

    /// Says `done` in the clone's checkout of the trunk. It must wait for the worker's branch, or refuse.
    fn finish_elsewhere(&mut self, who: usize, job: &Job) {
        let holder = &self.holders[who];
        let (desk, name) = (self.oracle.desks[holder.clone].by(&holder.name), self.oracle.tasks[job.task].name.clone());
        self.tally.count("done from the wrong checkout");
        let done = self.at_desk(&desk, &format!("done {name}"));
        if done.succeeded() {
            return self.hand_in(who, job.task);
        }
        let may_refuse = self.team.protocol == Protocol::Branch || done.mentions("--branch");
        done.exits(2).expect(may_refuse, "`done` to find the work");
    }

    fn finish_uncommitted(&mut self, who: usize, job: &Job) {
        if !self.only_sync_writes {
            self.merge_trunk(&self.turn_of(who), None);
        }
        let (repo, name) = (self.write_work(who), self.oracle.tasks[job.task].name.clone());
        self.tally.count("done with only uncommitted work");
        let done = self.command(&repo, &format!("done {name}"), &Fault::default());
        assert!(done.code == Some(2), "done without its work, which is not committed{done:?}");
        self.commit_work(who);
    }

    fn finish_with_no_work(&mut self, who: usize, job: &Job) {
        // A merge of the trunk would be a commit of its own.
        if !self.only_sync_writes {
            return self.commit_work(who);
        }
        self.tally.count("done with no work");
        self.run_on_task(who, job, "done").ok();
        self.oracle.tasks[job.task].finish(Progress::SaidDone);
        self.start_afresh(who);
    }

    /// The worker has not noticed that its task is gone. Its `done` must not go to a task that only has the ID now.
    fn finish_deleted_task(&mut self, who: usize, job: &Job) {
        let holder = self.holders[who].name.clone();
        let is_live = self.oracle.tasks[job.task].holder(self.minute).is_some();
        let was_replaced = self.oracle.tasks.iter().any(|task| task.replaces.is_some_and(|old| old.task == job.task));
        if !is_live || was_replaced || !job.is_committed {
            return self.walk_away(who);
        }
        self.record("done for a deleted task", &holder);
        let done = self.command(&self.turn_of(who), &format!("done {}", job.name), &Fault::default());
        if done.succeeded() {
            return self.hand_in(who, job.task);
        }
        done.exits(2);
        self.walk_away(who);
    }

    /// Pushes the branch, with whatever `done` wrote into the files, and opens a request.
    fn hand_in(&mut self, who: usize, serial: Serial) {
        self.oracle.tasks[serial].finish(Progress::HandedIn);
        let request = self.push_request(who, serial);
        self.oracle.requests.push(request);
    }

    fn push_request(&mut self, who: usize, task: Serial) -> Request {
        let repo = self.turn_of(who);
        if !self.only_sync_writes && !repo.git("status --porcelain").is_empty() {
            repo.try_commit("Mark the task").ok();
        }
        repo.git("push -q -u origin HEAD");
        let request = Request { task, branch: self.holders[who].branch.clone(), clone: self.holders[who].clone };
        self.oracle.tasks[task].handed_in_on = Some(request.branch.clone());
        self.start_afresh(who);
        request
    }

    /// The worker never says `done`. The commit that lands its branch closes the task.
    fn land_with_closes(&mut self, who: usize, job: &Job) {
        let request = self.push_request(who, job.task);
        self.land(&request, &format!("Closes {}", self.oracle.tasks[job.task].name));
    }

    /// The branch lands first, and the worker says `done` afterwards.
    fn finish_late(&mut self, who: usize, job: &Job) {
        let request = self.push_request(who, job.task);
        self.land(&request, &format!("Land {}", request.branch));
        self.tally.count("done after the landing");
        let mut done = self.run_on_task(who, job, "done");
        if done.code == Some(2) && done.mentions("--branch") {
            done = self.run_on_task(who, job, &format!("done --branch {}", request.branch));
        }
        done.ok();
        self.oracle.tasks[job.task].hold = None;
    }

    /// The session ends with nothing said, and a new one starts in its worktree.
    fn walk_away(&mut self, who: usize) {
        self.record("job dropped", &self.holders[who].name.clone());
        let holder = &mut self.holders[who];
        holder.name = format!("worker{who}-{}", self.step);
        holder.repo = holder.repo.by(&holder.name);
        self.start_afresh(who);
    }

    fn start_afresh(&mut self, who: usize) {
        self.oracle.jobs[who] = None;
        self.holders[who].branch = format!("work{}", self.step);
        self.turn_of(who)
            .git(&format!("switch -q --discard-changes --no-track -c work{} origin/{}", self.step, self.trunk));
    }
}
