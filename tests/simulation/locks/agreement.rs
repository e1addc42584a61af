//! `status`, `log`, the merge and `lost-lock` name one holder. They are asked in a clone that only looks on.

use std::collections::BTreeSet;

use super::editing::Side;
use super::escapes::Escape;
use super::invariants::minute_of;
use super::promises::Promises;
use crate::backlog::{FILE, field, has_markers};
use crate::episode::{Episode, MOST_SKEW};
use crate::team::Protocol;

const NOBODY: &str = "nobody";

/// What merging every branch that locks an item makes of it.
enum Merged {
    HeldBy(String),
    /// The merge lands finished work, which ends any hold, such as a reviewer's.
    Done,
    /// The merge stops, with two versions of the Lock for a person to choose from.
    Disputed,
}

impl Episode<'_, Promises> {
    /// The onlooker must have fetched.
    pub fn check_one_holder(&mut self, id: &str) {
        self.onlooker.at(&self.time_at(self.minute));
        let holder = self.holder_in_status(id);
        let agrees = |who: &str, named: &str| {
            assert!(named == holder, "two answers for {id}: status names {holder}, and {who} names {named}");
        };

        let log = self.onlooker.backlock(&format!("log {id} --offline --timeline --json"));
        // Of racers that are both still live, the first has the item.
        let first =
            log.rows("holds", &["end", "from", "holder"]).into_iter().filter(|hold| hold.starts_with("live ")).min();
        let in_log = first.as_ref().and_then(|hold| hold.rsplit(' ').next()).unwrap_or(NOBODY);
        agrees("log", in_log);

        let branches = self.branches_that_lock(id);
        let mut askers = Vec::new();
        if self.team.protocol == Protocol::Branch {
            match self.merge_all(id, &branches) {
                Merged::Disputed => self.record(&Escape::LockInConflict.name(), id),
                Merged::Done => self.tally.count("holds ended by a merged `done`"),
                Merged::HeldBy(named) if named != holder && self.fast_clock_has_ended_a_hold(id) => {
                    return self.record(&Escape::FastClock.name(), id);
                }
                Merged::HeldBy(named) => agrees(&format!("the merge of {branches:?}"), &named),
            }
            askers.extend(branches.iter().filter_map(|branch| {
                Some((self.live_holder(&self.onlooker.git(&format!("show {branch}:{FILE}")), id)?, branch.as_str()))
            }));
        } else {
            askers.extend(log.rows("holds", &["holder"]).into_iter().rev().take(2).map(|last| (last, "main")));
        }
        for (asker, branch) in askers.into_iter().filter(|_| holder != NOBODY) {
            match self.rival_in_warning(id, &asker, branch) {
                Some(rival) => agrees(&format!("lost-lock, to {asker} on {branch},"), &rival),
                // The ledger keeps only the last end, and whoever gave the item up needs no warning.
                None if self.team.protocol == Protocol::Shared => {}
                None => agrees(&format!("lost-lock, silent on {branch},"), &asker),
            }
        }
        self.tally.count("holder compared");
    }

    /// The published branches with lock commits for the item that the trunk lacks, in any order.
    fn branches_that_lock(&mut self, id: &str) -> Vec<String> {
        let sources = self.onlooker.git(&format!("log --format=%S --remotes ^origin/main '--grep=^Lock .*: {id}'"));
        let mut branches = Vec::from_iter(sources.lines().map(str::to_owned).collect::<BTreeSet<_>>());
        self.rng.shuffle(&mut branches);
        branches
    }

    fn holder_in_status(&self, id: &str) -> String {
        let status = self.onlooker.backlock("status --offline --json").ok().json();
        let item = status["items"].as_array().unwrap().iter().find(|item| item["id"] == id);
        let live = item.map(|item| &item["lock"]).filter(|lock| lock["live"] == true);
        live.map_or(NOBODY, |lock| lock["holder"].as_str().unwrap()).to_owned()
    }

    /// True if a commit ends a hold on the item, and is dated further ahead than any clock but the fast one.
    fn fast_clock_has_ended_a_hold(&self, id: &str) -> bool {
        let dates = self.onlooker.git(&format!("log --remotes --format=%aI '--grep=Backlock-Ended: {id} '"));
        dates.lines().any(|date| minute_of(date) > self.minute + MOST_SKEW)
    }

    /// True if a commit says that this holder's lock is over, by naming the hold or by closing the item.
    fn has_ended_in_words(&self, id: &str, holder: &str) -> bool {
        let ended = format!("Backlock-Ended: {id} {holder}@");
        let ends = self.onlooker.git(&format!("log --remotes --format=%B '--grep={ended}'"));
        self.oracle.closed_by_commit.contains(id) || ends.split(&ended).skip(1).any(|end| minute_of(end) > self.minute)
    }

    fn live_holder(&self, text: &str, id: &str) -> Option<String> {
        let (holder, expiry) = text.contains(&format!("### {id}")).then(|| field(text, id, "Lock"))?.split_once('@')?;
        (minute_of(expiry) > self.minute).then(|| holder.to_owned())
    }

    /// Merges the branches into a copy of the trunk, with the driver.
    fn merge_all(&self, id: &str, branches: &[String]) -> Merged {
        let repo = &self.onlooker;
        repo.git("checkout -q --detach origin/main");
        let is_settled = branches.iter().all(|branch| {
            let merge = repo.try_git(&format!("-c core.hooksPath=none merge -q --no-edit {branch}"));
            if merge.succeeded() {
                return true;
            }
            let text = repo.backlogs();
            merge.expect(has_markers(&text) || merge.mentions("CONFLICT"), "a conflict");
            repo.settle(Side::Ours);
            repo.commit("Merge");
            locks_written(&text, id).len() <= 1
        });
        let merged = repo.backlogs();
        let result = match self.live_holder(&merged, id) {
            _ if !is_settled => Merged::Disputed,
            None if merged.contains(&format!("### {id}")) && field(&merged, id, "Status") == "done" => Merged::Done,
            // Such an end changes no line, so git had nothing to merge. The line left over must count for nothing.
            Some(named) if self.has_ended_in_words(id, &named) => Merged::HeldBy(self.holder_once_landed(id)),
            named => Merged::HeldBy(named.unwrap_or(NOBODY.to_owned())),
        };
        repo.git("checkout -q main");
        result
    }

    /// Whom `status` names if the onlooker's merge is the trunk.
    fn holder_once_landed(&self, id: &str) -> String {
        let trunk = self.onlooker.git("rev-parse origin/main");
        self.onlooker.git("update-ref refs/remotes/origin/main HEAD");
        let holder = self.holder_in_status(id);
        self.onlooker.git(&format!("update-ref refs/remotes/origin/main {trunk}"));
        holder
    }

    /// Whom `lost-lock` names if `asker` pushes the branch.
    fn rival_in_warning(&self, id: &str, asker: &str, branch: &str) -> Option<String> {
        let push = self.onlooker.by(asker).try_git(&format!("push --dry-run origin {branch}:refs/heads/probe"));
        let (_, warning) = push.ok().stderr.split_once(&format!("your lock on {id} "))?;
        let warning = warning.lines().next()?;
        let (_, rest) = warning.split_once("has gone to ").or(warning.split_once("overlaps that of "))?;
        Some(rest.split(',').next()?.to_owned())
    }
}

/// The different Lock rows under the item's heading, on either side of any conflict.
fn locks_written<'a>(text: &'a str, id: &str) -> BTreeSet<&'a str> {
    let copies = text.split("### ").filter(|section| section.starts_with(id));
    copies.flat_map(str::lines).filter(|line| line.starts_with("| Lock ")).collect()
}
