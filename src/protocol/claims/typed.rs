//! What the patterns that a user types stand for in this checkout.

use camino::Utf8Path;

use crate::board::View;
use crate::error::{Error, Result};
use crate::pattern::{self, Pattern, Reach};
use crate::protocol::Session;
use crate::protocol::acquire::distinct;

/// A pattern as the user typed it, in the folder where they are.
pub fn pattern(session: &Session, typed: &str) -> Result<Pattern> {
    let is_absolute = typed.len() <= pattern::MAX_BYTES && Utf8Path::new(typed).is_absolute();
    let parsed = match is_absolute {
        true => Pattern::parse(&format!("./{}", session.repo.path_from_top(typed.into())?)),
        false => Pattern::parse_in(session.repo.prefix().as_str(), typed),
    };
    parsed.map_err(|why| Error::usage(why.to_string()))
}

pub(super) fn patterns(session: &Session, typed: &[String]) -> Result<Vec<Pattern>> {
    if typed.len() > pattern::MAX_PER_REQUEST {
        let error = Error::usage(format!("there are {} patterns; the limit is 1,000 in one request", typed.len()));
        return Err(error.hint("Put a wildcard in quotes, so that the shell leaves it to backlock: 'src/**'."));
    }
    Ok(distinct(&typed.iter().map(|each| pattern(session, each)).collect::<Result<Vec<_>>>()?))
}

/// A literal is a file if it is one here or on the trunk, or if it is new and has an extension.
pub fn reach(session: &Session, view: &View, pattern: &Pattern) -> Result<Reach> {
    let path = Utf8Path::new(pattern.as_str());
    let as_file = |is_file: bool| Ok(if is_file { Reach::File } else { Reach::Tree });
    if !pattern.is_literal() {
        return as_file(false);
    }
    if let Some(found) = session.repo.top().ok().and_then(|top| top.join(path).symlink_metadata().ok()) {
        return as_file(!found.is_dir());
    }
    for commit in session.repo.head()?.into_iter().chain(view.trunk.as_ref().map(|trunk| trunk.tip)) {
        let tree = session.repo.commit(commit)?.tree;
        if session.repo.is_folder_at(tree, path)? || session.repo.blob_at(tree, path)?.is_some() {
            return as_file(!session.repo.is_folder_at(tree, path)?);
        }
    }
    as_file(path.extension().is_some_and(|extension| !extension.is_empty()))
}
