//! Fetching and pushing, through the git program, which brings the user's credentials and SSH set-up.

use std::time::Duration;

use itertools::Itertools;

use super::trace::{PrePush, Trace};
use super::{Git, Id, Output, Ref, Repo, parse_id, refspecs};
use crate::system::clock;
use crate::values::{Error, Kind, Result};

const HEAD_COPY: &str = "refs/backlock/HEAD";
const PATIENCE_SETTING: &str = "backlock.timeout";
/// What a client hears when more connect at once than a server queues, which for `git daemon` is five.
const TURNED_AWAY: &str = "Connection reset by peer";

pub struct Remote<'a> {
    pub repo: &'a Repo,
    pub name: &'a str,
    /// Told what it is that keeps us waiting.
    pub waiting: &'a dyn Fn(&str),
}

pub enum Push<'a> {
    /// A fast-forward, with the user's hooks, as `git push` would make it.
    Branch { commit: Id, name: &'a str },
    /// Moves a ref from `old` (`None`: it must not exist) to `new` (`None`: deletes it), and `copy` along with it.
    Swap { name: &'a str, old: Option<Id>, new: Option<Id>, copy: &'a str },
    /// Replaces refs that have one writer, and deletes the `outdated` ones unless they have moved. `copies` is the
    /// refspec that says where they are kept here.
    Overwrite { refs: &'a [(String, Id)], outdated: &'a [Ref], copies: &'a str },
}

/// A push that reported failure. It may have landed all the same.
#[derive(Clone, Debug)]
pub struct PushFailure {
    pub words: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The remote's ref had moved or was being moved, or the server was crowded.
    Collision,
    /// This clone's pre-push hook failed, so nothing was sent.
    Hook,
    /// It took too long or the connection broke, so the remote may yet take it.
    Unanswered,
    /// The remote could not store it, as when its disk is full.
    NoRoom,
    Refusal,
}

impl Cause {
    fn of(output: &Output, hook: PrePush) -> Self {
        const COLLISIONS: [&str; 9] = [
            "stale info",
            "fetch first",
            "(non-fast-forward)",
            "cannot lock",
            "failed to update ref",
            "incorrect old value",
            "already exists",
            // Azure: "The reference has already been updated by another client".
            "TF401028",
            TURNED_AWAY,
        ];
        const NO_ROOM: [&str; 5] =
            ["No space left", "uota exceeded", "unpacker error", "unable to create temporary", "unable to migrate"];
        let says = |any: &[&str]| any.iter().any(|words| output.stderr.contains(words));
        match output.code {
            _ if hook == PrePush::Failed => Cause::Hook,
            None => Cause::Unanswered,
            _ if says(&NO_ROOM) => Cause::NoRoom,
            _ if says(&COLLISIONS) => Cause::Collision,
            _ if says(&["hung up unexpectedly", "unexpected disconnect"]) && !says(&["error: 40"]) => Cause::Unanswered,
            _ => Cause::Refusal,
        }
    }
}

impl Remote<'_> {
    /// The time limit is for the remote. A hook may take as long as it would under `git push`.
    pub(super) fn run(&self, git: Git, meanwhile: impl FnOnce(), hook: impl Fn() -> PrePush) -> Result<Output> {
        let limit = self.repo.config(PATIENCE_SETTING).and_then(|seconds| seconds.parse::<u32>().ok()).unwrap_or(60);
        // Git's words decide whether a failure is tried again, so they must not be translated.
        let git = git.in_turn_of(self.repo).env("LANGUAGE", "C").within(Duration::from_secs(limit.into()));
        let mut seconds = 0;
        git.output_while(meanwhile, || {
            let is_in_hook = hook() == PrePush::Running;
            seconds += 1;
            if seconds >= 3 {
                (self.waiting)(if is_in_hook { "the pre-push hook" } else { self.name });
            }
            !is_in_hook
        })
    }

    /// Fetches every branch, and these further refspecs, and forgets what the remote has deleted. The `needed` refs
    /// come even if the user excludes them. `meanwhile` is work to do during the wait.
    pub fn fetch(&self, further: &[String], needed: &[String], meanwhile: &dyn Fn()) -> Result<()> {
        let tracking = format!("refs/remotes/{}/", self.name);
        // As a glob, it does not fail while the remote's HEAD names no commit.
        let head = [format!("+HEAD*:{HEAD_COPY}*")];
        let wanted = [&refspecs::for_branches(&tracking, &self.settings("fetch"), needed), further, &head].concat();
        let mut output = self.fetch_refs(&wanted, needed, meanwhile)?;
        let clashes = self.case_clashes(&output, needed);
        if !clashes.is_empty() {
            let left_out = clashes.iter().map(|name| format!("^{name}")).collect();
            self.reached(self.fetch_refs(&[wanted, left_out].concat(), needed, meanwhile)?)?;
            // Their locks count too, so they come under other names.
            let renamed = |(number, name): (usize, &String)| {
                format!("+{name}:{}", name.replacen("refs/heads/", &format!("{tracking}case-clash-{number}/"), 1))
            };
            output = self.fetch_refs(&Vec::from_iter((1..).zip(&clashes).map(renamed)), needed, meanwhile)?;
        }
        self.reached(output)?;
        let head = self.head(&tracking)?;
        head.iter().try_for_each(|branch| {
            self.repo.mend_symbolic(&format!("{tracking}HEAD"), &format!("{tracking}{branch}"))
        })?;
        self.repo.set_remote_head(head)
    }

    /// The branch that the remote's HEAD names. A fetch brings only its commit, so the remote is asked if several
    /// branches are at that.
    fn head(&self, tracking: &str) -> Result<Option<String>> {
        let Some(tip) = self.repo.resolve(HEAD_COPY)? else { return Ok(None) };
        let mut there = self.repo.refs(tracking)?;
        there.retain(|each| each.tip == tip && each.name[tracking.len()..] != *"HEAD");
        if let [only] = &there[..] {
            return Ok(Some(only.name[tracking.len()..].to_owned()));
        }
        let listed = self.ls_remote(&["--symref"], &["HEAD"])?;
        Ok(listed.lines().find_map(|line| Some(line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.into())))
    }

    /// Fetches these refspecs, and no branch.
    pub fn fetch_only(&self, refspecs: &[String]) -> Result<()> {
        self.reached(self.fetch_refs(refspecs, &[], &|| {})?).map(drop)
    }

    /// Fetches, and tries again while the failure is one that passes.
    fn fetch_refs(&self, refspecs: &[String], needed: &[String], meanwhile: &dyn Fn()) -> Result<Output> {
        // An editor's background fetch may be updating the same refs, or a ref may have just moved on the remote.
        const BUSY: [&str; 5] = ["cannot lock", ".lock'", "not our ref", "fetching ref", TURNED_AWAY];
        // Git may write two branches that differ only in case to one file without complaint, so it must name them all.
        let ignores_case = self.repo.config_flag("core.ignoreCase") && !self.repo.reftable;
        let volume = if ignores_case { "--verbose" } else { "--quiet" };
        let mut tries = 0;
        loop {
            // Nothing but the named refs is touched: no tag, submodule, FETCH_HEAD or housekeeping.
            let git = self.repo.git(["-c", "fetch.output=full", "fetch", volume, "--prune", "--refmap="]);
            let git = git.args(["--no-tags", "--no-prune-tags", "--no-recurse-submodules", "--no-write-fetch-head"]);
            let git = git.args(["--no-auto-gc", "--no-write-commit-graph"]);
            let output = self.run(git.args(["--", self.name]).args(refspecs), meanwhile, || PrePush::Idle)?;
            tries += 1;
            let is_busy = BUSY.iter().any(|words| output.stderr.contains(words));
            if output.succeeded() || !is_busy || tries == 8 || !self.case_clashes(&output, needed).is_empty() {
                return Ok(output);
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(10..60 * tries)));
        }
    }

    fn case_clashes(&self, fetch: &Output, needed: &[String]) -> Vec<String> {
        refspecs::case_clashes(refspecs::fetched_branches(self.name, &fetch.stderr), needed)
    }

    /// Every value that one of this remote's settings has.
    fn settings(&self, key: &str) -> Vec<String> {
        let values = self.repo.gix.config_snapshot().strings(&format!("remote.{}.{key}", self.name));
        values.iter().flatten().map(ToString::to_string).collect()
    }

    /// What the refs that `git ls-remote` lists with these arguments point at now.
    pub fn list(&self, options: &[&str], patterns: &[&str]) -> Result<Vec<Id>> {
        Ok(self.ls_remote(options, patterns)?.lines().filter_map(|line| parse_id(line.split('\t').next()?)).collect())
    }

    fn ls_remote(&self, options: &[&str], patterns: &[&str]) -> Result<String> {
        let git = self.repo.git(["ls-remote"]).args(options).args(["--", self.name]).args(patterns);
        Ok(self.reached(self.run(git, || {}, || PrePush::Idle)?)?.text())
    }

    /// What the remote's branches and tags point at now. Empty if it does not answer.
    pub fn tips(&self) -> Vec<Id> {
        self.list(&["--heads", "--tags"], &[]).unwrap_or_default()
    }

    pub fn timeout_hint() -> String {
        format!("If the remote is only slow, allow it more seconds: `git config {PATIENCE_SETTING} 300`.")
    }

    /// The output of a git that got through to the remote.
    fn reached(&self, output: Output) -> Result<Output> {
        let hint = match output.code {
            Some(0) => return Ok(output),
            Some(_) => format!("Try again once `git fetch {}` works.", self.name),
            None => Remote::timeout_hint(),
        };
        let words = output.stderr.lines().filter(|line| !line.contains("[up to date]")).join("\n");
        Err(Error::new(Kind::Unreachable, format!("cannot fetch from {}:\n{words}", self.name)).hint(hint))
    }

    /// `git push`, and the name by which it reaches the repository that this remote fetches from. A push that went
    /// anywhere else would be no compare-and-swap. `copies` is the refspec that says where pushed refs are kept here.
    pub(super) fn push_command(&self, copies: &str) -> Result<(Git, &str)> {
        let (mut git, mut remote) = (self.repo.git(["-c", "advice.pushUpdateRejected=false"]), self.name);
        if self.repo.diverted_push(remote)?.is_some() {
            // Before 2.46, git cannot take a push URL off a remote for one command, so another remote stands in. Its
            // URL goes by the environment, which keeps a password out of the list of processes.
            remote = "backlock-team";
            git = git.args(["url", "pushurl"].map(|key| format!("--config-env=remote.{remote}.{key}=BACKLOCK_URL")));
            git = git.env("BACKLOCK_URL", self.settings("url").first().cloned().unwrap_or_default());
        }
        let (fetch, mirror) = (format!("remote.{remote}.fetch={copies}"), format!("remote.{remote}.mirror=false"));
        Ok((git.args(["-c", &fetch, "-c", &mirror, "push", "--no-follow-tags"]), remote))
    }

    pub fn push(&self, push: &Push) -> Result<Option<PushFailure>> {
        let spec = |name: &str, new: Option<Id>| format!("{}:{name}", new.map(|id| id.to_string()).unwrap_or_default());
        // Git updates the local copy of a pushed ref by the remote's fetch refspecs, which saves a process.
        let (copies, options, refspecs) = match push {
            Push::Branch { commit, name } => {
                (format!("+refs/heads/*:refs/remotes/{}/*", self.name), Vec::new(), vec![spec(name, Some(*commit))])
            }
            // With a lease and no `+`, a remote that was rewound is not quietly moved forward again.
            Push::Swap { name, old, new, copy } => {
                let lease = format!("--force-with-lease={name}:{}", old.map(|id| id.to_string()).unwrap_or_default());
                (format!("+{name}:{copy}"), vec!["--no-verify".into(), lease], vec![spec(name, *new)])
            }
            Push::Overwrite { refs, outdated, copies } => {
                let leases = outdated.iter().map(|each| format!("--force-with-lease={}:{}", each.name, each.tip));
                let replaced = refs.iter().map(|(name, new)| format!("+{}", spec(name, Some(*new))));
                let refspecs = replaced.chain(outdated.iter().map(|each| spec(&each.name, None))).collect();
                ((*copies).to_owned(), leases.chain(["--no-verify".into()]).collect(), refspecs)
            }
        };
        let (git, remote) = self.push_command(&copies)?;
        let git = git.args(["--quiet"]);
        let (git, trace) = match push {
            Push::Branch { .. } => (git, Trace::new()),
            // Over a file path the server's hook inherits this environment, and it must keep to its own clock.
            _ => (git.args(["--recurse-submodules=no"]).env(clock::PIN_VARIABLE, ""), None),
        };
        let git = trace.iter().fold(git, |git, trace| git.env("GIT_TRACE2_EVENT", trace.file.path()));
        let hook = || trace.as_ref().map_or(PrePush::Idle, Trace::pre_push);
        let output = self.run(git.args(options).args(["--", remote]).args(refspecs), || {}, hook)?;
        let words = format!("{}\n{}", output.text(), output.stderr).trim().to_owned();
        Ok((!output.succeeded()).then(|| PushFailure { words, cause: Cause::of(&output, hook()) }))
    }
}
