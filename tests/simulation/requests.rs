//! What becomes of a branch on the host: it is mended, it lands in one of four ways, or it is closed unmerged.

use crate::episode::{Episode, Sabotage};
use crate::world::Repo;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Button {
    FastForward,
    Merge,
    /// With the messages of all the commits.
    Squash,
    SquashToTitle,
}

impl Episode<'_> {
    /// Somebody mends a holder's branch, and the holder pulls. Says whether the host can merge it now.
    pub fn mend(&mut self, who: usize) -> bool {
        self.publish(who);
        let (mender, branch) = (self.rng.usize(..self.holders.len()), self.holders[who].branch.clone());
        let outcome = self.run(mender, &format!("mend {branch} --push"));
        let repo = self.turn_of(who);
        if repo.head() != self.team.remote.git(&format!("rev-parse {branch}")) {
            self.record("branch mended", &branch);
            repo.git(&format!("pull -q --ff-only origin {branch}"));
            self.holders[who].text.extend(self.promises.trunk_text.iter().cloned());
        }
        outcome.succeeded()
    }

    /// Puts a holder's branch on the trunk, and gives them a new one. The old one may stay.
    pub fn land(&mut self, who: usize) {
        let buttons = [Button::FastForward, Button::Merge, Button::Squash, Button::SquashToTitle];
        let button = self.rng.choice(buttons).unwrap();
        if button == Button::FastForward || self.rng.bool() || !self.mend(who) {
            self.merge(who);
        }
        let old = self.holders[who].branch.clone();
        let closed = (self.rng.u8(..5) == 0).then(|| self.some_item(who));
        let mut title = format!("Land {old}");
        if let Some(id) = closed.as_ref().filter(|_| self.sabotage != Some(Sabotage::ClosingLost)) {
            if button == Button::SquashToTitle {
                title = format!("Closes {id}");
            } else {
                self.turn_of(who).try_commit(&format!("Tidy up\n\nCloses {id}")).ok();
                self.publish(who);
            }
        }
        self.press(button, &old, title);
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

    /// As on a host, no merge driver and no hook runs.
    fn press(&self, button: Button, branch: &str, mut message: String) {
        let remote = self.team.remote.at(&self.time_at(self.minute));
        let mut tip = branch.to_owned();
        if button != Button::FastForward {
            let tree = remote.try_git(&format!("merge-tree --write-tree main {branch}"));
            tree.expect(tree.succeeded(), "the merge button to work");
            if button == Button::Squash {
                message += &format!("\n\n{}", remote.git(&format!("log --reverse '--format=* %B' main..{branch}")));
            }
            let second = if button == Button::Merge { format!("-p {branch}") } else { String::new() };
            let commit = remote.cmd(&format!("git commit-tree {} -p main {second} -m", tree.stdout.trim()));
            tip = commit.arg(message).run().ok().stdout.trim().to_owned();
        }
        remote.git(&format!("update-ref refs/heads/main {tip}"));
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
        (holder.branch, holder.text) = (format!("work{}", self.step), self.promises.trunk_text.clone());
        holder.carried = Default::default();
        repo.git("fetch -q origin");
        repo.git(&format!("switch -q --no-track -c {} origin/main", holder.branch));
        repo
    }
}
