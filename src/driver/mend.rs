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

#[derive(Default, Serialize)]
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
    let (history, merger) = (History::new(repo, &settings), PlainMerger::new(repo)?);
    let by = repo.signature(session.me.holder.as_str(), clock::now()?);
    let by_hand = format!("On that branch, run `git merge {}`", shell_word(trunk.reference.short_name()));
    let mender = Mender { history, merger, by, trunk: &trunk, by_hand: &by_hand };
    let branches = match (remote, names) {
        (Some(remote), []) => requests::requested(session, remote, &trunk)?,
        _ => requests::named(repo, remote, names)?,
    };
    let mut report = Report { trunk: trunk.branch.clone(), pushed: should_push, ..Report::default() };
    for branch in branches {
        // One branch that cannot be read or merged does not hold up the others.
        if let Err(Error { message, hint, .. }) = mender.mend(&branch, &mut report) {
            report.left.push(Left::new(&branch.name, message, hint.unwrap_or(format!("{by_hand}."))));
        }
    }
    if let Some(remote) = remote
        && should_push
        && !report.merges.is_empty()
    {
        push(session, remote, &mut report)?;
    }
    Ok(Report { mended: report.merges.iter().map(|merge| merge.branch.clone()).collect(), ..report })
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
    /// How each hint starts that leaves the merge to a person.
    by_hand: &'a str,
}

impl Mender<'_> {
    /// Enters the branch in the report. An error is a reason to leave it.
    fn mend(&self, Branch { name, tip, other_target }: &Branch, report: &mut Report) -> Result<()> {
        let (repo, trunk) = (self.history.repo, &self.trunk.branch);
        let merge = match merge_commits(&self.history, &self.merger, *tip, self.trunk.tip) {
            Err(_) if repo.is_shallow() || repo.merge_base(*tip, self.trunk.tip)?.is_none() => {
                let hint = match repo.is_shallow() {
                    true => "Run `git fetch --unshallow`, then try again.",
                    false => "Name only branches that were started from the trunk.",
                };
                return Err(Error::input(format!("this clone has no commit that it shares with {trunk}")).hint(hint));
            }
            other => other?,
        };
        match (merge, other_target) {
            (CommitMerge::Clean { .. }, _) => report.clean.push(name.clone()),
            (merge, _) if self.has_landed(*tip, &merge)? => report.landed.push(name.clone()),
            (_, Some(other)) => {
                let hint = format!("If it is for {trunk}, name it: `backlock mend {} --push`.", shell_word(name));
                report.left.push(Left::new(name, format!("its request may be aimed at {other}"), hint));
            }
            (CommitMerge::Conflicted { files, decisions }, _) => {
                report.left.push(self.conflicted(name, files, &decisions))
            }
            (CommitMerge::Settled { tree, decisions }, _) => {
                let message = format!("Merge branch '{trunk}' into {name}\n\n{REASON}\n");
                let commit = repo.write_commit(tree, [*tip, self.trunk.tip], &self.by, &message)?;
                let findings = hooks::check_commit(&self.history, commit)?.findings;
                if let Some(broken) = findings.iter().find(|finding| finding.level == Level::Deny) {
                    let reason = format!("the merge would break a rule: {}", broken.message);
                    return Err(Error::input(reason).hint(format!("{} and follow its hints.", self.by_hand)));
                }
                report.merges.push(Merge { branch: name.clone(), commit, decisions, parent: *tip });
            }
        }
        Ok(())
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

    fn conflicted(&self, branch: &str, files: Vec<Utf8PathBuf>, open: &[Decision]) -> Left {
        let mut reason = format!("it conflicts with {} in {}", self.trunk.branch, some_of(&files, 5));
        reason.extend(open.iter().take(5).map(|each| format!("; {}: {}", each.item, each.reason)));
        let step = match open.iter().find(|each| each.kind == DecisionKind::FiledTwice) {
            Some(twice) => format!("`backlock renumber {}`", twice.item.typed()),
            None => "settle the conflict".into(),
        };
        Left { files, ..Left::new(branch, reason, format!("{}, then {step}, commit and push.", self.by_hand)) }
    }
}

impl Left {
    fn new(branch: &str, reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Left { branch: branch.to_owned(), reason: reason.into(), hint: hint.into(), files: Vec::new(), denied: false }
    }
}

/// Takes out of the report's merges those that the remote did not accept, and says why.
fn push(session: &Session, remote: &str, Report { merges, left, .. }: &mut Report) -> Result<()> {
    let advances = merges.iter().map(|each| Advance { branch: &each.branch, from: each.parent, to: each.commit });
    let results = session.with_remote(remote, |remote| remote.advance(&advances.collect::<Vec<_>>()))?;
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
    Ok(())
}
