//! What each branch has itself done to the backlog: the commits that the trunk lacks.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::gathered::{ByItem, UnplacedWrite};
use super::history::{Events, LockChange, StatusEvent, order_of};
use super::naming::Naming;
use super::view::View;
use crate::backlog::{BacklogFile, Placed};
use crate::git::{Commit, Id, Ref, Repo};
use crate::model::facts::{LockCopy, Place, SeenLock, StatusWrite};
use crate::model::identity::{Name, Sought};
use crate::model::trunk::Cause;
use crate::store::ledger::work_branches;
use crate::store::settings::WriteBack;
use crate::values::message::LockMessage;
use crate::values::{ItemId, Result, Status};

/// The branch that takes a sync which the trunk denies. It only repeats the ledger, so it has no say in any Status.
pub const SYNC_BRANCH: &str = "backlock/sync";

#[derive(Clone)]
pub struct Branch {
    /// `main`, `origin/main` or `HEAD`
    pub name: String,
    /// Without the remote's.
    pub plain_name: String,
    pub tip: Id,
    /// The commits that the trunk lacks, each before its parents.
    pub commits: Vec<Id>,
    pub is_current: bool,
    pub is_remote: bool,
    /// Whether it has been deleted on the remote.
    pub is_gone: bool,
}

/// Every branch that counts and has commits of its own, those with the fewest first.
pub fn list(repo: &Repo, view: &View, trunk: Option<Id>) -> Result<Vec<Branch>> {
    let current = repo.current_branch()?.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
    let mut refs = work_branches(repo, &view.settings)?;
    refs.retain(|each| each.branch_name() != SYNC_BRANCH);
    if current == "HEAD" {
        refs.extend(repo.head()?.map(|tip| Ref { name: current.clone(), tip }));
    }
    let names: FxHashSet<&str> = refs.iter().map(|each| each.name.as_str()).collect();
    let mut branches = Vec::new();
    for each in refs.iter().filter(|each| Some(each.tip) != trunk) {
        let is_remote = each.is_remote();
        let upstream = if is_remote { None } else { repo.upstream(each.short_name()) };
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
    naming: &Naming,
    view: &View,
    branches: &[Branch],
    is_wanted: &dyn Fn(&ItemId) -> bool,
    all: &mut ByItem,
) -> Result<()> {
    let repo = naming.trunk.history.repo;
    let published: FxHashSet<Id> =
        branches.iter().filter(|each| each.is_remote).flat_map(|each| &each.commits).copied().collect();
    let outgrown: FxHashSet<Id> =
        branches.iter().filter(|each| !each.is_gone).flat_map(|each| &each.commits[1..]).copied().collect();
    let mut events: FxHashMap<Id, Events> = FxHashMap::default();
    for branch in branches {
        for commit in &branch.commits {
            if !events.contains_key(commit) {
                let new = naming.events(*commit)?;
                for (id, change) in new.locks.iter().filter(|(id, _)| is_wanted(id)) {
                    all.entry(id.clone()).or_default().lock_changes.push(change.clone());
                }
                events.insert(*commit, new);
            }
        }
        let mut tip = Tip { naming, commit: repo.commit(branch.tip)?, files: FxHashMap::default(), everywhere: None };
        for (id, own) in by_item(branch.commits.iter().map(|commit| &events[commit]), is_wanted) {
            let facts = &mut all.entry(id.clone()).or_default().facts;
            facts.touched_here |= branch.is_current;
            facts.touched_on.push(branch.tip);
            if own.locks.is_empty() && own.statuses.is_empty() {
                continue;
            }
            let Some(placed) = tip.find(id, own.file)? else { continue };
            facts.elsewhere.get_or_insert((Rc::clone(&placed), branch.name.clone()));
            if let Some(lock) = placed.entry.unit.lock.held()
                && let Some((set, set_at)) = own.locks.iter().find_map(|change| Some((change, change.wrote(lock)?)))
            {
                let copy = LockCopy {
                    set_at: Some(set_at),
                    found_at: Some((branch.tip, placed.file.clone(), placed.entry.id.clone())),
                    is_published: view.remote.is_none() || published.contains(&set.commit.id),
                    ..LockCopy::new(lock, Place::Branch(branch.name.clone()))
                };
                facts.locks.push(SeenLock { copy, traced: None });
            }
            if !branch.is_gone
                && !outgrown.contains(&branch.tip)
                && let Some(write) = write_of(repo, view, branch, &placed, &own.statuses)?
            {
                let agrees = facts.trunk_status() == Some(&write.write.status);
                let owner = if agrees {
                    id.clone()
                } else {
                    naming.certain_id(&Sought::Named(Name::of(&placed)), branch.tip)?
                };
                let owner = all.entry(owner).or_default();
                owner.facts.elsewhere.get_or_insert((placed, branch.name.clone()));
                owner.writes.push(write);
            }
        }
    }
    Ok(())
}

/// The Status that the branch has given the item. `events` are its changes of that, the last first.
fn write_of(
    repo: &Repo,
    view: &View,
    branch: &Branch,
    placed: &Placed,
    events: &[&StatusEvent],
) -> Result<Option<UnplacedWrite>> {
    let unit = &placed.entry.unit;
    let Some(set) = events.iter().find(|event| event.after == unit.status) else { return Ok(None) };
    let commit = repo.commit(set.commit)?;
    let said = LockMessage::parse(&commit.message);
    let is_abandoned =
        unit.status == Status::InProgress && unit.lock.live(view.now).is_none() && !placed.entry.is_someones_work;
    // Where `sync` writes the files, a box that is ticked on a branch says no more than `done` does.
    let is_ticked = unit.status == Status::Done
        && set.cause == Cause::Edit
        && !said.is_command
        && view.settings.write_back == WriteBack::Sync;
    let write = StatusWrite {
        status: if is_abandoned { Status::Ready } else { unit.status.clone() },
        at: order_of(&commit),
        place: Place::Branch(branch.name.clone()),
        reopens: events.iter().any(|event| event.reopens),
        awaits_landing: said.awaits_landing || is_ticked,
        seen: 0,
        is_seen_exact: false,
        replaced: events.iter().map(|event| event.before.clone()).collect(),
        expected: Vec::new(),
        last_commit: Some(repo.commit(branch.tip)?.committed),
    };
    Ok(Some(UnplacedWrite { write, commit: Some(set.commit), fetched: set.seen_trunk }))
}

/// What one branch has done to one item, the last first.
#[derive(Default)]
struct Changes<'e> {
    file: Option<&'e Utf8PathBuf>,
    locks: Vec<&'e LockChange>,
    statuses: Vec<&'e StatusEvent>,
}

