//! The one thread that decides what a run does next. Each job and each turn at landing has a thread of its own, so
//! nothing waits for anything but the clone's lock.

use std::thread::{Scope as Threads, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::job::{self, Assignment};
use super::report::{FleetReport, Job, JobOutcome};
use super::shared::{Fleet, Progress, Shared};
use super::streak::{self, Failed, Pace, Streak};
use super::summary;
use super::survey::{self, Setback, Survey};
use super::take::{take_next, take_up};
use crate::commands::{Session, job_worktrees};
use crate::git::{Id, Repo};
use crate::land::{self, Round};
use crate::observe::{Scope, View};
use crate::store::identity::Identity;
use crate::system::child::Program;
use crate::system::clock;
use crate::values::{Error, ItemId, Kind, Result, Time};

struct Dispatcher<'s, 'e> {
    shared: &'e Shared<'e>,
    session: &'s Session<'s>,
    threads: &'s Threads<'s, 'e>,
    began: (Time, Instant),
    jobs: Vec<(u8, ScopedJoinHandle<'s, Result<Job>>)>,
    round: Option<ScopedJoinHandle<'s, Result<Round>>>,
    /// When a round that found the turn taken, or the remote away, may be tried again.
    next_round: Instant,
    may_land: bool,
    /// When something last happened here, and since when the remote has been away.
    last_event: Instant,
    away_since: Option<Instant>,
    tried: Vec<ItemId>,
    /// Each setback goes back to the agent once.
    reworked: Vec<(ItemId, usize)>,
    streak: Streak,
    uncounted: Vec<Failed>,
    /// The base when worktrees were last cleared away.
    swept_at: Option<Id>,
    /// What the run has said that it waits for.
    expected: Option<String>,
    report: FleetReport,
}

/// `repo` is freshly fetched. Once `is_stopped`, the commands are stopped and their items released.
pub fn run_fleet(
    repo: &Repo,
    me: &Identity,
    request: &Fleet,
    is_stopped: &(dyn Fn() -> bool + Sync),
    tell: &(dyn Fn(Progress) + Sync),
) -> Result<FleetReport> {
    let view = View::last_known(repo)?;
    let (program, base) = (Program::find(&request.command)?, repo.base().map(str::to_owned));
    let (ttl, clone) = (request.ttl.unwrap_or(view.settings.ttl), repo.top().unwrap_or(repo.git_dir()).to_owned());
    let shared = &Shared { request, program, ttl, base, clone, is_stopped, tell };
    let may_land = request.lander.as_ref().map(|_| view.pushed_trunk()).transpose()?.is_some();
    shared.in_folder(repo.start(), me.clone(), |session| {
        job::release_abandoned(session)?;
        let view = View::last_known(session.repo)?;
        job_worktrees::remove_spent(session, &session.snapshot(&view, Scope::All)?, &|_| true, may_land);
        let (began, now) = ((clock::now()?, Instant::now()), Instant::now());
        let report = std::thread::scope(|threads| {
            let (jobs, round, away_since, tried, reworked, streak, uncounted, expected, report) = Default::default();
            let (next_round, last_event) = (now, now);
            Dispatcher {
                shared,
                session,
                threads,
                began,
                jobs,
                round,
                next_round,
                may_land,
                last_event,
                away_since,
                tried,
                reworked,
                streak,
                uncounted,
                swept_at: view.trunk.as_ref().map(|trunk| trunk.tip),
                expected,
                report,
            }
            .run()
        });
        summary::complete(session, request, report)
    })
}

impl<'s, 'e> Dispatcher<'s, 'e> {
    fn run(mut self) -> FleetReport {
        let mut next_look = Some(Instant::now());
        loop {
            if self.collect() {
                (next_look, self.last_event) = (Some(Instant::now()), Instant::now());
            }
            self.report.interrupted = (self.shared.is_stopped)();
            if self.report.interrupted {
                next_look = None;
            } else if next_look.is_some_and(|at| at <= Instant::now()) {
                let looked = self.look();
                self.away_since.take_if(|_| looked.is_ok());
                let pause = looked.unwrap_or_else(|error| self.fail(error).then(|| land::pause(self.last_event)));
                next_look = pause.map(|pause| Instant::now() + pause);
            }
            if next_look.is_none() && self.jobs.is_empty() && self.round.is_none() {
                let last = self.streak.end();
                if last.is_empty() {
                    break;
                }
                // Counting them may block an item, which the last look then tells of.
                self.uncounted.extend(last);
                next_look = Some(Instant::now());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        if let Err(error) = self.count_failures() {
            self.session.warn(format!("the last failed tries are not counted: {error}"));
        }
        self.report
    }

    /// Says whether to try again, as it does for an absent remote for as long as a lock lasts. Any other failure means
    /// that no more items are taken.
    fn fail(&mut self, error: Error) -> bool {
        let is_away = error.kind == Kind::Unreachable;
        if is_away && self.away_since.get_or_insert(Instant::now()).elapsed() < self.shared.ttl.duration() {
            self.session.warn(format!("the remote is away, and is tried again for up to {}: {error}", self.shared.ttl));
            return true;
        }
        let is_first = self.report.error.is_none();
        if is_first && !(self.shared.is_stopped)() {
            self.report.error = Some(error);
        }
        // What has been handed in may still land.
        is_first && self.may_land && !is_away
    }

    /// Takes in the jobs and the round that have ended, and says whether that may have changed anything.
    fn collect(&mut self) -> bool {
        let mut has_news = false;
        while let Some(index) = self.jobs.iter().position(|(_, thread)| thread.is_finished()) {
            has_news = true;
            match joined(self.jobs.remove(index).1) {
                Ok(job) => self.note(job),
                Err(error) => drop(self.fail(error)),
            }
        }
        if let Some(thread) = self.round.take_if(|thread| thread.is_finished()) {
            let round = joined(thread).unwrap_or_else(Round::failed);
            if !round.had_turn || round.error.is_some() {
                self.next_round = Instant::now() + land::pause(self.last_event);
            }
            has_news |= round.had_turn || round.error.is_some();
            self.report.landed.extend(round.landed);
            if let Some(error) = round.error {
                let is_away = error.kind == Kind::Unreachable;
                self.may_land = self.fail(error) && is_away;
            }
        }
        has_news
    }

    fn note(&mut self, job: Job) {
        (self.shared.tell)(Progress::Ended(&job));
        if job.reason.is_some() || job.problem.is_some() {
            let cleared = self.streak.fail((job.item.id.clone(), job.reason.clone()), self.began.1.elapsed());
            self.tried.retain(|id| !cleared.contains(id));
            self.reworked.retain(|(id, _)| !cleared.contains(id));
        } else if job.outcome != JobOutcome::Interrupted {
            self.uncounted.extend(self.streak.end());
        }

        self.report.jobs.push(job);
    }

    fn count_failures(&mut self) -> Result<()> {
        if !self.uncounted.is_empty() {
            survey::count_failures(self.session, &self.uncounted, self.shared.request.attempts.get().into())?;
            self.uncounted.clear();
        }
        Ok(())
    }

    /// Starts what can be started. Gives the time until the next look, or `None` if only a thread's end calls for one.
    fn look(&mut self) -> Result<Option<Duration>> {
        let (session, request) = (self.session, self.shared.request);
        self.count_failures()?;
        let view = View::last_known(session.repo)?;
        let survey = if request.lander.is_some() { self.survey(&view)? } else { Survey::default() };
        let is_new = |each: &&Setback| !self.reworked.contains(&(each.id.clone(), each.number));
        let (last, again): (Vec<_>, Vec<_>) = survey.setbacks.iter().filter(is_new).partition(|each| each.is_last);
        if !last.is_empty() {
            self.uncounted.extend(last.iter().map(|each| (each.id.clone(), None)));
            self.reworked.extend(last.iter().map(|each| (each.id.clone(), each.number)));
            return Ok(Some(Duration::ZERO));
        }
        let awaits_turn = survey.has_work_to_land && self.may_land;
        if awaits_turn && self.round.is_none() && self.next_round <= Instant::now() {
            self.start_round();
        }

        let pace = self.streak.pace(request.wait.map(|wait| wait.duration()), self.began.1.elapsed());
        if pace == Pace::GiveUp {
            let message =
                format!("{} items failed in a row, so the agent is at fault, and no item is", streak::LONGEST);
            self.fail(
                Error::new(Kind::Rule, message)
                    .hint("See its output. At a usage limit, add --wait, as in `--wait 5h`."),
            );
        }
        let free = (1..=request.jobs.get()).find(|number| self.jobs.iter().all(|(busy, _)| busy != number));
        let may_start =
            self.report.error.is_none() && (pace == Pace::Full || (pace == Pace::OneAtATime && self.jobs.is_empty()));
        let pause = Some(land::pause(self.last_event));
        let Some(worker) = free.filter(|_| may_start) else {
            let is_pausing = pace == Pace::Pause && self.report.error.is_none();
            return Ok(if awaits_turn || is_pausing { pause } else { None });
        };
        let taken = match again.first() {
            Some(setback) => take_up(self.shared, session, worker, setback),
            None => take_next(self.shared, session, worker, &self.tried),
        };
        match (taken, again.first()) {
            (Ok(assignment), setback) => {
                self.reworked.extend(setback.map(|each| (each.id.clone(), each.number)));
                self.start_job(assignment);
                Ok(Some(Duration::ZERO))
            }
            // Someone else has just taken it.
            (Err(error), Some(setback)) if error.kind.exit_code() == 3 => {
                self.reworked.push((setback.id.clone(), setback.number));
                Ok(Some(Duration::ZERO))
            }
            (Err(error), None) if error.kind == Kind::NothingToPick => {
                self.report.left = Some(error.message);
                let is_busy = !self.jobs.is_empty() || awaits_turn || self.round.is_some();
                if let Some(what) = survey.expected.as_ref().filter(|_| !is_busy && survey.expected != self.expected) {
                    (self.shared.tell)(Progress::Waiting(self.expected.insert(what.clone())));
                }
                Ok(match request.lander {
                    Some(_) if is_busy || survey.expected.is_some() => pause,
                    // The fetch has brought what the survey had not seen.
                    Some(_) if survey::tips(&View::last_known(session.repo)?) != survey::tips(&view) => {
                        Some(Duration::ZERO)
                    }
                    _ => None,
                })
            }
            (Err(error), _) => Err(error),
        }
    }

    fn survey(&mut self, view: &View) -> Result<Survey> {
        let snapshot = self.session.snapshot(view, Scope::All)?;
        if std::mem::replace(&mut self.swept_at, snapshot.base) != snapshot.base {
            let is_over = |id: &ItemId| snapshot.get(id).is_none_or(|state| state.status.is_closed());
            job_worktrees::remove_spent(self.session, &snapshot, &is_over, true);
        }
        survey::survey(self.session, &snapshot, self.shared.request, self.began.0)
    }

    fn start_job(&mut self, assignment: Assignment) {
        let (shared, me, worker) = (self.shared, self.session.me.clone(), assignment.worker);
        self.tried.push(assignment.item.id.clone());
        let work = move || shared.in_folder(&shared.clone, me, |home| job::run(shared, home, assignment));
        self.jobs.push((worker, self.threads.spawn(work)));
    }

    fn start_round(&mut self) {
        let (shared, me) = (self.shared, self.session.me.clone());
        let Some(lander) = &shared.request.lander else { return };
        self.round = Some(self.threads.spawn(move || {
            shared.in_folder(&shared.clone, me, |session| {
                let round =
                    lander.round(session, &|work| !work.is_stuck, &|news| (shared.tell)(Progress::Landing(news)));
                if round.had_turn {
                    (shared.tell)(Progress::LandingEnded);
                }
                Ok(round)
            })
        }));
    }
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
