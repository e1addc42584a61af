//! What bears on an item's Status: the ledger's write, whether its work has landed, and what the trunk has done since.

use super::branches::Branch;
use super::gathered::{Gathered, UnplacedWrite};
use super::records::is_caught_up;
use super::trunk::{Mentions, Trunk};
use super::work;
use crate::model::facts::{Facts, Place, StatusWrite, Unlanded};
use crate::model::identity::Name;
use crate::model::record::{Finish, Record, Work};
use crate::model::trunk::Effect;
use crate::values::{Id, Result, Status, Time};

pub struct Reader<'r> {
    pub trunk: &'r Trunk<'r>,
    pub mentions: &'r Mentions,
    pub branches: &'r [Branch],
    pub tip: Option<Id>,
    pub now: Time,
}

impl Reader<'_> {
    /// `name` is the item's in the trunk's files, if they have it.
    pub fn complete(
        &self,
        Gathered { facts, writes, closed_in_file, .. }: &mut Gathered,
        name: impl FnOnce(&Facts) -> Option<Name>,
    ) -> Result<()> {
        if let Some(record) = facts.record.clone() {
            // After a revert, the file's `done` may be that of the earlier work.
            let is_caught_up = facts.trunk_events.iter().all(|event| event.effect != Effect::Reverts)
                && record
                    .status_outcome()
                    .zip(facts.trunk_status())
                    .is_some_and(|(said, status)| is_caught_up(said, status));
            self.add_landing(facts, &work::with_samples(&self.trunk.history, &record)?, is_caught_up)?;
            if !is_caught_up || record.status_outcome().map(|outcome| &outcome.status) == facts.trunk_status() {
                writes.extend(ledger_write(&record, self.now));
            }
        }
        if facts.trunk_events.is_empty()
            && writes.iter().all(|each| facts.trunk_status().is_none_or(|status| *status == each.write.status))
        {
            facts.writes.extend(writes.drain(..).map(|each| each.write));
            return Ok(());
        }
        facts.trunk_events.extend(closed_in_file.map(|closing| self.trunk.event(closing, Effect::Closes)).transpose()?);
        for UnplacedWrite { write, commit, fetched } in writes.iter_mut() {
            let (seen, is_exact) = self.trunk.line.seen(*fetched, write.at)?;
            let fork = commit.map(|commit| self.trunk.line.fork_of(commit)).transpose()?.flatten();
            (write.seen, write.is_seen_exact) = match fork {
                Some(fork) if is_exact => (seen.max(fork), true),
                Some(fork) => (fork, false),
                None => (seen, is_exact),
            };
        }
        let landed = facts.trunk_events.iter().map(|event| event.position);
        let since = writes.iter().map(|each| each.write.seen).chain(landed).min().unwrap_or(0);
        let last = facts.missing.as_ref().map(|missing| (missing.last.name.clone(), missing.removed - 1));
        if let Some((name, until)) = last.or_else(|| Some((name(facts)?, 0))) {
            facts.trunk_events.extend(self.trunk.status_events(&name, since, until)?);
        }
        facts.trunk_events.sort_by_key(|event| event.position);
        // To have the work is not to know that it has landed.
        for event in facts.trunk_events.iter().filter(|event| event.effect != Effect::Lands) {
            for UnplacedWrite { write, commit, fetched } in writes.iter_mut() {
                for known in [*commit, *fetched].into_iter().flatten() {
                    if write.seen < event.position && self.trunk.had_already(known, event.arrival)? {
                        write.seen = event.position;
                    }
                }
            }
        }
        if let Some(missing) = &mut facts.missing {
            missing.is_known_to_ledger =
                writes.iter().any(|each| each.commit.is_none() && each.write.seen >= missing.removed);
        }
        facts.writes.extend(writes.drain(..).map(|each| each.write));
        Ok(())
    }

    fn add_landing(&self, facts: &mut Facts, record: &Record, is_caught_up: bool) -> Result<()> {
        let (repo, Some(finish)) = (self.trunk.history.repo, record.finish()) else { return Ok(()) };
        let Some(first) = finish.versions.first() else {
            facts.trunk_events.extend(self.trunk.landing(self.mentions, record, None)?);
            return Ok(());
        };
        let is_later =
            |arrival: &String| repo.commit_named(arrival).is_ok_and(|commit| commit.committed >= first.authored);
        if is_caught_up && !self.mentions.reverts().any(|revert| is_later(&revert.arrival)) {
            return Ok(());
        }
        let on_branch = self.on_branches(finish)?;
        match self.trunk.landing(self.mentions, record, on_branch.as_deref())? {
            // Work that is to be tested is not done by landing.
            Some(event)
                if event.effect == Effect::Lands
                    && record.status_outcome().is_some_and(|said| said.status == Status::ToBeTested) => {}
            Some(event) => facts.trunk_events.push(event),
            None => {
                let mut is_in_checkout = false;
                if let Some(here) = self.branches.iter().find(|branch| branch.is_current) {
                    for work in finish.versions.iter().chain(on_branch.iter().flatten()) {
                        is_in_checkout = is_in_checkout
                            || here.commits.contains(&work.tip)
                            || work::has_landed(repo, here.tip, work)?;
                    }
                }
                facts.unlanded = Some(Unlanded { has_branch: on_branch.is_some(), is_in_checkout });
            }
        }
        Ok(())
    }

    /// The work with the review fixes that its branches have, or `None` if no branch has it.
    fn on_branches(&self, finish: &Finish) -> Result<Option<Vec<Work>>> {
        let (mut is_there, mut later) = (false, Vec::new());
        for branch in self.branches.iter().filter(|branch| !branch.is_gone) {
            is_there |= finish.versions.iter().any(|work| branch.commits.contains(&work.tip));
            // A branch of another name may be other work, stacked on this.
            if finish.branch.as_ref() == Some(&branch.plain_name)
                && let Some((trunk, last)) = self.tip.zip(finish.versions.last())
            {
                later.extend(work::continuation(&self.trunk.history, trunk, last, branch.tip)?);
            }
        }
        Ok((is_there || !later.is_empty()).then_some(later))
    }
}

fn ledger_write(record: &Record, now: Time) -> Option<UnplacedWrite> {
    let outcome = record.status_outcome()?;
    let write = StatusWrite {
        status: outcome.status.clone(),
        at: outcome.at.or(record.ending.as_ref().map(|ending| ending.at)).unwrap_or(now),
        place: Place::Ledger,
        reopens: outcome.reopened,
        awaits_landing: outcome.status == Status::UnderReview && outcome.finish.is_some(),
        seen: 0,
        is_seen_exact: false,
        replaced: outcome.replaced.clone(),
        expected: outcome.expected.clone(),
        last_commit: None,
    };
    Some(UnplacedWrite { write, commit: None, fetched: outcome.trunk })
}
