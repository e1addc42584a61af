//! Writers within one clone take turns, on an OS file lock that dies with its process.

use std::fs::File;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::git::{QUEUED_VARIABLE, Repo};
use crate::system::files;
use crate::values::text::some_of;
use crate::values::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(300);

/// The turn ends when the file is dropped.
pub fn take_turn(repo: &Repo, waiting: impl FnOnce()) -> Result<File> {
    let file = files::open_to_append(&repo.common_dir().join("backlock/queue"))?;
    files::lock(&file, "this clone's turn", PATIENCE, waiting).map(|()| file)
}

/// Whether this process was started by a hook of a push that backlock is making, and so already has the turn.
pub fn is_inherited(repo: &Repo) -> bool {
    std::env::var_os(QUEUED_VARIABLE).is_some_and(|clone| clone == repo.common_dir().as_os_str())
}

/// Names git's own lock files in the hint of a fetch that could not lock a ref. They are never removed: nothing tells
/// one that a killed git left from one that a running `git gc` owns.
pub fn with_ref_lock_hint(repo: &Repo, error: Error) -> Error {
    let places = ["refs/remotes", "refs/backlock", "packed-refs.lock", "reftable/tables.list.lock"];
    let found: Vec<_> = places.iter().flat_map(|place| lock_files(&repo.common_dir().join(place))).collect();
    if found.is_empty() || !["cannot lock", ".lock'"].iter().any(|words| error.message.contains(words)) {
        return error;
    }
    error.hint(format!(
        "Another git process, such as `git gc`, has locked this clone's refs. Let it finish. If none is running, remove {}.",
        some_of(&found, 5)
    ))
}

fn lock_files(path: &Utf8Path) -> Vec<Utf8PathBuf> {
    match path.read_dir_utf8() {
        Ok(entries) => entries.flatten().flat_map(|entry| lock_files(entry.path())).collect(),
        Err(_) if path.extension() == Some("lock") && path.exists() => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}
