//! Where git looks for hooks, whose folder that is, and which hook manager has been at work in it.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::scripts::Event;
use crate::git::Repo;
use crate::system::files;
use crate::values::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

pub struct HooksFolder {
    pub path: Utf8PathBuf,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Lefthook,
    /// pre-commit or prek.
    PreCommit,
}

impl HooksFolder {
    pub fn of(repo: &Repo) -> Result<Self> {
        let named = repo.git(["rev-parse", "--git-path", "hooks"]).run()?.text();
        let base = repo.top().unwrap_or(repo.git_dir());
        let path = files::real(&base.join(&named));
        let setting = repo.git(["config", "--show-scope", "--get", "core.hooksPath"]).output()?.text();
        let for_every_repository =
            (setting.starts_with("global") || setting.starts_with("system")) && Utf8Path::new(&named).is_absolute();
        let owner = if for_every_repository {
            Owner::Outside
        } else if path.parent().is_some_and(|parent| parent.starts_with(repo.common_dir())) {
            Owner::Clone
        } else if repo.is_bare() || !path.starts_with(base) {
            Owner::Outside
        } else if path.ends_with(".husky/_") || (path.ends_with("_") && path.join("h").is_file()) {
            Owner::Husky
        } else {
            Owner::Project
        };
        Ok(HooksFolder { path, owner })
    }

    /// The file that git runs.
    pub fn hook(&self, event: Event) -> Utf8PathBuf {
        self.path.join(event.name())
    }

    /// The script that people edit to add to a hook.
    pub fn script(&self, event: Event) -> Utf8PathBuf {
        if self.owner == Owner::Husky { self.path.with_file_name(event.name()) } else { self.hook(event) }
    }

    /// Where pre-commit and prek move a hook that they find. They run it before their own work.
    pub fn chained(&self, event: Event) -> Utf8PathBuf {
        self.hook(event).with_extension("legacy")
    }

    /// The manager that generated the hook, and will again.
    pub fn manager(&self, event: Event) -> Option<Manager> {
        let hook = contents(&self.hook(event));
        if hook.contains_str("call_lefthook") {
            Some(Manager::Lefthook)
        } else {
            (hook.contains_str("hook-impl") && hook.contains_str("--hook-type")).then_some(Manager::PreCommit)
        }
    }

    /// The manager's settings file, if it has backlock as a job of this hook.
    pub fn job_file(&self, repo: &Repo, event: Event) -> Option<&'static str> {
        // Where git has config hooks, prek registers one and writes no file.
        let in_config = repo.config(&format!("hook.prek-managed-{}.event", event.name())).map(|_| Manager::PreCommit);
        let (names, id): (&[&str], _) = match self.manager(event).or(in_config)? {
            Manager::Lefthook => (&LEFTHOOK_FILES, None),
            Manager::PreCommit => {
                (&[".pre-commit-config.yaml", "prek.toml"], Some(format!("backlock-{}", event.name())))
            }
        };
        let jobs: Vec<String> = id.into_iter().chain([format!("backlock hook {}", event.name())]).collect();
        let top = repo.top().ok()?;
        names.iter().copied().find(|name| jobs.iter().any(|job| mentions(&top.join(name), job)))
    }
}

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

/// What cannot be read mentions nothing.
pub fn contents(path: &Utf8Path) -> Vec<u8> {
    files::read(path).ok().flatten().unwrap_or_default()
}

/// Whether a line that is not a comment holds these words.
pub fn mentions(path: &Utf8Path, words: &str) -> bool {
    contents(path).lines().any(|line| !line.trim_ascii_start().starts_with(b"#") && line.contains_str(words))
}
