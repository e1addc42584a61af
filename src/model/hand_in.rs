//! Which branch has an item's work. `done` waits for it, and a takeover names it.

use sha2::{Digest, Sha256};

use crate::values::{Id, ItemId, short};

/// How a branch is tied to the item, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// The holder's author committed to it during a hold, and nothing ties it to another item.
    Coincidence,
    /// An earlier holder's work is on it, or its name or a commit names the item.
    Earlier,
    /// It is checked out, or the present hold is recorded on it, but all of its commits are older than that hold.
    Resumed,
    /// It got commits during the present hold and is tied to it, or it is what the item already waits for.
    Worked,
}

/// A branch that has commits which the trunk lacks.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    pub tip: Id,
    /// All of those commits, the tip included.
    pub commits: Vec<Id>,
    pub tie: Tie,
    /// Whether it has nothing but what was handed in for another item, as a plan's branch has between two tasks.
    pub is_spoken_for: bool,
}

impl Candidate {
    pub fn name(&self) -> String {
        self.branch.clone().unwrap_or_else(|| short(self.tip))
    }

    /// Whether more than chance, or being checked out, ties its commits to the item.
    pub fn is_its_own(&self) -> bool {
        matches!(self.tie, Tie::Earlier | Tie::Worked) && !self.is_spoken_for
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum HandIn {
    /// The index of the branch to wait for.
    Await(usize),
    Uncommitted,
    Several(Vec<usize>),
    NoWork,
}

/// Of two copies of one branch, the one that comes first in `candidates` counts, unless the other is ahead of it.
pub fn decide(candidates: &[Candidate], has_uncommitted: bool) -> HandIn {
    let is_new_work = |each: &Candidate| each.tie == Tie::Worked || (each.tie == Tie::Resumed && !each.is_spoken_for);
    if has_uncommitted && !candidates.iter().any(is_new_work) {
        return HandIn::Uncommitted;
    }
    let weight = |each: &Candidate| (is_new_work(each) || !each.is_spoken_for, each.tie);
    let strongest = candidates.iter().map(weight).max();
    let mut best: Vec<usize> =
        (0..candidates.len()).filter(|index| Some(weight(&candidates[*index])) == strongest).collect();
    let all = best.clone();
    best.retain(|index| {
        let own = &candidates[*index];
        !all.iter().filter(|other| *other != index).any(|other| {
            let (is_first, other) = (other < index, &candidates[*other]);
            let is_copy = other.tip == own.tip || (other.branch == own.branch && !own.commits.contains(&other.tip));
            (is_copy && is_first) || other.commits[1..].contains(&own.tip)
        })
    });
    match best[..] {
        [] => HandIn::NoWork,
        [only] => HandIn::Await(only),
        _ => HandIn::Several(best),
    }
}

/// The [`slug`] in the name of a branch that `--worktree` has made.
pub fn made_for(branch: &str) -> Option<&str> {
    let (slug, tag) = branch.rsplit_once('-')?;
    (tag.len() == 8 && tag.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(slug)
}

/// An ID as part of a branch's or a folder's name. Where letters have to go, a hash tells the items apart.
pub fn slug(id: &ItemId) -> String {
    let words: Vec<&str> =
        id.as_str().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain = if words.is_empty() { "item".into() } else { words.join("-").to_lowercase() };
    if plain.len() <= 40 && id.as_str().chars().all(|c| c.is_ascii() || !c.is_alphanumeric()) {
        return plain;
    }
    let hash: String = Sha256::digest(id.as_str()).iter().take(3).map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{hash}", format!("{plain:.33}").trim_end_matches('-'))
}

/// What a branch shows of one hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    pub is_checked_out: bool,
    /// The hold is recorded on it, or its lock is written there.
    pub has_hold: bool,
    /// Its name or one of its commits names the item.
    pub names_item: bool,
    /// It was made for another item, or another item's work is on it.
    pub is_anothers: bool,
    /// The holder committed to it during the hold.
    pub was_worked_on: bool,
}

impl Signs {
    /// For the hold that is ending.
    pub fn tie_now(self) -> Option<Tie> {
        let is_own = self.has_hold || self.names_item || (self.is_checked_out && !self.is_anothers);
        match (self.was_worked_on, is_own) {
            (true, true) => Some(Tie::Worked),
            _ if self.is_checked_out || self.has_hold => Some(Tie::Resumed),
            _ => self.tie_earlier(),
        }
    }

    /// For a hold that has ended.
    pub fn tie_earlier(self) -> Option<Tie> {
        match self {
            Signs { has_hold: true, .. } | Signs { names_item: true, .. } => Some(Tie::Earlier),
            Signs { was_worked_on: true, is_anothers: false, .. } => Some(Tie::Coincidence),
            _ => None,
        }
    }
}
