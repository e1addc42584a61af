//! Commits and blobs.

use std::rc::Rc;

use bstr::ByteSlice;
use camino::Utf8Path;
use rustc_hash::FxHashSet;

use super::cat_file::CatFile;
use super::{Commit, Id, Repo, parse_id};
use crate::values::text::{MAX_FILE_BYTES, NotText, one_line};
use crate::values::{Context, Error, Kind, Result, Time};

/// Who makes a commit, and when.
pub struct Signature {
    pub name: String,
    pub email: String,
    pub at: Time,
    /// Whether the user's key signs the commit too.
    pub with_key: bool,
}

fn identity_text(text: &str) -> String {
    one_line(text).replace(['<', '>'], "")
}

impl Repo {
    pub(super) fn object(&self, id: Id) -> Result<Vec<u8>> {
        if let Some(object) = self.gix.try_find_object(id).context(format_args!("read the object {id}"))? {
            return Ok(object.detach().data);
        }
        let mut slot = self.cat_file.borrow_mut();
        if slot.is_none() {
            let mut git = self.git(["cat-file", "--batch"]);
            if !self.may_fetch_objects {
                // The first is for git 2.45 and later; the second leaves an older git no way to connect.
                git = git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
            }
            *slot = CatFile::new(git.spawn()?);
        }
        let found = slot.as_mut().and_then(|cat_file| cat_file.read(id).ok().flatten());
        found.ok_or_else(|| {
            *slot = None;
            Error::input(format!("the object {id} is not in this clone")).hint("Run `git fetch`, then try again.")
        })
    }

    pub fn is_shallow(&self) -> bool {
        self.gix.is_shallow().unwrap_or(false)
    }

    fn shallow_commits(&self) -> &FxHashSet<Id> {
        self.shallow.get_or_init(|| {
            let listed = self.gix.shallow_commits().ok().flatten();
            listed.map(|commits| commits.iter().copied().collect()).unwrap_or_default()
        })
    }

    /// Whether an object's name settles all that lies behind it. A shallow clone can deepen, and `git replace` can be
    /// undone.
    pub fn has_fixed_past(&self) -> bool {
        self.shallow_commits().is_empty() && self.gix.objects.store_ref().replacements().next().is_none()
    }

    pub fn has_object(&self, id: Id) -> bool {
        self.gix.has_object(id)
    }

    /// The contents of a file, refused before they are read if they are over the limit. `path` is for the message.
    pub fn blob(&self, id: Id, path: &Utf8Path) -> Result<Vec<u8>> {
        self.blob_within_limit(id)?.ok_or_else(|| Error::input(format!("{path} cannot be read: {}", NotText::TooLarge)))
    }

    /// `None` for a file over the limit.
    pub fn blob_within_limit(&self, id: Id) -> Result<Option<Vec<u8>>> {
        match self.gix.try_find_header(id).context(format_args!("read the object {id}"))? {
            Some(header) if header.size() > MAX_FILE_BYTES => Ok(None),
            _ => Ok(Some(self.object(id)?).filter(|data| data.len() as u64 <= MAX_FILE_BYTES)),
        }
    }

    /// The name that these bytes have, or would have, as a blob.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<Id> {
        gix::objs::compute_hash(self.gix.object_hash(), gix::objs::Kind::Blob, bytes).context("hash a file")
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Id> {
        Ok(self.gix.write_blob(bytes).context("write to the git folder")?.detach())
    }

    pub fn commit(&self, id: Id) -> Result<Rc<Commit>> {
        if let Some(known) = self.commits.borrow().get(&id) {
            return Ok(Rc::clone(known));
        }
        let data = self.object(id)?;
        let parsed =
            gix::objs::CommitRef::from_bytes(&data, id.kind()).context(format_args!("read the commit {id}"))?;
        let is_boundary = self.shallow_commits().contains(&id) && !parsed.parents.is_empty();
        let (author, committer) = (parsed.author().unwrap_or_default(), parsed.committer().unwrap_or_default());
        let commit = Rc::new(Commit {
            id,
            tree: parsed.tree(),
            parents: if is_boundary { Vec::new() } else { parsed.parents().collect() },
            is_boundary,
            author: author.name.to_str_lossy().into_owned(),
            authored: Time::from_seconds(author.seconds()),
            committed: Time::from_seconds(committer.seconds()),
            message: parsed.message.to_str_lossy().into_owned(),
        });
        self.commits.borrow_mut().insert(id, Rc::clone(&commit));
        Ok(commit)
    }

