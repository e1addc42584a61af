//! Reading and replacing files so that a crash or a full disk leaves the old one or the new one, and a save in an
//! editor is not overwritten; and queueing on an OS file lock, which dies with its process.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempPath};

use crate::values::{Context, Error, Kind, Result};

/// The file's bytes, or `None` if there is no such file.
pub fn read(path: &Utf8Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).context(format_args!("read {path}")),
    }
}

/// A link counts, wherever it leads.
pub fn exists(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn read_text(path: &Utf8Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// What [`write_json`] wrote. A missing or damaged file gives the default, so this is only for what can be lost.
pub fn read_json<T: DeserializeOwned + Default>(path: &Utf8Path) -> Result<T> {
    Ok(serde_json::from_slice(&read(path)?.unwrap_or_default()).unwrap_or_default())
}

/// As [`write`], unless the file says that already.
pub fn write_json(path: &Utf8Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(value).context(format_args!("write {path}"))?;
    if read(path)?.as_ref() == Some(&bytes) { Ok(()) } else { write(path, &bytes) }
}

/// New contents for a user's file, on the disk but not yet in place. Dropping it leaves the file as it was.
pub struct Prepared {
    contents: TempPath,
    path: Utf8PathBuf,
    change: Replacement,
}

/// What a file held when it was read, and what it is to hold. A missing file is an empty one.
#[derive(Clone)]
pub struct Replacement {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl Prepared {
    /// Writes the contents into `scratch`, a folder that is best on the same file system as `path`.
    pub fn new(path: &Utf8Path, change: Replacement, scratch: &Utf8Path) -> Result<Self> {
        Prepared::with_mode(path, change, scratch, writable_permissions(path)?)
    }

    fn with_mode(path: &Utf8Path, change: Replacement, scratch: &Utf8Path, mode: Option<Permissions>) -> Result<Self> {
        let contents = temporary(path, &change.new, scratch, mode)?;
        sync(contents.as_file()).context(format_args!("write {path}"))?;
        Ok(Prepared { contents: contents.into_temp_path(), path: path.to_owned(), change })
    }

    /// Editors take no lock, so the best that can be done is to look at the file last of all before the rename.
    pub fn put_in_place(self) -> Result<()> {
        let Prepared { contents, path, change } = self;
        let is_beside = contents.parent() == Some(folder_of(&path).as_std_path());
        match rename_over(contents, &path, || check_unchanged(&path, &change))? {
            // A worktree may lie on another file system than its git folder.
            Err(error) if error.kind() == ErrorKind::CrossesDevices && !is_beside => replace(&path, change),
            other => other.context(format_args!("write {path}")),
        }
    }
}

/// Fails if the file has been saved since it was read. Another command may have made the same change.
fn check_unchanged(path: &Utf8Path, change: &Replacement) -> Result<()> {
    let found = read(path)?.unwrap_or_default();
    if found == change.old || found == change.new {
        return Ok(());
    }
    Err(Error::input(format!("{path} was changed while backlock was working on it, and is left as it was saved"))
        .hint("Run the same command again."))
}

/// For files that belong together: if one has been saved since it was read, none is replaced.
pub fn put_all_in_place(files: Vec<Prepared>) -> Result<()> {
    files.iter().skip(1).try_for_each(|file| check_unchanged(&file.path, &file.change))?;
    files.into_iter().try_for_each(Prepared::put_in_place)
}

/// Replaces a user's file in one step, keeping its permissions. Missing folders are made.
pub fn replace(path: &Utf8Path, change: Replacement) -> Result<()> {
    Prepared::new(path, change, folder_of(path))?.put_in_place()
}

/// As [`replace`], but the file may be read-only, and gets these permissions.
pub fn replace_with_permissions(path: &Utf8Path, change: Replacement, permissions: Option<Permissions>) -> Result<()> {
    Prepared::with_mode(path, change, folder_of(path), permissions)?.put_in_place()
}

/// As [`replace`], for whatever the file holds now. Says whether the file had to change. A link is written through, not replaced.
pub fn update(path: &Utf8Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<bool> {
    let old = read(path)?.unwrap_or_default();
    let new = change(&old);
    if new == old {
        return Ok(false);
    }
    replace(&real(path), Replacement { old, new }).map(|()| true)
}

/// It is no error if the file is gone already.
pub fn remove(path: &Utf8Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.context(format_args!("remove {path}")),
    }
}

/// Fails as [`Prepared::new`] would, on a read-only file or a full disk, without waiting for the disk.
pub fn rehearse(path: &Utf8Path, bytes: &[u8], scratch: &Utf8Path) -> Result<()> {
    temporary(path, bytes, scratch, writable_permissions(path)?).map(drop)
}

/// Replaces a file that only backlock writes, in one step and without waiting for the disk.
pub fn write(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    let contents = temporary(path, bytes, folder_of(path), writable_permissions(path)?)?;
    rename_over(contents.into_temp_path(), path, || Ok(()))?.context(format_args!("write {path}"))
}

/// Windows refuses for as long as a virus scanner or an indexer has either file open, so it is asked again for two
/// seconds. `check` comes before each attempt, and its failure is the outer one.
fn rename_over(mut contents: TempPath, path: &Utf8Path, check: impl Fn() -> Result<()>) -> Result<io::Result<()>> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_in_use =
        |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION));
    let start = Instant::now();
    loop {
        check()?;
        // Unlike tempfile's `persist`, this can replace a file that another backlock is reading on Windows.
        match fs::rename(&contents, path) {
            Err(error) if is_in_use(&error) && start.elapsed() < Duration::from_secs(2) => {}
            outcome => {
                contents.disable_cleanup(outcome.is_ok());
                return Ok(outcome);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The permissions of the file, if there is one.
fn writable_permissions(path: &Utf8Path) -> Result<Option<Permissions>> {
    let existing = fs::metadata(path).ok().map(|found| found.permissions());
    if existing.as_ref().is_some_and(Permissions::readonly) {
        return Err(Error::new(Kind::System, format!("cannot write {path}: it is read-only")));
    }
    Ok(existing)
}

fn temporary(path: &Utf8Path, bytes: &[u8], scratch: &Utf8Path, mode: Option<Permissions>) -> Result<NamedTempFile> {
    let write = || {
        fs::create_dir_all(folder_of(path))?;
        // Opened as any new file is, so that the umask applies.
        let open = |name: &std::path::Path| File::options().write(true).create_new(true).open(name);
        let mut contents = tempfile::Builder::new().prefix(".backlock-").make_in(scratch, open)?;
        contents.as_file_mut().write_all(bytes)?;
        mode.map_or(Ok(()), |mode| contents.as_file().set_permissions(mode))?;
        io::Result::Ok(contents)
    };
    write().context(format_args!("write {path}"))
}

/// Waits until the contents are on the disk, where the file system can tell: some network shares cannot.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        other => other,
    }
}

/// Opens a file to read it, lock it or add to its end. It is made, with its folders, if it is missing.
pub fn open_to_append(path: &Utf8Path) -> Result<File> {
    fs::create_dir_all(folder_of(path))
        .and_then(|()| File::options().read(true).append(true).create(true).open(path))
        .context(format_args!("write {path}"))
}

/// The path as the disk spells it, in as much of it as exists: without links, Windows' short names or another case.
pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    let resolve = |start: &Utf8Path| {
        let real = Utf8PathBuf::try_from(dunce::canonicalize(start).ok()?).ok()?;
        Some(real.components().chain(path.strip_prefix(start).ok()?.components()).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().filter(|folder| !folder.as_str().is_empty()).unwrap_or(".".into())
}

/// Waits for the OS lock on `file`. On Windows nobody else can read or write a locked file.
/// `waiting` is called once, if the wait lasts long enough to be noticed.
pub fn lock(file: &File, what: &str, patience: Duration, waiting: impl FnOnce()) -> Result<()> {
    let start = Instant::now();
    let mut waiting = Some(waiting);
    while !got_lock(file, what)? {
        if start.elapsed() >= patience {
            let message = format!("another process has held {what} for {} seconds", patience.as_secs());
            return Err(Error::new(Kind::System, message).hint("Let it finish or stop it, then try again."));
        }
        if let Some(waiting) = waiting.take_if(|_| start.elapsed() > Duration::from_secs(2)) {
            waiting();
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(2..12)));
    }
    Ok(())
}

/// Opens a file that serves only as a lock, and waits for it. The turn ends when the file is dropped.
pub fn take_turn(path: &Utf8Path, what: &str) -> Result<File> {
    let file = open_to_append(path)?;
    lock(&file, what, Duration::from_secs(30), || {}).map(|()| file)
}

/// The file with the OS lock on it, which goes with the process. `None` if another has that.
pub fn try_lock(path: &Utf8Path) -> Result<Option<File>> {
    let file = open_to_append(path)?;
    Ok(got_lock(&file, path.as_str())?.then_some(file))
}

fn got_lock(file: &File, what: &str) -> Result<bool> {
    match file.try_lock() {
        Err(TryLockError::Error(cause)) => Err(cause).context(format_args!("lock {what}")),
        other => Ok(other.is_ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(old: &str, new: &str) -> Replacement {
        Replacement { old: old.into(), new: new.into() }
    }

    #[test]
    fn a_save_to_one_file_of_several_leaves_them_all() {
        let folder = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(folder.path()).unwrap();
        let paths = ["one", "two"].map(|name| folder.join(name));
        let prepared = paths.iter().map(|path| Prepared::new(path, change("", "ours"), folder).unwrap()).collect();
        fs::write(&paths[1], "saved").unwrap();
        assert!(put_all_in_place(prepared).is_err());
        assert_eq!(paths.map(|path| read_text(&path).unwrap()), [None, Some("saved".into())]);
        assert_eq!(folder.read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_file_is_replaced_while_another_process_reads_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("file");
        write(&path, b"old").unwrap();
        let reader = File::open(&path).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                std::thread::sleep(Duration::from_millis(50));
                drop(reader);
            });
            replace(&path, change("old", "new")).unwrap();
        });
        assert_eq!(read_text(&path).unwrap().unwrap(), "new");
    }

    #[test]
    fn two_commands_may_make_the_same_change() {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("file");
        replace(&path, change("", "ours")).unwrap();
        replace(&path, change("", "ours")).unwrap();
        assert!(replace(&path, change("", "other")).is_err());
    }
}
