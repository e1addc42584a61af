//! Which branches `mend` looks at. Merging the trunk into a request for a release branch would put unreleased code
//! there, and git does not record a request's target. So either the caller names a branch, or no other target is left.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::commands::Session;
use crate::git::{Id, Ref, Repo, Trunk};
use crate::observe::SYNC_BRANCH;
use crate::system::clock;
use crate::values::{Error, Result, Span, Time};

/// How the message of a mending merge ends.
pub const REASON: &str = "Only backlog files conflicted; backlock merged them.";
/// How long a host may take to move a request's ref after a push to its branch.
const HOST_LAG: Span = Span::minutes(10);

pub struct Branch {
    pub name: String,
    pub tip: Id,
    /// A branch other than the trunk that its request may be aimed at.
    pub other_target: Option<String>,
}

/// The branches of the remote, or with none of this repository, that the user has named.
pub fn named(repo: &Repo, remote: Option<&str>, names: &[String]) -> Result<Vec<Branch>> {
    let all = repo.refs(&remote.map_or("refs/heads/".into(), |remote| format!("refs/remotes/{remote}/")))?;
    let find = |name: &String| {
        let exact = all.iter().find(|each| name_on(remote, each) == name);
        let known = exact.or_else(|| all.iter().find(|each| each.short_name() == name)).ok_or_else(|| {
            Error::usage(format!("{} has no branch `{name}`", remote.unwrap_or("this repository")))
                .hint("Push it first. `git branch -a` lists the branches.")
        })?;
        Ok(Branch { name: name_on(remote, known).to_owned(), tip: known.tip, other_target: None })
    };
    names.iter().map(find).process_results(|found| found.unique_by(|branch| branch.name.clone()).collect())
}

/// `main` for `origin/main`. The remote's own name may have a slash in it.
fn name_on<'a>(remote: Option<&str>, branch: &'a Ref) -> &'a str {
    &branch.short_name()[remote.map_or(0, |remote| remote.len() + 1)..]
}

struct Candidate<'a> {
    name: &'a str,
    tip: Id,
    has_request: bool,
    /// Its commits that the trunk lacks.
    own: FxHashSet<Id>,
}

/// The remote's branches that have a pull or merge request.
pub fn requested(session: &Session, remote: &str, trunk: &Trunk) -> Result<Vec<Branch>> {
    let (repo, now) = (session.repo, clock::now()?);
    let request_tips = session.with_remote(remote, |remote| remote.request_tips())?;
    let (refs, mut all) = (repo.refs(&format!("refs/remotes/{remote}/"))?, Vec::new());
    for each in &refs {
        let name = name_on(Some(remote), each);
        // Each sync replaces its branch with one from the fresh trunk.
        if name != trunk.branch && name != SYNC_BRANCH {
            let has_request = recent_tips(repo, each.tip, now).any(|tip| request_tips.contains(&tip));
            let own = repo.commits_between(&[trunk.tip], &[each.tip])?.into_iter().collect();
            all.push(Candidate { name, tip: each.tip, has_request, own });
        }
    }
    let branch = |each: &Candidate| {
        Ok(Branch { name: each.name.to_owned(), tip: each.tip, other_target: other_target(repo, trunk, each, &all)? })
    };
    all.iter().filter(|each| each.has_request).map(branch).collect()
}

/// A branch that `request` may have been started from: one whose own commits it builds on, or one without a request
/// that has the commit where it left the trunk. `release/1.0` is both for a hotfix, and neither for work begun later.
fn other_target(repo: &Repo, trunk: &Trunk, request: &Candidate, all: &[Candidate]) -> Result<Option<String>> {
    let Some(fork) = repo.merge_base(request.tip, trunk.tip)? else { return Ok(None) };
    for other in all.iter().filter(|other| !other.own.contains(&request.tip)) {
        if !other.own.is_disjoint(&request.own) || (!other.has_request && repo.is_ancestor(fork, other.tip)?) {
            return Ok(Some(other.name.to_owned()));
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
