//! The steps that people take with an editor and plain git. The hooks are on, and must let all of it through.

use super::promises::Promises;
use crate::backlog::{ARCHIVE, FILE, has_markers, section};
use crate::episode::Episode;
use crate::team::Protocol;
use crate::world::Repo;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Ours,
    Theirs,
}

impl Episode<'_, Promises> {
    /// Adds a paragraph to an item and a line to some code, and leaves them unstaged, staged or committed.
    pub fn edit(&mut self, who: usize) {
        let (id, word) = (self.some_item(who), format!("remark-{}.", self.step));
        let repo = self.turn_of(who);
        if repo.backlog().contains(&format!("### {id}")) {
            repo.note(&id, &word);
            self.oracle.text[who].insert(word.clone());
        }
        repo.append(&format!("src/{}.txt", self.holders[who].name), &format!("{word}\n"));
        self.record("edit", &format!("({}: {id})", self.holders[who].name));
        match self.rng.u8(..3) {
            0 => {}
            1 => drop(repo.git("add -A")),
            _ => commit(&repo),
        }
    }

    pub fn commit_all(&mut self, who: usize) {
        commit(&self.turn_of(who));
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
            merge.expect(has_markers(&repo.backlogs()), "markers in a merge that stopped");
            self.settle(who, Side::Theirs);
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
            rebase.expect(has_markers(&repo.backlogs()), "markers in a rebase that stopped");
            self.settle(who, Side::Ours);
            repo.git("add -A");
            rebase = repo.try_git("-c core.hooksPath=none rebase --continue");
        }
        self.caught_up(who);
    }

    fn caught_up(&mut self, who: usize) {
        self.oracle.text[who].extend(self.oracle.trunk_text.iter().cloned());
        self.check_text();
        self.publish(who);
    }

    fn settle(&mut self, who: usize, trunk: Side) {
        // Git's driver sees one file at a time, so it cannot follow an item into the archive.
        if self.holders[who].repo.path(ARCHIVE).exists() && self.holders[who].repo.backlock("resolve").succeeded() {
            self.record("conflict resolved by backlock", "");
        }
        for disputed in self.holders[who].repo.settle(trunk) {
            self.record(if disputed.is_some() { "conflict in fields" } else { "conflict in prose" }, "");
            disputed.iter().for_each(|id| self.settled_by_hand(who, id));
        }
    }

    /// A person who chose between two versions of an item has ended backlock's promises about it.
    fn settled_by_hand(&mut self, who: usize, id: &str) {
        // The trunk's version is the one chosen, so what has landed stands.
        if !self.oracle.landed.contains(id) {
            self.oracle.done.remove(id);
        }
        if self.team.protocol == Protocol::Branch {
            self.oracle.carried[who].finished.entry(id.to_owned()).and_modify(|stands| *stands = false);
            self.oracle.grants.retain(|(item, _), _| item != id);
        }
    }
}

impl Repo {
    fn backlog_files(&self) -> impl Iterator<Item = &str> {
        [FILE, ARCHIVE].into_iter().filter(|file| self.path(file).exists())
    }

    /// The backlog and its archive, as one text.
    pub fn backlogs(&self) -> String {
        self.backlog_files().map(|file| self.read(file)).collect()
    }

    /// Resolves the conflicts of both files, and gives for each the item whose row was disputed.
    pub fn settle(&self, trunk: Side) -> Vec<Option<String>> {
        let settle = |file| {
            let (text, conflicts) = settled(&self.read(file), trunk);
            self.write(file, text);
            conflicts
        };
        let conflicts: Vec<_> = self.backlog_files().flat_map(settle).collect();
        conflicts.into_iter().chain(self.archive_second_copies().into_iter().map(Some)).collect()
    }

    /// Keeping both sides brings back an item that one had archived. Its new words go to the archive instead.
    fn archive_second_copies(&self) -> Vec<String> {
        let mut archive = if self.path(ARCHIVE).exists() { self.read(ARCHIVE) } else { return Vec::new() };
        let mut text = self.backlog();
        let archived = archive.lines().filter_map(|line| line.strip_prefix("### ")?.split(' ').next());
        let twice: Vec<String> = archived.filter(|id| text.contains(&format!("### {id}"))).map(str::to_owned).collect();
        for id in &twice {
            let (copy, kept) = (section(&text, id), section(&archive, id));
            let words = copy.lines().filter(|line| !line.starts_with('|') && !kept.contains(line));
            archive = archive.replace(kept, &words.fold(kept.to_owned(), |kept, line| format!("{kept}\n{line}\n\n")));
            let is_row = |line: &&str| row_name(line) == Some(id);
            text = text.replace(copy, "").split_inclusive('\n').filter(|line| !is_row(line)).collect();
        }
        self.write(FILE, text).write(ARCHIVE, archive);
        twice
    }
}

/// Resolves conflicts as a careful person would: all prose stays, and the trunk's version of a disputed row. With the
/// text comes, for each conflict, the item whose row was disputed.
fn settled(text: &str, trunk: Side) -> (String, Vec<Option<String>>) {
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
