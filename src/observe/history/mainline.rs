//! The commits that the trunk has stood at, one after another, and what each brought to it.
//!
//! Those are first parents, except where someone merged the trunk into their own work and pushed the result, as after a
//! `git pull`. The graph is the same either way, so only the merge's subject tells.

use super::History;
use crate::git::{Commit, Id};
use crate::values::Result;

impl History<'_> {
    /// Where the trunk stood before it came to this commit.
    pub fn trunk_before(&self, commit: &Commit) -> Option<Id> {
        match commit.parents[..] {
            [_, merged] if merges(&commit.message, self.trunk_name()) => Some(merged),
            _ => commit.parents.first().copied(),
        }
    }

    pub fn trunk_name(&self) -> &str {
        let find = || self.settings.find_trunk(self.repo).ok().flatten().map(|trunk| trunk.branch);
        self.trunk_name.get_or_init(|| find().unwrap_or_default())
    }

    /// Newest first. It ends early at a commit that cannot be read.
    pub fn mainline(&self, tip: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(tip), |id| self.trunk_before(&*self.repo.commit(*id).ok()?))
    }

    /// The history of `tip` as far as it is wanted, in the order in which the trunk got it. Each commit comes with the
    /// merge that brought it, or else with itself.
    pub fn arrivals(&self, tip: Id, is_wanted: impl Fn(&Id) -> bool) -> Result<Vec<(Id, Id)>> {
        let mut line: Vec<Id> = self.mainline(tip).take_while(&is_wanted).collect();
        line.reverse();
        // What a merge brought lies just before it.
        let (commits, mut next) = (self.repo.parents_first(&line, is_wanted)?, 0);
        let with_arrival = |id| {
            let arrival = line[next];
            next += usize::from(id == arrival);
            (id, arrival)
        };
        Ok(commits.into_iter().map(with_arrival).collect())
    }
}

/// Whether this is the message that git or a host writes for a merge of `branch` into something else.
fn merges(message: &str, branch: &str) -> bool {
    let quoted = |start: &str| message.strip_prefix(start)?.split_once('\'');
    if let Some((name, _)) = quoted("Merge remote-tracking branch '") {
        return name.trim_start_matches("refs/remotes/").split_once('/').is_some_and(|(_, name)| name == branch);
    }
    // GitLab quotes the target too, when it lands a request from a fork's branch of that name.
    quoted("Merge branch '").is_some_and(|(name, rest)| name == branch && !rest.starts_with(" into '"))
        || message.starts_with(&format!("Merged {branch} into "))
}

#[cfg(test)]
mod tests {
    use super::merges;

    #[test]
    fn a_merge_of_the_trunk_is_told_from_a_merge_into_it() {
        for of_it in [
            "Merge branch 'main' of example.org:shop/api",
            "Merge branch 'main' into export",
            "Merge remote-tracking branch 'origin/main'",
            "Merge remote-tracking branch 'refs/remotes/upstream/main' into export",
            "Merged main into export",
        ] {
            assert!(merges(of_it, "main"), "{of_it}");
        }
        for into_it in [
            "Merge branch 'export' into main",
            "Merge branch 'export' of example.org:shop/api",
            "Merge remote-tracking branch 'origin/fix/main'",
            "Merge branch 'main' into 'main'",
            "Merge pull request #7 from ann/main",
        ] {
            assert!(!merges(into_it, "main"), "{into_it}");
        }
    }
}
