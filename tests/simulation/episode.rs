//! One seeded run: its world, its holders, its clock and its diary.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

use crate::tally::Tally;
use crate::team::Team;
use crate::world::{Repo, time};

/// No clock is more minutes than this from the true time, but for one fast clock in some worlds.
pub const MOST_SKEW: i64 = 4;
/// The file from which the server reads the true time.
pub const SERVER_CLOCK: &str = "server-clock";

/// Ways to break backlock from outside, to show that the invariants notice.
#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    ForcedPush,
    DriverKeepsOurs,
    /// The same driver, but only where the merge is asked who holds an item.
    OnlookerKeepsOurs,
    /// The trunk gets the work that closes an item, but not the words that say so.
    ClosingLost,
    /// `done` sets the Status without waiting for the work.
    DoneAtOnce,
    /// The ledger forgets an item's record when its work lands.
    RecordsLost,
    /// A task that is added to the plan comes with a tick.
    TickInherited,
}

pub struct Holder {
    pub name: String,
    pub repo: Repo,
    /// Holders with the same number work in worktrees of one clone.
    pub clone: usize,
    pub skew: i64,
    pub branch: String,
    /// Whether a command was killed here and none has succeeded since.
    pub was_interrupted: bool,
}

impl Holder {
    pub fn new(repo: &Repo, clone: usize, branch: String) -> Holder {
        let name = format!("{branch}-1");
        Holder { repo: repo.by(&name), name, clone, skew: 0, branch, was_interrupted: false }
    }

    pub fn is_fast(&self) -> bool {
        self.skew > MOST_SKEW
    }
}

pub struct Episode<'a, Oracle> {
    pub team: Team,
    /// Whether `write-back` is `"sync"`.
    pub only_sync_writes: bool,
    /// The remote's default branch.
    pub trunk: String,
    pub holders: Vec<Holder>,
    /// A clone that takes no lock and pushes nothing.
    pub onlooker: Repo,
    pub rng: fastrand::Rng,
    pub sabotage: Option<Sabotage>,
    /// What the simulation knows without asking backlock.
    pub oracle: Oracle,
    /// The true time, in minutes from the start.
    pub minute: i64,
    pub step: u64,
    pub remote_is_away: bool,
    pub tally: &'a mut Tally,
    seed: u64,
    diary: Vec<String>,
}

pub fn start() -> DateTime<Utc> {
    time("09:00:00").parse().unwrap()
}

impl<'a, Oracle> Episode<'a, Oracle> {
    pub fn new(
        team: Team,
        only_sync_writes: bool,
        oracle: Oracle,
        seed: u64,
        sabotage: Option<Sabotage>,
        tally: &'a mut Tally,
    ) -> Self {
        Episode {
            // With no reflog, the hooks take none of its trial merges for its own work.
            onlooker: team.member_with("onlooker", "-c core.logAllRefUpdates=false"),
            team,
            only_sync_writes,
            trunk: "main".into(),
            holders: Vec::new(),
            rng: fastrand::Rng::with_seed(seed),
            sabotage,
            oracle,
            minute: MOST_SKEW,
            step: 0,
            remote_is_away: false,
            tally,
            seed,
            diary: Vec::new(),
        }
    }

    /// A few minutes pass, or now and then enough for every lock to expire.
    pub fn start_step(&mut self) {
        self.step += 1;
        self.tally.count("steps");
        let minutes = if self.rng.u8(..50) == 0 { 100 } else { self.rng.i64(0..4) };
        self.pass_time(minutes);
    }

    pub fn pass_time(&mut self, minutes: i64) {
        self.minute += minutes;
        let now = self.time_at(self.minute);
        self.team.world.at(&now);
        std::fs::write(self.team.world.path(SERVER_CLOCK), now + "\n").unwrap();
    }

    /// The remote, wherever it is.
    pub fn remote(&self) -> Repo {
        self.team.remote.cd(if self.remote_is_away { self.team.world.path("away.git") } else { ".".into() })
    }

    pub fn time_at(&self, minute: i64) -> String {
        (start() + TimeDelta::minutes(minute)).to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    pub fn clock_of(&self, who: usize) -> i64 {
        self.minute + self.holders[who].skew
    }

    /// A holder's checkout, with the world's clock set to theirs.
    pub fn turn_of(&self, who: usize) -> Repo {
        self.holders[who].repo.at(&self.time_at(self.clock_of(who))).clone()
    }

    pub fn record(&mut self, kind: &str, detail: &str) {
        self.tally.count(kind);
        self.diary.push(format!("{:4} {} {kind} {detail}", self.step, self.time_at(self.minute)));
    }

    /// Nothing is ever pruned here, so damage to an object lasts until the end of the run.
    pub fn check_repositories(&self) {
        let clones = self.holders.chunk_by(|one, other| one.clone == other.clone).map(|clone| &clone[0].repo);
        for repo in clones.chain([&self.team.remote]) {
            repo.git("fsck --no-dangling");
        }
    }
}

impl<Oracle> Drop for Episode<'_, Oracle> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        for holder in self.holders.iter().filter(|holder| holder.skew != 0) {
            println!("{}'s clock: {:+} minutes", holder.name, holder.skew);
        }
        println!("{}\nReplay with SIMULATION_SEED={} SIMULATION_STEPS={}", self.diary.join("\n"), self.seed, self.step);
        if std::env::var_os("SIMULATION_KEEP").is_some() {
            println!("The repositories are kept in {}", self.team.world.path("").display());
            std::mem::forget(self.team.world.clone());
        }
    }
}
