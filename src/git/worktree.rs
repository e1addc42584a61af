//! The index and the working files.

use std::collections::BTreeMap;
use std::thread::JoinHandle;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use gix::index::entry::{Flags, Mode};
use itertools::Itertools;

use super::{Id, Output, Repo, index_tree, parse_id};
use crate::system::files::{self, Prepared, Replacement};
use crate::values::pattern::Case;
use crate::values::text::{MAX_FILE_BYTES, NotText};
use crate::values::{Context, Error, Kind, Result};

/// An entry of the index.
#[derive(Clone, Debug)]
pub struct Staged {
    pub path: Utf8PathBuf,
    pub blob: Id,
    /// 0, or in a conflict 1 for the base, 2 for ours and 3 for theirs.
    pub stage: u32,
    pub executable: bool,
    /// A sparse checkout leaves the file out of the working tree.
    pub sparse: bool,
}

/// Whether to look for untracked files too, which means reading every folder.
pub enum Scan {
    Tracked,
    Untracked,
    /// As `Untracked`, with git already at work on it.
    Started(JoinHandle<Result<Output>>),
}

impl Repo {
    fn index(&self) -> Result<Option<gix::index::File>> {
        let path = self.gix.index_path();
        // Git has just checked or written this file; hashing it again would double a hook's time.
        let open =
            || gix::index::File::at(&path, self.gix.object_hash(), true, Default::default()).context("read the index");
        path.exists().then(open).transpose()
    }

    /// The tree that a commit would record now. Inside a hook, that is from the index that git names.
    pub fn staged_tree(&self) -> Result<Id> {
        // `git commit` brings the index's cached trees up to date before it runs a hook.
        let cached = match index_tree::cached_root(&self.gix.index_path(), self.gix.object_hash()) {
            Some(tree) => Some(tree),
            // A split index has most of its entries in another file.
            None => self.index()?.and_then(|index| Some(index.tree().filter(|root| root.num_entries.is_some())?.id)),
        };
        if let Some(tree) = cached.filter(|tree| self.has_object(*tree)) {
            return Ok(tree);
        }
        // On a copy, because `write-tree` locks and rewrites the index that it reads.
        let scratch = tempfile::tempdir_in(&self.git_dir).context("write to the git folder")?;
        let copy = scratch.path().join("index");
        if self.gix.index_path().exists() {
            std::fs::copy(self.gix.index_path(), &copy).context("read the index")?;
        }
        let output = self.git(["write-tree"]).env("GIT_INDEX_FILE", copy).output()?;
        parse_id(&output.text()).ok_or_else(|| {
            Error::new(Kind::Rule, format!("the index cannot be committed as it is: {}", output.stderr))
                .hint("Resolve the conflicts (`backlock resolve` does the backlog's), then `git add` the files.")
        })
    }

    /// The index's regular files whose paths are wanted.
    pub fn staged(&self, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<Vec<Staged>> {
        let Some(index) = self.index()? else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for entry in index.entries() {
            let path = entry.path(&index).to_str_lossy();
            if entry.mode.is_sparse() {
                // A sparse index has one entry for a whole folder, whose path ends in a slash.
                let from_top = |below: &Utf8Path| Utf8PathBuf::from(format!("{path}{below}"));
                for file in self.files(entry.id, &|below| wanted(&from_top(below)))? {
                    let path = from_top(&file.path);
                    found.push(Staged { path, blob: file.blob, stage: 0, executable: false, sparse: true });
                }
            } else if matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE) && wanted(path.as_ref().into()) {
                found.push(Staged {
                    path: path.as_ref().into(),
                    blob: entry.id,
                    stage: entry.stage_raw(),
                    executable: entry.mode == Mode::FILE_EXECUTABLE,
                    sparse: entry.flags.contains(Flags::SKIP_WORKTREE),
                });
            }
        }
        Ok(found)
    }

    /// Sets entries of the index, without reading the working files into it.
    pub fn stage(&self, entries: &[&Staged]) -> Result<()> {
        let update = |options: &[&str], input: String| match input.is_empty() {
            true => Ok(()),
            false => self.git(["--literal-pathspecs"]).args(options).input(input).shielded().run().map(drop),
        };
        let paths = |sparse: bool| {
            entries.iter().filter(|entry| entry.sparse == sparse).map(|entry| format!("{}\0", entry.path)).collect()
        };
        let line = |entry: &&Staged| {
            format!("100{} {}\t{}\0", if entry.executable { 755 } else { 644 }, entry.blob, entry.path)
        };
        update(&["update-index", "-z", "--index-info"], entries.iter().map(line).collect())?;
        update(&["update-index", "--skip-worktree", "-z", "--stdin"], paths(true))?;
        // New entries have no file times, so plumbing would take the files for changed. It is only a cache.
        update(&["add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"], paths(false)).ok();
        Ok(())
    }

    /// Begins to look for untracked files, so that other work can be done meanwhile.
    pub fn start_scan(&self) -> Scan {
        if self.is_bare() { Scan::Tracked } else { self.list_untracked() }
    }

