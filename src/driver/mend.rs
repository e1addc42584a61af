//! `mend`: merging the trunk into the branches that a host cannot merge for want of the driver. Nothing is checked out,
//! no local branch moves, and nothing is taken from a branch but its files.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::requests::{self, Branch, REASON};
use super::{CommitMerge, merge_commits};
use crate::commands::Session;
use crate::git::{Advance, Id, PlainMerger, Pushed, Repo, Signature, Trunk};
use crate::hooks;
use crate::merge::{Decision, DecisionKind};
use crate::model::rules::Level;
use crate::observe::history::History;
use crate::observe::work;
use crate::store::settings::{self, GitName, Settings};
use crate::system::clock;
use crate::values::text::{shell_word, some_of};
use crate::values::{Error, Kind, Result};

#[derive(Serialize)]
pub struct Report {
    pub trunk: String,
    pub pushed: bool,
    /// The branch of each of the `merges`.
    pub mended: Vec<String>,
    pub merges: Vec<Merge>,
    /// The branches that a host can merge as they are.
    pub clean: Vec<String>,
    /// The branches whose work the trunk has already, as after a squash.
    pub landed: Vec<String>,
    pub left: Vec<Left>,
}

#[derive(Serialize)]
pub struct Merge {
    pub branch: String,
    #[serde(serialize_with = "as_text")]
    pub commit: Id,
    pub decisions: Vec<Decision>,
    /// The branch's tip before it.
    #[serde(skip)]
    parent: Id,
}

#[derive(Serialize)]
pub struct Left {
    pub branch: String,
    pub reason: String,
    pub hint: String,
    /// The files that are in conflict, if that is the reason.
    pub files: Vec<Utf8PathBuf>,
    /// Whether the reason is that the remote denied the push.
    pub denied: bool,
}

enum Outcome {
    Clean,
    Landed,
    Merged(Merge),
    Left(Left),
}

fn as_text<S: serde::Serializer>(id: &Id, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(id)
}

/// With no `names`, the branches that have a request.
pub fn mend(session: &Session, names: &[String], should_push: bool) -> Result<Report> {
    let repo = session.repo;
    // The checkout may be any branch, so its settings serve only to find the trunk's.
    let own = Settings::in_checkout(repo).unwrap_or_default();
    let remote = own.find_remote(repo)?;
    let remote = remote.as_deref();
    match remote {
        Some(name) => session.with_clone_lock(|| session.with_remote(name, |remote| remote.fetch(&[], &[], &|| {})))?,
        None if should_push || names.is_empty() => {
            return Err(Error::usage("this repository has no remote, so there is no request and nowhere to push")
                .hint("Name a local branch, without --push; or run `git merge` on it."));
        }
        None => {}
    }
    let (trunk, settings) = trunk_and_settings(repo, remote, &own)?;
    let mender = Mender {
        history: History::new(repo, &settings),
        merger: PlainMerger::new(repo)?,
        by: repo.signature(session.me.holder.as_str(), clock::now()?),
        trunk: &trunk,
    };
    let branches = match (remote, names) {
        (Some(remote), []) => requests::requested(session, remote, &trunk)?,
        _ => requests::named(repo, remote, names)?,
    };
    let (mut merges, mut clean, mut landed, mut left) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for branch in branches {
        match mender.merge(&branch) {
            Ok(Outcome::Clean) => clean.push(branch.name),
            Ok(Outcome::Landed) => landed.push(branch.name),
            Ok(Outcome::Merged(merge)) => merges.push(merge),
            Ok(Outcome::Left(why)) => left.push(why),
            // One branch that cannot be read does not hold up the others.
            Err(error) => {
                left.push(Left::new(&branch.name, error.message, error.hint.unwrap_or(mender.by_hand() + ".")))
            }
        }
    }
    if should_push
        && !merges.is_empty()
        && let Some(remote) = remote
    {
        left.extend(push(session, remote, &mut merges)?);
    }
    let mended = merges.iter().map(|merge| merge.branch.clone()).collect();
    Ok(Report { trunk: trunk.branch.clone(), pushed: should_push, mended, merges, clean, landed, left })
}

/// The remote's default branch says which is the trunk. Only if it has no settings does the checkout say.
fn trunk_and_settings(repo: &Repo, remote: Option<&str>, own: &Settings) -> Result<(Trunk, Settings)> {
    let mut named = own.trunk.clone();
    if let Some(usual) = repo.find_trunk(remote, None)?
        && repo.blob_at(repo.commit(usual.tip)?.tree, settings::FILE.into())?.is_some()
    {
        named = Settings::at(repo, usual.tip)?.trunk;
    }
    let trunk = repo.find_trunk(remote, named.as_ref().map(GitName::as_str))?;
    let trunk = trunk.filter(|trunk| remote.is_none() || trunk.reference.is_remote()).ok_or_else(|| {
        Error::new(Kind::Settings, "the trunk cannot be found").hint("Name it in .backlock.toml: `trunk = \"main\"`.")
    })?;
    Settings::at(repo, trunk.tip).map(|settings| (trunk, settings))
}

