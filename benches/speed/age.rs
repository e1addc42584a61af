//! What a project's past, and what waits in it, add to a command.

use std::time::Duration;

use crate::import::{Import, MAIN};
use crate::layouts::PATTERNS;
use crate::locks::SHARED_REF;
use crate::measure::pair;
use crate::report;
use crate::tasks::clone_with;
use crate::world::{Place, minute};

const LEDGER: &str = "refs/locks/backlog";
const SYNCED: &str = "protocol = \"shared-ref\"\nwrite-back = \"sync\"\n";
const OPEN: usize = 50;

/// `TODO.md` once so many tasks are finished, and the ID of a task.
type Layout = (&'static str, fn(usize) -> String, fn(usize) -> String);

const LAYOUTS: [Layout; 3] = [
    ("headings", headings, |number| format!("BL-{number:05}")),
    ("ticked", |done| checklist(0, done), |number| format!("TODO/improve-part-{number}")),
    ("cleared", |done| checklist(done.saturating_sub(10), done), |number| format!("TODO/improve-part-{number}")),
];

fn headings(done: usize) -> String {
    let status = |number| if number < done { "done" } else { "ready" };
    let item = |number| format!("### BL-{number:05} — Improve part {number}\n\n**Status:** {}\n\n", status(number));
    (0..done + OPEN).map(item).collect()
}

fn checklist(first: usize, done: usize) -> String {
    let line = |number| format!("- [{}] Improve part {number}\n", if number < done { 'x' } else { ' ' });
    (first..done + OPEN).map(line).collect()
}

/// A clone of a project that has finished a task an hour, with a sync after every tenth, and has dropped no record.
fn aged(scratch: &Place, (layout, text, id): Layout, done: usize) -> Place {
    let remote = scratch.init(&format!("{layout}-{done}.git"), "--bare");
    let at = |number: usize| (number as i64 - done as i64 - 24) * 60;
    let mut import = Import::open(&remote);
    import.start(at(0) - 1, 10).file(".backlock.toml", &format!("{SYNCED}{PATTERNS}")).file("TODO.md", &text(0));
    for number in 0..done {
        import.commit(MAIN, at(number) + 20, "Work").code(number % 200);
        if number % 10 == 9 {
            let subject = "chore(backlog): sync the files with the ledger";
            import.commit(MAIN, at(number) + 30, subject).file("TODO.md", &text(number + 1));
        }
    }
    import.finish();
    let commits = remote.git("rev-list --reverse main");
    let (commits, mut import) = (Vec::from_iter(commits.lines()), Import::open(&remote));
    for number in 0..done {
        let (trunk, work) = (commits[number + number / 10], commits[number + number / 10 + 1]);
        let time = minute(at(number) + 10).format("%FT%TZ");
        let record = format!(
            "Title: Improve part {number}\nFile: TODO.md\nListed-In: {trunk}\nLock: —\nStatus: under-review\n\
             Status-Set: {time}\nTrunk: {trunk}\nDone: {time}\nWork: {work} {time}\n"
        );
        import.commit(LEDGER, at(number) + 10, "Finish").file("FORMAT", "backlock-ledger 1\n");
        import.file(&format!("items/{}", id(number).replace('/', "%2F")), &record);
    }
    import.finish();
    scratch.clone_of(&remote, &format!("{layout}-{done}"), "").installed()
}

fn first_status(clone: &Place) -> Duration {
    clone.run("rm -rf .git/backlock/cache");
    clone.time("backlock status")
}

pub fn five_thousand_finished(scratch: &Place) {
    for layout in LAYOUTS {
        let (name, [old, tenth]) = (layout.0, [5_000, 500].map(|done| aged(scratch, layout, done)));
        let times = pair(3, |_| first_status(&old), |_| first_status(&tenth));
        report::ratio(&format!("first status, {name}, 5000 finished / 500"), times, 15.0);
        old.run("rm -rf .git/backlock/cache");
        old.run("time -f %M -o .git/peak backlock status");
        report::amount(
            "  its memory",
            old.read(".git/peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6,
            200.0,
            " MB",
        );

        let young = clone_with(scratch, &format!("{name}-young"), &[("TODO.md".into(), layout.1(5_000))], SYNCED);
        for clone in [&old, &young] {
            clone.run("backlock next --acquire");
        }
        let times = pair(11, |_| old.time("backlock status"), |_| young.time("backlock status"));
        report::ratio(&format!("status, {name}, 5000 finished / the same files with no past"), times, 2.0);
    }
}

pub fn what_waits(scratch: &Place) {
    let [large, tenth] = [3_000, 300].map(|tasks| {
        let task = |number| format!("- [ ] Improve part {number}\n  - Deps: Improve part {}\n", number - 1);
        let list = "- [ ] Improve part 0\n".to_owned() + &String::from_iter((1..tasks).map(task));
        clone_with(scratch, &format!("deps-{tasks}"), &[("TODO.md".into(), list)], SHARED_REF)
    });
    let times = pair(11, |_| large.time("backlock next"), |_| tenth.time("backlock next"));
    report::ratio("next, Deps by title, 3000 tasks / 300", times, 12.0);

    let files = [("TODO.md".to_owned(), headings(300))];
    let [plain, filed, branched] = ["plain", "filed", "branched"].map(|name| clone_with(scratch, name, &files, SYNCED));
    for number in 0..300 {
        filed.run(&format!("backlock new Idea-{number}"));
    }
    let times = pair(11, |_| filed.time("backlock status"), |_| plain.time("backlock status"));
    report::ratio("status, 300 waiting items / none", times, 2.0);

    let mut import = Import::open(&scratch.join("branched.git"));
    for number in 0..200 {
        let branch = format!("refs/heads/stale-{number}");
        import.branch(&branch, "main^0").commit(&branch, -500, "Start on it").code(number);
        import.file(
            "TODO.md",
            &files[0].1.replacen(&format!("part {number}\n"), &format!("part {number}\n\nA note.\n"), 1),
        );
    }
    import.finish();
    let times = pair(11, |_| branched.time("backlock next"), |_| plain.time("backlock next"));
    report::ratio("next, 200 stale branches / none", times, 2.0);
}
