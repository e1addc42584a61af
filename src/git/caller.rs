//! Whether this process runs inside a git hook. Git sets no variable that says so: a pre-push hook gets the same
//! environment as an alias, which is free to commit.

use std::env::var_os;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::QUEUED_VARIABLE;

pub fn is_in_hook() -> bool {
    // Git gives the first to all that it starts, and the second to the hooks of a commit.
    let is_under_git = var_os("GIT_EXEC_PATH").is_some();
    is_under_git
        && (var_os("GIT_INDEX_FILE").is_some()
            || is_under_backlock()
            || calling_git().is_some_and(|arguments| runs_hooks(&arguments)))
}

/// Whether a git that backlock started has started this process.
pub(super) fn is_under_backlock() -> bool {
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
