//! Each layer uses only those above it, and no files use each other. `docs/architecture.md` describes the layers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

const LAYERS: [&str; 7] = [
    "values backlog model merge",
    "system git store",
    "observe",
    "hooks install",
    "commands reports driver",
    "land fleet",
    "cli mcp",
];
/// What only tests and fuzzers build, and the crate's roots.
const OUTSIDE: &str = "fuzzing property lib main";

/// Each file's code by the path of its module, such as `git::refs`.
type Files = BTreeMap<String, String>;
/// Who uses whom.
type Uses = BTreeMap<String, BTreeSet<String>>;

macro_rules! regex {
    ($pattern:literal) => {{
        static COMPILED: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!("(?-u:", $pattern, ")")).unwrap());
        &*COMPILED
    }};
}

fn is_in(names: &str, module: &str) -> bool {
    names.split(' ').any(|name| name == module)
}

fn top_folder(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.file_stem().unwrap().to_str().unwrap() {
        "tests" => Vec::new(),
        _ if path.is_dir() => fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        _ => vec![path.to_owned()],
    }
}

/// The files of `src`, without their tests, comments and strings.
fn files() -> Files {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let no_code = Regex::new(r##"(?s)//[^\n]*|r#".*?"#|(?-u:\b)r"[^"]*"|'\\?"'|"(\\.|[^"\\])*""##).unwrap();
    let read = |file: &PathBuf| {
        let path = file.strip_prefix(&src).unwrap().with_extension("");
        let names = Vec::from_iter(path.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod"));
        let text = fs::read_to_string(file).unwrap().replace('\r', "");
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (names.join("::"), no_code.replace_all(text, "").into_owned())
    };
    sources(&src).iter().map(read).filter(|(module, _)| !is_in(OUTSIDE, top_folder(module))).collect()
}

/// The names that a file imports, each with its path. `use a::{self, b as c};` gives `a` for `a` and `a::b` for `c`.
fn imports(code: &str) -> BTreeMap<String, String> {
    let mut imports = BTreeMap::new();
    for statement in regex!(r"\buse ([\w\s:{},*]+);").captures_iter(code) {
        let (mut list, group) = (statement[1].to_owned(), regex!(r"([\w:]+)::\{([\w\s:,*]*)\}"));
        while group.is_match(&list) {
            let spread = |group: &Captures| {
                let members = group[2].split(',').map(str::trim).filter(|member| !member.is_empty());
                Vec::from_iter(members.map(|member| format!("{}::{member}", &group[1]))).join(",")
            };
            list = group.replace_all(&list, spread).replace("::self", "");
        }
        for import in list.split(',') {
            let (path, name) = import.split_once(" as ").unwrap_or((import, import.rsplit("::").next().unwrap()));
            imports.insert(name.to_owned(), path.to_owned());
        }
    }
    imports
}

enum Meaning {
    Module(String),
    DefinedIn(String),
    /// Something of another crate, or a local name.
    Other,
}

/// Each file's imports.
struct Names(BTreeMap<String, BTreeMap<String, String>>);

impl Names {
    /// What a path means in a module, with re-exports followed.
    fn resolve(&self, module: &str, path: &str) -> Meaning {
        let (mut at, names) = (module.to_owned(), Vec::from_iter(path.split("::")));
        for (index, name) in names.iter().enumerate() {
            let child = format!("{at}::{name}").trim_start_matches("::").to_owned();
            let import = self.0.get(&at).and_then(|imports| imports.get(*name));
            // After `pub use init::init`, the name is the module within a path and the function at its end.
            let is_last = index + 1 == names.len();
            at = match (*name, import) {
                ("crate", _) => String::new(),
                ("self", _) => at,
                ("super", _) => at.rsplit_once("::").map_or("", |(parent, _)| parent).to_owned(),
                (_, Some(import)) if import != name && (is_last || top_folder(import) != *name) => {
                    match self.resolve(&at, import) {
                        Meaning::Module(module) => module,
                        found => return found,
                    }
                }
                _ if self.0.contains_key(&child) => child,
                _ if index == 0 => return Meaning::Other,
                _ => return Meaning::DefinedIn(at),
            };
        }
        Meaning::Module(at)
    }
}

/// For each file, the other files that define what it names. A name that it only re-exports does not count.
fn uses(files: &Files) -> Uses {
    let names = Names(files.iter().map(|(module, code)| (module.clone(), imports(code))).collect());
    let used_by = |module: &String, code: &str| {
        let code = regex!(r"\b(pub(\(\w+\))? use|mod) [\w\s:{},*]+;").replace_all(code, "");
        // A word after a dot is a field or a method.
        let paths = regex!(r"\.?\w+(::\w+)*").find_iter(&code).map(|path| path.as_str().to_owned());
        let paths = BTreeSet::from_iter(paths.chain(imports(&code).into_values()));
        let defined = paths.iter().filter_map(|path| match names.resolve(module, path) {
            Meaning::DefinedIn(file) if file != *module => Some(file),
            _ => None,
        });
        defined.collect()
    };
    files.iter().map(|(module, code)| (module.clone(), used_by(module, code))).collect()
}

fn reaches(uses: &Uses, from: &str, goal: &str, seen: &mut BTreeSet<String>) -> bool {
    let mut next = uses.get(from).into_iter().flatten();
    from == goal || (seen.insert(from.into()) && next.any(|each| reaches(uses, each, goal, seen)))
}

fn pairs(uses: &Uses) -> impl Iterator<Item = (&String, &String)> {
    uses.iter().flat_map(|(user, used)| used.iter().map(move |other| (user, other)))
}

fn circles(uses: &Uses) -> Vec<String> {
    let in_circles = pairs(uses).filter(|(user, other)| reaches(uses, other, user, &mut BTreeSet::new()));
    in_circles.map(|(user, other)| format!("{user} uses {other}, which leads back to it")).collect()
}

fn layer_faults(uses: &Uses) -> Vec<String> {
    let layer = |folder: &str| LAYERS.iter().position(|names| is_in(names, folder));
    let mut folders = Uses::new();
    for (file, used) in uses {
        let others = used.iter().map(|other| top_folder(other)).filter(|other| *other != top_folder(file));
        folders.entry(top_folder(file).to_owned()).or_default().extend(others.map(str::to_owned));
    }
    let unplaced = folders.keys().filter(|name| layer(name).is_none()).map(|name| format!("{name} is in no layer"));
    let later = pairs(&folders).filter(|(user, other)| layer(other) > layer(user));
    let later = later.map(|(user, other)| format!("{user} uses {other}, of a later layer"));
    unplaced.chain(later).chain(circles(&folders)).collect()
}

fn sample(files: &[(&str, &str)]) -> Uses {
    uses(&files.iter().map(|(module, code)| (module.to_string(), code.to_string())).collect())
}

#[test]
fn the_folders_keep_to_their_layers() {
    let uses = uses(&files());
    assert!(pairs(&uses).any(|(user, other)| (top_folder(user), top_folder(other)) == ("observe", "model")));
    assert_eq!(layer_faults(&uses), [""; 0]);
}

#[test]
fn no_files_use_each_other() {
    let circles = circles(&uses(&files()));
    assert!(circles.is_empty(), "\n{}", circles.join("\n"));
}

#[test]
fn meaning_touches_no_file_process_clock_or_environment() {
    let world = regex!(r"\bstd::(fs|env|process|net)\b|\bgix::[a-z]|(Utc|SystemTime|Instant)::now");
    for (module, code) in files().iter().filter(|(module, _)| is_in(LAYERS[0], top_folder(module))) {
        assert_eq!(world.find(code).map(|found| found.as_str()), None, "in {module}");
    }
}

#[test]
fn a_use_against_the_order_and_a_circle_of_folders_are_found() {
    let uses = sample(&[
        ("model", "use crate::{system, values}; system::now()"),
        ("system", ""),
        ("git", "crate::store::load()"),
        ("store", "use crate::git::Id;"),
    ]);
    let expected = [
        "model uses system, of a later layer",
        "git uses store, which leads back to it",
        "store uses git, which leads back to it",
    ];
    assert_eq!(layer_faults(&uses), expected);
}

#[test]
fn a_circle_of_files_is_found_through_re_exports_and_leaves_out_the_file_that_only_re_exports() {
    let uses = sample(&[
        ("git", "mod a; mod b; mod c; mod d; pub use a::A; pub use b::{B as Bee, b}; pub use gix::Id;"),
        ("git::a", "use super::{Bee, Id};"),
        ("git::b", "use crate::git::{c::{self}, d::D}; c::run()"),
        ("git::c", "super::A::new()"),
        ("git::d", "use super::Id; self.b()"),
    ]);
    let expected = [
        "git::a uses git::b, which leads back to it",
        "git::b uses git::c, which leads back to it",
        "git::c uses git::a, which leads back to it",
    ];
    assert_eq!(circles(&uses), expected);
}

#[test]
fn a_parent_that_defines_what_its_child_uses_may_re_export_the_child_but_not_call_it() {
    let circles_with = |parent: &str| circles(&sample(&[("git", parent), ("git::a", "use super::Repo;")])).len();
    assert_eq!(circles_with("mod a; pub use a::a; pub struct Repo;"), 0);
    assert_eq!(circles_with("mod a; pub use a::a; pub struct Repo; fn open() { a() }"), 2);
}
