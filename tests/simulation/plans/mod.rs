//! Four workers go through a plan while people keep rewriting it. An oracle knows which task is which and which work
//! was really made, and every Status that backlock shows is compared with it.

mod checks;
mod edits;
mod files;
mod jobs;
mod oracle;
mod review;
mod upkeep;
mod words;

use files::{FOLDER, Plan, Shape};
use oracle::{Oracle, TTL, WORKERS};

use crate::backlog::FILE;
use crate::episode::{Episode, Holder, Sabotage};
use crate::tally::Tally;
use crate::team::{Protocol, SETTINGS};

const FIRST_AREAS: [&str; 7] = ["depot", "depot", "depot", "shop", "shop", "shop", "shop"];
/// The protocol, and whether `write-back` is `"sync"`. What `init` chooses has half of the worlds.
const SETUPS: [(Protocol, bool); 4] =
    [(Protocol::Shared, true), (Protocol::Branch, false), (Protocol::Shared, true), (Protocol::Shared, false)];

/// Any 32 seeds in a row have each shape under each setup, with and without the server hook.
pub fn play(seed: u64, steps: u64, sabotage: Option<Sabotage>, tally: &mut Tally) {
    let shape = Shape::ALL[seed as usize % 4];
    let (protocol, only_sync_writes) = SETUPS[(seed + seed / 4) as usize % 4];
    let mut oracle = Oracle::new(shape);
    let mut files = first_plan(&mut oracle, &mut fastrand::Rng::with_seed(seed)).files();
    let write_back = if only_sync_writes { "sync" } else { "release" };
    let settings = format!("ttl = \"{TTL}m\"\nwrite-back = \"{write_back}\"\nbacklog = [\"{FOLDER}/**/*.md\"]\n");
    files.extend([(SETTINGS.to_owned(), settings), (FILE.to_owned(), String::new())]);
    let team = protocol.team_with(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text.as_str()))));

    let mut episode = Episode::new(team, only_sync_writes, oracle, seed, sabotage, tally);
    episode.record(&format!("worlds of {shape:?}"), &format!("under {protocol:?}, write-back = {write_back}"));
    episode.add_workers();
    if (seed / 2 + seed / 16) % 2 == 1 {
        episode.install_server();
    }
    episode.check_statuses();
    for _ in 0..steps {
        episode.start_step();
        episode.act();
        episode.check_statuses();
    }
    episode.check_open_tasks_can_be_taken();
    episode.check_repositories();
}

fn first_plan(oracle: &mut Oracle, rng: &mut fastrand::Rng) -> Plan {
    let mut plan = Plan::new(oracle.shape);
    for area in FIRST_AREAS {
        let title = oracle.new_title(rng);
        let serial = oracle.add(title, rng);
        let task = &oracle.tasks[serial];
        plan.entries.push(plan.entry(area, plan.free_number(area, None), &task.title.text(), &task.body));
    }
    plan
}

impl Episode<'_, Oracle> {
    /// Two clones, each with a worktree for each of two workers.
    fn add_workers(&mut self) {
        self.oracle.desks = vec![self.team.member("desk0"), self.team.member("desk1")];
        for who in 0..WORKERS {
            let (clone, branch) = (who / 2, format!("worker{who}"));
            self.holders.push(Holder::new(&self.oracle.desks[clone].worktree(&branch), clone, branch));
        }
    }

    fn act(&mut self) {
        match self.rng.u8(..100) {
            0..26 => self.edit_plan(),
            26..30 => self.sync(),
            30..33 => self.overrule(),
            33..36 => self.answer_orphans(),
            36..38 if self.only_sync_writes => self.file_task(),
            38 if self.team.protocol == Protocol::Shared => self.lose_ledger(),
            39 => self.change_default_branch(),
            56..60 if self.only_sync_writes => self.revert(),
            38..56 if !self.oracle.requests.is_empty() => self.review(),
            _ => {
                let who = self.rng.usize(..WORKERS);
                self.advance(who);
            }
        }
    }
}
