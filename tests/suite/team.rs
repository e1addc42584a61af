//! A remote, clones of it with backlock installed, and the questions that tests of the lock commands keep asking.

use serde_json::Value;

use crate::backlog::{FILE, backlog};
use crate::outcome::Outcome;
use crate::world::{Repo, Squash, World};

pub const ONE: &str = "BL-0001";
pub const TWO: &str = "BL-0002";
pub const THREE: &str = "BL-0003";
pub const CODE: &str = "src/app.txt";
pub const SETTINGS: &str = ".backlock.toml";
pub const LOCK_REF: &str = "refs/locks/backlog";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Branch,
    Shared,
}

impl Protocol {
    pub const BOTH: [Protocol; 2] = [Protocol::Branch, Protocol::Shared];

    pub fn setting(self) -> &'static str {
        match self {
            Protocol::Branch => "protocol = \"branch\"\n",
            Protocol::Shared => "protocol = \"shared-ref\"\n",
        }
    }

    /// A repository with no remote, three ready items and one code file. `files` add to those or replace them;
    /// settings among them follow the protocol's own line.
    pub fn project(self, world: &World, init_options: &str, files: &[(&str, &str)]) -> Repo {
        // Shown when the test fails.
        println!("under {self:?} {init_options}");
        let repo = world.init("project", init_options);
        repo.write(FILE, backlog(3)).write(CODE, "v1\n").write(SETTINGS, self.setting());
        for &(path, text) in files {
            if path == SETTINGS {
                repo.append(path, text)
            } else {
                repo.write(path, text)
            };
        }
        repo.backlock("install").ok();
        repo.commit("Start");
        repo
    }

    pub fn alone(self) -> Repo {
        self.project(&World::new(), "", &[])
    }

    pub fn team(self) -> Team {
        self.team_with(&[])
    }

    pub fn team_with(self, files: &[(&str, &str)]) -> Team {
        Team::around(self, self.project(&World::new(), "", files))
    }
}

/// A new team under each protocol in turn.
pub fn teams() -> impl Iterator<Item = Team> {
    Protocol::BOTH.into_iter().map(Protocol::team)
}

pub fn teams_with<'a>(files: &'a [(&str, &str)]) -> impl Iterator<Item = Team> + 'a {
    Protocol::BOTH.into_iter().map(|protocol| protocol.team_with(files))
}

pub struct Team {
    pub protocol: Protocol,
    pub world: World,
    pub remote: Repo,
    /// Stands for the hosting service: it alone may write a protected trunk, and it runs no hook.
    pub host: Repo,
}

impl Team {
    pub fn around(protocol: Protocol, host: Repo) -> Team {
        Team { protocol, world: host.world.clone(), remote: host.publish(), host }
    }

    /// A clone on the trunk, in which `<name>-1` acts.
    pub fn member(&self, name: &str) -> Repo {
        self.member_with(name, "")
    }

    pub fn member_with(&self, name: &str, clone_options: &str) -> Repo {
        let clone = self.remote.clone_with(name, clone_options);
        clone.backlock("install").ok();
        clone.by(&format!("{name}-1"))
    }

    /// A member on a new branch, also called `name`, that has no upstream yet.
    pub fn worker(&self, name: &str) -> Repo {
        let member = self.member(name);
        member.git(&format!("switch -qc {name}"));
        member
    }

    pub fn workers<const N: usize>(&self, names: [&str; N]) -> [Repo; N] {
        names.map(|name| self.worker(name))
    }

    /// Commits a hand edit to the remote's trunk.
    pub fn edit_trunk(&self, edit: impl FnOnce(&Repo) -> &Repo) {
        self.host.git("pull -q --ff-only");
        edit(&self.host).commit("Edit the trunk");
        self.push_trunk();
    }

    /// Squashes a pushed branch onto the trunk, with git's usual message. The branch stays.
    pub fn squash(&self, branch: &str) {
        self.squash_as(branch, Squash::Git);
    }

    pub fn squash_as(&self, branch: &str, how: Squash) {
        self.host.git("pull -q --ff-only");
        self.host.squash(&format!("origin/{branch}"), how);
        self.push_trunk();
    }

    fn push_trunk(&self) {
        self.host.cmd("git push -q --no-verify origin main").env("MERGE_BUTTON", "1").run().ok();
    }

