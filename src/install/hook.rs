//! Each of git's hooks as it stands: where its files are, whose they are, which hook manager has been at work on them,
//! and so by which route git is to reach backlock. `install` and `doctor` both go by this. Changes nothing.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::git_config;
use super::marked::HASH;
use super::scripts::Event;
use crate::git::Repo;
use crate::system::files;
use crate::values::Result;

const LEFTHOOK_FILES: [&str; 8] = [
    "lefthook.yml",
    "lefthook.yaml",
    "lefthook.toml",
    ".lefthook.yml",
    ".lefthook.yaml",
    ".config/lefthook.yml",
    "lefthook-local.yml",
    ".lefthook-local.yml",
];

/// Where git looks for hooks.
pub struct HooksFolder<'a> {
    pub repo: &'a Repo,
    pub path: Utf8PathBuf,
    pub owner: Owner,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// Inside the git folder: ours to write.
    Clone,
    /// husky makes the folder anew, and its hooks run the tracked scripts one level up.
    Husky,
    /// In the working tree, so other clones may share it.
    Project,
    /// Anywhere else, so other repositories may share it. Never written to.
    Outside,
}

pub struct Hook<'a> {
    pub repo: &'a Repo,
    pub folder: &'a HooksFolder<'a>,
    pub event: Event,
    pub part: String,
    /// The file that git runs.
    pub file: Utf8PathBuf,
    /// The script that people edit to add to the hook.
    pub script: Utf8PathBuf,
    /// Where pre-commit and prek move a hook that they find. They run it before their own work.
    pub chained: Utf8PathBuf,
    /// The file that the link line reads.
    pub link_target: Utf8PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Lefthook,
    /// pre-commit or prek.
    PreCommit,
}

#[derive(PartialEq, Eq)]
pub enum Route<'a> {
    /// Our lines in this file of the clone's own hooks folder.
    File(&'a Utf8Path),
    /// An entry in the git config, which runs beside any hook file.
    Config,
    /// A job that the user gave their hook manager, in this settings file.
    Job(&'static str),
    /// A line in a script that is not ours to write.
    Link,
}

impl<'a> HooksFolder<'a> {
    pub fn of(repo: &'a Repo) -> Result<Self> {
        let named = repo.git(["rev-parse", "--git-path", "hooks"]).run()?.text();
        let path = files::real(&repo.root().join(&named));
        let setting = repo.git(["config", "--show-scope", "--get", "core.hooksPath"]).output()?.text();
        let for_every_repository =
            (setting.starts_with("global") || setting.starts_with("system")) && Utf8Path::new(&named).is_absolute();
        let owner = match path.parent() {
            _ if for_every_repository => Owner::Outside,
            Some(parent) if parent.starts_with(repo.common_dir()) => Owner::Clone,
            _ if repo.is_bare() || !path.starts_with(repo.root()) => Owner::Outside,
            _ if path.ends_with(".husky/_") || (path.ends_with("_") && path.join("h").is_file()) => Owner::Husky,
            _ => Owner::Project,
        };
        Ok(HooksFolder { repo, path, owner })
    }

    pub fn is_in_project(&self) -> bool {
        matches!(self.owner, Owner::Husky | Owner::Project)
    }

    /// Those that backlock uses in this kind of repository.
    pub fn hooks(&self) -> impl Iterator<Item = Hook<'_>> {
        let in_a_clone = &[Event::PreCommit, Event::PrePush, Event::PostMerge, Event::PostRewrite];
        let events: &[Event] = if self.repo.is_bare() { &[Event::PreReceive] } else { in_a_clone };
        events.iter().map(|&event| {
            let name = event.to_string();
            let file = self.path.join(&name);
            let script = if self.owner == Owner::Husky { self.path.with_file_name(&name) } else { file.clone() };
            let (part, chained) = (format!("{name} hook"), file.with_extension("legacy"));
            let link_target = self.repo.common_dir().join("backlock").join("hooks").join(&name);
            Hook { repo: self.repo, folder: self, event, part, file, script, chained, link_target }
        })
    }
}

impl Hook<'_> {
    pub fn route(&self) -> Result<Route<'_>> {
        if let Some(file) = self.job_file() {
            return Ok(Route::Job(file));
        }
        let (manager, is_ours) = (self.manager(), self.folder.owner == Owner::Clone);
        // A file is preferred where it lasts, since an editor's bundled git may be too old for config hooks.
        if (!is_ours || manager == Some(Manager::Lefthook)) && git_config::runs_config_hooks(self.repo)? {
            return Ok(Route::Config);
        }
        let can_chain = manager == Some(Manager::PreCommit)
            && !has_block(&self.file)
            && (!files::exists(&self.chained) || has_block(&self.chained));
        Ok(if is_ours { Route::File(if can_chain { &self.chained } else { &self.file }) } else { Route::Link })
    }

    /// The manager that generated the hook, and will again.
    pub fn manager(&self) -> Option<Manager> {
        let hook = contents(&self.file);
        if hook.contains_str("call_lefthook") {
            return Some(Manager::Lefthook);
        }
        (hook.contains_str("hook-impl") && hook.contains_str("--hook-type")).then_some(Manager::PreCommit)
    }

    /// The manager's settings file, if it has backlock as a job of this hook.
    fn job_file(&self) -> Option<&'static str> {
        let (event, top) = (self.event, self.repo.top().ok()?);
        // Where git has config hooks, prek registers one and writes no file.
        let in_config = self.repo.config(&format!("hook.prek-managed-{event}.event")).map(|_| Manager::PreCommit);
        let (command, id) = (format!("backlock hook {event}"), format!("backlock-{event}"));
        let (names, jobs): (&[&str], _) = match self.manager().or(in_config)? {
            Manager::Lefthook => (&LEFTHOOK_FILES, vec![command]),
            Manager::PreCommit => (&[".pre-commit-config.yaml", "prek.toml"], vec![command, id]),
        };
        names.iter().copied().find(|name| jobs.iter().any(|job| mentions(&top.join(name), job)))
    }

    pub fn has_link(&self) -> bool {
        mentions(&self.script, "/backlock/hooks/")
    }

    pub fn is_in_config(&self) -> bool {
        self.repo.config(&format!("{}.event", git_config::hook_section(self.event))).is_some()
    }
}

pub fn has_block(path: &Utf8Path) -> bool {
    HASH.find(&contents(path)).is_some()
}

/// What cannot be read mentions nothing.
fn contents(path: &Utf8Path) -> Vec<u8> {
    std::fs::read(path).unwrap_or_default()
}

/// Whether a line that is not a comment holds these words.
fn mentions(path: &Utf8Path, words: &str) -> bool {
    contents(path).lines().any(|line| !line.trim_ascii_start().starts_with(b"#") && line.contains_str(words))
}
