//! Which branches `mend` looks at. Merging the trunk into a request for a release branch would put unreleased code
//! there, and git does not record a request's target. So either the caller names a branch, or no other target is left.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::commands::Session;
use crate::git::{Id, Repo, Trunk};
use crate::observe::SYNC_BRANCH;
use crate::system::clock;
use crate::values::{Error, Result, Span, Time};

/// How the message of a mending merge ends.
pub const REASON: &str = "Only backlog files conflicted; backlock merged them.";
/// How long a host may take to move a request's ref after a push to its branch.
const HOST_LAG: Span = Span::minutes(10);

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub tip: Id,
    /// A branch other than the trunk that its request may be aimed at.
    pub other_target: Option<String>,
}

/// The branches of the remote, or with none those of this repository.
fn branches(repo: &Repo, remote: Option<&str>) -> Result<impl Iterator<Item = Branch>> {
    let folder = remote.map_or("refs/heads/".into(), |remote| format!("refs/remotes/{remote}/"));
    let refs = repo.refs(&folder)?.into_iter();
    Ok(refs.map(move |each| Branch { name: each.name[folder.len()..].to_owned(), tip: each.tip, other_target: None }))
}

/// Those that the user has named, as `export` or as `origin/export`.
pub fn named(repo: &Repo, remote: Option<&str>, names: &[String]) -> Result<Vec<Branch>> {
    let all = Vec::from_iter(branches(repo, remote)?);
    let called = |name: &str| all.iter().find(|branch| branch.name == name).cloned();
    let find = |name: &String| {
        called(name).or_else(|| called(name.strip_prefix(remote?)?.strip_prefix('/')?)).ok_or_else(|| {
            Error::usage(format!("{} has no branch `{name}`", remote.unwrap_or("this repository")))
                .hint("Push it first. `git branch -a` lists the branches.")
        })
    };
    names.iter().map(find).process_results(|found| found.unique_by(|branch| branch.name.clone()).collect())
}

struct Candidate {
    branch: Branch,
    has_request: bool,
    /// Its commits that the trunk lacks.
    own: FxHashSet<Id>,
}

/// The remote's branches that have a pull or merge request.
pub fn requested(session: &Session, remote: &str, trunk: &Trunk) -> Result<Vec<Branch>> {
    let (repo, now, mut all) = (session.repo, clock::now()?, Vec::new());
    let request_tips = session.with_remote(remote, |remote| remote.request_tips())?;
    // Each sync replaces its branch with one from the fresh trunk.
    for branch in branches(repo, Some(remote))?.filter(|each| each.name != trunk.branch && each.name != SYNC_BRANCH) {
        let has_request = recent_tips(repo, branch.tip, now).any(|tip| request_tips.contains(&tip));
        let own = repo.commits_between(&[trunk.tip], &[branch.tip])?.into_iter().collect();
        all.push(Candidate { branch, has_request, own });
    }
    let aimed = |each| Ok(Branch { other_target: other_target(repo, trunk, each, &all)?, ..each.branch.clone() });
    all.iter().filter(|each| each.has_request).map(aimed).collect()
}

/// A branch that `request` may have been started from: one whose own commits it builds on, or one without a request
/// that has the commit where it left the trunk. `release/1.0` is both for a hotfix, and neither for work begun later.
fn other_target(repo: &Repo, trunk: &Trunk, request: &Candidate, all: &[Candidate]) -> Result<Option<String>> {
    let Some(fork) = repo.merge_base(request.branch.tip, trunk.tip)? else { return Ok(None) };
    for other in all.iter().filter(|other| !other.own.contains(&request.branch.tip)) {
        if !other.own.is_disjoint(&request.own) || (!other.has_request && repo.is_ancestor(fork, other.branch.tip)?) {
            return Ok(Some(other.branch.name.clone()));
        }
    }
    Ok(None)
}

/// The tips that a host may show for a branch's request: its own, and those before the mends that it has just had. The
/// ref of a closed request never follows, so that branch is soon let be.
fn recent_tips(repo: &Repo, tip: Id, now: Time) -> impl Iterator<Item = Id> {
    std::iter::successors(Some(tip), move |tip| {
        let commit = repo.commit(*tip).ok()?;
        let is_fresh_mend = commit.message.trim_end().ends_with(REASON) && now - commit.committed < HOST_LAG;
        if is_fresh_mend { commit.parents.first().copied() } else { None }
    })
}
