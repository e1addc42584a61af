//! Which of a repository's files hold tasks, as patterns that will also cover the next spec, change or task.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::task_files::{self, Likelihood, is_markdown, is_work};
use crate::backlog::{BacklogFile, Vocabulary, is_archive, yaml};
use crate::git::{Repo, Scan};
use crate::store::settings::Settings;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::text::{is_list_name, may_hold_markdown, sibling, some_of};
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
    pub files: Paths,
    /// The words that Backlog.md's own settings add.
    pub statuses: Vec<(Status, String)>,
    pub passed_over: Vec<String>,
    /// A warning for each task file in a format that backlock cannot read.
    pub foreign: Vec<String>,
    /// Files that have items, but may be a guide's checklist or an old plan.
    unsure: Vec<Utf8PathBuf>,
    /// The folders of the repository's Backlog.md projects.
    projects: Paths,
}

type Paths = BTreeSet<Utf8PathBuf>;

pub fn find(repo: &Repo, typed: &[Utf8PathBuf], settings: &Settings) -> Result<Found> {
    let named: Vec<Utf8PathBuf> = typed.iter().map(|path| repo.path_from_top(path)).collect::<Result<_>>()?;
    let (paths, files) = candidates(repo, &named, settings)?;
    let (mut found, is_named) = (Found { projects: projects(repo, &paths)?, ..Found::default() }, !named.is_empty());
    if let Some(path) = named.iter().find(|path| paths.contains(*path) && !may_hold_markdown(path)) {
        return Err(Error::usage(format!("{} is not Markdown, so backlock cannot read it", repo.path_as_typed(path)))
            .hint("Name a Markdown task file, or a folder of them."));
    }
    // backlock's own names are covered wherever they stand, unless that would take in a file that was left out.
    let usual = Settings::default().backlog;
    let can_use_usual = files.iter().all(|file| !any_covers(&usual, &file.path) || (!is_named && is_work(&file.path)));
    let parse = |text: &String| Pattern::parse(&format!("./{text}")).map_err(|why| Error::input(why.to_string()));
    for root in if is_named { named } else { vec![Utf8PathBuf::new()] } {
        // Only the folders below `root` count, so that a user can name one that would be left out.
        let is_within = |file: &&BacklogFile| file.path == root || file.path.strip_prefix(&root).is_ok_and(is_work);
        let within = Vec::from_iter(files.iter().filter(is_within));
        let chosen = found.choose(&within, &root, is_named);
        if chosen.is_empty() && is_named {
            let why =
                if within.is_empty() { "no Markdown file that git does not ignore" } else { "no file with items" };
            return Err(Error::usage(format!("there is {why} at {}", repo.path_as_typed(&root)))
                .hint("Name a task file, or a folder of them."));
        }
        for (path, own) in chosen {
            let is_usual = can_use_usual && any_covers(&usual, &path);
            for pattern in if is_usual { usual.clone() } else { own.iter().map(parse).collect::<Result<_>>()? } {
                found.patterns.entry(pattern).or_insert_with(|| path.clone());
            }
        }
    }
    if !is_named {
        for text in future_patterns(&paths, &found.projects) {
            found.patterns.entry(parse(&text)?).or_insert_with(|| text.replace('*', "next").into());
        }
        for (path, format) in paths.iter().filter_map(|path| Some((path, task_files::foreign_format(path)?))) {
            found.foreign.push(format!("{path} has tasks in {format} format, which backlock cannot read"));
        }
    }
    if let Some(project) = found.patterns.values().find_map(|path| found.project_of(path))
        && let Some(config) = paths.get(&project.join("config.yml")).or(paths.get(Utf8Path::new("backlog.config.yml")))
    {
        found.statuses = own_statuses(&repo.read_file(config)?.unwrap_or_default(), settings);
    }
    Ok(found)
}

/// The path of every working file, and those files that are worth reading.
fn candidates(repo: &Repo, named: &[Utf8PathBuf], settings: &Settings) -> Result<(Paths, Vec<BacklogFile>)> {
    let paths = RefCell::new(Paths::new());
    let is_wanted = |path: &Utf8Path| {
        paths.borrow_mut().insert(path.to_owned());
        let is_searched =
            if named.is_empty() { is_work(path) } else { named.iter().any(|root| path.starts_with(root)) };
        let is_small =
            || repo.working_path(path).is_ok_and(|full| full.metadata().ok().is_none_or(|file| file.len() < 1 << 22));
        named.iter().any(|root| root == path)
            || (is_markdown(path) && (is_list_name(path) || is_archive(path) || (is_searched && is_small())))
    };
    let files = repo.working_files(Scan::Untracked, &is_wanted)?.into_iter();
    Ok((paths.take(), files.map(|(path, text)| BacklogFile::new(&path, text, &settings.format)).collect()))
}

