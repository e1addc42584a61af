//! Looking for work that landed before anyone said `done`.

use crate::model::ItemState;
use crate::model::trunk::Effect;
use crate::observe::{PastHold, Snapshot, Traces, Tracker, ids_in, work};
use crate::values::{Error, Holder, Id, Result, short};

/// The last commit, as the trunk has it, of the latest work that has landed. `tips` are those of the branches that are
/// tied to the item. Fails if all of that work has been reverted.
pub fn landed(snapshot: &Snapshot, state: &ItemState, holds: &[PastHold], tips: &[Id]) -> Result<Option<Id>> {
    let noted = state.record.as_ref().and_then(|record| record.unpushed()?.work.clone());
    for PastHold { traces, end } in holds {
        let (mut works, mut revert) = (Vec::from_iter(noted.clone()), None);
        for tip in tips.iter().copied().chain(commits_of(snapshot, state, &end.lock.holder, traces)?) {
            works.push(work::ending_in(snapshot.history.repo, tip)?);
        }
        for work in &works {
            match snapshot.landed_during(traces, work)? {
                Some((_, event)) if event.effect == Effect::Reverts => revert = Some(short(event.arrival.commit)),
                Some((commit, _)) => return Ok(Some(commit)),
                None => {}
            }
        }
        if let (Some(revert), id) = (revert, &state.id) {
            let hint =
                format!("Commit it anew. If {id} is done without it: `backlock set {} --status done`.", id.typed());
            return Err(Error::input(format!("the work for {id} has landed, but {revert} reverts it")).hint(hint));
        }
    }
    Ok(None)
}

/// The commits that may be a hold's work, the likeliest first: the merge of a branch that is named after the item,
/// those made here on the hold's branch, that branch's merge, and the others that were made here. Those last say
/// nothing if the holder has another item too.
fn commits_of(snapshot: &Snapshot, state: &ItemState, holder: &Holder, hold: &Traces) -> Result<Vec<Id>> {
    let names_it = |branch: &str| ids_in(branch).contains(&state.id);
    let (repo, mut found) = (snapshot.history.repo, Vec::from_iter(snapshot.merge_of(names_it, hold)?));
    let made_here = Tracker::new(snapshot, state)?.commits_made_here(hold)?;
    if let Some(name) = hold.branch.as_deref().filter(|name| *name != snapshot.history.trunk_name()) {
        if let Some(tip) = repo.resolve(&format!("refs/heads/{name}"))? {
            for commit in &made_here {
                found.extend(repo.is_ancestor(*commit, tip)?.then_some(*commit));
            }
        }
        found.extend(snapshot.merge_of(|merged| merged == name, hold)?);
    }
    let own = state.record.as_ref().map(|record| &record.id);
    let records = snapshot.view.ledger.records()?;
    if records.iter().all(|record| {
        Some(&record.id) == own || record.lock.live(snapshot.view.now).is_none_or(|lock| lock.holder != *holder)
    }) {
        found.extend(made_here);
    }
    Ok(found)
}
