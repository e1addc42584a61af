//! What the patterns that a user types stand for in this checkout.

use camino::Utf8Path;

use crate::commands::Session;
use crate::git::Repo;
use crate::observe::View;
use crate::values::pattern::{self, Pattern, Reach};
use crate::values::text::distinct;
use crate::values::{Error, Result};

/// A pattern as the user typed it, in the folder where they are. One that leads into another worktree of the clone,
/// such as `.claude/worktrees/x`, counts from the top of that worktree.
pub fn pattern(session: &Session, typed: &str) -> Result<Pattern> {
    let repo = session.repo;
    let usage = |why: pattern::BadPattern| Error::usage(why.to_string());
    let from_top =
        |repo: &Repo, full: &Utf8Path| Pattern::parse(&format!("./{}", repo.path_from_top(full)?)).map_err(usage);
    if typed.len() <= pattern::MAX_BYTES && Utf8Path::new(typed).is_absolute() {
        return from_top(repo.other_worktree_at(typed.into()).as_ref().unwrap_or(repo), typed.into());
    }
    let parsed = Pattern::parse_in(repo.prefix().as_str(), typed).map_err(usage)?;
    let Ok(full) = repo.top().map(|top| top.join(parsed.as_str())) else { return Ok(parsed) };
    repo.other_worktree_at(&full).map_or(Ok(parsed), |inner| from_top(&inner, &full))
}

pub fn patterns(session: &Session, typed: &[String]) -> Result<Vec<Pattern>> {
    if typed.len() > pattern::MAX_PER_REQUEST {
        let error = Error::usage(format!("there are {} patterns; the limit is 1,000 in one request", typed.len()));
        return Err(error.hint("Put a wildcard in quotes, so that the shell leaves it to backlock: 'src/**'."));
    }
    Ok(distinct(&typed.iter().map(|each| pattern(session, each)).collect::<Result<Vec<_>>>()?))
}

/// A literal is a file if it is one here or on the trunk, or if it is new and has an extension.
pub fn reach(session: &Session, view: &View, pattern: &Pattern) -> Result<Reach> {
    let (repo, path) = (session.repo, Utf8Path::new(pattern.as_str()));
    if !pattern.is_literal() {
        return Ok(Reach::Tree);
    }
    if let Some(found) = repo.top().ok().and_then(|top| top.join(path).symlink_metadata().ok()) {
        return Ok(if found.is_dir() { Reach::Tree } else { Reach::File });
    }
    for commit in repo.head()?.into_iter().chain(view.trunk_tip()) {
        match repo.commit(commit)?.tree {
            tree if repo.is_folder_at(tree, path)? => return Ok(Reach::Tree),
            tree if repo.blob_at(tree, path)?.is_some() => return Ok(Reach::File),
            _ => {}
        }
    }
    Ok(if path.extension().is_none_or(str::is_empty) { Reach::Tree } else { Reach::File })
}
