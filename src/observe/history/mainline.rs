//! The commits that the trunk has stood at, one after another, and what each brought to it.
//!
//! Those are first parents, except where someone merged the trunk into their own work and pushed the result, as after a
//! `git pull`. The graph is the same either way, so only the merge's subject tells.

use super::History;
use crate::git::{Commit, Id, USUAL_TRUNKS};
use crate::values::Result;

impl History<'_> {
    /// Where the trunk stood before it came to this commit.
    pub fn trunk_before(&self, commit: &Commit) -> Option<Id> {
        match commit.parents[..] {
            [_, merged] if merges(&commit.message, self.trunk_name(), |source| self.is_teams(source)) => Some(merged),
            _ => commit.parents.first().copied(),
        }
    }

    /// Whether a remote's name or URL in a merge's subject is the team's repository, and not a contributor's fork. Clones
    /// spell its URL in many ways, which agree in their last two parts.
    fn is_teams(&self, source: &str) -> bool {
        let end = |url: &str| {
            url.trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':'])
                .take(2)
                .collect::<String>()
                .to_lowercase()
        };
        let remote = self.settings.find_remote(self.repo).ok().flatten();
        let url = remote.as_ref().and_then(|remote| self.repo.config(&format!("remote.{remote}.url")));
        match source.contains(['/', ':']) {
            true => url.is_none_or(|url| end(&url) == end(source)),
            false => matches!(source, "origin" | "upstream") || remote.as_deref() == Some(source),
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

/// Whether this is the message that git or a host writes for a merge of the trunk into something else. The trunk is
/// `branch` now, and may have had one of the usual names then, as before `master` became `main`.
fn merges(message: &str, branch: &str, is_teams: impl Fn(&str) -> bool) -> bool {
    let subject = message.lines().next().unwrap_or_default();
    let is_elsewhere = match subject.rsplit_once(" into ") {
        Some((_, target)) => target != branch && !USUAL_TRUNKS.contains(&target),
        None => subject.contains("' of "),
    };
    merges_named(subject, branch, &is_teams)
        || (is_elsewhere && USUAL_TRUNKS.iter().any(|former| merges_named(subject, former, &is_teams)))
}

fn merges_named(subject: &str, branch: &str, is_teams: &dyn Fn(&str) -> bool) -> bool {
    let quoted = |start: &str| subject.strip_prefix(start)?.split_once('\'');
    // Git names the target unless that is the main branch, and whatever is merged into other work is not landing.
    let is_trunk = |source: &str, rest: &str| {
        is_teams(source) || rest.rsplit_once(" into ").is_some_and(|(_, target)| target != branch)
    };
    if let Some((name, rest)) = quoted("Merge remote-tracking branch '") {
        let name = name.trim_start_matches("refs/remotes/").split_once('/');
        return name.is_some_and(|(remote, name)| name == branch && is_trunk(remote, rest));
    }
    match quoted("Merge branch '").filter(|(name, _)| *name == branch) {
        Some((_, rest)) => match rest.strip_prefix(" of ") {
            Some(from) => is_trunk(from.rsplit_once(" into ").map_or(from, |(url, _)| url), rest),
            // GitLab quotes the target too, when it lands a request from a fork's branch of that name.
            None => !rest.starts_with(" into '"),
        },
        None => subject.starts_with(&format!("Merged {branch} into ")),
    }
}

#[cfg(test)]
mod tests {
    use super::merges;

    #[test]
    fn a_merge_of_the_trunk_is_told_from_a_merge_into_it() {
        let is_teams = |source: &str| ["origin", "upstream", "example.org:shop/api"].contains(&source);
        for of_it in [
            "Merge branch 'main' of example.org:shop/api",
            "Merge branch 'main' into export",
            "Merge remote-tracking branch 'origin/main'",
            "Merge remote-tracking branch 'refs/remotes/upstream/main' into export",
            "Merged main into export",
            "Merge branch 'master' of example.org:shop/api",
            "Merge branch 'master' into export",
        ] {
            assert!(merges(of_it, "main", is_teams), "{of_it}");
        }
        for into_it in [
            "Merge branch 'export' into main",
            "Merge branch 'master' into main",
            "Merge branch 'master'",
            "Merge branch 'export' of example.org:shop/api",
            "Merge remote-tracking branch 'origin/fix/main'",
            "Merge branch 'main' into 'main'",
            "Merge remote-tracking branch 'contributor/main'",
            "Merge branch 'main' of example.org:contributor/api",
            "Merge pull request #7 from ann/main",
        ] {
            assert!(!merges(into_it, "main", is_teams), "{into_it}");
        }
    }
}
