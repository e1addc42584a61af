//! One seeded run: its world, its holders, and the choice of each step.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

use crate::backlog::{FILE, backlog};
use crate::invariants::Promises;
use crate::landed::Carried;
use crate::team::{Protocol, SETTINGS, Team};
use crate::world::{Repo, time};

const CLONES: usize = 4;
const FIRST_ITEMS: usize = 8;
/// No clock is more minutes than this from the true time, but for one fast clock in every fourth world.
pub const MOST_SKEW: i64 = 4;
const FAST_SKEW: i64 = 5 * 60;

/// How often each kind of thing happened.
pub type Tally = BTreeMap<String, u64>;

/// Ways to break backlock from outside, to show that the invariants notice.
#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    ForcedPush,
    DriverKeepsOurs,
    /// The same driver, but only where the merge is asked who holds an item.
    OnlookerKeepsOurs,
    /// The trunk gets the work that closes an item, but not the words that say so.
    ClosingLost,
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
    /// Words that the holder's backlog files must contain.
    pub text: BTreeSet<String>,
    pub carried: Carried,
}

impl Holder {
    pub fn is_fast(&self) -> bool {
        self.skew > MOST_SKEW
    }
}

pub struct Episode<'a> {
    pub team: Team,
    /// Whether `write-back` is `"sync"`.
    pub only_sync_writes: bool,
    pub holders: Vec<Holder>,
    /// A clone that takes no lock and pushes nothing.
    pub onlooker: Repo,
    pub rng: fastrand::Rng,
    pub sabotage: Option<Sabotage>,
    pub promises: Promises,
    /// The true time, in minutes from the start.
    pub minute: i64,
    pub step: u64,
    pub remote_is_away: bool,
    /// The holders that acted in this step.
    pub acted: BTreeSet<usize>,
    /// The item of the last lock command that named one.
    pub last_item: Option<String>,
    seed: u64,
    diary: Vec<String>,
    tally: &'a mut Tally,
}

pub fn start() -> DateTime<Utc> {
    time("09:00:00").parse().unwrap()
}

impl<'a> Episode<'a> {
    pub fn new(protocol: Protocol, seed: u64, sabotage: Option<Sabotage>, tally: &'a mut Tally) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        // Half of the seeds, and half of those with a fast clock.
        let only_sync_writes = protocol == Protocol::Shared && (seed + seed / 4) % 2 == 1;
        let settings = format!("ttl = \"90m\"\n{}", if only_sync_writes { "write-back = \"sync\"\n" } else { "" });
        let team = protocol.team_with(&[(FILE, &backlog(FIRST_ITEMS)), (SETTINGS, &settings)]);
        let mut holders = Vec::new();
        for clone in 0..CLONES {
            let branches = [format!("clone{clone}"), format!("linked{clone}")];
            let first = team.worker(&branches[0]);
            if sabotage == Some(Sabotage::DriverKeepsOurs) {
                first.git("config merge.backlock.driver true");
            }
            let second = first.worktree(&branches[1]);
            for (repo, branch) in [first, second].into_iter().zip(branches) {
                let (name, skew) = (format!("{branch}-1"), rng.i64(-MOST_SKEW..=MOST_SKEW));
                holders.push(Holder {
                    repo: repo.by(&name),
                    name,
                    clone,
                    skew,
                    branch,
                    was_interrupted: false,
                    text: BTreeSet::new(),
                    carried: Carried::default(),
                });
            }
        }
        if seed.is_multiple_of(4) {
            holders[0].skew = FAST_SKEW;
        }
        // With no reflog, the hooks take none of its trial merges for its own work.
        let onlooker = team.member_with("onlooker", "-c core.logAllRefUpdates=false");
        if sabotage == Some(Sabotage::OnlookerKeepsOurs) {
            onlooker.git("config merge.backlock.driver true");
        }
        Episode {
            team,
            only_sync_writes,
            onlooker,
            holders,
            rng,
            sabotage,
            promises: Promises::default(),
            minute: MOST_SKEW,
            step: 0,
            remote_is_away: false,
            acted: BTreeSet::new(),
            last_item: None,
            seed,
            diary: Vec::new(),
            tally,
        }
    }

    pub fn play(&mut self, steps: u64) {
        for step in 1..=steps {
            self.step = step;
            self.minute += if self.rng.u8(..50) == 0 { 100 } else { self.rng.i64(0..4) };
            self.act();
            self.check_invariants();
            self.acted.clear();
        }
        if self.remote_is_away {
            self.move_remote();
        }
        self.check_open_items_can_be_taken();
    }

    fn act(&mut self) {
        if self.rng.u8(..100) < if self.remote_is_away { 30 } else { 2 } {
            return self.move_remote();
        }
        let who = self.rng.usize(..self.holders.len());
        // That driver loses locks too, so they are left out to show the loss of text.
        let first = if self.sabotage == Some(Sabotage::DriverKeepsOurs) { 63 } else { 0 };
        match self.rng.u8(first..100) {
            0..20 => self.acquire(who),
            20..26 => self.acquire_next(who),
            26..32 => self.refresh(),
            32..42 => self.release(),
            42..45 => self.override_lock(who),
            45..48 => self.handoff(who),
            48..54 => self.finish(who),
            54..58 => self.sync(who),
            _ if self.must_catch_up(who) => self.acquire(who),
            58..63 => self.set(who),
            63..75 => self.edit(who),
            // The rest needs plain git, which has nothing to show without its remote.
            _ if self.remote_is_away => self.edit(who),
            75..80 => self.file(who),
            80..84 => self.merge(who),
            84..89 => self.rebase(who),
            89..91 => _ = self.mend(who),
            91..93 => self.archive(who),
            93 => self.abandon(who),
            _ => self.land(who),
        }
    }

    /// Under `branch`, a kill can leave the checkout behind its own pushed commit until the next lock command.
    pub fn must_catch_up(&self, who: usize) -> bool {
        self.holders[who].was_interrupted && self.team.protocol == Protocol::Branch
    }

    fn move_remote(&mut self) {
        let (here, away) = (self.team.remote.root.clone(), self.team.world.path("away.git"));
        let (from, to, what) = if self.remote_is_away { (away, here, "returns") } else { (here, away, "goes away") };
        std::fs::rename(from, to).unwrap();
        self.remote_is_away = !self.remote_is_away;
        self.record(&format!("remote {what}"), "");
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
    pub fn turn_of(&mut self, who: usize) -> Repo {
        self.acted.insert(who);
        self.holders[who].repo.at(&self.time_at(self.clock_of(who))).clone()
    }

    pub fn count(&mut self, kind: &str) {
        *self.tally.entry(kind.to_owned()).or_default() += 1;
    }

    pub fn record(&mut self, kind: &str, detail: &str) {
        self.count(kind);
        self.diary.push(format!("{:4} {} {kind} {detail}", self.step, self.time_at(self.minute)));
    }
}

impl Drop for Episode<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        self.holders.iter().for_each(|holder| println!("{}'s clock: {:+} minutes", holder.name, holder.skew));
        println!("{}\nReplay with SIMULATION_SEED={} SIMULATION_STEPS={}", self.diary.join("\n"), self.seed, self.step);
        if std::env::var_os("SIMULATION_KEEP").is_some() {
            println!("The repositories are kept in {}", self.team.world.path("").display());
            std::mem::forget(self.team.world.clone());
        }
    }
}
