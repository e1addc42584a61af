//! `check`, and the hidden `hook` that the installed scripts call.

use std::ffi::OsString;

use clap::{Subcommand, ValueEnum};

use super::findings::{annotation, write_findings, write_loss};
use super::output::{self, BAD, Exit, Printer};
use super::session::{self, standard_input};
use crate::commands::{self, Pushed, Session};
use crate::git::Repo;
use crate::hooks::{self, Destination, Report, Route, Update};
use crate::install::Event;
use crate::store::identity::Identity;
use crate::values::text::count;
use crate::values::{Holder, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check the working tree, the index or some commits against the rules
    #[command(after_help = "Examples:
  backlock check                             every backlog file as it stands
  backlock check --staged                    what the next commit would introduce
  backlock check --range origin/main..HEAD   each commit of this branch")]
    Check {
        /// Judge what is staged, as the pre-commit hook does
        #[arg(long, conflicts_with = "range")]
        staged: bool,
        /// Judge each of these commits, by the settings of A
        #[arg(long, value_name = "A..B")]
        range: Option<String>,
        /// How to print the findings
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Run one of git's hooks
    #[command(hide = true)]
    Hook {
        event: Event,
        /// The arguments that git gave the hook
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    /// Workflow annotations for GitHub Actions
    Github,
}

pub fn run(command: Command, holder: Option<Holder>, printer: Printer) -> Result<Exit> {
    match command {
        Command::Hook { event, args } => run_hook(event, &args),
        Command::Check { staged, range, format } => {
            let repo = Repo::discover()?;
            let report = match &range {
                Some(range) => hooks::check_range(&repo, range)?,
                None if staged => hooks::check_staged(&repo.offline(), holder)?,
                None => hooks::check_tree(&repo)?,
            };
            report.warnings.iter().for_each(output::warn);
            printer.result(&report, |out| match format {
                Format::Github => report.findings.iter().for_each(|finding| out.line(annotation(finding))),
                Format::Text if report.findings.is_empty() => out.line("No rule is broken."),
                Format::Text => write_findings(out, &report.findings),
            });
            Ok(Exit::broken_if(report.denials() > 0))
        }
    }
}

fn run_hook(event: Event, args: &[OsString]) -> Result<Exit> {
    // pre-commit and prek pass git's arguments in variables.
    let argument = |index: usize, name: &str| {
        args.get(index).map(|arg| arg.to_string_lossy().into_owned()).or_else(|| variable(name))
    };
    match event {
        Event::PreCommit => {
            let repo = Repo::discover()?.offline();
            hooks::expiry_warnings(&repo).unwrap_or_default().iter().for_each(output::warn);
            Ok(verdict("commit", &hooks::pre_commit(&repo)?))
        }
        Event::PrePush => {
            let repo = Repo::discover()?;
            let updates = if args.is_empty() { managed_push(&repo)? } else { updates(Update::sent)? };
            let to =
                Destination { name: argument(0, "PRE_COMMIT_REMOTE_NAME"), url: argument(1, "PRE_COMMIT_REMOTE_URL") };
            Ok(verdict("push", &pre_push(&repo, &to, &updates)?))
        }
        Event::PreReceive => Ok(verdict("push", &hooks::pre_receive(&Repo::discover()?, &updates(Update::received)?)?)),
        Event::PostMerge => {
            let is_squash = argument(0, "PRE_COMMIT_IS_SQUASH_MERGE").as_deref() == Some("1");
            Ok(tell(if is_squash { Route::Squash } else { Route::Merge }))
        }
        Event::PostRewrite if argument(0, "PRE_COMMIT_REWRITE_COMMAND").as_deref() == Some("amend") => Ok(Exit::DONE),
        Event::PostRewrite => Ok(tell(Route::Rebase)),
    }
}

/// Renews the pusher's locks, and warns of those that are still running out. Only the rules can fail the push.
fn pre_push(repo: &Repo, to: &Destination, updates: &[Update]) -> Result<Report> {
    let branches = updates.iter().filter_map(|update| Some((update.name.strip_prefix("refs/heads/")?, update.new?)));
    let pushed: Vec<Pushed> = branches.map(|(branch, tip)| Pushed { branch, tip }).collect();
    if pushed.is_empty() {
        return hooks::pre_push(repo, to, updates);
    }
    let session = Identity::of(repo, None).map(|me| Session::new(repo, me, &session::tell));
    let session = || session.as_ref().map_err(Clone::clone);
    let renewed = session().and_then(|session| commands::renew_at_push(session, &pushed));
    if let Err(error) = &renewed {
        output::warn(format!("backlock could not update the ledger, so no lock was renewed: {error}"));
    }
    hooks::expiry_warnings(repo).unwrap_or_default().iter().for_each(output::warn);
    let report = hooks::pre_push(repo, to, updates)?;
    if renewed.is_ok()
        && report.denials() == 0
        && let Err(error) = commands::note_pushed_work(session()?, to.name.as_deref().unwrap_or_default(), &pushed)
    {
        output::warn(format!("backlock could not update the ledger with the pushed work: {error}"));
    }
    Ok(report)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn updates(read: fn(&str) -> Option<Update>) -> Result<Vec<Update>> {
    Ok(standard_input()?.lines().filter_map(read).collect())
}

/// The push as pre-commit and prek describe it. They give no range when it starts at a root commit.
fn managed_push(repo: &Repo) -> Result<Vec<Update>> {
    let Some(new) = variable("PRE_COMMIT_TO_REF").or_else(|| variable("PRE_COMMIT_LOCAL_BRANCH")) else {
        return updates(Update::sent);
    };
    let old = variable("PRE_COMMIT_FROM_REF").map(|old| repo.parse_revision(&old)).transpose()?;
    let name = variable("PRE_COMMIT_REMOTE_BRANCH").unwrap_or_default();
    Ok(vec![Update { name, old, new: Some(repo.parse_revision(&new)?) }])
}

fn verdict(action: &str, report: &Report) -> Exit {
    report.warnings.iter().for_each(output::warn);
    output::aside(|out| {
        write_findings(out, &report.findings);
        if report.denials() > 0 {
            out.labelled(BAD, "backlock:", format!("the {action} is refused ({}).", count(report.denials(), "error")));
        }
    });
    Exit::broken_if(report.denials() > 0)
}

/// The merge or rebase is over, so nothing here can fail it.
fn tell(route: Route) -> Exit {
    match Repo::discover().and_then(|repo| hooks::arrivals(&repo.offline(), route)) {
        Ok(arrivals) => output::aside(|out| {
            arrivals.losses.iter().for_each(|loss| write_loss(out, loss));
            write_findings(out, &arrivals.findings);
        }),
        Err(error) => output::warn(format!("backlock could not look for lost locks: {error}")),
    }
    Exit::DONE
}
