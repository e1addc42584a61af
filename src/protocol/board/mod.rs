//! The board: every item's Status and locks, weighed from the fresh trunk, every branch, the ledger and the working
//! tree. Each command decides on it. It writes nothing.

mod branches;
mod facts;
mod holds;
mod losses;
mod order;
mod row;
mod status;
mod trunk;
mod versions;

use std::collections::BTreeMap;

pub use branches::Branch;
pub use facts::{Held, Place};
pub use row::{ItemReport, LockReport, Row};

use super::write::written_statuses;
use super::{Session, View};
use crate::backlog::{ItemId, Sheet, Status};
use crate::error::{Error, Result};
use crate::git::Id;
use crate::history::History;
use crate::lock::{Lock, Time};
use facts::{Facts, Seen, Setting};
use holds::Judge;
use versions::Versions;

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    Only(&'a [ItemId]),
    /// No item, only the files.
    Files,
}

impl Scope<'_> {
    fn includes(self, id: &ItemId) -> bool {
        matches!(self, Scope::All) || matches!(self, Scope::Only(ids) if ids.contains(id))
    }
}

pub struct Board<'a> {
    pub view: &'a View<'a>,
    pub history: History<'a>,
    pub branches: Vec<Branch>,
    /// The trunk's last commit or, in a repository that has no trunk, HEAD.
    pub base: Option<Id>,
    pub head: Option<Id>,
    versions: Versions,
    rows: BTreeMap<ItemId, Row>,
}

impl<'a> Board<'a> {
    pub fn load(session: &'a Session<'a>, view: &'a View<'a>, scope: Scope) -> Result<Self> {
        let repo = session.repo;
        let history = session.history(&view.settings);
        let head = repo.head()?;
        let base = view.trunk.as_ref().map(|trunk| trunk.tip).or(head);
        let versions = Versions::load(&history, base, head, scope)?;
        versions.faults().into_iter().for_each(|fault| session.warn(fault));
        let mut facts: BTreeMap<ItemId, Facts> =
            versions.copies(scope).into_iter().map(|(id, copies)| (id, Facts { copies, ..Facts::default() })).collect();
        let branches = if matches!(scope, Scope::Files) { Vec::new() } else { branches::list(repo, view, base)? };
        branches::survey(&history, view, &branches, &|id| scope.includes(id), &mut facts)?;
        for id in view.ledger.ids()?.filter(|id| scope.includes(id)) {
            facts.entry(id.clone()).or_default().record = view.ledger.record(id)?;
        }
        facts.values_mut().for_each(|each| add_own_locks(each, view, base));
        if let Some(base) = base {
            let forgotten = Time::from_seconds(view.now.seconds() - view.settings.max_ttl.seconds());
            trunk::survey(&history, base, matches!(scope, Scope::All).then_some(forgotten), &mut facts)?;
            // A lock that the trunk shows may have been ended from a branch that never had it, by a commit that has landed since.
            if facts
                .values()
                .flat_map(|each| &each.holds)
                .any(|held| held.place == Place::Trunk && held.lock.is_live(view.now))
            {
                trunk::add_lock_events(trunk::recent_events(&history, base, view.now, "Backlock-Former")?, &mut facts);
            }
        }
        let judge = Judge { history: &history, view, branches: &branches };
        let written = written_statuses(repo)?;
        let weigh = |(id, facts): (ItemId, Facts)| Ok((id.clone(), row(&judge, written.get(&id), id, facts)?));
        let rows = facts.into_iter().map(weigh).collect::<Result<_>>()?;
        Ok(Board { view, history, branches, base, head, versions, rows })
    }

    /// In ID order.
    pub fn rows(&self) -> impl Iterator<Item = &Row> + Clone {
        self.rows.values()
    }

    pub fn get(&self, id: &ItemId) -> Option<&Row> {
        self.rows.get(id)
    }

    /// An item that a user named.
    pub fn row(&self, id: &ItemId) -> Result<&Row> {
        self.get(id).filter(|row| row.placed().is_some() || row.record.is_some()).ok_or_else(|| self.unknown(id))
    }

    pub fn unknown(&self, id: &ItemId) -> Error {
        let error = |why: String| Error::input(format!("there is no item {id}{why}"));
        match self.versions.faults().first() {
            Some(fault) => error(format!(" in the files that can be read; {fault}")),
            None if self.sheets().next().is_none() => error(": no backlog file was found".into())
                .hint("Add a BACKLOG.md, or name your files with `backlog` in .backlock.toml."),
            None => error(String::new()).hint("List the items with `backlock status --all`."),
        }
    }

