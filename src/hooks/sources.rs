//! The commits that a squash or a cherry-pick was made from. pre-commit sees them, but the commit keeps no trace of
//! them unless its message does, so they are noted for pre-push by its author time, which a rebase keeps.

use camino::Utf8PathBuf;

use crate::git::{Commit, Id, Repo, parse_id};
use crate::system::files;
use crate::values::{Result, Time};

const MOST_LINES: usize = 200;

fn file(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("backlock/sources")
}

pub fn note(repo: &Repo, authored: Time, sources: &[Id]) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let earlier = files::read_text(&file(repo))?.unwrap_or_default();
    let new = sources.iter().map(|source| format!("{authored} {source}\n"));
    let lines = new.chain(earlier.split_inclusive('\n').map(str::to_owned));
    files::write(&file(repo), lines.take(MOST_LINES).collect::<String>().as_bytes())
}

/// Those that this clone still has.
pub fn of(repo: &Repo, commit: &Commit) -> Result<Vec<Id>> {
    let (noted, start) = (files::read_text(&file(repo))?.unwrap_or_default(), format!("{} ", commit.authored));
    let sources = noted.lines().filter_map(|line| parse_id(line.strip_prefix(&start)?));
    Ok(sources.filter(|source| *source != commit.id && repo.has_object(*source)).collect())
}
