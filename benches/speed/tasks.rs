//! Each layout: `status` over ten times the tasks, and a merge with a contested lock.

use crate::import::Import;
use crate::layouts::{LAYOUTS, PATTERNS};
use crate::locks::SHARED_REF;
use crate::measure::pair;
use crate::merge::Race;
use crate::report;
use crate::world::Place;

pub fn clone_with(scratch: &Place, name: &str, files: &[(String, String)], protocol: &str) -> Place {
    let remote = scratch.init(&format!("{name}.git"), "--bare");
    let mut import = Import::open(&remote);
    import.start(-600, 10).file(".backlock.toml", &format!("{protocol}{PATTERNS}"));
    files.iter().fold(&mut import, |import, (path, text)| import.file(path, text));
    import.finish();
    scratch.clone_of(&remote, name, "").installed()
}

pub fn each_layout(scratch: &Place) {
    for (layout, files) in LAYOUTS {
        let [large, tenth] = [10_000, 1_000].map(|tasks| {
            let clone = clone_with(scratch, &format!("{layout}-{tasks}"), &files(tasks), SHARED_REF);
            clone.run("backlock next --acquire");
            clone
        });
        let times = pair(11, |_| large.time("backlock status"), |_| tenth.time("backlock status"));
        report::ratio(&format!("status, {layout}, 10000 tasks / 1000"), times, 12.0);

        let repo = clone_with(scratch, &format!("{layout}-race"), &files(1_000), "");
        let race = Race::for_the_next_item(&repo);
        let times = pair(21, |_| race.by_backlock(), |_| race.by_git());
        report::ratio(&format!("contested merge / git's own, {layout}, 1000 tasks"), times, 3.0);
    }
}
