//! `run`: a command under one lock, or workers that go through the backlog.

use std::ffi::OsString;
use std::num::NonZeroU8;

use clap::Subcommand;

use super::landing::{self, Options};
use super::live::{Live, Row};
use super::locking::{Filters, write_acquired, write_released};
use super::output::{self, BAD, CAUTION, Exit, GOOD, Lines, Printer, STRONG};
use super::session::{Ttl, stop_signals};
use crate::commands::Session;
use crate::fleet::{self, Fleet, FleetReport, Job, JobOutcome, Progress, Run};
use crate::land::{self, Landing};
use crate::system::child::Placement;
use crate::values::text::{count, shell_word, some_of};
use crate::values::{Error, ItemId, Result, Span, Status};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a command under an item's lock, or on each ready item in turn (shared-ref only)
    #[command(
        after_help = "The command gets BACKLOCK_HOLDER and BACKLOCK_ITEM, and is stopped if the lock is lost. The item is \
released as under-review if it succeeds, unless it set a Status itself, and as ready if it fails.

With --next, each item gets a branch, a worktree and a log of its own, and BACKLOCK_BRIEF names a file with its text. \
Success is a `done` on that branch. With --land, that work is tested and pushed, what depends on it starts, and work that conflicts or fails the test \
goes back to the command. The exit status is 1 if an item is left unfinished.

Examples:
  backlock run BL-0428 -- ./agent.sh
  backlock run --next --jobs 4 --where Effort=S -- ./agent.sh
  backlock run --next --land --test 'make test' --jobs 4 -- ./agent.sh"
    )]
    Run {
        /// The item to hold
        #[arg(required_unless_present = "next", conflicts_with_all = ["next", "jobs", "filters", "land", "base", "attempts"])]
        id: Option<ItemId>,
        /// Take one item after another, as `next` offers them, until nothing is ready
        #[arg(long, conflicts_with = "reopen")]
        next: bool,
        /// With --next, how many items to work on at once [default: 1]
        #[arg(long, short, value_name = "N")]
        jobs: Option<NonZeroU8>,
        /// With --next, test each item's work and push it to the base
        #[arg(long)]
        land: bool,
        #[command(flatten)]
        options: Options,
        /// With --next, block an item after this many failed tries, on all machines together
        #[arg(long, value_name = "N", default_value = "3")]
        attempts: NonZeroU8,
        #[command(flatten)]
        filter: Filters,
        #[command(flatten)]
        ttl: Ttl,
        /// Keep trying for this long if the item is held or, with --next, if five fail in a row; 10m if no TIME is given
        #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "10m")]
        wait: Option<Span>,
        /// Take an item that is finished
        #[arg(long)]
        reopen: bool,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let Command::Run { id, jobs, land, options, attempts, filter, ttl: Ttl { ttl }, wait, reopen, command, .. } =
        command;
    let Options { test, squash, base, timeout } = options;
    if !land && (test.is_some() || squash) {
        return Err(Error::usage("--test and --squash are for landing").hint("Use them with `run --next --land`."));
    }
    let Some(id) = id else {
        let lander = land.then(|| Landing { test, squash }.lander(session.repo, timeout, ttl)).transpose()?;
        let (jobs, filter) = (jobs.unwrap_or(NonZeroU8::MIN), filter.into());
        let request = Fleet { jobs, filter, command, ttl, timeout, wait, attempts, lander };
        let repo = land::on_base(session, base.as_ref())?;
        let report = Live::during(|live| {
            fleet::run_fleet(&repo, &session.me, &request, &|| live.is_stopped(), &|progress| show(live, progress))
        })?;
        printer.result(&report, |out| write_report(out, &report, land));
        return Ok(report.error.as_ref().map_or(Exit::broken_if(!report.has_succeeded()), output::complain));
    };
    let placement = if printer.json { Placement::HereOnStderr } else { Placement::Here };
    let ran = fleet::run(session, &Run { id, command, placement, ttl, timeout, wait, reopen }, |acquired| {
        output::aside(|out| write_acquired(out, acquired));
        stop_signals()
    })?;
    output::aside(|out| write_released(out, &ran.item));
    printer.result(&ran, |_| {});
    Ok(Exit(ran.code))
}

fn show(live: &Live, progress: Progress) {
    match progress {
        Progress::Started { worker, id, title, worktree, log } => {
            live.say(|out| {
                out.labelled(STRONG, &format!("[{worker}] started"), format!("{id}: {title}"));
                out.line(format!("    in {}", shell_word(worktree.as_str())));
                out.line(format!("    output to {}", shell_word(log.as_str())));
            });
            live.begin(Row::Worker(worker), format!("running {id}"), Some(log.to_owned()));
        }
        Progress::Ended(job) => {
            live.end(Row::Worker(job.worker));
            let style = if job.outcome == JobOutcome::Finished { GOOD } else { BAD };
            let label = format!("[{}] {}", job.worker, verb(job));
            live.say(|out| {
                out.labelled(style, &label, format!("{}: {}", job.item.id, ending(job)));
                job.last_lines.iter().for_each(|line| out.line(format!("    | {line}")));
            });
        }
        Progress::Waiting(what) => live.say(|out| out.line(format!("waiting for {what}"))),
        Progress::Landing(news) => landing::show(live, &news),
        Progress::LandingEnded => live.end(Row::Landing),
        Progress::Warning(text) => live.say(|out| out.warning(text)),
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
    match (&job.problem, &job.reason) {
        (Some(problem), _) if job.code == Some(0) && !status.is_handed_in() => {
            format!("the command succeeded, but {problem}. Run `backlock done {typed}` on its branch.")
        }
        (Some(problem), _) => problem.message.clone(),
        (None, Some(reason)) => format!("{reason}; it is {status}"),
        (None, None) => format!("it is {status}"),
    }
}

fn write_report(out: &mut Lines, report: &FleetReport, lands: bool) {
    let jobs = report.last_jobs();
    let row = |job: &Job| {
        let kept = job.worktree.as_ref().map(|kept| [kept.branch.clone(), kept.path.to_string()]).unwrap_or_default();
        let result =
            if job.outcome == JobOutcome::Finished && !report.is_finished(job) { "not landed" } else { verb(job) };
        [[job.item.id.to_string(), result.into(), job.item.status.to_string()].as_slice(), &kept].concat()
    };
    if !report.jobs.is_empty() {
        out.table(&["ITEM", "RESULT", "STATUS", "BRANCH", "WORKTREE"], jobs.clone().map(row), &[]);
        let finished = jobs.clone().filter(|job| report.is_finished(job)).count();
        out.line(format!("Finished {finished} of {}.", count(jobs.clone().count(), "item")));
    }
    if !report.landed.is_empty() {
        out.line(format!("Landed {} from here: {}.", count(report.landed.len(), "item"), some_of(&report.landed, 10)));
    }
    report.unlanded.iter().for_each(|left| out.labelled(CAUTION, "left", format!("{}: {}", left.item, left.reason)));
    let awaited = jobs.filter(|job| job.item.status == Status::UnderReview && job.worktree.is_some() && !lands);
    if awaited.clone().next().is_some() {
        let unpushed = some_of(awaited.filter(|job| !job.pushed).map(|job| &job.item.id), 10);
        let news = if unpushed.is_empty() { "All of it is pushed" } else { &format!("Not pushed: {unpushed}") };
        out.line(format!("What is under review is done once its branch lands, as by `backlock land`. {news}."));
    }
    match &report.left {
        _ if report.interrupted => out.line("Interrupted."),
        Some(why) => out.line(format!("Now {why}")),
        None => {}
    }
}
