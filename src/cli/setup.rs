//! `init`, `install`, `uninstall` and `doctor`.

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};

use super::output::{self, BAD, CAUTION, Exit, GOOD, Lines, Printer, STRONG};
use super::survey::{first_offer, with_offer, write_task_files};
use crate::commands::{self, Session};
use crate::git::Repo;
use crate::install::{
    self, ChangedPart, Check, Client, Extra, Guarantee, Health, Host, Init, Initialized, Source, Workflow,
};
use crate::store::identity::Identity;
use crate::store::settings::{LockRef, Protocol};
use crate::values::Result;
use crate::values::text::some_of;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Find the task files, write the settings, and set this clone up
    #[command(
        after_help = "It asks nothing, edits no task file and commits nothing. Other clones then run `backlock install`.

Examples:
  backlock init                exclusive locks, for every task file that it knows
  backlock init docs/plan.md   for this file
  backlock init --branch       advisory locks, written into the files"
    )]
    Init {
        /// Task files, or folders of them [default: look through the repository]
        #[arg(value_name = "PATH")]
        paths: Vec<Utf8PathBuf>,
        /// Write locks into the files on each branch, not to one shared ref
        #[arg(long)]
        branch: bool,
    },
    /// Set up the hooks and the merge driver, once per clone
    #[command(after_help = "Examples:
  backlock install                      hooks, merge driver and .gitattributes
  backlock install --shared-ref         also make locks exclusive
  backlock install --shared-ref=locks   the same, on an ordinary branch
  backlock install --agents             also the MCP server and the edit guard
  backlock install --agents=codex       the same, for this client alone
  backlock install --ci=github          also a workflow that checks, syncs and mends")]
    Install(Install),
    /// Put the clone back as it was; tracked files are left alone
    #[command(after_help = "Examples:
  backlock uninstall            in any worktree of the clone
  backlock uninstall --agents   also undo `install --agents`, for the whole team")]
    Uninstall {
        /// Also take backlock's entries out of the agent clients' files, tracked or not
        #[arg(long)]
        agents: bool,
    },
    /// Check that each part of the set-up works, and say how to fix what does not
    #[command(after_help = "Example:
  backlock doctor   exits 1 if a part is broken")]
    Doctor,
}

#[derive(Args)]
pub struct Install {
    /// Make locks exclusive by keeping them on one ref [default: refs/locks/backlog]
    #[arg(long, value_name = "REF", require_equals = true)]
    shared_ref: Option<Option<LockRef>>,
    /// Give agent clients the MCP server, the edit guard and a guide [default: claude, and those whose files are here]
    #[arg(long, value_name = "CLIENT", require_equals = true, num_args = 0..=1, value_delimiter = ',')]
    agents: Option<Vec<Client>>,
    /// Add a line that calls backlock to hooks kept in the working tree, such as husky's
    #[arg(long)]
    project_hooks: bool,
    /// Write a workflow that runs `check` on requests, and `sync` and `mend` when the trunk moves
    #[arg(long, value_name = "HOST")]
    ci: Option<Host>,
    /// Where the workflow gets backlock: a release archive as URL#sha256=SUM, or a repository as URL#COMMIT
    #[arg(long, value_name = "URL#PIN", requires = "ci")]
    source: Option<Source>,
    /// In a bare repository, judge every push in a pre-receive hook
    #[arg(long, conflicts_with_all = ["shared_ref", "agents", "project_hooks", "ci"])]
    server: bool,
}

pub fn run(command: Command, printer: Printer) -> Result<Exit> {
    let repo = Repo::discover()?;
    match command {
        Command::Init { paths, branch } => run_init(&repo, paths, branch, printer),
        Command::Install(request) => run_install(&repo, request, printer),
        Command::Uninstall { agents } => run_uninstall(&repo, agents, printer),
        Command::Doctor => run_doctor(&repo, printer),
    }
}

/// Settings or a ledger that cannot be read are no reason to keep backlock installed.
fn warn_of_unsynced(repo: &Repo) {
    let unsynced = Identity::of(repo, None).and_then(|me| commands::unsynced(&Session::new(repo, me, &|_| {})));
    if let Ok(ids @ [_, ..]) = unsynced.as_deref() {
        output::warn(format!(
            "only the ledger has the latest changes to {}. If the team stops using backlock, run `backlock sync --push` first.",
            some_of(ids, 5)
        ));
    }
}

fn run_init(repo: &Repo, paths: Vec<Utf8PathBuf>, branch: bool, printer: Printer) -> Result<Exit> {
    let done = install::init(repo, &Init { paths, protocol: branch.then_some(Protocol::Branch) })?;
    let offer = first_offer(repo, &done.files);
    printer.result(&with_offer(&done, &offer), |out| {
        write_task_files(out, repo, &done.files, &offer);
        if done.files.is_empty() && done.started.is_none() {
            out.line(format!("No tasks yet in {}.", some_of(&done.backlog, 4)));
        }
        if let Some(file) = &done.started {
            out.labelled(GOOD, "started", format!("{}, as no task was found", repo.path_as_typed(file)));
        }
        if !done.installed.changes.is_empty() {
            out.labelled(GOOD, "set up", "this clone's hooks and merge driver");
        }
        write_guarantee(out, &done.installed.guarantee);
        write_next_steps(out, repo, &done);
    });
    done.warnings.iter().for_each(output::warn);
    let lacking = Vec::from_iter(done.files.iter().filter(|each| !each.takes_locks).map(|each| &each.file));
    if !lacking.is_empty() && done.installed.guarantee.protocol == Protocol::Branch {
        let advice = "those items need `backlock install --shared-ref`";
        output::warn(format!("there is no place for a Lock in {}; {advice}", some_of(lacking, 3)));
    }
    output::aside(|out| write_checks(out, &done.installed.problems));
    Ok(Exit::DONE)
}

