//! What each branch has itself done to the backlog: the commits that the trunk lacks.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::View;
use super::facts::{Facts, LockCopy, Place, Seen, Setting};
use super::history::{Events, History, order_of};
use super::naming::Naming;
use crate::backlog::{BacklogFile, Placed};
use crate::git::{Id, Ref, Repo};
use crate::store::ledger::work_branches;
use crate::values::message::LockMessage;
use crate::values::{ItemId, Result, Status};

pub struct Branch {
    /// `main`, `origin/main` or `HEAD`
    pub name: String,
    /// Without the remote's.
    pub plain_name: String,
    pub tip: Id,
    /// The commits that the trunk lacks, each before its parents.
    pub commits: Vec<Id>,
    pub is_current: bool,
    is_remote: bool,
    pub(super) is_gone: bool,
}

/// Every branch that counts and has commits of its own, those with the fewest first.
pub fn list(repo: &Repo, view: &View, trunk: Option<Id>) -> Result<Vec<Branch>> {
    let current = repo.current_branch()?.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
    let mut refs = work_branches(repo, &view.settings)?;
    refs.retain(|each| each.branch_name() != super::SYNC_BRANCH);
    if current == "HEAD" {
        refs.extend(repo.head()?.map(|tip| Ref { name: current.clone(), tip }));
    }
    let names: FxHashSet<&str> = refs.iter().map(|each| each.name.as_str()).collect();
    let mut branches = Vec::new();
    for each in refs.iter().filter(|each| Some(each.tip) != trunk) {
        let is_remote = each.name.starts_with("refs/remotes/");
        let upstream = repo.upstream(each.short_name()).filter(|_| !is_remote);
        let is_gone = upstream.is_some_and(|(remote, name)| {
            view.remote.as_ref() == Some(&remote) && !names.contains(format!("refs/remotes/{remote}/{name}").as_str())
        });
        let is_current = each.name == current;
        if is_current || !is_gone {
            branches.push(Branch {
                name: each.short_name().into(),
                plain_name: each.branch_name().into(),
                tip: each.tip,
                commits: Vec::new(),
                is_current,
                is_remote,
                is_gone,
            });
        }
    }
    let tips: Vec<Id> = branches.iter().map(|branch| branch.tip).collect();
    let own: FxHashSet<Id> = repo.commits_between(trunk.as_slice(), &tips)?.into_iter().collect();
    for branch in &mut branches {
        branch.commits = repo.parents_first(&[branch.tip], |commit| own.contains(commit))?;
        branch.commits.reverse();
    }
    branches.retain(|branch| !branch.commits.is_empty());
    branches.sort_by_key(|branch| (branch.commits.len(), !branch.is_current, !branch.is_remote));
    Ok(branches)
}

