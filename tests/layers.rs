//! Each layer uses only those above it, and no modules use each other. `docs/architecture.md` describes the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const LAYERS: [&str; 6] = [
    "values backlog model merge",
    "system git store",
    "observe",
    "hooks install",
    "commands reports driver",
    "cli mcp",
];
/// What only tests and fuzzers build, and the crate's roots.
const OUTSIDE: &str = "fuzzing property lib main";

type Uses = BTreeMap<String, BTreeSet<String>>;

fn is_in(names: &str, module: &str) -> bool {
    names.split(' ').any(|name| name == module)
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.file_stem().unwrap().to_str().unwrap() {
        "tests" => Vec::new(),
        _ if path.is_dir() => fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        _ => vec![path.to_owned()],
    }
}

/// Each top-level module's code, without its tests.
fn modules() -> BTreeMap<String, String> {
    let top =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap().map(|entry| entry.unwrap().path());
    let code = |file: &PathBuf| {
        let text = fs::read_to_string(file).unwrap().replace('\r', "");
        text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()
    };
    top.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), sources(&path).iter().map(code).collect()))
        .filter(|(name, _): &(String, String)| !is_in(OUTSIDE, name))
        .collect()
}

fn used_in(code: &str) -> BTreeSet<String> {
    let paths = Regex::new(r"(?-u)crate::(\w+|\{[\w\s,:{}]*\})").unwrap();
    let first_words = Regex::new(r"(?-u)(?:^\{?|,)\s*([a-z_]+)").unwrap();
    let names = |path: &str| first_words.captures_iter(path).map(|word| word[1].to_owned()).collect::<Vec<_>>();
    paths.captures_iter(code).flat_map(|path| names(&path[1])).collect()
}

fn reaches(uses: &Uses, from: &str, goal: &str, seen: &mut BTreeSet<String>) -> bool {
    let mut next = uses.get(from).into_iter().flatten();
    from == goal || (seen.insert(from.into()) && next.any(|each| reaches(uses, each, goal, seen)))
}

fn faults(uses: &Uses) -> Vec<String> {
    let layer = |module: &str| LAYERS.iter().position(|names| is_in(names, module));
    let mut faults = Vec::new();
    for (module, used) in uses {
        faults.extend(layer(module).is_none().then(|| format!("{module} is in no layer")));
        for other in used.iter().filter(|other| *other != module) {
            if layer(other) > layer(module) {
                faults.push(format!("{module} uses {other}, of a later layer"));
            } else if reaches(uses, other, module, &mut BTreeSet::new()) {
                faults.push(format!("{module} uses {other}, which leads back to it"));
            }
        }
    }
    faults
}

#[test]
fn the_modules_keep_to_their_layers() {
    let uses: Uses = modules().into_iter().map(|(name, code)| (name, used_in(&code))).collect();
    assert!(uses["observe"].contains("model"));
    assert_eq!(faults(&uses), [""; 0]);
}

#[test]
fn meaning_touches_no_file_process_clock_or_environment() {
    let world = Regex::new(r"(?-u)\bstd::(fs|env|process|net)\b|\bgix::|(Utc|SystemTime|Instant)::now").unwrap();
    for (name, code) in modules().iter().filter(|(name, _)| is_in(LAYERS[0], name)) {
        assert_eq!(world.find(code).map(|found| found.as_str()), None, "in {name}");
    }
}

#[test]
fn a_use_against_the_order_and_a_circle_are_found() {
    let code =
        [("model", "use crate::{system, values};"), ("git", "crate::store::load()"), ("store", "use crate::git::Id;")];
    let uses: Uses = code.into_iter().map(|(name, code)| (name.to_owned(), used_in(code))).collect();
    let expected = [
        "git uses store, which leads back to it",
        "model uses system, of a later layer",
        "store uses git, which leads back to it",
    ];
    assert_eq!(faults(&uses), expected);
}
