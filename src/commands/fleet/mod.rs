//! `run --next`: workers that each take the next item, run a command on it in a worktree of its own, and go on until
//! nothing is ready.

mod crew;
mod job;
pub mod run;
pub mod supervise;

use std::ffi::OsString;
use std::num::NonZeroU8;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use crew::Crew;
pub use job::{Job, JobOutcome};
use serde::Serialize;

use super::locks::next::acquire_untried;
use super::{Acquired, Aside, Filter, Session, Terms};
use crate::git::Repo;
use crate::store::identity::{Identity, Source};
use crate::system::child::Program;
use crate::values::{Error, ItemId, Kind, Result, Span};

/// How often it says what each running command last wrote.
const PULSE: Duration = Duration::from_secs(60);
const MOST_TRIES: u32 = 3;

pub struct Fleet {
    pub jobs: NonZeroU8,
    pub filter: Filter,
    pub command: Vec<OsString>,
    pub ttl: Option<Span>,
    /// What a command is told of its item.
    pub brief: fn(&Session, &ItemId) -> Result<String>,
}

/// What one worker has to tell.
pub enum Progress {
    Started { id: ItemId, title: String, worktree: Utf8PathBuf, log: Utf8PathBuf },
    Running { id: ItemId, time: Span, last_line: Option<String> },
    Ended(Box<Job>),
    Warning(String),
}

#[derive(Debug, Serialize)]
pub struct FleetReport {
    /// In the order in which they ended.
    pub jobs: Vec<Job>,
    pub interrupted: bool,
    /// Why nothing more was offered.
    pub left: Option<String>,
    /// What kept the workers from taking more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// What all workers share.
struct Shared<'a> {
    request: &'a Fleet,
    program: Program,
    /// Where the user typed the command.
    folder: Utf8PathBuf,
    crew: Crew,
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    number: u8,
    progress: Sender<(u8, Progress)>,
}

/// A message on `stop` stops the commands and releases their items. `tell` gets each worker's number and news.
pub fn run_fleet(
    session: &Session,
    request: &Fleet,
    stop: &Receiver<()>,
    tell: impl Fn(u8, &Progress),
) -> Result<FleetReport> {
    supervise::require_ledger(session)?;
    let folder = session.repo.top().map_or(session.repo.git_dir().to_owned(), |top| top.join(session.repo.prefix()));
    let shared =
        Shared { request, program: Program::find(&request.command)?, folder, crew: Crew::of(request.jobs.get()) };
    let numbers = 1..=request.jobs.get();
    let names = numbers.clone().map(|number| session.me.offspring(&[&format!("w{number}")]));
    let names = names.collect::<Result<Vec<_>>>()?;
    let (sender, news) = channel();
    let (jobs, interrupted) = std::thread::scope(|scope| {
        for (number, holder) in numbers.zip(names) {
            let worker = Worker { shared: &shared, number, progress: sender.clone() };
            // Since it is not a given name, each worktree gets a holder of its own that is named after it.
            scope.spawn(move || worker.run(Identity { holder, source: Source::Stored }));
        }
        drop(sender);
        follow(&shared.crew, &news, stop, tell)
    });
    let (left, error) = match shared.crew.last_word() {
        Some(error) if error.kind == Kind::NothingToPick => (Some(error.message), None),
        Some(error) if jobs.is_empty() && !interrupted => return Err(error),
        error => (None, error),
    };
    Ok(FleetReport { jobs, interrupted, left: left.filter(|_| !interrupted), error })
}

/// Passes on the workers' news until all have ended. Gives their jobs, and whether they were told to stop.
fn follow(
    crew: &Crew,
    news: &Receiver<(u8, Progress)>,
    stop: &Receiver<()>,
    tell: impl Fn(u8, &Progress),
) -> (Vec<Job>, bool) {
    let (mut jobs, mut running, mut last_pulse) = (Vec::new(), Vec::new(), Instant::now());
    loop {
        if stop.try_recv().is_ok() {
            crew.interrupt();
        }
        match news.recv_timeout(Duration::from_millis(50)) {
            Ok((worker, progress)) => {
                tell(worker, &progress);
                match progress {
                    Progress::Started { id, log, .. } => running.push((worker, id, log, Instant::now())),
                    Progress::Ended(job) => {
                        running.retain(|(each, ..)| *each != worker);
                        jobs.push(*job);
                    }
                    _ => {}
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return (jobs, crew.is_interrupted()),
        }
        if last_pulse.elapsed() >= PULSE {
            last_pulse = Instant::now();
            for (worker, id, log, start) in running.iter().filter(|(.., start)| start.elapsed() >= PULSE / 2) {
                let time = Span::from_seconds(start.elapsed().as_secs().try_into().unwrap_or_default());
                tell(*worker, &Progress::Running { id: id.clone(), time, last_line: job::last_lines(log).pop() });
            }
        }
    }
}

impl Worker<'_> {
    fn run(&self, me: Identity) {
        let mut member = self.shared.crew.member();
        while member.may_look() {
            let worked = self.in_folder(&self.shared.folder, me.clone(), |session| {
                let Some(taken) = self.take(session)? else { return Ok(()) };
                self.tell(Progress::Ended(Box::new(job::run(self, session, taken)?)));
                Ok(())
            });
            match worked {
                Ok(()) => member.has_worked(),
                Err(error) => member.was_refused(error),
            }
        }
    }

    /// `None` if the run has ended meanwhile.
    fn take(&self, session: &Session) -> Result<Option<Acquired>> {
        let Shared { request, crew, .. } = self.shared;
        let terms = Terms { ttl: request.ttl, worktree: true, ..Terms::default() };
        let mut tried = crew.tried();
        if crew.is_over() {
            return Ok(None);
        }
        let taken = patiently(|| acquire_untried(session, &request.filter, &tried, terms))?;
        tried.extend(taken.items.iter().map(|item| item.id.clone()));
        Ok(Some(taken))
    }

    /// A session of this thread's own. Its notes are about steps that the user did not ask for, and are dropped.
    fn in_folder<T>(&self, folder: &Utf8Path, me: Identity, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let listener = |aside: &Aside| {
            if let Aside::Warning(text) = aside {
                self.tell(Progress::Warning(text.clone()));
            }
        };
        work(&Session::new(&Repo::open(folder)?, me, &listener))
    }

    fn tell(&self, progress: Progress) {
        // The receiver outlives every worker.
        self.progress.send((self.number, progress)).ok();
    }
}

/// Nobody is there to type a command again after a hitch in the network, or after Ctrl-C has killed its git.
fn patiently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    for tries in 1..MOST_TRIES {
        match attempt() {
            Err(error) if error.kind == Kind::Unreachable => std::thread::sleep(Duration::from_secs(1) * tries),
            other => return other,
        }
    }
    attempt()
}