    fn list_untracked(&self) -> Scan {
        let git = self.git(["ls-files", "-z", "--others", "--exclude-standard"]);
        Scan::Started(std::thread::spawn(|| git.run()))
    }

    /// The wanted files of the working tree with their contents. What a sparse checkout leaves out comes from the index.
    pub fn working_files(&self, scan: Scan, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<Vec<(Utf8PathBuf, Vec<u8>)>> {
        let scan = if matches!(scan, Scan::Untracked) { self.list_untracked() } else { scan };
        let sparse_blob = |entry: Staged| (entry.path, entry.sparse.then_some(entry.blob));
        let mut paths = BTreeMap::from_iter(self.staged(wanted)?.into_iter().map(sparse_blob));
        if let Scan::Started(listing) = scan {
            let listed = listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            paths.extend(paths_in(&listed.stdout).filter(|path| wanted(path)).map(|path| (path, None)));
        }
        let mut found = Vec::new();
        for (path, sparse_blob) in paths {
            if self.top()?.join(&path).is_symlink() {
                continue;
            }
            match (self.read_file(&path)?, sparse_blob) {
                (Some(bytes), _) => found.push((path, bytes)),
                (None, Some(blob)) => found.push((path.clone(), self.blob(blob, &path)?)),
                (None, None) => {}
            }
        }
        Ok(found)
    }

    /// Every path that differs from HEAD, staged or not, and every untracked one.
    pub fn dirty_paths(&self) -> Result<Vec<Utf8PathBuf>> {
        // Without renames each entry is one path, and both names of a moved file are listed.
        let listed = self.git(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]).run()?;
        let paths = paths_in(&listed.stdout).filter_map(|line| line.as_str().get(3..).map(Utf8PathBuf::from));
        Ok(paths.sorted().dedup().collect())
    }

    /// The place of a working file. A symbolic link that leads out of the working tree is refused, since a branch
    /// can put one anywhere.
    pub fn working_path(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let top = self.top()?;
        let full = top.join(path);
        let existing = full.ancestors().find(|each| each.symlink_metadata().is_ok()).unwrap_or(top);
        match dunce::canonicalize(existing).ok().and_then(|real| Utf8PathBuf::try_from(real).ok()) {
            Some(real) if real.starts_with(top) && !real.starts_with(top.join(".git")) => {
                Ok(if existing == full { real } else { full })
            }
            _ => Err(Error::input(format!("{path} leads out of the working tree"))),
        }
    }

    /// A working file, refused before it is read if it is over the limit.
    pub fn read_file(&self, path: &Utf8Path) -> Result<Option<Vec<u8>>> {
        let full = self.working_path(path)?;
        if full.metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES) {
            return Err(Error::input(format!("{path} cannot be read: {}", NotText::TooLarge)));
        }
        files::read(&full)
    }

    /// New contents for a working file. They wait in the git folder, so a killed command leaves no stray file.
    pub fn prepare_file(&self, path: &Utf8Path, change: Replacement) -> Result<Prepared> {
        Prepared::new(&self.working_path(path)?, change, &self.git_dir)
    }

    /// Fails as [`Repo::prepare_file`] would.
    pub fn rehearse_file(&self, path: &Utf8Path, bytes: &[u8]) -> Result<()> {
        files::rehearse(&self.working_path(path)?, bytes, &self.git_dir)
    }

    pub fn write_file(&self, path: &Utf8Path, change: Replacement) -> Result<()> {
        self.prepare_file(path, change)?.put_in_place()
    }

    /// Whether case counts in this clone's paths. Git looks at the disk, and notes what it finds, when it makes a clone.
    pub fn case(&self) -> Case {
        if self.config_flag("core.ignoreCase") { Case::Ignored } else { Case::Sensitive }
    }

    /// A path from the top as it is typed in the current folder.
    pub fn path_as_typed(&self, path: &Utf8Path) -> Utf8PathBuf {
        match path.strip_prefix(self.prefix()) {
            Ok(below) => below.to_owned(),
            Err(_) => ("../".repeat(self.prefix().iter().count()) + path.as_str()).into(),
        }
    }

    /// A path that the user typed, relative to the top.
    pub fn path_from_top(&self, typed: &Utf8Path) -> Result<Utf8PathBuf> {
        let outside = || Error::usage(format!("{typed} is outside the repository"));
        let full = gix::path::normalize(self.start.join(typed).into_std_path_buf().into(), self.start.as_std_path())
            .ok_or_else(outside)?;
        let full = Utf8Path::from_path(&full).ok_or_else(outside)?;
        let real = files::real(full);
        let top = self.top()?;
        let inside = full.strip_prefix(top).or(real.strip_prefix(top)).map_err(|_| outside())?;
        Ok(inside.iter().collect::<Vec<_>>().join("/").into())
    }
}

fn paths_in(listed: &[u8]) -> impl Iterator<Item = Utf8PathBuf> {
    listed.split_str("\0").filter(|path| !path.is_empty()).map(|path| path.to_str_lossy().into_owned().into())
}
