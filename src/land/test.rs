//! Running the user's test, and the scratch worktree that it runs in.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::commands::Session;
use crate::commands::locks::worktree;
use crate::git::{Id, Repo, SCRATCH_MARK};
use crate::system::child::{Placement, Program};
use crate::system::files;
use crate::system::watchdog::Watchdog;
use crate::values::{Error, Kind, Result, Span};

const SETTING: &str = "backlock.test";
pub const FAILS: &str = "it fails the test";

pub struct Test {
    program: Program,
    timeout: Option<Span>,
    ttl: Span,
}

impl Test {
    /// No tracked file can choose the command, since any branch may have changed that.
    pub fn new(repo: &Repo, typed: Option<&str>, timeout: Option<Span>, ttl: Span) -> Result<Self> {
        let command = typed.map(str::to_owned).or(repo.config(SETTING)).filter(|text| !text.trim().is_empty());
        let command = command.ok_or_else(|| {
            Error::usage("nothing lands untested, and no test was given")
                .hint(format!("Add --test COMMAND, or set it once: `git config {SETTING} 'make test'`."))
        })?;
        // On Windows, git brings a shell that need not be on the PATH.
        let own = cfg!(windows).then(|| repo.git(["var", "GIT_SHELL_PATH"]).run().ok()).flatten();
        let shell = own.map_or("sh".into(), |output| output.text());
        Ok(Test { program: Program::find(&[shell.into(), "-c".into(), command.into()])?, timeout, ttl })
    }

    /// Why the folder's files fail the test, if they do. `meanwhile` is called many times a second.
    pub fn run(
        &self,
        session: &Session,
        folder: &Utf8Path,
        log: &Utf8Path,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Option<String>> {
        files::remove(log)?;
        let mut child = self.program.start(&[], Placement::Apart { folder, log: &files::open_to_append(log)? })?;
        let watchdog = Watchdog::new(self.timeout, Some((self.ttl, vec![log.into(), folder.into()])));
        let code = loop {
            if let Some(code) = child.wait(Duration::from_millis(100))? {
                break code;
            } else if (session.is_cancelled)() || watchdog.is_due() {
                break child.stop(Duration::from_secs(5))?.max(1);
            }
            meanwhile();
        };
        child.clean_up();
        if (session.is_cancelled)() {
            return Err(Error::new(Kind::Rule, "the test was interrupted, and what it tested still waits"));
        }
        Ok((code != 0).then(|| watchdog.reason().map_or(FAILS.into(), |reason| format!("{FAILS}, which {reason}"))))
    }
}

/// Where this clone keeps the output of the test of a tree, or of a commit of work that failed.
pub fn log_of(repo: &Repo, tested: Id) -> Utf8PathBuf {
    repo.common_dir().join(format!("backlock/runs/test-{tested}.log"))
}

/// The clone's scratch worktree, with this commit's files and otherwise only ignored ones. The caller is its only user.
pub fn check_out(session: &Session, commit: Id) -> Result<Utf8PathBuf> {
    let (repo, commit) = (session.repo, commit.to_string());
    let git = |at: &Repo, words: &[&str]| at.git(["-c", "core.hooksPath=/dev/null"]).args(words).run().map(drop);
    let (home, mut number) = (worktree::home(repo)?, 1);
    let scratch = loop {
        let suffix = if number > 1 { format!("-{number}") } else { String::new() };
        let path = Utf8PathBuf::from(format!("{home}-landing{suffix}"));
        if path.symlink_metadata().is_err() {
            // `-f` is for a folder that was deleted by hand.
            git(repo, &["worktree", "add", "-qf", "--detach", "--no-checkout", "--", path.as_str(), &commit])?;
            files::write(&Repo::open(&path)?.git_dir().join(SCRATCH_MARK), b"")?;
        }
        match Repo::open(&path) {
            Ok(found) if found.common_dir() == repo.common_dir() && found.is_scratch() => break found,
            _ => number += 1,
        }
    };
    // A lander that was killed may have left it.
    files::remove(&scratch.git_dir().join("index.lock"))?;
    git(&scratch, &["checkout", "--quiet", "--force", "--detach", &commit])?;
    git(&scratch, &["clean", "--quiet", "-ffd"])?;
    if scratch.top()?.join(".gitmodules").exists()
        && let Err(error) = git(&scratch, &["submodule", "--quiet", "update", "--init", "--recursive", "--force"])
    {
        session.warn(format!("the test runs without its submodules: {error}"));
    }
    worktree::copy_included(repo, scratch.top()?)?;
    Ok(scratch.top()?.to_owned())
}
