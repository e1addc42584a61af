//! Which of a repository's files hold tasks, as patterns that will also cover the next spec, change or task.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::task_files::{self, Likelihood, is_markdown, is_work};
use crate::backlog::{BacklogFile, Vocabulary, is_archive, yaml};
use crate::git::{Repo, Scan};
use crate::store::settings::Settings;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::text::{is_list_name, may_hold_markdown, sibling};
use crate::values::{Error, Result, Status};

/// The Status words that Backlog.md has unless its settings say otherwise.
const USUAL_WORDS: [&str; 3] = ["To Do", "In Progress", "Done"];
/// A tool's folder, and where its plans will be, from the folder above that.
const PLANS: [(&str, &str); 3] = [
    (".specify", "specs/*/tasks.md"),
    ("openspec", "openspec/changes/*/tasks.md"),
    (".kiro", ".kiro/specs/*/tasks.md"),
];

#[derive(Default)]
pub struct Found {
    /// Each with a file that it covers, or will.
    pub patterns: BTreeMap<Pattern, Utf8PathBuf>,
    /// The files that were chosen and have items.
    pub files: Vec<Utf8PathBuf>,
    /// The words that Backlog.md's own settings add.
    pub statuses: Vec<(Status, String)>,
    pub passed_over: Vec<String>,
    /// Task files in a format that backlock cannot read, each with that format's name.
    pub foreign: Vec<(Utf8PathBuf, &'static str)>,
    /// Files that have items, but may be a guide's checklist or an old plan.
    pub unsure: Vec<Utf8PathBuf>,
}

/// The folders of the repository's Backlog.md projects.
struct Projects(BTreeSet<Utf8PathBuf>);

impl Projects {
    fn of(repo: &Repo, paths: &BTreeSet<Utf8PathBuf>) -> Result<Self> {
        let mut folders = BTreeSet::new();
        for path in paths.iter().filter(|path| is_work(path, "".into())) {
            let usual =
                path.ancestors().skip(1).take(2).find(|up| matches!(up.file_name(), Some("backlog" | ".backlog")));
            let is_task =
                matches!(folder_name(path, 1), "tasks" | "completed") && is_markdown(path) && !is_list_name(path);
            if path.file_name() == Some("backlog.config.yml") {
                let named =
                    key(&repo.read_file(path)?.unwrap_or_default(), "backlog_directory", |key| Some(key.words()));
                folders.extend(named.map(|folder| sibling(path, folder.trim_matches('/'))));
            } else if is_task || usual.is_some_and(|folder| *path == folder.join("config.yml")) {
                folders.extend(usual.map(Utf8Path::to_owned));
            }
        }
        Ok(Projects(folders))
    }

    /// The project that this is a task of.
    fn having<'p>(&self, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        let is_task = matches!(folder_name(path, 1), "tasks" | "completed") && !is_list_name(path);
        path.ancestors().nth(2).filter(|folder| is_task && self.0.contains(*folder))
    }
}

fn key<T>(config: &[u8], name: &str, value: impl Fn(&yaml::Key) -> Option<T>) -> Option<T> {
    yaml::keys(config, 0..config.len()).iter().find(|key| key.name == name.as_bytes()).and_then(value)
}

fn folder_name(path: &Utf8Path, up: usize) -> &str {
    path.ancestors().nth(up).and_then(Utf8Path::file_name).unwrap_or_default()
}

fn below(folder: &Utf8Path, rest: &str) -> String {
    format!("./{folder}/{rest}")
}

fn tasks_of(project: &Utf8Path) -> Vec<String> {
    ["tasks/*.md", "completed/*.md"].map(|rest| below(project, rest)).into()
}

/// The patterns for a file and those like it that its tool will make.
fn patterns_for(path: &Utf8Path, projects: &Projects) -> Vec<String> {
    let name = path.file_name().unwrap_or_default();
    let is_plan = matches!(name, "tasks.md" | "task.md") && matches!(folder_name(path, 2), "specs" | "changes");
    match (projects.having(path), path.ancestors().nth(2)) {
        (Some(project), _) => tasks_of(project),
        (None, Some(plans)) if is_plan => vec![below(plans, &format!("*/{name}"))],
        _ if name == "BACKLOG.md" => {
            ["BACKLOG.md", "ARCHIVE.md", "FUTURE.md"].map(|name| format!("./{}", sibling(path, name))).into()
        }
        _ => vec![format!("./{path}")],
    }
}