    /// From now on the remote denies pushes to the refs that match this shell pattern.
    pub fn protect(&self, refs: &str) {
        let deny = format!("case $1 in {refs}) echo 'GH006: protected' >&2; exit 1;; esac");
        self.remote.script("hooks/update", &format!("[ -n \"$MERGE_BUTTON\" ] || {deny}"));
    }

    pub fn unprotect(&self) {
        self.remote.remove("hooks/update");
    }

    pub fn while_remote_is_away<T>(&self, act: impl FnOnce() -> T) -> T {
        let away = self.world.path("away.git");
        std::fs::rename(&self.remote.root, &away).unwrap();
        let result = act();
        std::fs::rename(&away, &self.remote.root).unwrap();
        result
    }

    /// The remote's branches, tags and lock ref.
    pub fn published(&self) -> String {
        self.remote.git("for-each-ref refs/heads refs/tags refs/locks")
    }

    /// The ref on the remote that a worker's lock commits go to.
    pub fn lock_target(&self, worker: &str) -> String {
        if self.protocol == Protocol::Shared { LOCK_REF.to_owned() } else { format!("refs/heads/{worker}") }
    }
}

impl Repo {
    /// All that a command which changes nothing must leave as it was.
    pub fn checkout_state(&self) -> String {
        let asked = ["for-each-ref refs/heads refs/tags refs/stash", "worktree list --porcelain", "ls-files --stage"];
        let answers = asked.into_iter().chain(["status --porcelain --untracked-files=all", "diff"]);
        answers.map(|question| self.git(question) + "\n").collect()
    }

    /// The item as `status --all` shows it.
    #[track_caller]
    pub fn shown(&self, id: &str) -> Value {
        let status = self.backlock("status --all --json");
        let items = status.ok().json()["items"].take();
        let found: Vec<&Value> = items.as_array().unwrap().iter().filter(|item| item["id"] == id).collect();
        status.expect(found.len() == 1, format_args!("{id} to be listed once"));
        found[0].clone()
    }

    /// The holder of the item's live lock, or `"nobody"`.
    #[track_caller]
    pub fn holder_of(&self, id: &str) -> String {
        let lock = self.shown(id)["lock"].take();
        lock["holder"].as_str().filter(|_| lock["live"] == true).unwrap_or("nobody").to_owned()
    }

    /// When the item's lock expires, as `HH:MM`.
    #[track_caller]
    pub fn expiry_of(&self, id: &str) -> String {
        clock(&self.shown(id)["lock"]["expires"])
    }

    /// The ID that `next` offers, or `"nothing"`.
    #[track_caller]
    pub fn offered(&self) -> String {
        let next = self.backlock("next --json");
        if next.code == Some(3) { "nothing".to_owned() } else { next.item_id() }
    }

    /// The claims that `status` shows, each as `holder pattern`, sorted.
    #[track_caller]
    pub fn claims_shown(&self) -> Vec<String> {
        let mut claims = self.backlock("status --json").rows("claims", &["holder", "pattern"]);
        claims.sort();
        claims
    }

    /// The events of `log`, each as `kind holder`.
    #[track_caller]
    pub fn logged(&self, args: &str) -> Vec<String> {
        self.backlock(&format!("log {args} --json")).rows("events", &["kind", "holder"])
    }
}

impl Outcome {
    /// The ID in the answer of `next` or `new`.
    #[track_caller]
    pub fn item_id(&self) -> String {
        self.ok().json()["item"]["id"].as_str().expect("an item with an ID").to_owned()
    }

    /// Some text keys of each object in a list, joined by spaces.
    #[track_caller]
    pub fn rows(&self, list: &str, keys: &[&str]) -> Vec<String> {
        let json = self.ok().json();
        self.expect(json[list].is_array(), format_args!("a list of {list}"));
        let row = |row: &Value| keys.iter().map(|key| row[key].as_str().unwrap_or("?")).collect::<Vec<_>>().join(" ");
        json[list].as_array().unwrap().iter().map(row).collect()
    }
}

/// The `HH:MM` of a time in JSON.
#[track_caller]
pub fn clock(time: &Value) -> String {
    time.as_str().unwrap_or_else(|| panic!("{time} is not a time"))[11..16].to_owned()
}
