//! The second look of the `branch` protocol. Each racer pushes before it looks, so of any two at least one sees the
//! other, and only one that sees no rival succeeds.

use std::time::{Duration, Instant};

use super::branch::{BranchChange, Writer};
use super::work_branch::WorkBranch;
use crate::backlog::{Amendment, ItemId, StatusChange};
use crate::error::{Error, Kind, Result};
use crate::git::Push;
use crate::lock::message::{Message, Verb};
use crate::lock::{Holder, LockValue};
use crate::protocol::board::{Board, Scope};
use crate::protocol::{Reads, Session};

/// How long the racer that acquired first waits for the others to back off, so that not all of them do.
const GRACE: Duration = Duration::from_secs(5);

struct Rival {
    refusal: Error,
    holder: Holder,
    is_earlier: bool,
}

impl Session<'_> {
    pub(super) fn confirm(&self, change: &BranchChange) -> Result<()> {
        let ids: Vec<ItemId> = change.new_holds().map(|each| each.id().clone()).collect();
        if ids.is_empty() || change.remote.is_none() || change.plan.transfer.is_some() {
            return Ok(());
        }
        let start = Instant::now();
        loop {
            match self.find_rival(&ids).or_else(|_| self.find_rival(&ids)).map_err(unconfirmed)? {
                None => return Ok(()),
                Some(rival) if !rival.is_earlier && start.elapsed() < GRACE => {
                    std::thread::sleep(Duration::from_millis(100) + start.elapsed() / 3)
                }
                Some(rival) => {
                    if let Err(error) = self.withdraw(change, &rival.holder) {
                        self.warn(format!(
                            "your own lock commit could not be taken back; run `backlock release`: {error}"
                        ));
                    }
                    return Err(rival.refusal);
                }
            }
        }
    }

    /// The strongest live lock of someone else on any of the items.
    fn find_rival(&self, ids: &[ItemId]) -> Result<Option<Rival>> {
        let view = self.fetch(Reads::Backlog)?;
        let board = Board::load(self, &view, Scope::Only(ids))?;
        let rivals = ids.iter().filter_map(|id| board.own_row(id, &self.me.holder).ok()).filter_map(|row| {
            // No merge would settle a race between a task and its parent, so whoever sees one backs off.
            if let Some(refusal) = row.kin_refusal(&self.me.holder, view.now) {
                return Some(Rival { holder: refusal.holder.clone()?, refusal, is_earlier: true });
            }
            let held = row.live(view.now).find(|held| held.lock.holder != self.me.holder)?;
            let is_earlier = row.rival_of(&self.me.holder, view.now).is_some();
            Some(Rival { refusal: row.refusal(held, view.now), holder: held.lock.holder.clone(), is_earlier })
        });
        Ok(rivals.max_by_key(|rival| rival.is_earlier))
    }

    /// A pushed commit is never rewritten, since others may have fetched it: a release undoes it. A branch that was
    /// made for the lock is deleted.
    fn withdraw(&self, change: &BranchChange, winner: &Holder) -> Result<()> {
        let (Some(remote), branch) = (&change.remote, &change.branch) else { return Ok(()) };
        if !branch.is_checked_out {
            let (name, copy) =
                (format!("refs/heads/{}", branch.pushed_as), format!("refs/remotes/{remote}/{}", branch.pushed_as));
            let failure = self.with_remote(remote, |remote| {
                remote.push(&Push::Swap { name: &name, old: Some(change.commit), new: None, copy: &copy })
            })?;
            if failure.is_none() {
                return Ok(());
            }
        }
        let undo = self.publish(Reads::Backlog, |view| {
            let branch = match branch.is_checked_out {
                true => WorkBranch::current(self, view)?,
                false => WorkBranch { tip: change.commit, ..branch.clone() },
            };
            let mut message = Message::default();
            let mut amendments = Vec::new();
            for each in change.new_holds() {
                message.lock(Verb::Released, &each.name, None);
                let status = change
                    .branch
                    .version_of(each)
                    .map_or(StatusChange::Keep, |placed| StatusChange::Set(placed.entry.unit.status.clone()));
                amendments.push(Amendment { lock: Some(LockValue::Free), status, ..change.branch.amendment_of(each) });
            }
            message.withdrawn(winner);
            let commit =
                Writer { session: self, settings: &view.settings, by: self.signature(view), paths: &change.paths }
                    .commit(branch.tip, &amendments, &message)?;
            let undo = change.followed_by(branch, commit, amendments);
            Ok((Some(undo.proposal()), undo))
        })?;
        undo.settle(self)
    }
}

fn unconfirmed(mut error: Error) -> Error {
    if error.kind == Kind::Unreachable {
        error.message = format!(
            "the lock commit was pushed, but a race with another branch cannot be ruled out; {}",
            error.message
        );
        error.hint = Some("Treat nothing as granted. Run the same command again once the remote is back.".into());
    }
    error
}
