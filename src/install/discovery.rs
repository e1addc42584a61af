//! Which of a repository's files hold tasks, as patterns that will also cover the next spec, change or task.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::backlog::{BacklogFile, Vocabulary, is_archive, yaml};
use crate::git::{Repo, Scan};
use crate::store::settings::Settings;
use crate::values::pattern::{Pattern, any_covers};
use crate::values::text::is_list_name;
use crate::values::{Error, Result, Status};

/// Folders whose task files are not this team's work to do.
const NOT_WORK: [&str; 20] = [
    "archive",
    "archives",
    "archived",
    "_archive",
    "template",
    "templates",
    "_templates",
    ".specify",
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "node_modules",
    "bower_components",
    "site-packages",
    ".venv",
    "venv",
    "fixtures",
    "testdata",
    "external",
];
/// The Status words that Backlog.md has unless its settings say otherwise.
const USUAL_WORDS: [&str; 3] = ["To Do", "In Progress", "Done"];

#[derive(Default)]
pub struct Found {
    /// Each with a file that it covers.
    pub patterns: BTreeMap<Pattern, Utf8PathBuf>,
    /// The words that Backlog.md's own settings add.
    pub statuses: Vec<(Status, String)>,
    pub passed_over: Vec<String>,
}

fn folder_name(path: &Utf8Path, up: usize) -> &str {
    path.ancestors().nth(up).and_then(Utf8Path::file_name).unwrap_or_default()
}

fn is_markdown(path: &Utf8Path) -> bool {
    path.extension().is_some_and(|extension| ["md", "markdown"].iter().any(|each| extension.eq_ignore_ascii_case(each)))
}

/// The folder of the Backlog.md project that this is a task of.
fn backlog_md(path: &Utf8Path) -> Option<&Utf8Path> {
    let is_task =
        matches!(folder_name(path, 1), "tasks" | "completed") && matches!(folder_name(path, 2), "backlog" | ".backlog");
    path.ancestors().nth(2).filter(|_| is_task && !is_list_name(path))
}

/// Only the folders below `root` count, so that a user can name one that would be left out.
fn is_work(path: &Utf8Path, root: &Utf8Path) -> bool {
    let folders = path.parent().and_then(|folder| folder.strip_prefix(root).ok());
    folders.is_some_and(|folders| !folders.iter().any(|name| NOT_WORK.contains(&&*name.to_lowercase())))
}

fn below(folder: &Utf8Path, rest: &str) -> String {
    format!("./{folder}/{rest}")
}

/// The patterns for a file and those like it that its tool will make.
fn patterns_for(path: &Utf8Path) -> Vec<String> {
    let is_plan = path.file_name() == Some("tasks.md") && matches!(folder_name(path, 2), "specs" | "changes");
    match (backlog_md(path), path.ancestors().nth(2).filter(|_| is_plan)) {
        (Some(project), _) => ["tasks/*.md", "completed/*.md"].map(|rest| below(project, rest)).into(),
        (None, Some(plans)) => vec![below(plans, "*/tasks.md")],
        (None, None) if path.file_name() == Some("BACKLOG.md") => ["BACKLOG.md", "ARCHIVE.md", "FUTURE.md"]
            .map(|name| format!("./{}", crate::values::text::sibling(path, name)))
            .into(),
        (None, None) => vec![format!("./{path}")],
    }
}

