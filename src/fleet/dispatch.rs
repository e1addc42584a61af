//! The one thread that decides what a run does next. Each job and each turn at landing has a thread of its own, so
//! nothing waits for anything but the clone's lock.

use std::thread::{Scope as Threads, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::failures::{LONGEST, Pace, Tally};
use super::job::{self, Assignment};
use super::report::{FleetReport, Job};
use super::shared::{Fleet, Progress, Shared};
use super::supervise::joined;
use super::take::{Survey, survey, take_next, take_up};
use crate::commands::{Session, job_worktrees};
use crate::git::{Id, Repo};
use crate::land::{self, Round};
use crate::observe::{Scope, View};
use crate::store::identity::Identity;
use crate::store::settings::Settings;
use crate::system::child::Program;
use crate::system::clock;
use crate::values::{Error, ItemId, Kind, Result};

const AT_ONCE: Option<Duration> = Some(Duration::ZERO);

struct Dispatcher<'s, 'e> {
    shared: &'e Shared<'e>,
    session: &'s Session<'s>,
    threads: &'s Threads<'s, 'e>,
    began: Instant,
    jobs: Vec<(u8, ScopedJoinHandle<'s, Result<Job>>)>,
    round: Option<ScopedJoinHandle<'s, Result<Round>>>,
    /// When a round that found the turn taken, or the remote away, may be tried again.
    next_round: Instant,
    may_land: bool,
    /// When something last happened here, and since when the remote has been away.
    last_event: Instant,
    away_since: Option<Instant>,
    tally: Tally,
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
    let (program, base) = (Program::find(&request.command)?, repo.base().map(str::to_owned));
    let (ttl, clone) = (request.ttl.unwrap_or(Settings::load(repo)?.ttl), repo.top().unwrap_or(repo.git_dir()).into());
    let shared = &Shared { request, program, ttl, began: clock::now()?, base, clone, is_stopped, tell };
    shared.in_folder(repo.start(), me.clone(), |session| {
        let may_land = shared.lands();
        let swept_at = if may_land { Some(View::last_known(session.repo)?.pushed_trunk()?.tip) } else { None };
        job::release_abandoned(session)?;
        let view = View::last_known(session.repo)?;
        job_worktrees::remove_spent(session, &session.snapshot(&view, Scope::All)?, &|_| true, may_land);
        let report = std::thread::scope(|threads| {
            let dispatcher = Dispatcher {
                shared,
                session,
                threads,
                began: Instant::now(),
                jobs: Vec::new(),
                round: None,
                next_round: Instant::now(),
                may_land,
                last_event: Instant::now(),
                away_since: None,
                tally: Tally::default(),
                swept_at,
                expected: None,
                report: FleetReport::default(),
            };
            dispatcher.run()
        });
        report.complete(session, &request.filter, may_land)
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
                if looked.is_ok() {
                    self.away_since = None;
                }
                let pause = looked.unwrap_or_else(|error| self.fail(error).then(|| land::pause(self.last_event)));
                next_look = pause.map(|pause| Instant::now() + pause);
            }
            if next_look.is_none() && self.jobs.is_empty() && self.round.is_none() {
                if !self.tally.end_streak() {
                    break;
                }
                // Counting them may block an item, which the last look then tells of.
                next_look = Some(Instant::now());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        if let Err(error) = self.tally.count(self.session, self.shared.request.attempts) {
            self.session.warn(format!("the last failed tries are not counted: {error}"));
        }
        self.report
    }

    /// Says whether to try again, as it does for an absent remote for as long as a lock lasts. Any other failure means
    /// that no more items are taken.
    fn fail(&mut self, error: Error) -> bool {
        let is_away = error.kind == Kind::Unreachable;
        if is_away && self.away_since.get_or_insert(Instant::now()).elapsed() < self.shared.ttl.duration() {
            self.shared.warn_of_absence(self.session, &error);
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
                Ok(job) => {
                    (self.shared.tell)(Progress::Ended(&job));
                    self.tally.note(&job, self.began.elapsed());
                    self.report.jobs.push(job);
                }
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

    /// Starts what can be started. Gives the time until the next look, or `None` if only a thread's end calls for one.
    fn look(&mut self) -> Result<Option<Duration>> {
        let (shared, session, request) = (self.shared, self.session, self.shared.request);
        self.tally.count(session, request.attempts)?;
        let view = View::last_known(session.repo)?;
        let survey = if shared.lands() { self.survey(&view)? } else { Survey::default() };
        if !survey.last_tries.is_empty() {
            survey.last_tries.into_iter().for_each(|last| self.tally.give_up(last));
            return Ok(AT_ONCE);
        }
        let awaits_turn = survey.has_work_to_land && self.may_land;
        if awaits_turn && self.round.is_none() && self.next_round <= Instant::now() {
            self.start_round();
        }

        let pace = self.tally.pace(request.wait.map(|wait| wait.duration()), self.began.elapsed());
        if pace == Pace::GiveUp {
            let message = format!("{LONGEST} items failed in a row, so the agent is at fault, and no item is");
            let hint = "See its output. At a usage limit, add --wait, as in `--wait 5h`.";
            self.fail(Error::new(Kind::Rule, message).hint(hint));
        }
        let free = (1..=request.jobs.get()).find(|number| self.jobs.iter().all(|(busy, _)| busy != number));
        let may_start =
            self.report.error.is_none() && (pace == Pace::Full || (pace == Pace::OneAtATime && self.jobs.is_empty()));
        let pause = Some(land::pause(self.last_event));
        let (Some(worker), true) = (free, may_start) else {
            let is_pausing = pace == Pace::Pause && self.report.error.is_none();
            return Ok(if awaits_turn || is_pausing { pause } else { None });
        };
        if let Some(setback) = survey.setback {
            let failed = setback.failed.clone();
            match take_up(shared, session, worker, setback) {
                // Someone else has just taken it.
                Err(error) if error.kind.exit_code() == 3 => {}
                taken => self.start_job(taken?),
            }
            self.tally.reworked.push(failed);
            return Ok(AT_ONCE);
        }
        match take_next(shared, session, worker, &self.tally.tried) {
            Err(error) if error.kind == Kind::NothingToPick => self.report.left = Some(error.message),
            taken => {
                self.start_job(taken?);
                return Ok(AT_ONCE);
            }
        }

        let is_busy = !self.jobs.is_empty() || awaits_turn || self.round.is_some();
        if let Some(what) = &survey.expected
            && !is_busy
            && survey.expected != self.expected
        {
            (shared.tell)(Progress::Waiting(self.expected.insert(what.clone())));
        }
        // The ledger and the base are all that can make more items ready.
        let tips = |view: &View| (view.ledger.tip, view.trunk_tip());
        Ok(match request.lander {
            Some(_) if is_busy || survey.expected.is_some() => pause,
            // The fetch has brought what the survey had not seen.
            Some(_) if tips(&View::last_known(session.repo)?) != tips(&view) => AT_ONCE,
            _ => None,
        })
    }

    fn survey(&mut self, view: &View) -> Result<Survey> {
        let snapshot = self.session.snapshot(view, Scope::All)?;
        if std::mem::replace(&mut self.swept_at, snapshot.base) != snapshot.base {
            let is_over = |id: &ItemId| snapshot.get(id).is_none_or(|state| state.status.is_closed());
            job_worktrees::remove_spent(self.session, &snapshot, &is_over, true);
        }
        survey(self.shared, self.session, &snapshot, &self.tally.reworked)
    }

    fn start_job(&mut self, assignment: Assignment) {
        let (shared, me, worker) = (self.shared, self.session.me.clone(), assignment.worker);
        self.tally.tried.push(assignment.item.id.clone());
        let work = move || shared.in_folder(&shared.clone, me, |home| job::run(shared, home, assignment));
        self.jobs.push((worker, self.threads.spawn(work)));
    }

    fn start_round(&mut self) {
        let (shared, me) = (self.shared, self.session.me.clone());
        let Some(lander) = &shared.request.lander else { return };
        let take_turn = move |session: &Session| {
            let round = lander.round(session, &|work| !work.is_stuck, &|news| (shared.tell)(Progress::Landing(news)));
            if round.had_turn {
                (shared.tell)(Progress::LandingEnded);
            }
            Ok(round)
        };
        self.round = Some(self.threads.spawn(move || shared.in_folder(&shared.clone, me, take_turn)));
    }
}
