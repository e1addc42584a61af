//! The marks on the lock ref. Each commit is compared with its parent, so one that was made with plain git counts
//! too; the message adds only what files cannot show.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::mark::{Histories, Mark, Source, Subject};
use super::report::Outcome;
use crate::git::{Commit, Id, Repo};
use crate::model::holds::{End, Event, Hold, How};
use crate::model::record::Record;
use crate::observe::View;
use crate::store::ledger::{Claim, Ledger};
use crate::values::message::{LockMessage, Step, Transfer, Verb};
use crate::values::pattern::Pattern;
use crate::values::{Holder, ItemId, Lock, Result, Span, Status, Time};

/// What one commit did to one record or claim.
#[derive(Default)]
struct LockUpdate {
    before: Option<Lock>,
    after: Option<Lock>,
    /// The acquire time that a record gives.
    acquired: Option<Time>,
    verb: Option<Verb>,
    transfer: Option<How>,
    by: Option<Holder>,
    intent: Option<String>,
    outcome: Option<Outcome>,
}

/// Each holder's last hold on each subject, and whether it is still in the ledger.
type LastHolds = BTreeMap<(Subject, Holder), (Hold, bool)>;

pub fn read(repo: &Repo, view: &View, commits: &[Id], histories: &mut Histories) -> Result<()> {
    // The ref may have held something else before it became a ledger.
    let at = |commit| Ledger::at(repo, &view.settings, commit).or_else(|_| Ledger::at(repo, &view.settings, None));
    let mut last = LastHolds::new();
    for commit in commits {
        let commit = repo.commit(*commit)?;
        let (before, after) = (at(commit.parents.first().copied())?, at(Some(commit.id))?);
        let said = LockMessage::parse(&commit.message);
        let mut changes = item_changes(&said, &before, &after)?;
        if !said.claims.is_empty() || after.claims_changed_since(&before)? {
            changes.extend(claim_changes(commit.authored, &said, &before.claims()?.all, &after.claims()?.all));
        }
        for (subject, change) in changes {
            histories.add(&subject, marks(&subject, change, &commit, &mut last));
        }
    }
    Ok(())
}

/// The ledger is one line of commits, so a value belongs to the hold that its holder has there.
fn marks(subject: &Subject, change: LockUpdate, commit: &Rc<Commit>, last: &mut LastHolds) -> Vec<Mark> {
    let LockUpdate { before, after, acquired, verb, transfer, by, intent, outcome } = change;
    let (at, key) = (commit.authored, |lock: &Lock| (subject.clone(), lock.holder.clone()));
    let mut events = Vec::new();
    if let Some(old) = before.filter(|old| after.as_ref().is_none_or(|new| new.holder != old.holder)) {
        let how = transfer.unwrap_or(if after.is_some() { How::Replaced } else { How::Release });
        let acquired =
            last.get_mut(&key(&old)).and_then(|(hold, is_there)| std::mem::take(is_there).then_some(hold.acquired));
        events.push(Event::Ended(End { acquired, ..End::new(old.clone(), at, by.unwrap_or(old.holder), how) }));
    }
    if let Some(new) = after {
        let acquired = match last.get(&key(&new)) {
            Some((hold, true)) if hold.lock.is_live(at) => hold.acquired,
            Some((hold, _)) => acquired.unwrap_or(at).max(hold.acquired + Span::from_seconds(1)),
            None => acquired.unwrap_or(at),
        };
        let hold = Hold { written: Some(at), ..Hold::new(new, acquired) };
        last.insert(key(&hold.lock), (hold.clone(), true));
        events.push(Event::Held(hold));
    }
    let marks = events.into_iter().map(|event| Mark::new(event, Source::Ledger, commit, verb));
    marks.map(|mark| Mark { intent: intent.clone(), outcome: outcome.clone(), ..mark }).collect()
}

fn item_changes(said: &LockMessage, before: &Ledger, after: &Ledger) -> Result<Vec<(Subject, LockUpdate)>> {
    let mut steps: FxHashMap<&ItemId, &Step> = said.steps.iter().map(|step| (&step.id, step)).collect();
    let mut changes = Vec::new();
    for change in after.records_changed_since(before)? {
        let Some(id) = change.after.as_ref().or(change.before.as_ref()).map(|record| record.id.clone()) else {
            continue;
        };
        let [old, new] = [change.before, change.after].map(|record| record.unwrap_or_else(|| Record::new(id.clone())));
        changes.extend(item_change(said, steps.remove(&id), old, new).map(|change| (Subject::Item(id), change)));
    }
    // A refresh within the minute changes no file.
    for step in said.steps.iter().filter(|step| step.verb == Verb::Refreshed && steps.contains_key(&step.id)) {
        let change = LockUpdate { after: step.lock.clone(), verb: Some(step.verb), ..LockUpdate::default() };
        changes.push((Subject::Item(step.id.clone()), change));
    }
    Ok(changes)
}

