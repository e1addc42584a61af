//! pre-commit and `check --staged`. A commit that changes no backlog file reads no backlog and starts no git.

use std::rc::Rc;

use camino::Utf8Path;

use super::delta::Delta;
use super::you::You;
use super::{Report, claims, graded, holders, judge, merges, past, sources};
use crate::git::{self, Commit, Id, Repo};
use crate::model::ItemState;
use crate::model::rules::{Finding, Level, Rule, Touched, bundles, files, ownership, values};
use crate::observe::history::History;
use crate::store::identity;
use crate::store::ledger::Ledger;
use crate::system::clock;
use crate::values::message::{LockMessage, Verb};
use crate::values::{Holder, Lock, Result, Time};

/// Judges the index and, if the commit may go ahead, remembers who acquires in it as this worktree's, and what it is
/// made from.
pub fn pre_commit(repo: &Repo) -> Result<Report> {
    let (mut report, acquirers) = judge_index(repo, None)?;
    if report.denials() == 0 {
        let remembered = acquirers.iter().try_for_each(|holder| identity::remember(repo, holder));
        let copied: Vec<Id> = merges::being_squashed(repo)?.into_iter().chain(merges::being_picked(repo)?).collect();
        let noted = git::author_time().map_or(Ok(()), |authored| sources::note(repo, authored, &copied));
        report.warnings.extend(remembered.and(noted).err().map(|error| error.message));
    }
    Ok(report)
}

pub fn check_staged(repo: &Repo, holder: Option<Holder>) -> Result<Report> {
    Ok(judge_index(repo, holder)?.0)
}

struct Staged<'a> {
    history: &'a History<'a>,
    delta: Delta,
    /// HEAD and what is being merged into it.
    parents: Vec<Id>,
    /// The commit that is being amended, and all that the one in its place will change.
    amended: Option<(Rc<Commit>, Delta)>,
    holder: Option<Holder>,
    now: Time,
}

fn judge_index(repo: &Repo, holder: Option<Holder>) -> Result<(Report, Vec<Holder>)> {
    repo.top()?;
    let mut report = Report::default();
    let settings = past::hook_settings(repo, &mut report)?;
    let history = History::new(repo, &settings);
    let parents = [Vec::from_iter(repo.head()?), merges::being_merged(repo)?].concat();
    let sources = [parents.clone(), Vec::from_iter(merges::being_picked(repo)?)].concat();
    let delta = Delta::new(&history, &sources, repo.staged_tree()?)?;
    let head = parents.first().map(|head| repo.commit(*head)).transpose()?.filter(|head| git::is_amending(head));
    let whole = |head: Rc<Commit>| Ok((Rc::clone(&head), past::delta_of(&history, &head, delta.tree)?));
    let amended = head.map(whole).transpose()?;
    let staged = Staged { history: &history, delta, parents, amended, holder, now: clock::now()? };
    let items = staged.delta.items();
    let mut found = judge::whole_files(&history, &staged.delta)?;
    found.extend(staged.judge_items(&items, &mut report)?);
    found.extend(staged.lock_changes(&items));
    found.extend(merges::misresolved(&history, &staged.delta, &staged.parents, &LockMessage::default(), staged.now)?);
    found.extend(report.optional("duplicate IDs", judge::duplicates(&history, &staged.delta)).unwrap_or_default());
    found.extend(report.optional("claims", staged.trespasses()).unwrap_or_default());
    found.extend(staged.trunk_commit()?);
    report.findings = graded(&settings, found);
    // A first commit imports a backlog, with whoever's locks it has.
    let acquires = |item: &&Touched| item.before.is_empty() || item.verb(staged.now) == Some(Verb::Acquired);
    let acquired = items.iter().filter(|_| !staged.parents.is_empty()).filter(acquires);
    Ok((report, acquired.filter_map(|item| item.lock().live(staged.now)).map(|lock| lock.holder.clone()).collect()))
}