/// Adds what the branches say of the wanted items. A lock or a Status counts if the branch set it and still has it.
pub fn survey(
    history: &History,
    naming: &Naming,
    view: &View,
    branches: &[Branch],
    wanted: &dyn Fn(&ItemId) -> bool,
    facts: &mut BTreeMap<ItemId, Facts>,
) -> Result<()> {
    let repo = history.repo;
    let published: FxHashSet<Id> =
        branches.iter().filter(|each| each.is_remote).flat_map(|each| &each.commits).copied().collect();
    let outgrown: FxHashSet<Id> =
        branches.iter().filter(|each| !each.is_gone).flat_map(|each| &each.commits[1..]).copied().collect();
    let mut events: FxHashMap<Id, Events> = FxHashMap::default();
    for branch in branches {
        let mut files: BTreeMap<ItemId, Option<Utf8PathBuf>> = BTreeMap::new();
        for commit in &branch.commits {
            if !events.contains_key(commit) {
                let new = naming.events(history, *commit)?;
                for (id, change) in new.locks.iter().filter(|(id, _)| wanted(id)) {
                    facts.entry(id.clone()).or_default().changes.push(change.clone());
                }
                events.insert(*commit, new);
            }
            let Events { touched, statuses, .. } = &events[commit];
            for (id, file) in touched.iter().cloned().chain(statuses.iter().map(|event| (event.id.clone(), None))) {
                if wanted(&id) {
                    let known = files.entry(id).or_default();
                    *known = known.take().or(file);
                }
            }
        }
        let own: Vec<&Events> = branch.commits.iter().map(|commit| &events[commit]).collect();
        let (locks, statuses) = (
            by_item(own.iter().flat_map(|each| &each.locks), |(id, _)| id),
            by_item(own.iter().flat_map(|each| &each.statuses), |event| &event.id),
        );
        let mut tip =
            Tip { history, naming, tree: repo.commit(branch.tip)?.tree, files: FxHashMap::default(), everywhere: None };
        for (id, file) in files {
            let facts = facts.entry(id.clone()).or_default();
            facts.touched_here |= branch.is_current;
            facts.touched_on.push(branch.tip);
            let (locks, statuses) =
                (locks.get(&id).map_or(&[][..], Vec::as_slice), statuses.get(&id).map_or(&[][..], Vec::as_slice));
            let Some(placed) = (if locks.is_empty() && statuses.is_empty() { None } else { tip.find(&id, file)? })
            else {
                continue;
            };
            let (unit, place) = (&placed.entry.unit, Place::Branch(branch.name.clone()));
            if let Some(lock) = unit.lock.held()
                && let Some((set, set_at)) = locks.iter().find_map(|(_, change)| Some((change, change.wrote(lock)?)))
            {
                let is_published = view.remote.is_none() || published.contains(&set.commit.id);
                let found_at = Some((branch.tip, placed.file.clone(), placed.entry.id.clone()));
                facts.holds.push(LockCopy {
                    is_advisory: false,
                    lock: lock.clone(),
                    place: place.clone(),
                    set_at: Some(set_at),
                    acquired: None,
                    found_at,
                    is_published,
                });
            }
            let set = statuses
                .iter()
                .find(|event| event.after == unit.status)
                .filter(|_| !branch.is_gone && !outgrown.contains(&branch.tip));
            if let Some(set) = set {
                let is_abandoned = unit.status == Status::InProgress
                    && unit.lock.live(view.now).is_none()
                    && !placed.entry.is_someones_work;
                facts.settings.push(Setting {
                    status: if is_abandoned { Status::Ready } else { unit.status.clone() },
                    at: order_of(&*repo.commit(set.commit)?),
                    awaits_landing: LockMessage::parse(&repo.commit(set.commit)?.message).awaits_landing,
                    reopens: statuses.iter().any(|event| event.reopens),
                    place,
                    seen: Seen {
                        commit: Some(set.commit),
                        trunk: set.seen_trunk,
                        expected: Vec::new(),
                        replaced: statuses.iter().map(|event| event.before.clone()).collect(),
                    },
                });
            }
            facts.elsewhere.get_or_insert((placed, branch.name.clone()));
        }
    }
    Ok(())
}

fn by_item<'e, E>(
    events: impl Iterator<Item = &'e E>,
    id: impl Fn(&'e E) -> &'e ItemId,
) -> FxHashMap<&'e ItemId, Vec<&'e E>> {
    let mut grouped: FxHashMap<&ItemId, Vec<&E>> = FxHashMap::default();
    for event in events {
        grouped.entry(id(event)).or_default().push(event);
    }
    grouped
}

/// A branch's last tree, whose files are read as they are needed.
struct Tip<'h> {
    history: &'h History<'h>,
    naming: &'h Naming,
    tree: Id,
    files: FxHashMap<Utf8PathBuf, Items>,
    everywhere: Option<Items>,
}

type Items = FxHashMap<ItemId, (Rc<BacklogFile>, usize)>;

impl Tip<'_> {
    fn find(&mut self, id: &ItemId, likely: Option<Utf8PathBuf>) -> Result<Option<Rc<Placed>>> {
        // Nearly always the branch calls the item what the snapshot does, and then its file need not be read.
        if let Some(file) = &likely
            && self.naming.id_in(self.history, self.tree, id)? == *id
            && let Ok([only]) = <[Placed; 1]>::try_from(self.history.find(self.tree, file, id)?)
        {
            return Ok(Some(Rc::new(only)));
        }
        let index = |files: Vec<Rc<BacklogFile>>| -> Result<Items> {
            let mut items = Items::default();
            for (parsed, (at, id)) in
                files.iter().flat_map(|parsed| parsed.ids().enumerate().map(move |each| (parsed, each)))
            {
                let is_foremost =
                    |(other, index): &(Rc<BacklogFile>, usize)| other.item(*index).standing < parsed.item(at).standing;
                let id = self.naming.id_in(self.history, self.tree, id)?;
                if !items.get(&id).is_some_and(is_foremost) {
                    items.insert(id, (Rc::clone(parsed), at));
                }
            }
            Ok(items)
        };
        if let Some(file) = likely.as_ref().filter(|file| !self.files.contains_key(*file)) {
            self.files.insert(file.clone(), index(self.history.file_at(self.tree, file)?.into_iter().collect())?);
        }
        let mut found = likely.and_then(|file| self.files[&file].get(id));
        if found.is_none() {
            if self.everywhere.is_none() {
                self.everywhere = Some(index(self.history.backlog_files(self.tree)?)?);
            }
            found = self.everywhere.as_ref().and_then(|items| items.get(id));
        }
        Ok(found.map(|(parsed, at)| Rc::new(parsed.place(&parsed.item(*at)))))
    }
}