fn item_change(said: &LockMessage, step: Option<&Step>, old: Record, new: Record) -> Option<LockUpdate> {
    // The record of an ending also names a lock that lived in a backlog file.
    let ending = new.ending.clone().filter(|ending| Some(ending) != old.ending.as_ref());
    let before = ending.as_ref().map(|ending| &ending.lock).or(old.lock.held()).cloned();
    let after = new.lock.held().cloned();
    let verb = step.map(|step| step.verb);
    let recorded = ending.as_ref().map(|ending| ending.how.clone()).filter(|how| *how != How::Release);
    (before != after || verb == Some(Verb::Refreshed)).then(|| LockUpdate {
        transfer: said.any_transfer().map(|transfer| Some(transfer).into()).or(recorded),
        by: said.by.clone().or(ending.map(|ending| ending.by)),
        outcome: Some(outcome(&old, &new)),
        ..LockUpdate { before, after, acquired: new.acquired, verb, ..LockUpdate::default() }
    })
}

/// What a record still has from an earlier release is not this one's.
fn outcome(old: &Record, new: &Record) -> Outcome {
    let Some(left) = new.outcome.as_ref().filter(|left| old.outcome.as_ref() != Some(left)) else {
        return Outcome::default();
    };
    // Times are whole seconds, so only its commit tells a quick retry from the try before.
    let tip = |record: &Record| Some(record.finish()?.versions.last()?.tip);
    let is_set_now =
        tip(old) != tip(new) || old.outcome.as_ref().is_none_or(|old| (old.at, &old.status) != (left.at, &left.status));
    let outcome = match &left.finish {
        _ if !is_set_now && left.blocker.is_none() => Outcome::default(),
        Some(finish) => Outcome { on_branch: !finish.versions.is_empty(), ..Outcome::leaving(Status::Done) },
        None => Outcome::leaving(left.status.clone()),
    };
    Outcome { blocker: left.blocker.clone(), ..outcome }
}

fn claim_changes(now: Time, said: &LockMessage, old: &[Claim], new: &[Claim]) -> Vec<(Subject, LockUpdate)> {
    let key = |claim: &Claim| (claim.pattern.clone(), claim.lock.holder.clone());
    let verbs: FxHashMap<_, Verb> =
        said.claims.iter().map(|step| ((step.pattern.as_str(), step.lock.as_ref()), step.verb)).collect();
    let verb_of = |claim: &Claim, lock: Option<&Lock>| verbs.get(&(claim.pattern.as_str(), lock)).copied();
    let kept: FxHashSet<_> = new.iter().map(key).collect();
    let unbroken = || old.iter().filter(|claim| claim.overridden.is_none());
    let earlier: FxHashMap<_, &Claim> = unbroken().map(|claim| (key(claim), claim)).collect();
    // Claims that expired long ago are dropped in passing, which is no event.
    let mut gone: Vec<&Claim> = unbroken().filter(|claim| !kept.contains(&key(claim))).collect();
    gone.retain(|claim| claim.lock.is_live(now) || verb_of(claim, None).is_some());
    let is_handoff = said.any_transfer() == Some(&Transfer::Handoff);
    let mut handed: FxHashMap<&Pattern, &Claim> = gone.iter().map(|claim| (&claim.pattern, *claim)).collect();
    let change = |claim: &Claim, before: Option<&Claim>, after: Option<&Claim>| {
        let [before, after] = [before, after].map(|side| side.map(|claim| claim.lock.clone()));
        let (by, broken) = claim.overridden.clone().map(|(by, reason)| (by, How::Override { reason })).unzip();
        let change = LockUpdate {
            verb: verb_of(claim, after.as_ref()),
            intent: Some(claim.intent.clone()).filter(|intent| !intent.is_empty()),
            transfer: broken.or(said.any_transfer().map(|transfer| Some(transfer).into())),
            by: by.or(said.by.clone()),
            ..LockUpdate { before, after, ..LockUpdate::default() }
        };
        (Subject::Claim(claim.pattern.clone(), claim.reach), change)
    };
    let (mut ended, mut made) = (Vec::new(), Vec::new());
    for claim in new {
        let before = earlier.get(&key(claim)).copied();
        let is_named = verbs.contains_key(&(claim.pattern.as_str(), Some(&claim.lock)));
        match before {
            _ if claim.overridden.is_some() => ended.extend(before.map(|_| change(claim, before, None))),
            _ if is_handoff && is_named => made.push(change(claim, handed.remove(&claim.pattern), Some(claim))),
            Some(before) if before.lock == claim.lock && !is_named => {}
            _ => made.push(change(claim, before, Some(claim))),
        }
    }
    gone.retain(|claim| handed.contains_key(&claim.pattern));
    ended.extend(gone.iter().map(|claim| change(claim, Some(claim), None)));
    ended.into_iter().chain(made).collect()
}
