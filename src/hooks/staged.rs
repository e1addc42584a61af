//! pre-commit and `check --staged`. A commit that changes no backlog file reads no backlog and starts no git.

use camino::Utf8Path;
use itertools::Itertools;

use super::delta::Delta;
use super::you::You;
use super::{Report, claims, graded, holders, judge, parents, past};
use crate::git::{self, Id, Repo};
use crate::model::ItemState;
use crate::model::rules::{Finding, Level, Rule, Touched, bundles, files, ownership, values};
use crate::observe::history::History;
use crate::store::identity;
use crate::store::ledger::Ledger;
use crate::system::clock;
use crate::values::{Holder, Lock, Result};

/// Judges the index and, if the commit may go ahead, remembers who acquires in it as this worktree's, and what it is
/// made from.
pub fn pre_commit(repo: &Repo) -> Result<Report> {
    let (mut report, acquirers) = judge_index(repo, None)?;
    if report.denials() == 0 {
        let remembered = acquirers.iter().try_for_each(|holder| identity::remember(repo, holder));
        report.warnings.extend(remembered.and(parents::note_sources(repo)).err().map(|error| error.message));
    }
    Ok(report)
}

pub fn check_staged(repo: &Repo, holder: Option<Holder>) -> Result<Report> {
    Ok(judge_index(repo, holder)?.0)
}

/// The commit that is being amended, and all that the one in its place will change.
type Amend<'a> = (Id, Delta<'a>);

fn judge_index(repo: &Repo, holder: Option<Holder>) -> Result<(Report, Vec<Holder>)> {
    repo.top()?;
    let mut report = Report::default();
    let settings = past::hook_settings(repo, &mut report)?;
    let history = History::new(repo, &settings);
    let parents = [Vec::from_iter(repo.head()?), parents::being_merged(repo)?].concat();
    let (picked, now) = (parents::being_picked(repo)?, clock::now()?);
    let delta = &Delta::new(&history, parents, picked.as_slice(), repo.staged_tree()?, now)?;
    let head = delta.parents.first().map(|head| repo.commit(*head)).transpose()?.filter(|head| git::is_amending(head));
    let amend = head.map(|head| Delta::of_commit(&history, &head, delta.tree).map(|all| (head.id, all))).transpose()?;
    let mut found = judge::whole_files(delta)?;
    if !delta.items.is_empty() {
        found.extend(judge_items(delta, amend.as_ref(), You::in_worktree(repo, holder.clone())?, &mut report)?);
    }
    found.extend(match &amend {
        // An amend is judged whole, as pre-push will judge it.
        Some((_, whole)) => judge::lock_changes(whole, bundles::split_amend),
        None if delta.sides.len() == 1 => judge::lock_changes(delta, bundles::split_staged),
        None => judge::lock_changes(delta, |_| bundles::split_merge()),
    });
    found.extend(judge::misresolved(delta)?);
    found.extend(report.optional("duplicate IDs", judge::duplicates(delta)));
    if settings.level(Rule::ClaimedPath) != Level::Off {
        found.extend(report.optional("claims", claims::trespasses(repo, &settings, &own_paths(delta), holder)));
    }
    if settings.level(Rule::TrunkCommit) != Level::Off && delta.parents.len() == 1 {
        found.extend(trunk_commit(delta)?);
    }
    report.findings.extend(graded(&settings, found));
    // A first commit imports a backlog, with whoever's locks it has.
    let acquires = |item: &Touched| item.before.is_empty() || item.acquired(now).is_some();
    let acquired = delta.items.iter().filter(|item| !delta.parents.is_empty() && acquires(item));
    Ok((report, acquired.filter_map(|item| item.lock().live(now)).map(|lock| lock.holder.clone()).collect()))
}

fn judge_items(delta: &Delta, amend: Option<&Amend>, mut you: You, report: &mut Report) -> Result<Vec<Finding>> {
    let (states, mut found) = (report.optional("who holds the items", states(delta, &you)), Vec::new());
    for (index, item) in delta.items.iter().enumerate() {
        let state = states.get(index).and_then(Option::as_ref);
        found.extend(values::of_item(item, delta.at, delta.history.settings.max_ttl));
        if holders::in_ledger(state, delta.at).is_none() {
            found.extend(values::in_progress_unlocked(item));
        }
        let mut against = against_holders(delta, item, state, &mut you)?;
        // An amend of a commit that nobody else has seen is held against the item as it was before that commit.
        if let (Some(_), Some((head, whole))) = (&against, amend)
            && !is_published(delta.history.repo, *head)?
        {
            let changed = whole.items.iter().find(|each| each.item.id() == item.item.id());
            against = against_holders(delta, changed.unwrap_or(&Touched::born(item.item.clone())), state, &mut you)?;
        }
        found.extend(against);
    }
    Ok(found)
}

