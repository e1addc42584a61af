//! Refs, remotes and the trunk.

use super::{Id, Repo, parse_id};
use crate::system::files;
use crate::values::{Context, Error, Result};

const REMOTE_HEAD: &str = "backlock/remote-head";
pub const USUAL_TRUNKS: [&str; 3] = ["main", "master", "trunk"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ref {
    /// The full name, from `refs/`.
    pub name: String,
    pub tip: Id,
}

impl Ref {
    pub fn is_remote(&self) -> bool {
        self.name.starts_with("refs/remotes/")
    }

    /// `main` or `origin/main`
    pub fn short_name(&self) -> &str {
        ["refs/heads/", "refs/remotes/"].iter().find_map(|kind| self.name.strip_prefix(kind)).unwrap_or(&self.name)
    }

    /// `main`, for a local and a remote branch alike.
    pub fn branch_name(&self) -> &str {
        let on_remote = self.name.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/'));
        on_remote.map_or(self.short_name(), |(_, name)| name)
    }
}

#[derive(Clone, Debug)]
pub struct Trunk {
    /// The branch's name, such as `main`.
    pub branch: String,
    /// The ref that was read: the remote's copy as last fetched, or else the local branch.
    pub reference: Ref,
    pub tip: Id,
}

pub fn is_ref_name(name: &str) -> bool {
    gix::validate::reference::name(name.into()).is_ok()
}

impl Repo {
    /// What a full ref name, or one such as `HEAD`, points at.
    pub fn resolve(&self, name: &str) -> Result<Option<Id>> {
        if self.reftable {
            return self.rev_parse(name);
        }
        let mut name = name.to_owned();
        // Git follows symbolic refs five deep.
        for _ in 0..5 {
            match self.target(&name)? {
                Some(gix::refs::Target::Symbolic(next)) => name = next.as_bstr().to_string(),
                Some(gix::refs::Target::Object(id)) => return Ok(Some(id)),
                None => break,
            }
        }
        Ok(None)
    }

    fn rev_parse(&self, name: &str) -> Result<Option<Id>> {
        Ok(parse_id(&self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", name]).output()?.text()))
    }

    fn target(&self, name: &str) -> Result<Option<gix::refs::Target>> {
        let found = self.gix.try_find_reference(name).context(format_args!("read {name}"))?;
        // gix also tries the name as a tag, a branch and so on.
        Ok(found.map(gix::Reference::detach).filter(|found| found.name.as_bstr() == name).map(|found| found.target))
    }

    /// The ref that a symbolic ref names.
    fn symbolic(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            return self.git(["symbolic-ref", "--quiet", name]).answer();
        }
        Ok(self.target(name)?.and_then(|target| target.try_name().map(|name| name.as_bstr().to_string())))
    }

    /// The commit that a user's revision names.
    pub fn parse_revision(&self, revision: &str) -> Result<Id> {
        self.rev_parse(&format!("{revision}^{{commit}}"))?.ok_or_else(|| {
            Error::usage(format!("`{revision}` names no commit in this clone"))
                .hint("Fetch it first; a shallow clone needs `git fetch --unshallow`.")
        })
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<Id>> {
        self.resolve("HEAD")
    }

    /// Where this worktree's HEAD has been and what moved it there, newest first.
    pub fn head_moves(&self) -> Result<Vec<(Id, String)>> {
        let git = self.git(["log", "--walk-reflogs", "--max-count=1000", "--no-show-signature", "--format=%H %gs"]);
        let read = |line: &str| line.split_once(' ').and_then(|(id, how)| Some((parse_id(id)?, how.to_owned())));
        Ok(git.args(["HEAD", "--"]).output()?.text().lines().filter_map(read).collect())
    }

    /// The name of the checked-out branch, such as `main`; `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(self.symbolic("HEAD")?.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The refs below `prefix`, which ends in a slash. Symbolic ones are left out.
    pub fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        if self.reftable {
            let listed =
                self.git(["for-each-ref", "--format=%(objectname) %(refname) %(symref)", prefix]).run()?.text();
            let read = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [tip, name] => Some(Ref { name: name.to_owned(), tip: parse_id(tip)? }),
                _ => None,
            };
            return Ok(listed.lines().filter_map(read).collect());
        }
        let store = self.gix.references().context("read the refs")?;
        // As git does, this passes over a ref that is broken.
        let found = store.prefixed(prefix).context("read the refs")?.filter_map(Result::ok);
        let plain =
            |each: gix::Reference| Some(Ref { name: each.name().as_bstr().to_string(), tip: each.try_id()?.detach() });
        Ok(found.filter_map(plain).collect())
    }

    /// Every local and remote-tracking branch.
    pub fn branches(&self) -> Result<Vec<Ref>> {
        Ok([self.refs("refs/heads/")?, self.refs("refs/remotes/")?].concat())
    }

    /// The remote and the branch there that a local branch follows.
    pub fn upstream(&self, branch: &str) -> Option<(String, String)> {
        let [remote, merge] = ["remote", "merge"].map(|key| self.config(&format!("branch.{branch}.{key}")));
        Some((remote?, merge?.strip_prefix("refs/heads/")?.to_owned()))
    }

    /// Makes a branch follow the one of the same name on `remote`.
    pub fn set_upstream(&self, branch: &str, remote: &str) -> Result<()> {
        let set = |key: &str, value: &str| {
            self.git(["config", "--", &format!("branch.{branch}.{key}"), value]).shielded().run()
        };
        set("remote", remote).and_then(|_| set("merge", &format!("refs/heads/{branch}"))).map(drop)
    }

    /// Sets refs that have one writer, or deletes them.
    pub fn overwrite_refs(&self, refs: &[(String, Option<Id>)]) -> Result<()> {
        let line = |(name, new): &(String, Option<Id>)| {
            new.map_or(format!("delete {name}\n"), |new| format!("update {name} {new}\n"))
        };
        let git = self.git(["update-ref", "--stdin"]).input(refs.iter().map(line).collect::<String>());
        git.in_turn_of(self).shielded().run().map(drop)
    }

    /// Moves a ref from `old` (`None`: it must not exist) to `new`, as a compare-and-swap.
    pub fn update_ref(&self, name: &str, old: Option<Id>, new: Id, why: &str) -> Result<()> {
        let old = old.map(|old| old.to_string()).unwrap_or_default();
        self.git(["update-ref", "-m", why, name, &new.to_string(), &old]).in_turn_of(self).shielded().run().map(drop)
    }

    /// The remotes that have a URL.
    pub fn remote_names(&self) -> Vec<String> {
        let names = self.gix.remote_names().into_iter().map(|name| name.to_string());
        names.filter(|name| self.config(&format!("remote.{name}.url")).is_some()).collect()
    }

    /// The branch that the remote's HEAD named at backlock's last fetch. Git's own `origin/HEAD` may be years old.
    pub fn remote_head(&self) -> Result<Option<String>> {
        Ok(files::read_text(&self.common_dir().join(REMOTE_HEAD))?.filter(|name| !name.is_empty()))
    }

    pub(super) fn set_remote_head(&self, branch: Option<String>) -> Result<()> {
        if self.remote_head()? == branch {
            return Ok(());
        }
        files::write(&self.common_dir().join(REMOTE_HEAD), branch.unwrap_or_default().as_bytes())
    }

    /// Points a symbolic ref at `target` if its own has gone, as `origin/HEAD`'s does when a renamed default branch is
    /// pruned. `git fsck` fails on such a ref.
    pub(super) fn mend_symbolic(&self, name: &str, target: &str) -> Result<()> {
        if self.resolve(name)?.is_none() && self.symbolic(name)?.is_some() {
            self.git(["symbolic-ref", name, target]).output()?;
        }
        Ok(())
    }

    /// The trunk: the branch that is `named`, else the remote's HEAD, else the usual names, else the only branch.
    pub fn find_trunk(&self, remote: Option<&str>, named: Option<&str>) -> Result<Option<Trunk>> {
        let tracking = remote.map(|remote| format!("refs/remotes/{remote}/"));
        for folder in tracking.as_deref().into_iter().chain(["refs/heads/"]) {
            let trunk =
                |reference: Ref| Trunk { branch: reference.name[folder.len()..].into(), tip: reference.tip, reference };
            let mut names = Vec::from_iter(named.map(str::to_owned));
            if named.is_none() {
                let head = if self.is_bare() { "HEAD".to_owned() } else { format!("{folder}HEAD") };
                names.extend(if remote.is_some() { self.remote_head()? } else { None });
                names.extend(self.symbolic(&head)?.and_then(|name| name.strip_prefix(folder).map(str::to_owned)));
                names.extend(USUAL_TRUNKS.map(str::to_owned).into_iter().chain(self.config("init.defaultBranch")));
            }
            for name in names.iter().map(|name| format!("{folder}{name}")).filter(|name| is_ref_name(name)) {
                if let Some(tip) = self.resolve(&name)? {
                    return Ok(Some(trunk(Ref { name, tip })));
                }
            }
            if let ([only], None) = (&self.refs(folder)?[..], named) {
                return Ok(Some(trunk(only.clone())));
            }
        }
        Ok(None)
    }
}