impl Found {
    /// The task files among those at `root`, each with its patterns. Takes note of the others that may be meant.
    fn choose(&mut self, files: &[&BacklogFile], root: &Utf8Path, is_named: bool) -> Vec<(Utf8PathBuf, Vec<String>)> {
        let is_sure = |file: &BacklogFile| file.path == root || self.project_of(&file.path).is_some();
        let rate = |file| if is_sure(file) { Likelihood::Sure } else { task_files::likelihood(file) };
        let rated = Vec::from_iter(files.iter().map(|&file| (file, rate(file))));
        let best = rated.iter().filter(|(file, _)| file.count() > 0).map(|(_, rating)| *rating).max();
        // A folder that the user names has tasks, whatever its files are called.
        let least = if is_named { Likelihood::None } else { Likelihood::Likely };
        let needed = if best == Some(Likelihood::Sure) { Likelihood::Sure } else { least };
        // A folder is `mixed` if it has a file that is left out, which a pattern must not take in.
        let (mut taken, mut mixed) = (Vec::new(), BTreeSet::new());
        for (file, rating) in rated {
            let has_items = file.count() > 0;
            let is_meant = has_items || file.path == root || file.path.file_name() == Some("BACKLOG.md");
            if is_meant && rating >= needed {
                taken.push(file);
                continue;
            }
            if has_items || is_named {
                mixed.extend(file.path.parent());
            }
            let is_expected = rating == Likelihood::Sure || (rating == Likelihood::Likely && best < Some(rating));
            if has_items && rating >= Likelihood::Possible {
                self.unsure.push(file.path.clone());
            } else if !is_meant && is_expected {
                let fault = file.fault.map(|why| format!("{} cannot be read: {why}", file.path));
                self.passed_over.extend(fault.or_else(|| Some(file.unread()?.to_string())));
            }
        }
        self.files.extend(taken.iter().filter(|file| file.count() > 0).map(|file| file.path.clone()));
        let patterns = |file: &BacklogFile| {
            let is_one_of_many = file.items().next().is_some_and(|item| item.is_file())
                || (file.path.parent() == Some(root) && is_named && needed != Likelihood::Sure);
            match file.path.parent().filter(|folder| *folder != "" && !mixed.contains(folder)) {
                _ if file.path == root && root.file_name() != Some("BACKLOG.md") => vec![root.to_string()],
                _ if let Some(project) = self.project_of(&file.path) => tasks_of(project),
                // A folder with a file for each item is taken whole, so that the next file counts too.
                Some(folder) if is_one_of_many => vec![format!("{folder}/*.md")],
                _ => patterns_for(&file.path),
            }
        };
        taken.into_iter().map(|file| (file.path.clone(), patterns(file))).collect()
    }

    /// The project that this is a task of.
    fn project_of<'p>(&self, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        path.ancestors().nth(2).filter(|folder| may_be_task(path) && self.projects.contains(*folder))
    }

    /// What was seen and is not in the backlog, for a warning each. `is_covered` is asked about the files with items.
    pub fn warnings(&self, is_covered: impl Fn(&Utf8Path) -> bool) -> Vec<String> {
        let unsure = some_of(self.unsure.iter().filter(|path| !is_covered(path)), 4);
        let warning = || format!("there may be tasks in {unsure} too; `backlock init PATH` adds a file");
        self.foreign.iter().cloned().chain((!unsure.is_empty()).then(warning)).collect()
    }
}

fn projects(repo: &Repo, paths: &Paths) -> Result<Paths> {
    let mut folders = Paths::new();
    for path in paths.iter().filter(|path| is_work(path)) {
        let usual = path.ancestors().skip(1).take(2).find(|up| matches!(up.file_name(), Some("backlog" | ".backlog")));
        if path.file_name() == Some("backlog.config.yml") {
            let named = key(&repo.read_file(path)?.unwrap_or_default(), "backlog_directory", |key| Some(key.words()));
            folders.extend(named.map(|folder| sibling(path, folder.trim_matches('/'))));
        } else if (may_be_task(path) && is_markdown(path)) || usual.is_some_and(|up| *path == up.join("config.yml")) {
            folders.extend(usual.map(Utf8Path::to_owned));
        }
    }
    Ok(folders)
}

fn may_be_task(path: &Utf8Path) -> bool {
    matches!(path.iter().nth_back(1), Some("tasks" | "completed")) && !is_list_name(path)
}

fn tasks_of(project: &Utf8Path) -> Vec<String> {
    vec![format!("{project}/tasks/*.md"), format!("{project}/completed/*.md")]
}

/// The patterns for a file and those like it that its tool will make.
fn patterns_for(path: &Utf8Path) -> Vec<String> {
    let plans = path.ancestors().nth(2).filter(|folder| matches!(folder.file_name(), Some("specs" | "changes")));
    match (path.file_name(), plans) {
        (Some(name @ ("tasks.md" | "task.md")), Some(plans)) => vec![format!("{plans}/*/{name}")],
        (Some("BACKLOG.md"), _) => {
            ["BACKLOG.md", "ARCHIVE.md", "FUTURE.md"].map(|name| sibling(path, name).into()).into()
        }
        _ => vec![path.to_string()],
    }
}

/// The patterns for plans that a tool in this repository has yet to write.
fn future_patterns(paths: &Paths, projects: &Paths) -> BTreeSet<String> {
    let mut patterns: BTreeSet<String> = projects.iter().flat_map(|project| tasks_of(project)).collect();
    let folders: BTreeSet<&Utf8Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    for (tool, plans) in PLANS {
        let own = folders.iter().filter(|folder| folder.file_name() == Some(tool) && is_work(folder));
        patterns.extend(own.map(|folder| sibling(folder, plans).into_string()));
    }
    patterns
}

fn key<T>(config: &[u8], name: &str, value: impl Fn(&yaml::Key) -> Option<T>) -> Option<T> {
    yaml::keys(config, 0..config.len()).iter().find(|key| key.name == name.as_bytes()).and_then(value)
}

/// Those of the statuses in Backlog.md's settings that backlock understands, apart from the usual three.
fn own_statuses(config: &[u8], settings: &Settings) -> Vec<(Status, String)> {
    let words = Vocabulary { format: &settings.format, is_strict: false };
    let listed = key(config, "statuses", |key| Some(Vec::from_iter(key.members()?.into_iter().map(|(word, _)| word))));
    let read = Vec::from_iter(listed.into_iter().flatten().map(|word| (words.status(&word), word)));
    let has_usual = |status| read.iter().any(|(each, word)| each == status && USUAL_WORDS.contains(&word.as_str()));
    read.iter().filter(|(status, _)| status.is_known() && !has_usual(status)).cloned().collect()
}
