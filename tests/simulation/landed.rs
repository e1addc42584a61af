//! Which work has landed and which has not, as the simulation knows it, and the checks that backlock knows the same.

use std::collections::{BTreeMap, BTreeSet};

use crate::backlog::field;
use crate::episode::Episode;
use crate::team::Protocol;

/// What lands, or is lost, with a holder's present branch.
#[derive(Default)]
pub struct Carried {
    /// The items that `done` was run for, and whether that stands: it succeeded, and nobody has chosen a Status since.
    pub finished: BTreeMap<String, bool>,
    /// The items that a command here gave a Status, and those that one released with none.
    pub chosen: BTreeSet<String>,
    pub released: BTreeSet<String>,
    pub released_as_done: BTreeSet<String>,
    /// The locks that commands here gave out, each as its item and holder.
    pub grants: BTreeSet<(String, usize)>,
}

impl Episode<'_> {
    pub fn check_is_not_landed(&self, id: &str, how: &str) {
        assert!(!self.promises.landed.contains(id), "landed work offered: {id} is {how}");
    }

    /// Only a landing, or a release that says so, makes an item done.
    pub fn check_done_is_earned(&self, id: &str, status: &str) {
        let is_earned = self.promises.maybe_set.contains(&(id.to_owned(), status.to_owned()));
        assert!(status != "done" || is_earned, "work that never landed is done: {id}");
    }

    pub fn said_done(&mut self, who: usize, id: &str, is_certain: bool) {
        self.promises.maybe_set.insert((id.to_owned(), "under-review".to_owned()));
        if !self.promises.landed.contains(id) {
            // The item waits for this work now, whatever was said of it before.
            self.promises.done.remove(id);
            self.doubt_finishes(id);
        }
        self.holders[who].carried.finished.insert(id.to_owned(), is_certain);
        self.overtake_early(who, id);
    }

    /// Somebody has chosen a Status on purpose, and that outweighs all that came before.
    pub fn status_chosen(&mut self, id: &str, status: &str) {
        self.promises.maybe_set.insert((id.to_owned(), status.to_owned()));
        self.promises.done.remove(id);
        self.promises.landed.remove(id);
        self.withdraw_finishes(id);
    }

    /// The ledger then forgets the `done`. What that wrote into a branch's file is from now on an edit like any other.
    pub fn withdraw_finishes(&mut self, id: &str) {
        let is_in_a_file = self.holders.iter().any(|holder| holder.carried.finished.contains_key(id));
        if is_in_a_file && self.team.protocol == Protocol::Shared && !self.only_sync_writes {
            self.promises.maybe_set.insert((id.to_owned(), "done".to_owned()));
        }
        self.doubt_finishes(id);
    }

    fn doubt_finishes(&mut self, id: &str) {
        let finishes = self.holders.iter_mut().filter_map(|holder| holder.carried.finished.get_mut(id));
        finishes.for_each(|stands| *stands = false);
    }

    /// Returns the items whose work is known to have landed with the branch.
    pub fn branch_landed(&mut self, who: usize, closed: Option<String>, keeps_messages: bool) -> Vec<String> {
        let (promises, holder) = (&mut self.promises, &self.holders[who]);
        promises.trunk_text.extend(holder.text.iter().cloned());
        // A Status that the trunk sets after a `Closes` stands. With no message, a release looks like such an edit.
        let released = holder.carried.released.iter().filter(|_| !keeps_messages);
        for id in holder.carried.chosen.iter().chain(released).filter(|id| promises.closed_by_commit.contains(*id)) {
            promises.landed.remove(id);
            promises.done.remove(id);
        }
        promises.closed_by_commit.extend(closed.clone());
        // With no ledger and no message, only the file can tell, and a reviewer's lock has put `under-review` there.
        let (text, only_files_tell) =
            (holder.repo.backlogs(), self.team.protocol == Protocol::Branch && !keeps_messages);
        let is_told = |id: &str| !only_files_tell || field(&text, id, "Status") != "under-review";
        let finished = holder.carried.finished.iter().map(|(id, stands)| (id.clone(), *stands && is_told(id)));
        let mut landed = Vec::new();
        for (id, stands) in finished.chain(closed.map(|id| (id, true))) {
            promises.maybe_set.insert((id.clone(), "done".to_owned()));
            landed.extend(stands.then_some(id));
        }
        // Whoever holds it meanwhile, as a reviewer may, has no more work to do.
        promises.grants.retain(|(id, _), _| !landed.contains(id));
        promises.landed.extend(landed.iter().cloned());
        promises.done.extend(landed.iter().cloned());
        landed
    }

    /// Items that only the branch had go with it. Under `branch`, so does all that its lock commits said.
    pub fn branch_abandoned(&mut self, who: usize) {
        let (trunk, own) = (self.trunk_backlogs(), self.holders[who].repo.backlogs());
        let is_gone = |id: &str| own.contains(&format!("### {id}")) && !trunk.contains(&format!("### {id}"));
        let (promises, carried) = (&mut self.promises, &self.holders[who].carried);
        promises.grants.retain(|(id, _), _| !is_gone(id));
        promises.done.retain(|id| !is_gone(id));
        if self.team.protocol == Protocol::Branch {
            promises.grants.retain(|grant, _| !carried.grants.contains(grant));
            promises.done.retain(|id| !carried.released_as_done.contains(id) || promises.landed.contains(id));
        }
    }
}
