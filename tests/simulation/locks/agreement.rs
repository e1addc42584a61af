//! `status`, `log`, the merge and `lost-lock` name one holder. They are asked in a clone that only looks on.

use std::collections::BTreeSet;

use super::editing::Side;
use super::escapes::Escape;
use super::invariants::minute_of;
use super::promises::Promises;
use crate::backlog::{FILE, field, has_markers};
use crate::episode::Episode;
use crate::team::Protocol;

const NOBODY: &str = "nobody";

impl Episode<'_, Promises> {
    /// The onlooker must have fetched.
    pub fn check_one_holder(&mut self, id: &str) {
        self.onlooker.at(&self.time_at(self.minute));
        let status = self.onlooker.backlock("status --offline --json").ok().json();
        let item = status["items"].as_array().unwrap().iter().find(|item| item["id"] == id);
        let live = item.map(|item| &item["lock"]).filter(|lock| lock["live"] == true);
        let holder = live.map_or(NOBODY, |lock| lock["holder"].as_str().unwrap());
        let agrees = |who: &str, named: &str| {
            assert!(named == holder, "two answers for {id}: status names {holder}, and {who} names {named}");
        };

        let log = self.onlooker.backlock(&format!("log {id} --offline --timeline --json"));
        // A lock that a fast clock took over early and gave up stands again on its branch, but no merge reads a clock.
        let is_given_up_early = |event: &String| {
            let mut words = event.strip_prefix("takeover ").into_iter().flat_map(|rest| rest.split(' '));
            words.next().is_some_and(|at| minute_of(at) > self.minute) && words.next() != Some(holder)
        };
        let events = log.rows("events", &["kind", "at", "holder"]);
        if self.team.protocol == Protocol::Branch && events.iter().any(is_given_up_early) {
            return self.record(&Escape::EarlyTakeover.name(), id);
        }
        // Of racers that are both still live, the first has the item.
        let first =
            log.rows("holds", &["end", "from", "holder"]).into_iter().filter(|hold| hold.starts_with("live ")).min();
        let in_log = first.as_ref().and_then(|hold| hold.rsplit(' ').next()).unwrap_or(NOBODY);
        // Its release of a lock that it alone sees expired reads as an early sweep, which ends nothing.
        let is_fast = self.holders.iter().any(|each| each.is_fast() && each.name == in_log);
        let may_be_swept = is_fast && self.has_named_end(id, in_log);
        if may_be_swept && in_log != holder {
            return self.record(&Escape::EarlySweepInLog.name(), id);
        }
        agrees("log", in_log);

        let branches = self.branches_that_lock(id);
        let mut askers = Vec::new();
        if self.team.protocol == Protocol::Branch {
            match self.holder_after_merging(id, &branches) {
                // An end on a branch that never had the lock changes no line, so git has nothing to merge.
                Some(named) if holder == NOBODY && named != NOBODY && self.has_named_end(id, &named) => {
                    self.record(&Escape::EndedElsewhere.name(), id)
                }
                // Nor does a commit that closes the item.
                Some(named) if holder == NOBODY && named != NOBODY && self.oracle.closed_by_commit.contains(id) => {
                    self.record(&Escape::ClosedByCommit.name(), id)
                }
                Some(named) if named == NOBODY && holder != NOBODY && may_be_swept => {
                    self.record(&Escape::EarlySweepInMerge.name(), id)
                }
                Some(named) => agrees(&format!("the merge of {branches:?}"), &named),
                None => self.record(&Escape::LeftOpenByMerge.name(), id),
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

    fn has_named_end(&self, id: &str, holder: &str) -> bool {
        let ends = self.onlooker.git(&format!("log --remotes --format=%B '--grep=Backlock-Ended: {id} {holder}@'"));
        let ended = format!("Backlock-Ended: {id} {holder}@");
        ends.split(&ended).skip(1).any(|expiry| minute_of(expiry) > self.minute)
    }

    fn live_holder(&self, text: &str, id: &str) -> Option<String> {
        let (holder, expiry) = text.contains(&format!("### {id}")).then(|| field(text, id, "Lock"))?.split_once('@')?;
        (minute_of(expiry) > self.minute).then(|| holder.to_owned())
    }

    /// `None` if a merge leaves the item's own fields in conflict, or finds its work done.
    fn holder_after_merging(&self, id: &str, branches: &[String]) -> Option<String> {
        let repo = &self.onlooker;
        repo.git("checkout -q --detach origin/main");
        let is_settled = branches.iter().all(|branch| {
            let merge = repo.try_git(&format!("-c core.hooksPath=none merge -q --no-edit {branch}"));
            if merge.succeeded() {
                return true;
            }
            merge.expect(has_markers(&repo.backlogs()) || merge.mentions("CONFLICT"), "a conflict");
            let conflicts = repo.settle(Side::Ours);
            repo.commit("Merge");
            !conflicts.iter().flatten().any(|disputed| disputed == id)
        });
        let holder = self.live_holder(&repo.backlogs(), id).unwrap_or(NOBODY.to_owned());
        let merged = repo.backlogs();
        let is_done = merged.contains(&format!("### {id}")) && field(&merged, id, "Status") == "done";
        repo.git("checkout -q main");
        // Work that a merge finds done ends a reviewer's hold, or that of someone who has reopened it elsewhere.
        (is_settled && !is_done).then_some(holder)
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
