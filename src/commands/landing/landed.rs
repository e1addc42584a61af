//! Looking for work that landed before anyone said `done`.

use crate::model::ItemState;
use crate::model::trunk::Effect;
use crate::observe::{PastHold, Snapshot, Tracker};
use crate::values::{Error, Id, Result, short};

pub struct Landed {
    /// The work's last commit, as the trunk has it.
    pub commit: Id,
    /// False if all that ties it to the item is that it was made in this worktree during a hold.
    pub is_from_its_branch: bool,
}

/// `tips` are those of the branches that are tied to the item. Fails if the work has been reverted.
pub fn landed(snapshot: &Snapshot, state: &ItemState, tips: &[Id]) -> Result<Option<Landed>> {
    let (repo, view, tracker) = (snapshot.history.repo, snapshot.view, Tracker::new(snapshot, state)?);
    let present = state.locks.first().map(|held| snapshot.as_past(state, held, view.now + view.settings.max_ttl));
    for PastHold { traces, .. } in present.transpose()?.into_iter().chain(snapshot.past_holds(state)?) {
        let branch = traces.branch.as_deref().filter(|name| *name != snapshot.history.trunk_name());
        let (local, merge) = match branch {
            Some(name) => (repo.resolve(&format!("refs/heads/{name}"))?, snapshot.merge_of(name, &traces)?),
            None => (None, None),
        };
        let tied = Vec::from_iter(tips.iter().copied().chain(merge));
        for tip in tracker.last_commit_here(&traces)?.into_iter().chain(tied.iter().copied()) {
            let Some((commit, event)) = snapshot.landed_during(&traces, tip)? else { continue };
            if event.effect == Effect::Reverts {
                let (id, revert) = (&state.id, short(event.arrival.commit));
                let hint =
                    format!("Commit it anew. If {id} is done without it: `backlock set {} --status done`.", id.typed());
                return Err(Error::input(format!("the work for {id} has landed, but {revert} reverts it")).hint(hint));
            }
            let mut is_from_its_branch = false;
            for own in tied.iter().copied().chain(local) {
                is_from_its_branch |= repo.is_ancestor(tip, own)?;
            }
            return Ok(Some(Landed { commit, is_from_its_branch }));
        }
    }
    Ok(None)
}
