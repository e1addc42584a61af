//! What becomes of work that was handed in: it is reviewed, and it lands or is closed unmerged.

use super::files::{FOLDER, Plan};
use super::oracle::{Landing, Oracle, Progress, Request, Serial};
use crate::episode::{Episode, Sabotage};
use crate::host::Button;
use crate::team::{LOCK_REF, Protocol};
use crate::world::Repo;

impl Episode<'_, Oracle> {
    /// Does something about one of the open requests, of which there must be one.
    pub fn review(&mut self) {
        let at = self.rng.usize(..self.oracle.requests.len());
        let request = self.oracle.requests[at].clone();
        let task = &self.oracle.tasks[request.task];
        let is_waiting = !task.is_deleted && task.progress == Progress::HandedIn;
        // Git would bring a branch's edit of a deleted task back, or merge it into the lines that stand there now.
        let is_obsolete = task.is_deleted && !self.only_sync_writes;
        match self.rng.u8(..20) {
            0..4 if is_waiting => return self.approve(&request),
            4 | 5 if is_waiting && self.only_sync_writes => return self.set_status(request.task, "ready"),
            6 => self.close_unmerged(&request),
            _ if is_obsolete => self.close_unmerged(&request),
            _ => self.land(&request, &format!("Land {}", request.branch)),
        }
        self.oracle.requests.remove(at);
    }

    /// A reviewer in the other clone says `done` on the trunk, which must not shorten the wait.
    fn approve(&mut self, request: &Request) {
        let desk = self.oracle.desks[1 - request.clone].clone();
        self.tally.count("done by a reviewer");
        let done = self.at_desk(&desk, &format!("done {}", self.oracle.tasks[request.task].name));
        let may_refuse = self.team.protocol == Protocol::Branch || done.mentions("--branch");
        done.expect(done.succeeded() || (done.code == Some(2) && may_refuse), "`done` to wait for the work");
    }

    pub fn land(&mut self, request: &Request, message: &str) {
        // A fast-forward has no message of its own.
        let buttons = if message.starts_with("Closes") { &Button::ALL[1..] } else { &Button::ALL };
        let (button, branch) = (*self.rng.choice(buttons).unwrap(), &request.branch);
        // The host has no merge driver, so a branch that edits the plan is brought up to date first.
        if !self.only_sync_writes || !self.press(button, branch, message.to_owned()) {
            let desk = self.oracle.desks[request.clone].clone();
            desk.git(&format!("switch -q {branch}"));
            self.merge_trunk(&desk, Some(request.task));
            desk.git("push -q origin HEAD");
            desk.git("switch -q -");
            assert!(self.press(button, branch, message.to_owned()), "the merge button fails on {branch}");
        }
        self.record(&format!("landed by {button:?}"), &format!("{branch}: {message}"));
        let task = &mut self.oracle.tasks[request.task];
        if task.handed_in_on.as_ref() == Some(branch) {
            // Only a `Closes` ends a lock. Someone may be reworking what was sent back, and has now landed all the same.
            let reworker = if message.starts_with("Closes") { None } else { task.hold.take() };
            task.finish(Progress::Landed);
            task.hold = reworker;
            let commit = self.team.remote.git(&format!("rev-parse {}", self.trunk));
            task.landings.push(Landing { commit, branch: branch.clone() });
        }
        if self.rng.bool() {
            self.team.remote.git(&format!("branch -D {branch}"));
        }
        if self.sabotage == Some(Sabotage::RecordsLost) {
            let found = self.team.remote.try_git(&format!("grep -l '^Work-Branch: {branch}$' {LOCK_REF}")).stdout;
            for (_, record) in found.lines().filter_map(|line| line.split_once(':')) {
                self.commit_on_host(LOCK_REF, "Edit", record, [].into());
            }
        }
    }

    /// Takes a task's code off the trunk again, in a commit that names its one landing.
    pub fn revert(&mut self) {
        let mut landed = self.oracle.living(|task| task.progress == Progress::Landed && task.landings.len() == 1);
        landed.retain(|&serial| self.oracle.requests.iter().all(|request| request.task != serial));
        let Some(serial) = self.rng.choice(landed) else { return };
        let task = &mut self.oracle.tasks[serial];
        let Landing { commit, branch } = task.landings.remove(0);
        task.progress = Progress::Open;
        self.record("landings reverted", &branch);
        let message = format!("Revert {branch}\n\nThis reverts commit {commit}.");
        self.commit_on_host(&format!("refs/heads/{}", self.trunk), &message, &format!("src/{branch}.rs"), [].into());
    }

    fn close_unmerged(&mut self, request: &Request) {
        self.record("closed unmerged", &request.branch);
        for repo in [&self.team.remote, &self.oracle.desks[request.clone]] {
            repo.git(&format!("branch -D {}", request.branch));
        }
        let task = &mut self.oracle.tasks[request.task];
        if task.progress == Progress::HandedIn {
            task.progress = Progress::Abandoned;
        }
        let heirs = self.oracle.tasks.iter_mut().filter_map(|task| task.replaces.as_mut());
        heirs.filter(|old| old.task == request.task).for_each(|old| old.had_work = false);
    }

    /// Merges the trunk into the present branch. At a conflict, a person takes the trunk's plan and makes the
    /// branch's own change to it again: a tick for the task that it finished.
    pub fn merge_trunk(&mut self, repo: &Repo, finished: Option<Serial>) {
        let merge = repo.try_git(&format!("pull -q --no-rebase --no-edit origin {}", self.trunk));
        if merge.succeeded() {
            return;
        }
        merge.expect(!repo.git("ls-files --unmerged").is_empty(), "a conflict in a merge that stopped");
        self.record("conflict settled by hand", "");
        let mut plan = Plan::read(self.oracle.shape, repo, &format!("origin/{}", self.trunk));
        if let Some(at) = finished.and_then(|serial| plan.position(&self.oracle.tasks[serial].title.text())) {
            plan.tick(at);
        }
        std::fs::remove_dir_all(repo.path(FOLDER)).unwrap();
        for (path, text) in plan.files() {
            repo.write(&path, text);
        }
        repo.commit("Merge the trunk");
    }
}