/// The patterns for plans that a tool in this repository has yet to write.
fn future_patterns(paths: &BTreeSet<Utf8PathBuf>, projects: &Projects) -> BTreeSet<String> {
    let mut patterns: BTreeSet<String> = projects.0.iter().flat_map(|project| tasks_of(project)).collect();
    let folders: BTreeSet<&Utf8Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    for (tool, plans) in PLANS {
        let own = folders.iter().filter(|folder| folder.file_name() == Some(tool) && is_work(folder, "".into()));
        patterns.extend(own.map(|folder| format!("./{}", sibling(folder, plans))));
    }
    patterns
}

pub fn find(repo: &Repo, typed: &[Utf8PathBuf], settings: &Settings) -> Result<Found> {
    let named: Vec<Utf8PathBuf> = typed.iter().map(|path| repo.path_from_top(path)).collect::<Result<_>>()?;
    let paths = RefCell::new(BTreeSet::new());
    let is_wanted = |path: &Utf8Path| {
        paths.borrow_mut().insert(path.to_owned());
        let is_searched =
            if named.is_empty() { is_work(path, "".into()) } else { named.iter().any(|root| path.starts_with(root)) };
        let is_small =
            || repo.working_path(path).is_ok_and(|full| full.metadata().ok().is_none_or(|file| file.len() < 1 << 22));
        named.iter().any(|root| root == path)
            || (is_markdown(path) && (is_list_name(path) || is_archive(path) || (is_searched && is_small())))
    };
    let files = repo.working_files(Scan::Untracked, &is_wanted)?;
    let files: Vec<BacklogFile> =
        files.into_iter().map(|(path, text)| BacklogFile::new(&path, text, &settings.format)).collect();
    let paths = paths.into_inner();
    let projects = Projects::of(repo, &paths)?;
    let (mut found, mut chosen) = (Found::default(), Vec::new());
    if let Some(path) = named.iter().find(|path| paths.contains(*path) && !may_hold_markdown(path)) {
        return Err(Error::usage(format!("{} is not Markdown, so backlock cannot read it", repo.path_as_typed(path)))
            .hint("Name a Markdown task file, or a folder of them."));
    }
    for root in if named.is_empty() { vec![Utf8PathBuf::new()] } else { named.clone() } {
        let within = files.iter().filter(|file| file.path == root || is_work(&file.path, &root));
        let rated = within.map(|file| match projects.having(&file.path).is_some() || file.path == root {
            true => (file, Likelihood::Sure),
            false => (file, task_files::likelihood(file)),
        });
        let rated: Vec<(&BacklogFile, Likelihood)> = rated.collect();
        let is_meant =
            |file: &BacklogFile| file.count() > 0 || file.path == root || file.path.file_name() == Some("BACKLOG.md");
        // A folder that the user names has tasks, whatever its files are called.
        let least = if named.is_empty() { Likelihood::Likely } else { Likelihood::None };
        let best = rated.iter().filter(|(file, _)| file.count() > 0).map(|(_, rating)| *rating).max();
        let needed = if best == Some(Likelihood::Sure) { Likelihood::Sure } else { least };
        let meant: Vec<&BacklogFile> =
            rated.iter().filter(|(file, rating)| is_meant(file) && *rating >= needed).map(|(file, _)| *file).collect();
        if meant.is_empty() && !named.is_empty() {
            let why = if rated.is_empty() { "no Markdown file that git does not ignore" } else { "no file with items" };
            return Err(Error::usage(format!("there is {why} at {}", repo.path_as_typed(&root)))
                .hint("Name a task file, or a folder of them."));
        }
        for (file, rating) in &rated {
            if file.count() > 0 && (Likelihood::Possible..needed).contains(rating) {
                found.unsure.push(file.path.clone());
            } else if !is_meant(file)
                && (*rating == Likelihood::Sure || (*rating == Likelihood::Likely && best < Some(Likelihood::Likely)))
            {
                let fault = file.fault.map(|why| format!("{} cannot be read: {why}", file.path));
                found.passed_over.extend(fault.or_else(|| Some(file.unread()?.to_string())));
            }
        }
        // A folder with a file for each item is taken whole, so that the next file counts too.
        let taken: BTreeSet<&Utf8Path> = meant.iter().map(|file| &*file.path).collect();
        let mixed: BTreeSet<&Utf8Path> = rated
            .iter()
            .filter(|(file, _)| !taken.contains(&*file.path) && (file.count() > 0 || !named.is_empty()))
            .filter_map(|(file, _)| file.path.parent())
            .collect();
        found.files.extend(meant.iter().filter(|file| file.count() > 0).map(|file| file.path.clone()));
        for file in meant {
            let is_one_of_many = file.items().next().is_some_and(|item| item.is_file())
                || (file.path.parent() == Some(&root) && !named.is_empty() && needed != Likelihood::Sure);
            let folder = file.path.parent().filter(|folder| !folder.as_str().is_empty() && !mixed.contains(folder));
            chosen.push((
                &file.path,
                match folder {
                    _ if file.path == root && root.file_name() != Some("BACKLOG.md") => vec![format!("./{root}")],
                    Some(folder) if is_one_of_many && projects.having(&file.path).is_none() => {
                        vec![below(folder, "*.md")]
                    }
                    _ => patterns_for(&file.path, &projects),
                },
            ));
        }
    }
    // backlock's own names are covered wherever they stand, unless that would take in a file that was left out.
    let usual = Settings::default().backlog;
    let is_usual = |path: &Utf8Path| any_covers(&usual, path);
    let can_use_usual =
        files.iter().all(|file| !is_usual(&file.path) || (named.is_empty() && is_work(&file.path, "".into())));
    let parse = |text: &String| Pattern::parse(text).map_err(|why| Error::input(why.to_string()));
    for (path, patterns) in &chosen {
        let own = patterns.iter().map(parse);
        for pattern in if can_use_usual && is_usual(path) { usual.clone() } else { own.collect::<Result<_>>()? } {
            found.patterns.entry(pattern).or_insert_with(|| (*path).clone());
        }
    }
    if named.is_empty() {
        for text in future_patterns(&paths, &projects) {
            found.patterns.entry(parse(&text)?).or_insert_with(|| text["./".len()..].replace('*', "next").into());
        }
        found.foreign =
            paths.iter().filter_map(|path| Some((path.clone(), task_files::foreign_format(path)?))).collect();
    }
    if let Some(project) = found.patterns.values().find_map(|path| projects.having(path)) {
        let config =
            [project.join("config.yml"), "backlog.config.yml".into()].into_iter().find(|path| paths.contains(path));
        found.statuses = own_statuses(
            &config.map(|path| repo.read_file(&path)).transpose()?.flatten().unwrap_or_default(),
            settings,
        );
    }
    Ok(found)
}

