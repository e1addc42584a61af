//! What becomes of a branch on the host: it is mended, it lands in one of four ways, or it is closed unmerged.

use super::promises::Promises;
use crate::episode::{Episode, Sabotage};
use crate::host::Button;
use crate::world::Repo;

impl Episode<'_, Promises> {
    /// Somebody mends a holder's branch, and the holder pulls. Says whether the host can merge it now.
    pub fn mend(&mut self, who: usize) -> bool {
        self.publish(who);
        let (mender, branch) = (self.rng.usize(..self.holders.len()), self.holders[who].branch.clone());
        let outcome = self.run(mender, &format!("mend {branch} --push"));
        let repo = self.turn_of(who);
        if repo.head() != self.team.remote.git(&format!("rev-parse {branch}")) {
            self.record("branch mended", &branch);
            repo.git(&format!("pull -q --ff-only origin {branch}"));
            self.oracle.text[who].extend(self.oracle.trunk_text.iter().cloned());
        }
        outcome.succeeded()
    }

    /// Puts a holder's branch on the trunk, and gives them a new one. The old one may stay.
    pub fn land(&mut self, who: usize) {
        let button = self.rng.choice(Button::ALL).unwrap();
        if button == Button::FastForward || self.rng.bool() || !self.mend(who) {
            self.merge(who);
        }
        let old = self.holders[who].branch.clone();
        let closed =
            (self.rng.u8(..5) == 0 || self.sabotage == Some(Sabotage::ClosingLost)).then(|| self.some_item(who));
        let mut title = format!("Land {old}");
        if let Some(id) = closed.as_ref().filter(|_| self.sabotage != Some(Sabotage::ClosingLost)) {
            if button == Button::SquashToTitle {
                title = format!("Closes {id}");
            } else {
                self.turn_of(who).try_commit(&format!("Tidy up\n\nCloses {id}")).ok();
                self.publish(who);
            }
        }
        assert!(self.press(button, &old, title), "the merge button fails on {old}");
        self.record(&format!("landed by {button:?}"), &old);
        closed.iter().for_each(|id| self.record("closed by a commit", id));
        let landed = self.branch_landed(who, closed, button != Button::SquashToTitle);
        self.start_afresh(who);
        if self.rng.bool() {
            self.team.remote.git(&format!("branch -D {old}"));
            self.record("branch deleted", &old);
        }
        if let Some(id) = self.rng.choice(landed) {
            let asker = self.rng.usize(..self.holders.len());
            self.acquire_item(asker, &id);
        }
    }

    /// Closes a holder's request unmerged. The branch is deleted on the remote and in the clone.
    pub fn abandon(&mut self, who: usize) {
        self.publish(who);
        let old = self.holders[who].branch.clone();
        self.record("closed unmerged", &old);
        self.team.remote.git(&format!("branch -D {old}"));
        self.branch_abandoned(who);
        self.start_afresh(who).git(&format!("branch -D {old}"));
    }

    fn start_afresh(&mut self, who: usize) -> Repo {
        let repo = self.turn_of(who);
        let holder = &mut self.holders[who];
        holder.branch = format!("work{}", self.step);
        self.oracle.text[who] = self.oracle.trunk_text.clone();
        repo.git("fetch -q origin");
        repo.git(&format!("switch -q --no-track -c {} origin/main", holder.branch));
        repo
    }
}
