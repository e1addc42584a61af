//! Finding, listing, comparing and editing the files of trees.

use std::cmp::Ordering;

use camino::{Utf8Path, Utf8PathBuf};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{TreeRef, TreeRefIter};

use super::{Id, Repo};
use crate::values::{Context, Result};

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

fn entries(data: &[u8], tree: Id) -> Result<Vec<EntryRef<'_>>> {
    Ok(TreeRef::from_bytes(data, tree.kind()).context(format_args!("read the tree {tree}"))?.entries)
}

fn below(folder: &str, entry: &EntryRef) -> String {
    let name = String::from_utf8_lossy(entry.filename);
    if folder.is_empty() { name.into_owned() } else { [folder, "/", &name].concat() }
}

impl Repo {
    fn tree_data(&self, tree: Option<Id>) -> Result<Vec<u8>> {
        tree.filter(|tree| !tree.is_empty_tree()).map_or(Ok(Vec::new()), |tree| self.object(tree))
    }

    fn entry_at(&self, tree: Id, path: &Utf8Path) -> Result<Option<(EntryKind, Id)>> {
        let mut found = (EntryKind::Tree, tree);
        for name in path.as_str().split('/') {
            let data = self.tree_data(Some(found.1).filter(|_| found.0 == EntryKind::Tree))?;
            match TreeRefIter::from_bytes(&data, tree.kind())
                .filter_map(Result::ok)
                .find(|entry| entry.filename == name)
            {
                Some(entry) => found = (entry.mode.kind(), entry.oid.to_owned()),
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// The regular file at `path`.
    pub fn blob_at(&self, tree: Id, path: &Utf8Path) -> Result<Option<Id>> {
        Ok(self
            .entry_at(tree, path)?
            .filter(|(kind, _)| matches!(kind, EntryKind::Blob | EntryKind::BlobExecutable))
            .map(|(_, id)| id))
    }

    /// Every path that differs, in order. A rename is a deletion and an addition.
    pub fn diff(&self, before: Id, after: Id) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        let mut pending = Vec::from_iter((before != after).then(|| (String::new(), Some(before), Some(after))));
        while let Some((folder, old, new)) = pending.pop() {
            let (old, new) = (self.tree_data(old)?, self.tree_data(new)?);
            let mut old = entries(&old, before)?.into_iter().peekable();
            let mut new = entries(&new, after)?.into_iter().peekable();
            loop {
                let order = match (old.peek(), new.peek()) {
                    (None, None) => break,
                    (Some(old), Some(new)) => old.cmp(new),
                    (Some(_), None) => Ordering::Less,
                    (None, Some(_)) => Ordering::Greater,
                };
                let pair = [old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge())];
                let Some(entry) = pair[0].or(pair[1]).filter(|_| pair[0] != pair[1]) else { continue };
                let [old, new] = pair.map(|side| {
                    side.filter(|entry| entry.mode.is_tree() || entry.mode.is_blob()).map(|entry| entry.oid.to_owned())
                });
                if entry.mode.is_tree() {
                    pending.push((below(&folder, &entry), old, new));
                } else {
                    changes.push(FileChange { path: below(&folder, &entry).into(), before: old, after: new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn is_folder_at(&self, tree: Id, path: &Utf8Path) -> Result<bool> {
        Ok(matches!(self.entry_at(tree, path)?, Some((EntryKind::Tree | EntryKind::Commit, _))))
    }

    /// The regular files of a tree whose paths are wanted.
    pub fn files(&self, tree: Id, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<Vec<TreeFile>> {
        self.files_below("", tree, wanted)
    }

    pub(super) fn files_below(
        &self,
        folder: &str,
        tree: Id,
        wanted: &dyn Fn(&Utf8Path) -> bool,
    ) -> Result<Vec<TreeFile>> {
        let mut files = Vec::new();
        let mut pending = vec![(folder.to_owned(), tree)];
        while let Some((folder, tree)) = pending.pop() {
            for entry in entries(&self.tree_data(Some(tree))?, tree)? {
                let path = below(&folder, &entry);
                if entry.mode.is_tree() {
                    pending.push((path, entry.oid.to_owned()));
                } else if entry.mode.is_blob() && wanted(path.as_str().into()) {
                    files.push(TreeFile { path: path.into(), blob: entry.oid.to_owned() });
                }
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Writes a tree like `base` with each path set to a blob, or removed. A file keeps its mode.
    pub fn edit_tree(&self, base: Id, edits: impl IntoIterator<Item = (Utf8PathBuf, Option<Id>)>) -> Result<Id> {
        const DOING: &str = "write to the git folder";
        let root = TreeRef::from_bytes(&self.tree_data(Some(base))?, base.kind()).context(DOING)?.into_owned();
        let mut editor = gix::objs::tree::Editor::new(root, &self.gix.objects, base.kind());
        for (path, blob) in edits {
            let executable = matches!(self.entry_at(base, &path)?, Some((EntryKind::BlobExecutable, _)));
            let names = path.as_str().split('/');
            match blob {
                Some(blob) => {
                    editor.upsert(names, if executable { EntryKind::BlobExecutable } else { EntryKind::Blob }, blob)
                }
                None => editor.remove(names),
            }
            .context(DOING)?;
        }
        editor.write(|tree| self.gix.write_object(tree).map(gix::Id::detach)).context(DOING)
    }
}
