//! Merging two commits as a host does: with no checkout, no attributes and no merge driver.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use tempfile::TempDir;

use super::{Id, Repo, parse_id};
use crate::values::{Context, Error, Kind, Result};

/// A bare git folder over the repository's objects. Git has no switch that turns attributes off, and those of the
/// checkout may be any branch's.
pub struct PlainMerger<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

pub struct TreeMerge {
    /// Conflicted files have markers in it.
    pub tree: Id,
    /// Each file that both sides changed.
    pub files: BTreeMap<Utf8PathBuf, FileMerge>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum FileMerge {
    Clean,
    /// Lines of a regular file conflict. A file that both sides added has no base.
    Lines {
        base: Option<Id>,
        ours: Id,
        theirs: Id,
    },
    /// Any other conflict, such as that of a deletion with a change.
    Other,
}

impl<'a> PlainMerger<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let make = || -> std::io::Result<TempDir> {
            let folder = tempfile::tempdir()?;
            // The clone's own config comes along, since it says where a partial clone gets the objects that it lacks.
            let included = repo.common_dir.join("config").as_str().replace('\\', r"\\").replace('"', "\\\"");
            let config = format!(
                "[include]\npath = \"{included}\"\n[core]\nrepositoryFormatVersion = 1\nbare = true\n\
                 attributesFile = /dev/null\n[extensions]\nobjectFormat = {}\n[attr]\ntree = {}\n",
                repo.gix.object_hash().to_string().to_lowercase().replace('-', ""),
                Id::empty_tree(repo.gix.object_hash()),
            );
            std::fs::write(folder.path().join("config"), config)?;
            std::fs::write(folder.path().join("HEAD"), "ref: refs/heads/none\n")?;
            std::fs::create_dir(folder.path().join("refs"))?;
            if repo.is_shallow() {
                std::fs::copy(repo.common_dir.join("shallow"), folder.path().join("shallow"))?;
            }
            Ok(folder)
        };
        Ok(PlainMerger { repo, folder: make().context("make a temporary folder")? })
    }

    pub fn merge(&self, ours: Id, theirs: Id) -> Result<TreeMerge> {
        let git = self.repo.git(["--bare", "merge-tree", "--write-tree", "-z", "--messages"]);
        let git = git.env("GIT_DIR", self.folder.path()).env("GIT_ATTR_NOSYSTEM", "1");
        let git = git.env("GIT_OBJECT_DIRECTORY", self.repo.common_dir.join("objects"));
        let output = git.args([ours, theirs].map(|id| id.to_string())).output()?;
        let has_conflicts = |merge: &TreeMerge| merge.files.values().any(|file| *file != FileMerge::Clean);
        // Git also exits 1 for a conflict that it lists under no file.
        read(&output.stdout)
            .filter(|merge| output.code == Some(has_conflicts(merge).into()))
            .ok_or_else(|| Error::new(Kind::System, format!("`git merge-tree` failed: {}", output.stderr)))
    }
}

/// Git lists the tree, the stages of each conflict, an empty field, and messages: a count of paths, those paths, a
/// kind that is never translated, and a sentence.
fn read(output: &[u8]) -> Option<TreeMerge> {
    let mut fields = output.split_str("\0").map(|field| field.to_str_lossy());
    let tree = parse_id(&fields.next()?)?;
    let mut stages: BTreeMap<Utf8PathBuf, [Option<Id>; 3]> = BTreeMap::new();
    for entry in fields.by_ref().take_while(|field| !field.is_empty()) {
        let (about, path) = entry.split_once('\t')?;
        let [mode, blob, stage] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
        let index = stage.parse::<usize>().ok()?.checked_sub(1)?;
        let regular_file = if mode.starts_with("100") { parse_id(blob) } else { None };
        *stages.entry(path.into()).or_default().get_mut(index)? = regular_file;
    }
    let conflict = |stages: [Option<Id>; 3]| match stages {
        [base, Some(ours), Some(theirs)] => FileMerge::Lines { base, ours, theirs },
        _ => FileMerge::Other,
    };
    let mut files: BTreeMap<_, _> = stages.into_iter().map(|(path, stages)| (path, conflict(stages))).collect();
    while let Some(count) = fields.next().and_then(|count| count.parse().ok()) {
        let paths: Vec<Utf8PathBuf> = fields.by_ref().take(count).map(|path| path.as_ref().into()).collect();
        let (kind, _sentence) = fields.next().zip(fields.next())?;
        for path in paths {
            match kind.as_ref() {
                "Auto-merging" => drop(files.entry(path).or_insert(FileMerge::Clean)),
                "CONFLICT (contents)" => {}
                other if other.starts_with("CONFLICT") => drop(files.insert(path, FileMerge::Other)),
                _ => {}
            }
        }
    }
    Some(TreeMerge { tree, files })
}
