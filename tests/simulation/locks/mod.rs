//! Eight holders contend for one backlog, while processes are killed, pushes lie, the remote comes and goes and clocks
//! disagree.

mod agreement;
mod editing;
mod escapes;
mod finishing;
mod invariants;
mod landed;
mod locking;
mod promises;
mod requests;

pub use escapes::check_escapes_are_rare;
use promises::{HOLDERS, Promises};

use crate::backlog::{FILE, backlog};
use crate::episode::{Episode, Holder, MOST_SKEW, Sabotage};
use crate::tally::Tally;
use crate::team::{Protocol, SETTINGS};

const FIRST_ITEMS: usize = 8;
const FAST_SKEW: i64 = 5 * 60;

pub fn play(protocol: Protocol, seed: u64, steps: u64, sabotage: Option<Sabotage>, tally: &mut Tally) {
    // Half of the seeds, and half of those with a fast clock.
    let only_sync_writes = protocol == Protocol::Shared && (seed + seed / 4) % 2 == 1;
    let settings = format!("ttl = \"90m\"\n{}", if only_sync_writes { "write-back = \"sync\"\n" } else { "" });
    let team = protocol.team_with(&[(FILE, &backlog(FIRST_ITEMS)), (SETTINGS, &settings)]);
    let mut episode = Episode::new(team, only_sync_writes, Promises::default(), seed, sabotage, tally);
    episode.add_holders();
    // A server refuses what a wrong clock asks for, so its worlds have true clocks.
    match seed % 4 {
        0 => episode.holders[0].skew = FAST_SKEW,
        2 => {
            episode.holders.iter_mut().for_each(|holder| holder.skew = 0);
            episode.install_server();
        }
        _ => {}
    }
    for _ in 0..steps {
        episode.start_step();
        episode.act();
        episode.check_invariants();
    }
    if episode.remote_is_away {
        episode.move_remote();
    }
    episode.check_open_items_can_be_taken();
    episode.check_repositories();
}

impl Episode<'_, Promises> {
    fn add_holders(&mut self) {
        for clone in 0..HOLDERS / 2 {
            let branches = [format!("clone{clone}"), format!("linked{clone}")];
            let first = self.team.worker(&branches[0]);
            if self.sabotage == Some(Sabotage::DriverKeepsOurs) {
                first.git("config merge.backlock.driver true");
            }
            let second = first.worktree(&branches[1]);
            for (repo, branch) in [first, second].into_iter().zip(branches) {
                let skew = self.rng.i64(-MOST_SKEW..=MOST_SKEW);
                self.holders.push(Holder { skew, ..Holder::new(&repo, clone, branch) });
            }
        }
        if self.sabotage == Some(Sabotage::OnlookerKeepsOurs) {
            self.onlooker.git("config merge.backlock.driver true");
        }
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
}
