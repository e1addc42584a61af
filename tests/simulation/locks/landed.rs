//! Which work has landed and which has not, as the simulation knows it, and the checks that backlock knows the same.

use super::promises::Promises;
use crate::backlog::field;
use crate::episode::Episode;
use crate::team::Protocol;

impl Episode<'_, Promises> {
    pub fn check_is_not_landed(&self, id: &str, how: &str) {
        assert!(!self.oracle.landed.contains(id), "landed work offered: {id} is {how}");
    }

    /// Only a landing, or a release that says so, makes an item done.
    pub fn check_done_is_earned(&self, id: &str, status: &str) {
        let is_earned = self.oracle.maybe_set.contains(&(id.to_owned(), status.to_owned()));
        assert!(status != "done" || is_earned, "work that never landed is done: {id}");
    }

    pub fn said_done(&mut self, who: usize, id: &str, is_certain: bool) {
        self.oracle.maybe_set.insert((id.to_owned(), "under-review".to_owned()));
        if !self.oracle.landed.contains(id) {
            // The item waits for this work now, whatever was said of it before.
            self.oracle.done.remove(id);
            self.doubt_finishes(id);
        }
        self.oracle.carried[who].finished.insert(id.to_owned(), is_certain);
        self.overtake_early(who, id);
    }

    /// Somebody has chosen a Status on purpose, and that outweighs all that came before.
    pub fn status_chosen(&mut self, id: &str, status: &str) {
        self.oracle.maybe_set.insert((id.to_owned(), status.to_owned()));
        self.oracle.done.remove(id);
        self.oracle.landed.remove(id);
        self.withdraw_finishes(id);
    }

    /// The ledger then forgets the `done`. What that wrote into a branch's file is from now on an edit like any other.
    pub fn withdraw_finishes(&mut self, id: &str) {
        let is_in_a_file = self.oracle.carried.iter().any(|each| each.finished.contains_key(id));
        if is_in_a_file && self.team.protocol == Protocol::Shared && !self.only_sync_writes {
            self.oracle.maybe_set.insert((id.to_owned(), "done".to_owned()));
        }
        self.doubt_finishes(id);
    }

    fn doubt_finishes(&mut self, id: &str) {
        let finishes = self.oracle.carried.iter_mut().filter_map(|each| each.finished.get_mut(id));
        finishes.for_each(|stands| *stands = false);
    }

    /// Returns the items whose work is known to have landed with the branch.
    pub fn branch_landed(&mut self, who: usize, closed: Option<String>, keeps_messages: bool) -> Vec<String> {
        let (promises, holder) = (&mut self.oracle, &self.holders[who]);
        let carried = std::mem::take(&mut promises.carried[who]);
        promises.trunk_text.extend(promises.text[who].iter().cloned());
        // A Status that the trunk sets after a `Closes` stands. With no message, a release looks like such an edit.
        let released = carried.released.iter().filter(|_| !keeps_messages);
        for id in carried.chosen.iter().chain(released).filter(|id| promises.closed_by_commit.contains(*id)) {
            promises.landed.remove(id);
            promises.done.remove(id);
        }
        promises.closed_by_commit.extend(closed.clone());
        // With no ledger and no message, only the file can tell, and a reviewer's lock has put `under-review` there.
        let (text, only_files_tell) =
            (holder.repo.backlogs(), self.team.protocol == Protocol::Branch && !keeps_messages);
        let is_told = |id: &str| !only_files_tell || field(&text, id, "Status") != "under-review";
        let finished = carried.finished.iter().map(|(id, stands)| (id.clone(), *stands && is_told(id)));
        let mut landed = Vec::new();
        for (id, stands) in finished.chain(closed.map(|id| (id, true))) {
            promises.maybe_set.insert((id.clone(), "done".to_owned()));
            // Whoever holds it meanwhile, as a reviewer may, has no more work to do.
            promises.grants.retain(|(item, _), _| *item != id);
            landed.extend(stands.then_some(id));
        }
        promises.landed.extend(landed.iter().cloned());
        promises.done.extend(landed.iter().cloned());
        landed
    }

    /// Items that only the branch had go with it. Under `branch`, so does all that its lock commits said.
    pub fn branch_abandoned(&mut self, who: usize) {
        let (trunk, own) = (self.trunk_backlogs(), self.holders[who].repo.backlogs());
        let is_gone = |id: &str| own.contains(&format!("### {id}")) && !trunk.contains(&format!("### {id}"));
        let (carried, promises) = (std::mem::take(&mut self.oracle.carried[who]), &mut self.oracle);
        promises.grants.retain(|(id, _), _| !is_gone(id));
        promises.done.retain(|id| !is_gone(id));
        if self.team.protocol == Protocol::Branch {
            promises.grants.retain(|grant, _| !carried.grants.contains(grant));
            promises.done.retain(|id| !carried.released_as_done.contains(id) || promises.landed.contains(id));
        }
    }
}
