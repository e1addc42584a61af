//! `run`: a command under one lock, or workers that go through the backlog.

use std::ffi::OsString;
use std::num::NonZeroU8;

use clap::Subcommand;

use super::locking::{Filters, write_acquired, write_released};
use super::output::{self, BAD, CAUTION, Exit, GOOD, Lines, Printer, STRONG};
use super::session::{Ttl, Wait, stop_signals};
use crate::commands::{self, Fleet, FleetReport, Job, JobOutcome, Progress, Run, Session};
use crate::reports;
use crate::system::child::Placement;
use crate::values::text::{count, shell_word};
use crate::values::{ItemId, Result, Status};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a command under an item's lock, or on each ready item in turn (shared-ref only)
    #[command(
        after_help = "The command gets BACKLOCK_HOLDER and BACKLOCK_ITEM, and is stopped if the lock is lost. The item is \
released as under-review if it succeeds, unless it set a Status itself, and as ready if it fails.

With --next, each item gets a branch, a worktree and a log of its own, and BACKLOCK_BRIEF names a file with its text. \
Success is a `done` on that branch. An item that fails is not tried again, and the exit status is then 1.

Examples:
  backlock run BL-0428 -- ./agent.sh
  backlock run --next --jobs 4 --where Effort=S -- ./agent.sh"
    )]
    Run {
        /// The item to hold
        #[arg(required_unless_present = "next", conflicts_with_all = ["next", "jobs", "filters"])]
        id: Option<ItemId>,
        /// Take one item after another, as `next` offers them, until nothing is ready
        #[arg(long, conflicts_with_all = ["wait", "reopen"])]
        next: bool,
        /// With --next, how many items to work on at once [default: 1]
        #[arg(long, short, value_name = "N")]
        jobs: Option<NonZeroU8>,
        #[command(flatten)]
        filter: Filters,
        #[command(flatten)]
        ttl: Ttl,
        #[command(flatten)]
        wait: Wait,
        /// Take an item that is finished
        #[arg(long)]
        reopen: bool,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let Command::Run { id, jobs, filter, ttl: Ttl { ttl }, wait: Wait { wait }, reopen, command, .. } = command;
    let Some(id) = id else {
        let request =
            Fleet { brief: reports::brief, jobs: jobs.unwrap_or(NonZeroU8::MIN), filter: filter.into(), command, ttl };
        return run_fleet(session, &request, printer);
    };
    let placement = if printer.json { Placement::HereOnStderr } else { Placement::Here };
    let ran = commands::run(session, &Run { id, command, placement, ttl, wait, reopen }, |acquired| {
        output::aside(|out| write_acquired(out, acquired));
        stop_signals()
    })?;
    output::aside(|out| write_released(out, &ran.item));
    printer.result(&ran, |_| {});
    Ok(Exit(ran.code))
}

fn run_fleet(session: &Session, request: &Fleet, printer: Printer) -> Result<Exit> {
    let report = commands::run_fleet(session, request, &stop_signals()?, |worker, progress| {
        output::aside(|out| write_progress(out, &format!("[{worker}]"), progress))
    })?;
    printer.result(&report, |out| write_report(out, &report));
    if let Some(error) = &report.error {
        return Ok(Printer::new(false).failure(error));
    }
    Ok(Exit::broken_if(report.interrupted || report.jobs.iter().any(|job| job.outcome != JobOutcome::Finished)))
}

fn write_progress(out: &mut Lines, worker: &str, progress: &Progress) {
    match progress {
        Progress::Started { id, title, worktree, log } => {
            out.labelled(STRONG, &format!("{worker} started"), format!("{id}: {title}"));
            out.line(format!("    in {}", shell_word(worktree.as_str())));
            out.line(format!("    output to {}", shell_word(log.as_str())));
        }
        Progress::Running { id, time, last_line } => {
            let said = last_line.as_ref().map(|line| format!(": {line:.100}")).unwrap_or_default();
            out.labelled(STRONG, &format!("{worker} running"), format!("{id} for {time}{said}"));
        }
        Progress::Ended(job) => {
            let style = if job.outcome == JobOutcome::Finished { GOOD } else { BAD };
            out.labelled(style, &format!("{worker} {}", verb(job)), format!("{}: {}", job.item.id, ending(job)));
            job.last_lines.iter().for_each(|line| out.line(format!("    | {line}")));
        }
        Progress::Warning(text) => out.labelled(CAUTION, &format!("{worker} warning:"), text),
    }
}

fn verb(job: &Job) -> &'static str {
    match job.outcome {
        JobOutcome::Finished => "finished",
        JobOutcome::Failed => "failed",
        JobOutcome::Interrupted => "stopped",
    }
}

fn ending(job: &Job) -> String {
    let (status, typed) = (&job.item.status, job.item.id.typed());
    match (&job.problem, job.code) {
        (Some(problem), Some(0)) => {
            format!("the command succeeded, but {problem}. Run `backlock done {typed}` on its branch.")
        }
        (Some(problem), _) => problem.message.clone(),
        (None, Some(code @ 1..)) if job.outcome == JobOutcome::Failed => format!("exit status {code}; it is {status}"),
        (None, Some(0))
            if job.outcome == JobOutcome::Failed && !matches!(status, Status::Blocked | Status::Other(_)) =>
        {
            format!(
                "the command exited 0, but committed nothing on its branch and did not run `backlock done`; it is {status}"
            )
        }
        (None, _) => format!("it is {status}"),
    }
}

fn write_report(out: &mut Lines, report: &FleetReport) {
    let row = |job: &Job| {
        let kept = job.worktree.as_ref().map(|kept| [kept.branch.clone(), kept.path.to_string()]).unwrap_or_default();
        [[job.item.id.to_string(), verb(job).into(), job.item.status.to_string()].as_slice(), &kept].concat()
    };
    if !report.jobs.is_empty() {
        let header = ["ITEM", "RESULT", "STATUS", "BRANCH", "WORKTREE"].map(String::from).to_vec();
        out.table(&[header].into_iter().chain(report.jobs.iter().map(row)).collect::<Vec<_>>());
        let finished = report.jobs.iter().filter(|job| job.outcome == JobOutcome::Finished).count();
        out.line(format!("Finished {finished} of {}.", count(report.jobs.len(), "item")));
    }
    if report.jobs.iter().any(|job| job.item.status == Status::UnderReview && job.worktree.is_some()) {
        out.line("What is under review is done once its branch lands. backlock has pushed none of them.");
    }
    match &report.left {
        _ if report.interrupted => out.line("Interrupted."),
        Some(why) => out.line(format!("Now {why}")),
        None => {}
    }
}
