//! Finding, listing, comparing and editing the files of trees.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use gix::diff::tree::recorder::Change;
use gix::diff::tree::{Recorder, State};
use gix::objs::tree::{EntryKind, EntryMode};
use gix::objs::{Data, TreeRef, TreeRefIter};
use itertools::Itertools;

use super::{Id, Repo};
use crate::values::{Context, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeFile {
    pub path: Utf8PathBuf,
    pub blob: Id,
}

/// A path that differs between two trees. A side that has no regular file there (nothing, a symbolic link or a
/// submodule) has no blob.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: Utf8PathBuf,
    pub before: Option<Id>,
    pub after: Option<Id>,
}

/// Lets gix read the trees that only git can find, such as those in the quarantine of a push.
struct Trees<'a>(&'a Repo);

impl gix::objs::Find for Trees<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        *buffer = self.0.object(id.to_owned()).map_err(gix::Error::from_error)?;
        Ok(Some(Data::new(buffer, gix::objs::Kind::Tree, id.kind())))
    }
}

/// `None` for a folder, whose files have changes of their own.
fn file_change(change: Change) -> Option<FileChange> {
    let (path, before, after) = match change {
        Change::Addition { path, entry_mode, oid, .. } => (path, None, Some((entry_mode, oid))),
        Change::Deletion { path, entry_mode, oid, .. } => (path, Some((entry_mode, oid)), None),
        Change::Modification { path, previous_entry_mode, previous_oid, entry_mode, oid } => {
            (path, Some((previous_entry_mode, previous_oid)), Some((entry_mode, oid)))
        }
    };
    let blob = |side: Option<(EntryMode, Id)>| side.filter(|(mode, _)| mode.is_blob()).map(|(_, id)| id);
    let (path, is_folder) = (path.to_str_lossy().as_ref().into(), before.or(after)?.0.is_tree());
    (!is_folder).then(|| FileChange { path, before: blob(before), after: blob(after) })
}

impl Repo {
    fn entry_at(&self, tree: Id, path: &Utf8Path) -> Result<Option<(EntryKind, Id)>> {
        let mut found = (EntryKind::Tree, tree);
        for name in path.as_str().split('/') {
            let (EntryKind::Tree, folder) = found else { return Ok(None) };
            let data = self.object(folder)?;
            let mut entries = TreeRefIter::from_bytes(&data, tree.kind()).flatten();
            let Some(entry) = entries.find(|entry| entry.filename == name) else { return Ok(None) };
            found = (entry.mode.kind(), entry.oid.to_owned());
        }
        Ok(Some(found))
    }

    /// The regular file at `path`.
    pub fn blob_at(&self, tree: Id, path: &Utf8Path) -> Result<Option<Id>> {
        let entry = self.entry_at(tree, path)?;
        Ok(entry.filter(|(kind, _)| matches!(kind, EntryKind::Blob | EntryKind::BlobExecutable)).map(|(_, id)| id))
    }

    /// Every path that differs, in order. A rename is a deletion and an addition.
    pub fn diff(&self, before: Id, after: Id) -> Result<Vec<FileChange>> {
        self.wanted_changes(before, after, &|_| true)
    }

    fn wanted_changes(&self, before: Id, after: Id, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<Vec<FileChange>> {
        let mut recorder = Recorder::default();
        if before != after {
            let roots = [self.object(before)?, self.object(after)?];
            let [old, new] = roots.each_ref().map(|root| TreeRefIter::from_bytes(root, after.kind()));
            let outcome = gix::diff::tree(old, new, State::default(), Trees(self), &mut recorder);
            // An object that is missing has an error of ours, with a hint.
            if let Err(gix::diff::tree::Error::Failure(cause)) = &outcome
                && let Some(ours) = cause.downcast_any_ref::<Error>()
            {
                return Err(ours.clone());
            }
            outcome.context(format_args!("read the tree {after}"))?;
        }
        let changes = recorder.records.into_iter().filter_map(file_change).filter(|file| wanted(&file.path));
        Ok(changes.sorted_by(|a, b| a.path.cmp(&b.path)).collect())
    }

    pub fn is_folder_at(&self, tree: Id, path: &Utf8Path) -> Result<bool> {
        Ok(matches!(self.entry_at(tree, path)?, Some((EntryKind::Tree | EntryKind::Commit, _))))
    }

    /// The regular files of a tree whose paths are wanted.
    pub fn files(&self, tree: Id, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<Vec<TreeFile>> {
        let added = self.wanted_changes(self.tree_of(None)?, tree, wanted)?.into_iter();
        Ok(added.filter_map(|file| Some(TreeFile { blob: file.after?, path: file.path })).collect())
    }

    /// Writes a tree like `base` with each path set to a blob, or removed. A file keeps its mode.
    pub fn edit_tree(&self, base: Id, edits: impl IntoIterator<Item = (Utf8PathBuf, Option<Id>)>) -> Result<Id> {
        const DOING: &str = "write to the git folder";
        let root = TreeRef::from_bytes(&self.object(base)?, base.kind()).context(DOING)?.into_owned();
        let mut editor = gix::objs::tree::Editor::new(root, &self.gix.objects, base.kind());
        for (path, blob) in edits {
            let is_executable = matches!(self.entry_at(base, &path)?, Some((EntryKind::BlobExecutable, _)));
            let kind = if is_executable { EntryKind::BlobExecutable } else { EntryKind::Blob };
            match blob {
                Some(blob) => editor.upsert(path.as_str().split('/'), kind, blob).context(DOING)?,
                None => editor.remove(path.as_str().split('/')).context(DOING)?,
            };
        }
        editor.write(|tree| self.gix.write_object(tree).map(gix::Id::detach)).context(DOING)
    }
}
