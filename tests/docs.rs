//! Checks the README and `docs/`: follows their links, and runs their `console` blocks with trycmd, each page in a
//! fresh, sealed clone.
//!
//! A page starts in `ann`, a clone of `../remote.git` with `demo/shop.md` as `backlog/BACKLOG.md`, and `../bob` is a
//! second clone. `backlock init` has been run in `ann`, and pushed, unless the page runs it. One that shows that has
//! `demo/todo.md` as `TODO.md` instead. The holder is `ann-laptop`, and the clock stands at 14:00.
//! `PAGE=locks` picks pages by their path, and `TRYCMD=overwrite` writes the real output into them.

#[path = "docs/links.rs"]
mod links;
#[path = "suite/outcome.rs"]
pub mod outcome;
#[path = "suite/world.rs"]
pub mod world;

use std::path::{Path, PathBuf};
use std::{env, fs};

use outcome::{Cmd, race};
use world::World;

/// trycmd runs commands in its own folder and environment, so each page gets a process, which is told the page here.
const CHILD: &str = "BACKLOCK_DOCS_PAGE";

#[test]
fn examples_print_what_the_pages_say() {
    if let Some(page) = env::var_os(CHILD) {
        return run_here(page.as_ref());
    }
    let pages = pages().into_iter().filter(|page| is_to_run(page));
    let runs: Vec<(World, PathBuf)> = pages.map(|page| (World::new(), page)).collect();
    assert!(!runs.is_empty(), "no page with examples matches PAGE");
    let mut failed = race(runs.iter().map(|(world, page)| prepare(world, page)));
    failed.retain(|outcome| !outcome.succeeded());
    assert!(failed.is_empty(), "{failed:?}");
}

fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    ["README.md", "docs"].iter().flat_map(|name| pages_at(top().join(name))).collect()
}

fn pages_at(path: PathBuf) -> Vec<PathBuf> {
    match path.extension() {
        _ if path.is_dir() => fs::read_dir(path).unwrap().flat_map(|entry| pages_at(entry.unwrap().path())).collect(),
        Some(extension) if extension == "md" => vec![path],
        _ => Vec::new(),
    }
}

fn is_to_run(page: &Path) -> bool {
    page.strip_prefix(top()).unwrap().to_string_lossy().contains(&env::var("PAGE").unwrap_or_default())
        && fs::read_to_string(page).unwrap().contains("```console")
}

fn prepare(world: &World, page: &Path) -> Cmd {
    let text = fs::read_to_string(page).unwrap();
    let files = [
        match text.contains("$ backlock init") {
            true => ("TODO.md", include_str!("../demo/todo.md")),
            false => ("backlog/BACKLOG.md", include_str!("../demo/shop.md")),
        },
        ("src/api/login.rs", "fn login() {}\n"),
        ("src/orders.rs", "fn orders() {}\n"),
    ];
    let ann = world.repo("ann", &files).by("ann-laptop");
    let remote = ann.publish();
    if !text.lines().any(|line| line.starts_with("$ ") && line.contains("backlock init")) {
        ann.at("14:00").backlock("init").ok();
        ann.cmd("sh -c 'git add -A && git commit -qm Settings && git push -q'").run().ok();
    }
    remote.clone_to("bob");
    let this_test = env::current_exe().unwrap();
    let line = shlex::try_join([this_test.to_str().unwrap(), "examples_print", "--nocapture"]).unwrap();
    let child = ann.at("14:00").cmd(&line).env(CHILD, page);
    env::var_os("TRYCMD").into_iter().fold(child, |child, mode| child.env("TRYCMD", mode))
}

fn run_here(page: &Path) {
    let cases = trycmd::TestCases::new();
    // trycmd would pass over a command whose program it does not know. A path that does not exist is an error.
    for program in fs::read_to_string(page).unwrap().lines().filter_map(program_of) {
        cases.register_bin(program, on_path(program).unwrap_or_else(|| program.into()));
    }
    let world = env::current_dir().unwrap().parent().unwrap().to_string_lossy().into_owned();
    cases.insert_var("[TMP]", world).unwrap().case(page).run();
}

fn program_of(line: &str) -> Option<&str> {
    line.strip_prefix("$ ")?.split_whitespace().find(|word| !word.contains('='))
}

fn on_path(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|path| path.is_file())
}