    /// A commit by its full name, as a cache keeps it.
    pub fn commit_named(&self, name: &str) -> Result<Rc<Commit>> {
        self.commit(Id::from_hex(name.as_bytes()).context(format_args!("read the commit {name}"))?)
    }

    /// The tree of a commit; with no commit, the empty tree.
    pub fn tree_of(&self, commit: Option<Id>) -> Result<Id> {
        commit.map_or(Ok(Id::empty_tree(self.gix.object_hash())), |commit| Ok(self.commit(commit)?.tree))
    }

    /// The user's git identity or, for an agent that has none, `fallback`.
    pub fn signature(&self, fallback: &str, at: Time) -> Signature {
        Signature {
            name: self.identity("author", "name").unwrap_or_else(|| identity_text(fallback)),
            email: self.identity("author", "email").unwrap_or("backlock@invalid".into()),
            at,
            with_key: self.config_flag("commit.gpgSign"),
        }
    }

    /// gix's own answer includes the local time zone, and finding that takes longer than the rest of an acquire.
    fn identity(&self, role: &str, key: &str) -> Option<String> {
        let variable = std::env::var(format!("GIT_{role}_{key}").to_uppercase()).ok();
        let set =
            variable.or_else(|| self.config(&format!("{role}.{key}"))).or_else(|| self.config(&format!("user.{key}")));
        set.filter(|text| !text.trim().is_empty()).map(|text| identity_text(&text))
    }

    /// Writes a commit object. No ref moves and no hook runs.
    pub fn write_commit(
        &self,
        tree: Id,
        parents: impl IntoIterator<Item = Id>,
        by: &Signature,
        message: &str,
    ) -> Result<Id> {
        let parents = Vec::from_iter(parents);
        if by.with_key {
            return self.write_signed(tree, &parents, by, message);
        }
        let time = gix::date::Time::new(by.at.seconds(), 0);
        let author = gix::actor::Signature { name: by.name.as_str().into(), email: by.email.as_str().into(), time };
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into(),
            committer: author.clone(),
            author,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(self.gix.write_object(&commit).context("write to the git folder")?.detach())
    }

    /// Git knows the user's key, its format and the program that signs. The key belongs to the committer.
    fn write_signed(&self, tree: Id, parents: &[Id], by: &Signature, message: &str) -> Result<Id> {
        let date = format!("@{} +0000", by.at.seconds());
        let output = self
            .git(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", &tree.to_string()])
            .args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]))
            .env("GIT_AUTHOR_NAME", &by.name)
            .env("GIT_AUTHOR_EMAIL", &by.email)
            .env("GIT_AUTHOR_DATE", &date)
            .env("GIT_COMMITTER_NAME", self.identity("committer", "name").unwrap_or(by.name.clone()))
            .env("GIT_COMMITTER_EMAIL", self.identity("committer", "email").unwrap_or(by.email.clone()))
            .env("GIT_COMMITTER_DATE", &date)
            .input(message)
            .output()?;
        parse_id(&output.text()).ok_or_else(|| {
            Error::new(Kind::System, format!("the commit cannot be signed, so nothing changed:\n{}", output.stderr))
                .hint("Make `git commit -S` work, or turn `commit.gpgSign` off in this clone.")
        })
    }

    /// A commit is its own ancestor.
    pub fn is_ancestor(&self, ancestor: Id, descendant: Id) -> Result<bool> {
        if ancestor == descendant || self.commit(descendant)?.parents.contains(&ancestor) {
            return Ok(true);
        }
        if self.has_object(ancestor) && self.has_object(descendant) {
            return self.gix.is_ancestor(ancestor, descendant).context("walk the history");
        }
        let git = self.git(["merge-base", "--is-ancestor", &ancestor.to_string(), &descendant.to_string()]);
        Ok(git.output()?.succeeded())
    }

    pub fn merge_base(&self, one: Id, other: Id) -> Result<Option<Id>> {
        if one == other {
            return Ok(Some(one));
        }
        Ok(self.gix.merge_base(one, other).context("walk the history")?.map(gix::Id::detach))
    }
}