    /// Every backlog file of the working tree, the trunk and HEAD.
    pub fn sheets(&self) -> impl Iterator<Item = &Sheet> {
        self.versions.all()
    }

    /// The hold with its acquire time, which costs a walk through history, and the commit that last wrote it.
    pub fn traced(&self, id: &ItemId, held: &Held) -> Result<(Held, Option<Id>)> {
        let mut held = held.clone();
        let written_in = holds::look_up(&self.history, id, &mut held)?.map(|hold| hold.renewed.id);
        Ok((held, written_in))
    }
}

/// Adds what the trunk, the ledger and the working tree hold.
fn add_own_locks(facts: &mut Facts, view: &View, base: Option<Id>) {
    let held = |lock: &Lock, place| Held {
        lock: lock.clone(),
        place,
        set_at: None,
        acquired: None,
        found_at: None,
        is_published: true,
    };
    for placed in &facts.copies.trunk {
        let found_at = base.map(|base| (base, placed.file.clone()));
        facts.holds.extend(placed.entry.unit.lock.held().map(|lock| Held { found_at, ..held(lock, Place::Trunk) }));
    }
    for lock in facts.copies.working.iter().filter_map(|placed| placed.entry.unit.lock.held()) {
        if facts.copies.head.iter().all(|placed| placed.entry.unit.lock.held() != Some(lock)) {
            facts.holds.push(Held { is_published: false, ..held(lock, Place::WorkingTree) });
        }
    }
    let Some(record) = &facts.record else { return };
    facts.holds.extend(record.lock.held().map(|lock| Held { acquired: record.acquired, ..held(lock, Place::Ledger) }));
    facts.settings.extend(record.outcome.iter().filter(|outcome| outcome.status != Status::Unset).map(|outcome| {
        Setting {
            status: outcome.status.clone(),
            at: outcome.at.or(record.ending.as_ref().map(|ending| ending.at)).unwrap_or(view.now),
            reopens: outcome.reopened,
            place: Place::Ledger,
            seen: Seen { commit: None, replaced: outcome.replaced.clone(), trunk: outcome.trunk },
        }
    }));
}

/// `written` is the Status that a release last put into the working file, which is therefore not the user's own.
fn row(judge: &Judge, written: Option<&Status>, id: ItemId, facts: Facts) -> Result<Row> {
    let [trunk, head, working] =
        [&facts.copies.trunk, &facts.copies.head, &facts.copies.working].map(|copies| copies.first().cloned());
    let [in_head, in_working] = [&head, &working].map(|placed| placed.as_ref().map(|placed| &placed.entry));
    let is_changed_here =
        facts.touched_here || in_head.map(|entry| entry.fingerprint) != in_working.map(|entry| entry.fingerprint);
    let current = working.clone().filter(|_| is_changed_here).or(trunk.clone());
    let first =
        trunk.as_ref().or(head.as_ref()).or(working.as_ref()).or(facts.elsewhere.as_ref().map(|(placed, _)| placed));
    let standing = status::standing(judge.history.repo, &facts)?;
    let start = first.map(|placed| placed.entry.unit.status.clone()).unwrap_or_default();
    let awaits_trunk = standing.iter().any(|setting| facts.trunk_status() != Some(&setting.status));
    let (mut status, mut status_from) = status::fold((start, Place::Trunk), &standing);
    let committed = in_head.map(|entry| &entry.unit.status);
    let typed_status = in_working
        .map(|entry| &entry.unit.status)
        .filter(|typed| committed.is_some_and(|old| old != *typed) && written != Some(typed));
    if let Some(typed) = typed_status.filter(|_| committed == Some(&status) || written == Some(&status)) {
        (status, status_from) = (typed.clone(), Place::WorkingTree);
    }
    let typed_status = typed_status.cloned();
    let holds::Standing { holds, endings, lingering } = judge.weigh(&id, &facts)?;
    let is_filed_twice = facts.copies.working.len() > 1 || (facts.copies.trunk.len() > 1 && !is_changed_here);
    let Facts { elsewhere, record, .. } = facts;
    Ok(Row {
        id,
        trunk,
        head,
        working,
        current,
        elsewhere,
        is_filed_twice,
        status,
        status_from,
        awaits_trunk,
        typed_status,
        holds,
        endings,
        lingering,
        record,
    })
}
