//! Who "you" are in a worktree. Everything here is kept in that worktree's own git folder, except the clone's [`sessions`].

mod names;
pub mod sessions;

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
pub use names::names_of_caller;
use serde::Serialize;

use crate::git::Repo;
use crate::system::files;
use crate::values::{Context, Error, Holder, Result};

pub const VARIABLE: &str = "BACKLOCK_HOLDER";
/// Names the item that `run` holds for the command that it has started.
pub const ITEM_VARIABLE: &str = "BACKLOCK_ITEM";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Flag,
    Environment,
    /// Made for one MCP session.
    Session,
    Stored,
    Default,
}

#[derive(Clone, Debug, Serialize)]
pub struct Identity {
    pub holder: Holder,
    pub source: Source,
}

impl Identity {
    pub fn of(repo: &Repo, flag: Option<Holder>) -> Result<Self> {
        Identity::given(flag)?.map_or_else(|| Identity::of_worktree(repo), Ok)
    }

    /// As a command has it that was started with this name in its environment.
    pub fn named(holder: &Holder) -> Self {
        Identity { holder: holder.clone(), source: Source::Environment }
    }

    /// Who acts in this worktree when no name is given.
    pub fn of_worktree(repo: &Repo) -> Result<Self> {
        Ok(match stored(repo)? {
            Some(holder) => Identity { holder, source: Source::Stored },
            None => Identity { holder: fresh_holder(&user(), &checkout(repo)?), source: Source::Default },
        })
    }

    /// The holder that the flag or the environment names.
    pub fn given(flag: Option<Holder>) -> Result<Option<Self>> {
        if let Some(holder) = flag {
            return Ok(Some(Identity { holder, source: Source::Flag }));
        }
        let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(None) };
        let name = name.to_string_lossy();
        let holder = name.trim().parse().map_err(|why| {
            Error::usage(format!("{VARIABLE} is {name:?}, but {why}")).hint("Use a name such as ann-laptop.")
        })?;
        Ok(Some(Identity::named(&holder)))
    }

    /// A holder for something that this one starts, such as a worktree: its name, then `words`. A tag that ends a
    /// worktree's own name is dropped, so that names do not grow from one worktree to the next.
    pub fn offspring(&self, words: &[&str]) -> Result<Holder> {
        let name = self.holder.as_str();
        let is_tag = |word: &str| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let stem = name.rsplit_once('-').filter(|(_, last)| !self.is_given() && is_tag(last));
        format!("{}-{}", stem.map_or(name, |(stem, _)| stem), Holder::from_words(words)).parse().map_err(|why| {
            Error::usage(format!("no holder can be named after {name}: {why}")).hint("Use a shorter name.")
        })
    }

    pub fn is_given(&self) -> bool {
        matches!(self.source, Source::Flag | Source::Environment | Source::Session)
    }
}

fn place(repo: &Repo, name: &str) -> Utf8PathBuf {
    repo.git_dir().join("backlock").join(name)
}

pub fn user() -> String {
    ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok()).unwrap_or("user".into())
}

/// `<name>-<host>-<tag>`
pub fn fresh_holder(name: &str, tag: &str) -> Holder {
    let host = gethostname::gethostname();
    Holder::from_words(&[name, host.to_string_lossy().split('.').next().unwrap_or_default(), tag])
}

pub fn random_tag() -> String {
    format!("{:08x}", fastrand::u32(..))
}

fn stored(repo: &Repo) -> Result<Option<Holder>> {
    Ok(files::read_text(&place(repo, "holder"))?.and_then(|stored| stored.trim().parse().ok()))
}

/// Sets this worktree's holder or, with `None`, goes back to the default.
pub fn store(repo: &Repo, holder: Option<&Holder>) -> Result<()> {
    files::write(&place(repo, "holder"), holder.map(|holder| format!("{holder}\n")).unwrap_or_default().as_bytes())
}

/// The holders that have acquired or claimed from this worktree.
pub fn remembered(repo: &Repo) -> Result<Vec<Holder>> {
    listed(&place(repo, "holders"))
}

pub fn remember(repo: &Repo, holder: &Holder) -> Result<()> {
    add_to_list(&place(repo, "holders"), holder)
}

/// The holders of the worktrees that were made from this one.
pub fn offspring(repo: &Repo) -> Result<Vec<Holder>> {
    listed(&place(repo, "offspring"))
}

pub fn note_offspring(repo: &Repo, holder: &Holder) -> Result<()> {
    add_to_list(&place(repo, "offspring"), holder)
}

fn listed(path: &Utf8Path) -> Result<Vec<Holder>> {
    Ok(files::read_text(path)?.unwrap_or_default().lines().map(Holder::as_typed).collect())
}

fn add_to_list(path: &Utf8Path, holder: &Holder) -> Result<()> {
    if listed(path)?.contains(holder) {
        return Ok(());
    }
    files::open_to_append(path)?.write_all(format!("{holder}\n").as_bytes()).context(format_args!("write {path}"))
}

/// A tag that no other worktree or clone has, even one with the same user, host name and path, as containers have.
/// It survives a move of the folder; a copy of the folder gets its own.
pub fn checkout(repo: &Repo) -> Result<String> {
    tag_of(repo.git_dir())
}

/// The same for the whole clone.
pub fn clone_tag(repo: &Repo) -> Result<String> {
    tag_of(repo.common_dir())
}

fn tag_of(git_dir: &Utf8Path) -> Result<String> {
    let read = |folder: &Utf8Path| -> Result<Option<(String, Utf8PathBuf)>> {
        let text = files::read_text(&folder.join("backlock/checkout"))?.unwrap_or_default();
        Ok(text.trim_end_matches('\n').split_once('\n').map(|(tag, home)| (tag.into(), home.into())))
    };
    if let Some((tag, _)) = read(git_dir)?.filter(|(_, home)| home == git_dir) {
        return Ok(tag);
    }
    let _turn = files::take_turn(&git_dir.join("backlock/checkout.lock"), "this worktree's identity")?;
    let tag = match read(git_dir)? {
        Some((tag, home)) if home == git_dir || read(&home)?.is_none_or(|(other, _)| other != tag) => tag,
        _ => random_tag(),
    };
    files::write(&git_dir.join("backlock/checkout"), format!("{tag}\n{git_dir}\n").as_bytes())?;
    Ok(tag)
}
