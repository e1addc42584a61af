//! What the git that started this process is doing. No variable says so: a pre-push hook gets the same environment as
//! an alias, which is free to commit, and the hook of an amend the same as that of a new commit.

use std::env::var_os;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Commit, Git, Repo};
use crate::values::Time;

/// Names the clone whose turn a backlock process holds, for any backlock that a hook of its push starts.
pub const QUEUED_VARIABLE: &str = "BACKLOCK_QUEUED";

impl Git {
    /// Tells any backlock that git starts, through a hook, that its caller has this clone's turn. That backlock's own
    /// git runs no hooks, which would start another without end.
    pub fn in_turn_of(self, repo: &Repo) -> Self {
        let git = self.env(QUEUED_VARIABLE, repo.common_dir());
        if is_under_backlock() { git.setting("core.hooksPath", "/dev/null") } else { git }
    }
}

pub fn is_in_hook() -> bool {
    // Git gives the first to all that it starts, and the second to the hooks of a commit.
    let (is_under_git, is_in_commit) = (var_os("GIT_EXEC_PATH").is_some(), var_os("GIT_INDEX_FILE").is_some());
    is_under_git && (is_in_commit || is_under_backlock() || runs_hooks(&calling_git().unwrap_or_default()))
}

/// The author time of the commit whose hook this is.
pub fn author_time() -> Option<Time> {
    let date = std::env::var("GIT_AUTHOR_DATE").ok()?;
    Some(Time::from_seconds(date.strip_prefix('@')?.split(' ').next()?.parse().ok()?))
}

/// Whether the commit whose hook this is replaces `head`. An amend keeps the author time, which is quicker to ask.
pub fn is_amending(head: &Commit) -> bool {
    let is_amend = |word: &String| word.len() > "--a".len() && "--amend".starts_with(word);
    author_time() == Some(head.authored) && calling_git().is_some_and(|arguments| arguments.iter().any(is_amend))
}

/// Whether the push whose hook this is sends nothing.
pub fn is_dry_run() -> bool {
    let is_short =
        |word: &str| word.strip_prefix('-').is_some_and(|flags| !flags.starts_with(['-', 'o']) && flags.contains('n'));
    calling_git().is_some_and(|arguments| arguments.iter().any(|word| word.starts_with("--dr") || is_short(word)))
}

/// Whether a git that backlock started has started this process.
fn is_under_backlock() -> bool {
    var_os(QUEUED_VARIABLE).is_some()
}

/// The arguments of the nearest git among this process's ancestors.
fn calling_git() -> Option<Vec<String>> {
    let (mut system, mut id) = (System::new(), sysinfo::get_current_pid().ok()?);
    // Windows gives a dead parent's number to new processes, so the chain may be a circle.
    for _ in 0..32 {
        let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
        let process = system.process(id)?;
        if process.name() == "git" || process.name() == "git.exe" {
            return Some(process.cmd().iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect());
        }
        id = process.parent()?;
    }
    None
}

fn runs_hooks(arguments: &[String]) -> bool {
    const WITH_VALUE: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
    const COMMANDS: &str = "am branch checkout cherry-pick clone commit fetch hook merge pull push rebase reset revert stash switch worktree";
    match arguments {
        [option, _, rest @ ..] if WITH_VALUE.contains(&option.as_str()) => runs_hooks(rest),
        [option, rest @ ..] if option.starts_with('-') => runs_hooks(rest),
        [command, ..] => COMMANDS.split(' ').any(|each| each == command),
        [] => false,
    }
}