impl Staged<'_> {
    fn judge_items(&self, items: &[Touched], report: &mut Report) -> Result<Vec<Finding>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let History { repo, settings, .. } = self.history;
        let mut you = You::in_worktree(repo, self.holder.clone())?;
        let states = report.optional("who holds the items", self.states(items, &you)).unwrap_or_default();
        let mut found = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let state = states.get(index).and_then(Option::as_ref);
            found.extend(judge::item_values(settings, item, self.now));
            if holders::in_ledger(state, self.now).is_none() {
                found.extend(values::in_progress_unlocked(item));
            }
            let mut against = self.against_holders(item, state, &mut you)?;
            if against.is_some()
                && let Some(whole) = self.without_the_amended(item)?
            {
                against = self.against_holders(&whole, state, &mut you)?;
            }
            found.extend(against);
        }
        Ok(found)
    }

    /// The state of each item, or none at all if no lock can be in the way.
    fn states(&self, items: &[Touched], you: &You) -> Result<Vec<Option<ItemState>>> {
        let History { repo, settings, .. } = self.history;
        let ledger = Ledger::last_known(repo, settings)?;
        let is_anothers = |item: &Touched| item.live_before(self.now).any(|lock| !you.are(&lock.holder));
        if !items.iter().any(is_anothers) && !holders::has_live_lock(&ledger, self.now)? {
            return Ok(Vec::new());
        }
        holders::ask(repo, settings, ledger, |snapshot| {
            let state = |item: &Touched| match item.before.first() {
                Some(old) => snapshot.item_at(self.parents.first().copied(), &old.placed),
                None => snapshot.item_at(None, &item.item.placed),
            };
            items.iter().map(|item| Ok(state(item)?.cloned())).collect()
        })
    }

    /// An amend is judged whole, as pre-push will judge it.
    fn lock_changes(&self, items: &[Touched]) -> Vec<Finding> {
        let Some((head, whole)) = &self.amended else {
            let remedy = |backlog: &[&Utf8Path]| match self.delta.sides.len() {
                1 => bundles::split_staged(backlog),
                _ => bundles::split_merge(),
            };
            return judge::lock_changes(self.history, &self.delta, items, &LockMessage::default(), self.now, remedy);
        };
        let (items, message) = (whole.items(), LockMessage::parse(&head.message));
        let own = items.iter().filter(|item| !bundles::quotes_lock_commit(&message, item.item.id()));
        judge::lock_changes(self.history, whole, own, &message, head.authored, bundles::split_amend)
    }

    /// The item as the amend of a commit that nobody else has seen leaves it, beside its version before that commit.
    fn without_the_amended(&self, item: &Touched) -> Result<Option<Touched>> {
        let Some((head, whole)) = &self.amended else { return Ok(None) };
        let repo = self.history.repo;
        let published: Vec<Id> = repo.refs("refs/remotes/")?.iter().map(|each| each.tip).collect();
        if repo.commits_between(&published, &[head.id])?.is_empty() {
            return Ok(None);
        }
        let changed = whole.items().into_iter().find(|each| each.item.id() == item.item.id());
        Ok(Some(changed.unwrap_or_else(|| Touched::born(item.item.clone()))))
    }

    /// `stolen-lock` or, failing that, `locked-edit`.
    fn against_holders(&self, item: &Touched, state: Option<&ItemState>, you: &mut You) -> Result<Option<Finding>> {
        let now = self.now;
        if let Some((head, old)) =
            self.parents.first().zip(item.before.iter().find(|old| old.lock().live(now).is_some()))
        {
            // A partial clone may lack the history, and the lock then stays someone else's.
            you.recognise(self.history, *head, old).ok();
        }
        if item.is_removed && item.live_before(now).next().is_some() && self.has_twin(item)? {
            return Ok(None);
        }
        let in_ledger = holders::in_ledger(state, now);
        let in_ledger = in_ledger.as_ref();
        // A file goes on showing a lock whose hold was ended in the ledger, on another branch or by a `Closes`.
        let has_ended = |old: &Lock| state.is_some_and(|state| state.held_by(&old.holder).is_none());
        let stolen = ownership::stolen_now(item, &you.names, now)
            .filter(|_| !item.live_before(now).all(has_ended))
            .or_else(|| ownership::stolen_from_ledger(item, in_ledger?, &you.names, now))
            .filter(|_| self.history.settings.level(Rule::StolenLock) != Level::Off);
        // A release leaves its Status for the user to commit, by when the next holder may have the item.
        let recorded = state.and_then(|state| state.record.as_ref()?.outcome.as_ref()).map(|outcome| &outcome.status);
        let is_catching_up = item.sets(|unit| &unit.status) && recorded == Some(&item.item.unit().status);
        // Only a lock that the change leaves in place is in the way: a merge drops those that have ended.
        let in_file =
            item.live_before(now).filter(|old| item.before.len() == 1 || item.lock().holder() == Some(&old.holder));
        let anothers = in_file
            .filter(|old| !has_ended(old))
            .chain(in_ledger.filter(|_| !is_catching_up))
            .find(|lock| !you.are(&lock.holder));
        Ok(stolen.or_else(|| ownership::locked_edit(item, anothers?)))
    }

    /// Whether a removed item was a second copy, whose lock lives on in the first.
    fn has_twin(&self, removed: &Touched) -> Result<bool> {
        let left = judge::items_by_id(self.history, self.delta.tree, [removed.item.id()])?;
        Ok(left.values().flatten().any(|copy| copy.lock() == removed.item.lock()))
    }

    fn trespasses(&self) -> Result<Vec<Finding>> {
        let History { repo, settings, .. } = self.history;
        if settings.level(Rule::ClaimedPath) == Level::Off {
            return Ok(Vec::new());
        }
        claims::trespasses(repo, settings, &self.own_paths(), self.holder.clone(), self.now)
    }

    /// The changed paths. In a merge, a file that both sides changed differs from both with nobody's help.
    fn own_paths(&self) -> Vec<&Utf8Path> {
        let is_joined = |path: &Utf8Path| {
            let mut before = self.delta.sides.iter().filter_map(|side| side.file(path)).map(|file| file.before);
            before.next().is_some_and(|first| before.any(|other| other != first))
        };
        self.delta.paths().filter(|path| !is_joined(path)).collect()
    }

    fn trunk_commit(&self) -> Result<Option<Finding>> {
        let History { repo, settings, .. } = self.history;
        let applies = settings.level(Rule::TrunkCommit) != Level::Off && self.parents.len() == 1;
        let Some(path) = self.delta.sides.iter().flat_map(|side| &side.files).next().filter(|_| applies) else {
            return Ok(None);
        };
        let branch = repo.current_branch()?;
        let trunk = settings.find_trunk(repo)?.filter(|trunk| Some(&trunk.branch) == branch.as_ref());
        Ok(trunk.map(|trunk| files::trunk_commit(&path.path, &trunk.branch)))
    }
}
