//! The commands that agents call all day, in the large repository, against `status` of the first release.

use std::time::Duration;

use crate::backlog::id;
use crate::import::{Import, MAIN};
use crate::large::Large;
use crate::measure::{Contender, medians};
use crate::report;
use crate::world::Place;

const FIRST_RELEASE: &str = "backlock-7e3d85f";
const ROUNDS: usize = 7;

pub fn against_the_first_release(_scratch: &Place) {
    if !report::is_available(FIRST_RELEASE) {
        return;
    }
    let large = &Large::of(10);
    let commands = ["status".to_owned(), "next".to_owned(), format!("show {}", id(251)), "board".to_owned()];
    let mut contenders: Vec<Contender> = vec![Box::new(|_| large.clone.time(&format!("{FIRST_RELEASE} status")))];
    for (index, command) in commands.iter().enumerate() {
        let line = format!("backlock {command}");
        let time = move || large.clone.time(&line);
        let once_more = time.clone();
        contenders.push(Box::new(move |round| after_a_commit(large, round * 4 + index, &time)));
        contenders.push(Box::new(move |_| once_more()));
    }
    let times = medians(ROUNDS, contenders);
    for (command, pair) in commands.iter().zip(times[1..].chunks(2)) {
        report::ratio(&format!("{command} / the first release's status"), (pair[1], times[0]), 0.25);
        report::ratio("  after one new commit", (pair[0], times[0]), 0.5);
    }
    std::fs::remove_dir_all(large.clone.0.join(".git/backlock/cache")).unwrap();
    report::rival("status with no cache, once", (large.clone.time("backlock status"), times[0]), "");
}

/// The commit lands on the remote's trunk and changes a backlog file, so it has to be fetched and read.
fn after_a_commit(large: &Large, number: usize, time: impl Fn() -> Duration) -> Duration {
    let mut epic = large.last_epic.clone();
    let item = epic.numbers.start() + number;
    let mut import = Import::open(&large.remote);
    import.branch(MAIN, "refs/heads/main^0").commit(MAIN, -1, &format!("Finish {}", id(item)));
    import.backlog(epic.finish(item));
    import.finish();
    time()
}