fn by_item<'e>(
    commits: impl Iterator<Item = &'e Events>,
    is_wanted: &dyn Fn(&ItemId) -> bool,
) -> BTreeMap<&'e ItemId, Changes<'e>> {
    let mut all: BTreeMap<&ItemId, Changes> = BTreeMap::new();
    for Events { locks, statuses, touched } in commits {
        for name in touched.iter().filter(|name| is_wanted(&name.id)) {
            all.entry(&name.id).or_default().file.get_or_insert(&name.file);
        }
        statuses
            .iter()
            .filter(|event| is_wanted(&event.id))
            .for_each(|event| all.entry(&event.id).or_default().statuses.push(event));
        locks
            .iter()
            .filter(|(id, _)| is_wanted(id))
            .for_each(|(id, change)| all.entry(id).or_default().locks.push(change));
    }
    all.retain(|_, own| own.file.is_some() || !own.statuses.is_empty());
    all
}

/// A branch's last commit, whose files are read as they are needed.
struct Tip<'n> {
    naming: &'n Naming<'n>,
    commit: Rc<Commit>,
    files: FxHashMap<Utf8PathBuf, Items>,
    everywhere: Option<Items>,
}

type Items = FxHashMap<ItemId, (Rc<BacklogFile>, usize)>;

impl Tip<'_> {
    fn find(&mut self, id: &ItemId, likely: Option<&Utf8PathBuf>) -> Result<Option<Rc<Placed>>> {
        let (naming, history, commit) = (self.naming, &self.naming.trunk.history, &self.commit);
        let id_of = |name: Name| naming.likely_id(&Sought::Named(name), commit.id);
        // Nearly always the branch calls the item what the snapshot does, and then its file need not be read.
        if let Some(file) = likely
            && let Ok([only]) = <[Placed; 1]>::try_from(history.find(commit.tree, file, id)?)
            && id_of(Name::of(&only))? == *id
        {
            return Ok(Some(Rc::new(only)));
        }
        let index = |files: Vec<Rc<BacklogFile>>| -> Result<Items> {
            let mut items = Items::default();
            for (file, (at, item)) in
                files.iter().flat_map(|file| file.items().enumerate().map(move |each| (file, each)))
            {
                let id = id_of(Name::in_file(&item, file))?;
                if items.get(&id).is_none_or(|(other, index)| other.item(*index).standing >= item.standing) {
                    items.insert(id, (Rc::clone(file), at));
                }
            }
            Ok(items)
        };
        if let Some(file) = likely.filter(|file| !self.files.contains_key(*file)) {
            self.files.insert(file.clone(), index(history.file_at(commit.tree, file)?.into_iter().collect())?);
        }
        let mut found = likely.and_then(|file| self.files[file].get(id));
        if found.is_none() {
            if self.everywhere.is_none() {
                self.everywhere = Some(index(history.backlog_files(commit.tree)?)?);
            }
            found = self.everywhere.as_ref().and_then(|items| items.get(id));
        }
        Ok(found.map(|(file, at)| Rc::new(file.place(&file.item(*at)))))
    }
}
