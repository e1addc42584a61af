//! Every speed figure that backlock promises, each as a ratio to plain git within one run.
//!
//! `cargo bench` runs all of it, and `cargo bench -- merge commit` the benches with these names. The tools that
//! `benches/install-rivals.sh` gets, or that are on PATH, are timed alongside. The large repositories are built once,
//! under `target/tmp/speed`.

// The means.
mod backlog;
mod import;
mod large;
mod layouts;
mod measure;
mod report;
mod world;

// The benches.
mod age;
mod answers;
mod board;
mod claims;
mod commit;
mod landing;
mod locks;
mod mend;
mod merge;
mod scale;
mod tasks;

use std::process::ExitCode;

use world::Place;

type Bench = fn(&Place);

const BENCHES: &[(&str, Bench)] = &[
    ("merge", merge::contested),
    ("mend", mend::fifty_requests),
    ("commit", commit::code_only),
    ("acquire", locks::uncontended),
    ("crowd", locks::crowd),
    ("fleet", locks::fleet),
    ("landing", landing::hundred_items),
    ("claims", claims::among_a_thousand),
    ("heartbeats", claims::day_of_heartbeats),
    ("tasks", tasks::each_layout),
    ("age", age::five_thousand_finished),
    ("waiting", age::what_waits),
    ("board", board::against_status),
    ("large-page", board::in_a_large_repository),
    ("scale", scale::large_repository),
    ("answers", answers::against_the_first_release),
];

fn main() -> ExitCode {
    let (options, filters): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this program too, on a debug build whose times would mean nothing.
    if !options.iter().any(|option| option == "--bench") {
        return ExitCode::SUCCESS;
    }
    let names: Vec<&str> = BENCHES.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = filters.iter().find(|filter| !names.iter().any(|name| name.contains(*filter))) {
        eprintln!("No bench is called {unknown}. There are: {}.", names.join(", "));
        return ExitCode::FAILURE;
    }
    report::machine(&Place::scratch().git("version"));
    for (name, bench) in BENCHES {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            report::heading(name);
            bench(&Place::scratch());
        }
    }
    ExitCode::SUCCESS
}