pub fn find(repo: &Repo, typed: &[Utf8PathBuf], settings: &Settings) -> Result<Found> {
    let named: Vec<Utf8PathBuf> = typed.iter().map(|path| repo.path_from_top(path)).collect::<Result<_>>()?;
    let is_known =
        |path: &Utf8Path| is_markdown(path) && (is_list_name(path) || is_archive(path) || backlog_md(path).is_some());
    let is_wanted = |path: &Utf8Path| {
        is_known(path) || named.iter().any(|root| path == root || (is_markdown(path) && path.starts_with(root)))
    };
    let files = repo.working_files(Scan::Untracked, &is_wanted)?;
    let parsed_files: Vec<BacklogFile> =
        files.into_iter().map(|(path, text)| BacklogFile::new(&path, text, &settings.format)).collect();
    let (mut found, mut chosen) = (Found::default(), Vec::new());
    for root in if named.is_empty() { vec![Utf8PathBuf::new()] } else { named.clone() } {
        let mut within: Vec<&BacklogFile> =
            parsed_files.iter().filter(|file| file.path == root || is_work(&file.path, &root)).collect();
        if within.iter().any(|file| is_known(&file.path)) {
            within.retain(|file| is_known(&file.path));
        }
        let is_meant =
            |file: &&BacklogFile| file.count() > 0 || file.path == root || file.path.file_name() == Some("BACKLOG.md");
        let (meant, others): (Vec<&BacklogFile>, Vec<&BacklogFile>) = within.into_iter().partition(is_meant);
        if meant.is_empty() && !named.is_empty() {
            let why =
                if others.is_empty() { "no Markdown file that git does not ignore" } else { "no file with items" };
            return Err(Error::usage(format!("there is {why} at {}", repo.path_as_typed(&root)))
                .hint("Name a task file, or a folder of them."));
        }
        let why = |file: &&BacklogFile| {
            file.fault
                .map(|why| format!("{} cannot be read: {why}", file.path))
                .or_else(|| Some(file.unread()?.to_string()))
        };
        found.passed_over.extend(others.iter().filter(|file| is_known(&file.path)).filter_map(why));
        // A folder with a file for each item is taken whole, so that the next file counts too.
        let is_folder =
            others.is_empty() && meant.iter().all(|file| !is_known(&file.path) && file.path.parent() == Some(&root));
        chosen.extend(meant.iter().map(|file| match file.path == root {
            _ if is_folder => (&file.path, vec![below(&root, "*.md")]),
            true if file.path.file_name() != Some("BACKLOG.md") => (&file.path, vec![format!("./{root}")]),
            _ => (&file.path, patterns_for(&file.path)),
        }));
    }
    // backlock's own names are covered wherever they stand, unless that would take in a file that was left out.
    let usual = Settings::default().backlog;
    let is_usual = |path: &Utf8Path| any_covers(&usual, path);
    let can_use_usual =
        parsed_files.iter().all(|file| !is_usual(&file.path) || (named.is_empty() && is_work(&file.path, "".into())));
    for (path, patterns) in &chosen {
        let own = patterns.iter().map(|text| Pattern::parse(text).map_err(|why| Error::input(why.to_string())));
        for pattern in if can_use_usual && is_usual(path) { usual.clone() } else { own.collect::<Result<_>>()? } {
            found.patterns.entry(pattern).or_insert_with(|| (*path).clone());
        }
    }
    if let Some(project) = chosen.iter().find_map(|(path, _)| backlog_md(path)) {
        found.statuses = own_statuses(&repo.read_file(&project.join("config.yml"))?.unwrap_or_default(), settings);
    }
    Ok(found)
}

/// Those of the statuses in Backlog.md's settings that backlock understands, apart from the usual three.
fn own_statuses(config: &[u8], settings: &Settings) -> Vec<(Status, String)> {
    let keys = yaml::keys(config, 0..config.len());
    let listed = keys.iter().find(|key| key.name == b"statuses").and_then(yaml::Key::members).unwrap_or_default();
    let words = Vocabulary { format: &settings.format, is_strict: false };
    let read: Vec<(Status, String)> = listed.into_iter().map(|(word, _)| (words.status(&word), word)).collect();
    let has_usual =
        |status: &Status| read.iter().any(|(each, word)| each == status && USUAL_WORDS.contains(&word.as_str()));
    read.iter().filter(|(status, _)| status.is_known() && !has_usual(status)).cloned().collect()
}