impl Found {
    pub fn foreign(&self) -> impl Iterator<Item = String> {
        self.foreign
            .iter()
            .map(|(path, format)| format!("{path} has tasks in {format} format, which backlock cannot read"))
    }

    /// What was seen and is not in the backlog, for a warning each. `is_covered` is asked about the files with items.
    pub fn warnings(&self, is_covered: impl Fn(&Utf8Path) -> bool) -> Vec<String> {
        let unsure: Vec<&Utf8PathBuf> = self.unsure.iter().filter(|path| !is_covered(path)).collect();
        let unsure = (!unsure.is_empty()).then(|| {
            format!(
                "there may be tasks in {} too; `backlock init PATH` adds a file",
                crate::values::text::some_of(unsure, 4)
            )
        });
        self.foreign().chain(unsure).collect()
    }
}

/// Those of the statuses in Backlog.md's settings that backlock understands, apart from the usual three.
fn own_statuses(config: &[u8], settings: &Settings) -> Vec<(Status, String)> {
    let listed =
        key(config, "statuses", |key| Some(key.members()?.into_iter().map(|(word, _)| word).collect::<Vec<_>>()));
    let words = Vocabulary { format: &settings.format, is_strict: false };
    let read: Vec<(Status, String)> = listed.into_iter().flatten().map(|word| (words.status(&word), word)).collect();
    let has_usual =
        |status: &Status| read.iter().any(|(each, word)| each == status && USUAL_WORDS.contains(&word.as_str()));
    read.iter().filter(|(status, _)| status.is_known() && !has_usual(status)).cloned().collect()
}
