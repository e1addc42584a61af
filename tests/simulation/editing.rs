//! The steps that people take with an editor and plain git. The hooks are on, and must let all of it through.

use crate::backlog::{FILE, has_markers};
use crate::episode::Episode;
use crate::team::Protocol;
use crate::world::Repo;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Ours,
    Theirs,
}

impl Episode<'_> {
    /// Adds a paragraph to an item and a line to some code, and leaves them unstaged, staged or committed.
    pub fn edit(&mut self, who: usize) {
        let (id, word) = (self.some_item(who), format!("remark-{}.", self.step));
        let repo = self.turn_of(who);
        repo.note(&id, &word).append(&format!("src/{}.txt", self.holders[who].name), &format!("{word}\n"));
        self.holders[who].text.insert(word);
        self.record("edit", &format!("({}: {id})", self.holders[who].name));
        match self.rng.u8(..3) {
            0 => {}
            1 => drop(repo.git("add -A")),
            _ => commit(&repo),
        }
    }

    pub fn publish(&mut self, who: usize) {
        let repo = self.turn_of(who);
        commit(&repo);
        let push = repo.try_git("push -q --force-with-lease -u origin HEAD");
        push.expect(push.succeeded(), "honest work not to be blocked");
    }

    pub fn merge(&mut self, who: usize) {
        self.record("merge", &format!("({})", self.holders[who].name));
        let repo = self.turn_of(who);
        commit(&repo);
        let merge = repo.try_git("pull -q --no-rebase --no-edit origin main");
        if !merge.succeeded() {
            merge.expect(has_markers(&repo.backlog()), "markers in a merge that stopped");
            self.settle(&repo, Side::Theirs);
            repo.commit("Merge the trunk");
        }
        self.caught_up(who);
    }

    pub fn rebase(&mut self, who: usize) {
        self.record("rebase", &format!("({})", self.holders[who].name));
        let repo = self.turn_of(who);
        commit(&repo);
        let mut rebase = repo.try_git("pull -q --rebase origin main");
        while !rebase.succeeded() {
            rebase.expect(has_markers(&repo.backlog()), "markers in a rebase that stopped");
            self.settle(&repo, Side::Ours);
            repo.git("add -A");
            rebase = repo.try_git("-c core.hooksPath=none rebase --continue");
        }
        self.caught_up(who);
    }

    fn caught_up(&mut self, who: usize) {
        self.holders[who].text.extend(self.promises.trunk_text.iter().cloned());
        self.check_text();
        self.publish(who);
    }

    /// Puts a holder's branch on the trunk, mostly as a squash, and gives them a new one. The old one may stay.
    pub fn land(&mut self, who: usize) {
        self.merge(who);
        let (old, repo) = (self.holders[who].branch.clone(), self.turn_of(who));
        self.team.world.at(&self.time_at(self.minute));
        if self.rng.u8(..4) == 0 {
            self.team.remote.git(&format!("update-ref refs/heads/main {old}"));
            self.record("fast-forward", &old);
        } else {
            self.team.squash(&old);
            self.record("squash", &old);
        }
        self.promises.trunk_text.extend(self.holders[who].text.iter().cloned());
        self.holders[who].branch = format!("work{}", self.step);
        repo.git("fetch -q origin");
        repo.git(&format!("switch -q --no-track -c {} origin/main", self.holders[who].branch));
        if self.rng.bool() {
            self.team.remote.git(&format!("branch -D {old}"));
            self.record("branch deleted", &old);
        }
    }

    fn settle(&mut self, repo: &Repo, trunk: Side) {
        let (text, conflicts) = settled(&repo.backlog(), trunk);
        repo.write(FILE, text);
        for disputed in conflicts {
            self.record(if disputed.is_some() { "conflict in fields" } else { "conflict in prose" }, "");
            disputed.iter().for_each(|id| self.settled_by_hand(id));
        }
    }

    /// A person who chose between two versions of an item has ended backlock's promises about it.
    fn settled_by_hand(&mut self, id: &str) {
        self.promises.done.remove(id);
        if self.team.protocol == Protocol::Branch {
            self.promises.grants.retain(|(item, _), _| item != id);
        }
    }
}

/// Resolves conflicts as a careful person would: all prose stays, and the trunk's version of a disputed row. With the
/// text comes, for each conflict, the item whose row was disputed.
pub fn settled(text: &str, trunk: Side) -> (String, Vec<Option<String>>) {
    let (mut settled, mut rest, mut conflicts) = (String::new(), text, Vec::new());
    while let Some((before, hunk)) = rest.split_once("<<<<<<< ") {
        let (ours, theirs) = after_line(hunk).split_once("=======\n").unwrap();
        let (theirs, after) = theirs.split_once(">>>>>>> ").unwrap();
        let (kept, other) = if trunk == Side::Ours { (ours, theirs) } else { (theirs, ours) };
        let is_disputed = |line: &str| {
            !other.contains("### ")
                && row_name(line).is_some_and(|name| kept.lines().any(|each| row_name(each) == Some(name)))
        };
        settled.extend([before, kept].into_iter().chain(other.split_inclusive('\n').filter(|line| !is_disputed(line))));
        let heading = settled.rsplit_once("### ").filter(|_| other.lines().any(is_disputed));
        conflicts.push(heading.map(|(_, heading)| heading.split(' ').next().unwrap().to_owned()));
        rest = after_line(after);
    }
    (settled + rest, conflicts)
}

fn commit(repo: &Repo) {
    if !repo.git("status --porcelain").is_empty() {
        let commit = repo.try_commit("Work");
        commit.expect(commit.succeeded(), "honest work not to be blocked");
    }
}

fn after_line(text: &str) -> &str {
    text.split_once('\n').unwrap().1
}

fn row_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix('|')?.split('|').next()?.trim())
}
