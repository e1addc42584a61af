//! As much of a repository as a commit of code needs, read without opening it. Opening one means reading all of git's
//! settings, which takes longer than everything here. `None` always means "cannot tell this way": ask a `Repo`.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::{env, fs};

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use gix::discover::path::{from_gitdir_file, from_plain_file};
use gix::hash::Kind;
use gix::objs::{CommitRefIter, FindExt};
use gix::refs::file::Store;
use gix::zlib::{Inflate, Status};

use super::refs::USUAL_TRUNKS;
use super::trees::Trees;
use super::{Id, Ref, index_tree};
use crate::error::{Context, Result};
use crate::text::MAX_FILE_BYTES;

/// These move a part of the repository away from where `.git` says it is.
const RELOCATING: [&str; 3] = ["GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

/// In bytes, as stored.
const SMALL: usize = 8 << 10;

pub struct Glimpse {
    refs: Store,
    head: Id,
    loose: gix::odb::loose::Store,
    inflate: RefCell<Inflate>,
    every_object: OnceCell<std::io::Result<gix::odb::Handle>>,
}

impl Glimpse {
    /// The repository whose top is the current folder, which is where git runs a hook.
    pub fn here() -> Option<Self> {
        let dot_git = Path::new(".git");
        let git_dir = if dot_git.is_dir() { dot_git.to_owned() } else { from_gitdir_file(dot_git).ok()? };
        let is_another = |named| fs::canonicalize(named).ok() != fs::canonicalize(&git_dir).ok();
        if env::var_os("GIT_DIR").is_some_and(is_another) || RELOCATING.iter().any(|name| env::var_os(name).is_some()) {
            return None;
        }
        let common_dir = from_plain_file(&git_dir.join("commondir")).transpose().ok()?.map(|up| git_dir.join(up));
        let found = [Kind::Sha1, Kind::Sha256].into_iter().find_map(|hash| {
            let refs = match common_dir.clone() {
                Some(common_dir) => Store::for_linked_worktree(git_dir.clone(), common_dir, hash),
                None => Store::at(git_dir.clone(), hash),
            };
            // A reftable repository's HEAD file names no valid ref, so it ends here.
            let head = refs.find("HEAD").ok()?.target;
            let head = head.try_name().map_or(Some(head.clone()), |branch| Some(refs.find(branch).ok()?.target))?;
            Some(Glimpse {
                head: head.try_id()?.to_owned(),
                loose: gix::odb::loose::Store::at(refs.common_dir_resolved().join("objects"), hash),
                inflate: RefCell::default(),
                every_object: OnceCell::new(),
                refs,
            })
        })?;
        // Objects are read here as they are stored, whatever `git replace` has put in their place.
        found.refs("refs/replace/")?.is_empty().then_some(found)
    }

    /// This worktree's own git folder.
    pub fn git_dir(&self) -> &Path {
        self.refs.git_dir()
    }

    /// A regular file in the current folder. A missing one reads as empty.
    pub fn working_file(name: &str) -> Option<Vec<u8>> {
        match fs::symlink_metadata(name) {
            Ok(found) => (found.is_file() && found.len() <= MAX_FILE_BYTES).then(|| fs::read(name).ok())?,
            Err(error) => (error.kind() == std::io::ErrorKind::NotFound).then(Vec::new),
        }
    }

    /// The paths in which the next commit would differ from HEAD.
    pub fn staged_paths(&self) -> Option<Vec<Utf8PathBuf>> {
        let index = env::var_os("GIT_INDEX_FILE").map_or_else(|| self.git_dir().join("index"), PathBuf::from);
        let staged = index_tree::cached_root(&index, self.head.kind())?;
        Some(self.changes(self.tree_of(self.head)?, staged).ok()?.into_iter().map(|change| change.path).collect())
    }

    /// The refs whose names start with `prefix`.
    pub fn refs(&self, prefix: &str) -> Option<Vec<Ref>> {
        let store = self.refs.iter().ok()?;
        let found = store.prefixed(prefix.try_into().ok()?).ok()?.map(|each| {
            let each = each.ok()?;
            Some(Ref { name: each.name.to_string(), tip: each.target.try_id()?.to_owned() })
        });
        found.collect()
    }

    /// Whether the clone's own settings file has a remote, in the words that `git clone` and `git remote add` write.
    pub fn surely_has_remote(&self) -> bool {
        let config = fs::read(self.refs.common_dir_resolved().join("config")).unwrap_or_default();
        let mut pairs = config.lines().zip(config.lines().skip(1));
        pairs.any(|(section, key)| section.starts_with(b"[remote \"") && key.starts_with(b"\turl = "))
    }

    /// The tip of the branch that is the trunk where there is no remote, if it is `named` or has a usual name.
    pub fn local_trunk(&self, named: Option<&str>) -> Option<Id> {
        let names = named.as_ref().map_or(&USUAL_TRUNKS[..], std::slice::from_ref);
        let found = names.iter().find_map(|name| self.refs.try_find(&format!("refs/heads/{name}")).transpose())?;
        Some(found.ok()?.target.try_id()?.to_owned())
    }

    /// Whether a file at the top of a commit has just these bytes. A missing one counts as empty.
    pub fn has_file(&self, commit: Id, name: &str, bytes: &[u8]) -> Option<bool> {
        let Some(blob) = self.file_at(self.tree_of(commit)?, name.into()).ok()? else { return Some(bytes.is_empty()) };
        Some(blob == gix::objs::compute_hash(blob.kind(), gix::objs::Kind::Blob, bytes).ok()?)
    }

    /// Files at the top of a commit. A missing one reads as empty.
    pub fn files_of<const N: usize>(&self, commit: Id, names: [&str; N]) -> Option<[Vec<u8>; N]> {
        let tree = self.tree_of(commit)?;
        let read = |name: &str| self.file_at(tree, name.into())?.map_or(Ok(Vec::new()), |blob| self.contents(blob));
        names.into_iter().map(read).collect::<Result<Vec<_>>>().ok()?.try_into().ok()
    }

    fn tree_of(&self, commit: Id) -> Option<Id> {
        CommitRefIter::from_bytes(&self.contents(commit).ok()?, commit.kind()).tree_id().ok()
    }

    /// gix maps each loose object and sets up an inflater for it, which costs several times the reading of a tree.
    fn small_loose(&self, id: Id) -> Option<Vec<u8>> {
        let stored = fs::read(self.loose.object_path(&id)).ok().filter(|stored| stored.len() <= SMALL)?;
        // Trees and commits are mostly hashes, which do not shrink. What does not fit is left to gix.
        let (mut inflate, mut data) = (self.inflate.borrow_mut(), vec![0; 4 * stored.len()]);
        inflate.reset();
        let (Status::StreamEnd, _, length) = inflate.once(&stored, &mut data).ok()? else { return None };
        let (_, _, header) = gix::objs::decode::loose_header(&data[..length]).ok()?;
        Some(data.get(header..length)?.to_vec())
    }
}

impl Trees for Glimpse {
    fn contents(&self, id: Id) -> Result<Vec<u8>> {
        if let Some(data) = self.small_loose(id) {
            return Ok(data);
        }
        let open = || {
            let limit = usize::try_from(MAX_FILE_BYTES).ok();
            let options = gix::odb::store::init::Options { alloc_limit_bytes: limit, ..Default::default() };
            gix::odb::at_opts(self.loose.path(), id.kind(), None, options)
        };
        let objects = self.every_object.get_or_init(open).as_ref().context("read the objects")?;
        Ok(objects.find(&id, &mut Vec::new()).context(format_args!("read the object {id}"))?.data.to_vec())
    }
}