fn write_next_steps(out: &mut Lines, repo: &Repo, done: &Initialized) {
    let tracked = done.installed.changes.iter().filter(|change| change.tracked).map(|change| change.file.clone());
    let files = tracked.chain(done.started.iter().map(|file| repo.path_as_typed(file)));
    let first = if done.files.is_empty() { "`backlock new TITLE --status ready`" } else { "`backlock next --acquire`" };
    out.line(match output::git_add(files) {
        None => format!("Next: {first}."),
        Some(add) => format!("Next: {add}, commit and push. Then {first}."),
    });
}

fn run_install(repo: &Repo, request: Install, printer: Printer) -> Result<Exit> {
    let extras = [
        request.shared_ref.map(Extra::SharedRef),
        request.agents.map(Extra::Agents),
        request.project_hooks.then_some(Extra::ProjectHooks),
        request.ci.map(|host| Extra::Ci(Workflow { host, source: request.source })),
    ];
    let extras: Vec<Extra> = extras.into_iter().flatten().collect();
    let done = if request.server { install::install_server(repo)? } else { install::install(repo, &extras)? };
    printer.result(&done, |out| {
        write_changes(out, "set up", &done.changes);
        if done.changes.is_empty() {
            out.line(if done.problems.is_empty() { "Already set up; nothing changed." } else { "Nothing changed." });
        }
        write_guarantee(out, &done.guarantee);
        let tracked = done.changes.iter().filter(|change| change.tracked);
        if let Some(add) = output::git_add(tracked.map(|change| &change.file)) {
            out.line(format!("Share this with the team: {add}, then commit."));
        }
    });
    output::aside(|out| write_checks(out, &done.problems));
    Ok(Exit::DONE)
}

fn run_uninstall(repo: &Repo, agents: bool, printer: Printer) -> Result<Exit> {
    warn_of_unsynced(repo);
    let mut changes = if agents { install::uninstall_agents(repo)? } else { Vec::new() };
    changes.extend(install::uninstall(repo)?);
    printer.result(&serde_json::json!({ "changes": changes }), |out| {
        write_changes(out, "removed", &changes);
        if changes.is_empty() {
            out.line("backlock is not installed here; nothing changed.");
        } else if changes.iter().any(|change| change.tracked) {
            out.line("The rest of those files was left alone. Commit the change to share it with the team.");
        } else if !repo.is_bare() {
            out.line("Tracked files were left alone.");
        }
    });
    Ok(Exit::DONE)
}

fn run_doctor(repo: &Repo, printer: Printer) -> Result<Exit> {
    let found = install::doctor(repo)?;
    let offer = first_offer(repo, &found.files);
    printer.result(&with_offer(&found, &offer), |out| {
        write_task_files(out, repo, &found.files, &offer);
        write_checks(out, &found.checks);
        write_guarantee(out, &found.guarantee);
    });
    Ok(Exit::broken_if(!found.ok))
}

fn write_changes(out: &mut Lines, verb: &str, changes: &[ChangedPart]) {
    for change in changes {
        out.labelled(GOOD, verb, format!("{:<17}  {}", change.part, change.file));
    }
}

/// A hint that serves several checks in a row is given once, after the last of them.
fn write_checks(out: &mut Lines, checks: &[Check]) {
    for group in checks.chunk_by(|one, next| one.mend == next.mend) {
        for check in group {
            let (style, label) = match check.health {
                Health::Ok => (GOOD, "ok     "),
                Health::Warning => (CAUTION, "warning"),
                Health::Broken => (BAD, "broken "),
            };
            out.labelled(style, label, format!("{}: {}", check.part, check.message));
        }
        if let Some(mend) = &group[0].mend {
            out.labelled(STRONG, "  hint:", mend);
        }
    }
}

fn write_guarantee(out: &mut Lines, found: &Guarantee) {
    let Guarantee { guarantee, lock_ref, .. } = found;
    if let Some(error) = &found.obstacle {
        return out.line(format!("No lock can be taken in this clone, because {error}."));
    }
    let (protocol, how) = match (found.protocol, &found.remote) {
        (Protocol::Branch, _) => ("branch", ": two branches can race, and the merge finds it afterwards".to_owned()),
        (Protocol::SharedRef, Some(remote)) => ("shared-ref", format!(": {remote} accepts one writer on {lock_ref}")),
        (Protocol::SharedRef, None) => ("shared-ref", format!(" among those who share this repository's {lock_ref}")),
    };
    out.line(format!("Locks are {guarantee} (protocol `{protocol}`){how}."));
}
