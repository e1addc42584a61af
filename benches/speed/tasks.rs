//! `status` over ten times the tasks, in one checklist and as a file each.

use crate::import::Import;
use crate::measure::pair;
use crate::report;
use crate::world::Place;

const SETTINGS: &str = "protocol = \"shared-ref\"\nbacklog = [\"TODO.md\", \"backlog/tasks/*.md\"]\n";

type Files = fn(usize) -> Vec<(String, String)>;

fn checklist(tasks: usize) -> Vec<(String, String)> {
    let line = |number: usize| format!("{}- [ ] Improve part {number}\n", if number % 4 == 1 { "" } else { "  " });
    vec![("TODO.md".into(), (1..=tasks).map(line).collect())]
}

fn folder(tasks: usize) -> Vec<(String, String)> {
    let file = |number: usize| {
        let keys = format!(
            "id: TASK-{number}\ntitle: Improve part {number}\nstatus: To Do\nlabels:\n  - speed\ndependencies: []\n"
        );
        (
            format!("backlog/tasks/task-{number} - Improve-part.md"),
            format!("---\n{keys}---\n\n## Description\n\nIt is slow.\n"),
        )
    };
    (1..=tasks).map(file).collect()
}

/// A clone in which one task is locked.
fn clone_with(scratch: &Place, name: &str, files: Vec<(String, String)>) -> Place {
    let remote = scratch.init(&format!("{name}.git"), "--bare");
    let mut import = Import::open(&remote);
    files
        .iter()
        .fold(import.start(-600, 10).file(".backlock.toml", SETTINGS), |import, (path, text)| import.file(path, text));
    import.finish();
    let clone = scratch.clone_of(&remote, name, "").installed();
    clone.run("backlock next --acquire");
    clone
}

pub fn tenfold(scratch: &Place) {
    for (shape, files) in [("checklist", checklist as Files), ("folder", folder)] {
        let [large, tenth] =
            [10_000, 1_000].map(|tasks| clone_with(scratch, &format!("{shape}-{tasks}"), files(tasks)));
        let times = pair(21, |_| large.time("backlock status"), |_| tenth.time("backlock status"));
        report::ratio(&format!("status, a {shape} of 10000 tasks / of 1000"), times, 12.0);
    }
}