fn is_published(repo: &Repo, commit: Id) -> Result<bool> {
    let published: Vec<Id> = repo.refs("refs/remotes/")?.iter().map(|each| each.tip).collect();
    Ok(repo.commits_between(&published, &[commit])?.is_empty())
}

/// The state of each item, or none at all if no lock can be in the way.
fn states(Delta { history, parents, items, at, .. }: &Delta, you: &You) -> Result<Vec<Option<ItemState>>> {
    let ledger = Ledger::last_known(history.repo, history.settings)?;
    let is_anothers = |item: &Touched| item.live_before(*at).any(|lock| !you.are(&lock.holder));
    if !items.iter().any(is_anothers) && !holders::has_live_lock(&ledger, *at)? {
        return Ok(Vec::new());
    }
    holders::ask(history.repo, history.settings, ledger, |snapshot| {
        let state = |item: &Touched| match item.before.first() {
            Some(old) => snapshot.item_at(parents.first().copied(), &old.placed),
            None => snapshot.item_at(None, &item.item.placed),
        };
        items.iter().map(|item| Ok(state(item)?.cloned())).collect()
    })
}

/// `stolen-lock` or, failing that, `locked-edit`.
fn against_holders(delta: &Delta, item: &Touched, state: Option<&ItemState>, you: &mut You) -> Result<Option<Finding>> {
    let (history, now) = (delta.history, delta.at);
    let held = item.before.iter().find(|old| old.lock().live(now).is_some());
    if let Some((head, old)) = delta.parents.first().zip(held) {
        // A partial clone may lack the history, and the lock then stays someone else's.
        you.recognise(history, *head, old).ok();
    }
    if item.is_removed && held.is_some() {
        // It may have been a second copy, whose lock lives on in the first.
        let left = judge::items_by_id(history, delta.tree, [item.item.id()])?;
        if left.values().flatten().any(|copy| copy.lock() == item.item.lock()) {
            return Ok(None);
        }
    }
    let in_ledger = holders::in_ledger(state, now);
    // A file goes on showing a lock whose hold was ended in the ledger, on another branch or by a `Closes`.
    let has_ended = |old: &Lock| state.is_some_and(|state| state.held_by(&old.holder).is_none());
    let stolen = if item.live_before(now).all(has_ended) { None } else { ownership::stolen_now(item, &you.names, now) };
    let stolen = stolen.or_else(|| ownership::stolen_from_ledger(item, in_ledger.as_ref()?, &you.names, now));
    if stolen.is_some() && history.settings.level(Rule::StolenLock) != Level::Off {
        return Ok(stolen);
    }
    // A release leaves its Status for the user to commit, by when the next holder may have the item.
    let recorded = state.and_then(|state| state.record.as_ref()?.outcome.as_ref()).map(|outcome| &outcome.status);
    let is_catching_up = item.sets(|unit| &unit.status) && recorded == Some(&item.item.unit().status);
    // Only a lock that the change leaves in place is in the way: a merge drops those that have ended.
    let stays = |old: &&Lock| !has_ended(old) && (item.before.len() == 1 || item.lock().holder() == Some(&old.holder));
    let mut locks = item.live_before(now).filter(stays).chain(if is_catching_up { None } else { in_ledger.as_ref() });
    Ok(locks.find(|lock| !you.are(&lock.holder)).and_then(|lock| ownership::locked_edit(item, lock)))
}

/// The changed paths. In a merge, a file that both sides changed differs from both with nobody's help.
fn own_paths<'c>(delta: &'c Delta) -> Vec<&'c Utf8Path> {
    let before = |path| delta.sides.iter().filter_map(move |side| Some(side.file(path)?.before));
    delta.paths().filter(|path| before(path).all_equal()).collect()
}

fn trunk_commit(Delta { history, sides, .. }: &Delta) -> Result<Option<Finding>> {
    let Some(file) = sides.iter().flat_map(|side| &side.files).next() else { return Ok(None) };
    let branch = history.repo.current_branch()?;
    let trunk = history.settings.find_trunk(history.repo)?.filter(|trunk| Some(&trunk.branch) == branch.as_ref());
    Ok(trunk.map(|trunk| files::trunk_commit(&file.path, &trunk.branch)))
}