struct Mender<'a> {
    history: History<'a>,
    merger: PlainMerger<'a>,
    by: Signature,
    trunk: &'a Trunk,
}

impl Mender<'_> {
    fn merge(&self, Branch { name, tip, other_target }: &Branch) -> Result<Outcome> {
        let (repo, trunk) = (self.history.repo, self.trunk);
        let merge = match merge_commits(&self.history, &self.merger, *tip, trunk.tip) {
            Ok(merge) => merge,
            Err(_) if repo.is_shallow() || repo.merge_base(*tip, trunk.tip)?.is_none() => {
                return Ok(Outcome::Left(self.unrelated(name)));
            }
            Err(error) => return Err(error),
        };
        let (tree, decisions) = match (merge, other_target) {
            (CommitMerge::Clean { .. }, _) => return Ok(Outcome::Clean),
            (merge, _) if self.has_landed(*tip, &merge)? => return Ok(Outcome::Landed),
            (_, Some(other)) => {
                let reason = format!("its request may be aimed at {other}");
                let hint =
                    format!("If it is for {}, name it: `backlock mend {} --push`.", trunk.branch, shell_word(name));
                return Ok(Outcome::Left(Left::new(name, reason, hint)));
            }
            (CommitMerge::Conflicted { files, decisions }, None) => {
                return Ok(Outcome::Left(self.conflicted(name, files, &decisions)));
            }
            (CommitMerge::Settled { tree, decisions }, None) => (tree, decisions),
        };
        let message = format!("Merge branch '{}' into {name}\n\n{REASON}\n", trunk.branch);
        let commit = repo.write_commit(tree, [*tip, trunk.tip], &self.by, &message)?;
        let findings = hooks::check_commit(&self.history, commit)?.findings;
        Ok(match findings.iter().find(|finding| finding.level == Level::Deny) {
            Some(broken) => {
                let reason = format!("the merge would break a rule: {}", broken.message);
                Outcome::Left(Left::new(name, reason, self.by_hand() + " and follow its hints."))
            }
            None => Outcome::Merged(Merge { branch: name.clone(), commit, decisions, parent: *tip }),
        })
    }

    /// True if the trunk has the branch's work, or if the merge would bring it nothing, as with lock commits alone.
    fn has_landed(&self, tip: Id, merge: &CommitMerge) -> Result<bool> {
        let (repo, trunk) = (self.history.repo, self.trunk.tip);
        if let CommitMerge::Settled { tree, .. } = merge
            && *tree == repo.commit(trunk)?.tree
        {
            return Ok(true);
        }
        work::work_of(&self.history, trunk, tip)?.map_or(Ok(false), |work| work::has_landed(repo, trunk, &work))
    }

    fn by_hand(&self) -> String {
        format!("On that branch, run `git merge {}`", shell_word(self.trunk.reference.short_name()))
    }

    fn conflicted(&self, branch: &str, files: Vec<Utf8PathBuf>, open: &[Decision]) -> Left {
        let mut reason = format!("it conflicts with {} in {}", self.trunk.branch, some_of(&files, 5));
        reason.extend(open.iter().take(5).map(|each| format!("; {}: {}", each.item, each.reason)));
        let step = match open.iter().find(|each| each.kind == DecisionKind::FiledTwice) {
            Some(twice) => format!("`backlock renumber {}`", twice.item.typed()),
            None => "settle the conflict".into(),
        };
        Left { files, ..Left::new(branch, reason, format!("{}, then {step}, commit and push.", self.by_hand())) }
    }

    fn unrelated(&self, branch: &str) -> Left {
        let reason = format!("this clone has no commit that it shares with {}", self.trunk.branch);
        let hint = match self.history.repo.is_shallow() {
            true => "Run `git fetch --unshallow`, then try again.",
            false => "Name only branches that were started from the trunk.",
        };
        Left::new(branch, reason, hint)
    }
}

impl Left {
    fn new(branch: &str, reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Left { branch: branch.to_owned(), reason: reason.into(), hint: hint.into(), files: Vec::new(), denied: false }
    }
}

/// Takes out of `merges` those that the remote did not accept, and says why.
fn push(session: &Session, remote: &str, merges: &mut Vec<Merge>) -> Result<Vec<Left>> {
    let advances = merges.iter().map(|each| Advance { branch: &each.branch, from: each.parent, to: each.commit });
    let results = session.with_remote(remote, |remote| remote.advance(&advances.collect::<Vec<_>>()))?;
    let mut left = Vec::new();
    for (merge, result) in std::mem::take(merges).into_iter().zip(results) {
        match result {
            Pushed::Accepted => merges.push(merge),
            Pushed::Overtaken => {
                left.push(Left::new(&merge.branch, "it was moved or deleted meanwhile", "Run the same command again."));
            }
            Pushed::Refused(words) => {
                let reason = format!("{remote} denied the push: {words}");
                let hint = "Run this as someone who may push to that branch.";
                left.push(Left { denied: true, ..Left::new(&merge.branch, reason, hint) });
            }
        }
    }
    Ok(left)
}
