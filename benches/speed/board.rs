//! `board --html` against `status --all`, with 10,000 items.

use crate::backlog::{Backlog, id};
use crate::import::{Import, MAIN};
use crate::large::Large;
use crate::layouts::LAYOUTS;
use crate::locks::SHARED_REF;
use crate::measure::pair;
use crate::report;
use crate::tasks::clone_with;
use crate::world::Place;

const EPICS: usize = 20;
const ITEMS_IN_AN_EPIC: usize = 500;

/// The week's commits, ten minutes apart, of which one in twenty finishes an item.
const COMMITS: usize = 1000;
const HOLDERS: usize = 20;

pub fn against_status(scratch: &Place) {
    compare("a week of work", &busy_week(scratch), 11);
    for (layout, files) in LAYOUTS {
        compare(layout, &clone_with(scratch, layout, &files(10_000), SHARED_REF), 7);
    }
}

pub fn in_a_large_repository(_scratch: &Place) {
    compare("100000 commits and files", &Large::of(10).clone, 5);
}

fn compare(what: &str, clone: &Place, rounds: usize) {
    let page = "backlock board --html .git/board.html";
    let times = pair(rounds, |_| clone.time(page), |_| clone.time("backlock status --all"));
    report::ratio(&format!("board --html / status --all, {what}"), times, 2.0);
}

fn busy_week(scratch: &Place) -> Place {
    let remote = scratch.init("remote.git", "--bare");
    let mut epics: Vec<Backlog> = (0..EPICS).map(|epic| Backlog::new(epic, ITEMS_IN_AN_EPIC)).collect();
    let (mut import, first) = (Import::open(&remote), -10 * COMMITS as i64);
    epics.iter().fold(import.start(first, 1000).file(".backlock.toml", SHARED_REF), Import::backlog);
    for step in 1..COMMITS {
        let (at, epic) = (first + 10 * step as i64, &mut epics[step / 20 % EPICS]);
        let item = epic.numbers.start() + step / 20;
        match step % 20 {
            0 => import.commit(MAIN, at, &format!("Finish {}", id(item))).backlog(epic.finish(item)),
            _ => import.commit(MAIN, at, "Change code").code(step),
        };
    }
    import.finish();
    let clone = scratch.clone_of(&remote, "clone", "").installed();
    for holder in 1..=HOLDERS {
        clone.run(&format!("backlock acquire {} --holder agent-{holder}", id(holder * ITEMS_IN_AN_EPIC)));
    }
    clone
}
