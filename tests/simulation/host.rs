//! What the host of the remote does: its merge buttons, its editor and the server hook.

use std::collections::BTreeMap;

use crate::episode::{Episode, SERVER_CLOCK};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Button {
    FastForward,
    Merge,
    /// With the messages of all the commits.
    Squash,
    SquashToTitle,
}

impl Button {
    pub const ALL: [Button; 4] = [Button::FastForward, Button::Merge, Button::Squash, Button::SquashToTitle];
}

impl<Oracle> Episode<'_, Oracle> {
    /// Installs the pre-receive hook, and gives it the true time in place of the pusher's.
    pub fn install_server(&mut self) {
        let remote = self.remote();
        remote.backlock("install --server").ok();
        let clock = self.team.world.path(SERVER_CLOCK);
        let hook = remote.read("hooks/pre-receive");
        remote.script("hooks/pre-receive", &format!("read BACKLOCK_NOW <{clock:?}; export BACKLOCK_NOW\n{hook}"));
        self.record("worlds with the server hook", "");
    }

    /// Lands a branch with no merge driver and no hook. False if it conflicts, or is behind for a fast-forward.
    pub fn press(&self, button: Button, branch: &str, mut message: String) -> bool {
        let (remote, trunk) = (self.team.remote.at(&self.time_at(self.minute)), &self.trunk);
        if button == Button::FastForward {
            let is_ahead = remote.try_git(&format!("merge-base --is-ancestor {trunk} {branch}")).succeeded();
            return is_ahead && remote.try_git(&format!("update-ref refs/heads/{trunk} {branch}")).ok().succeeded();
        }
        let tree = remote.try_git(&format!("merge-tree --write-tree {trunk} {branch}"));
        if !tree.succeeded() {
            return false;
        }
        if button == Button::Squash {
            message += &format!("\n\n{}", remote.git(&format!("log --reverse '--format=* %B' {trunk}..{branch}")));
        }
        let second = if button == Button::Merge { format!("-p {branch}") } else { String::new() };
        let commit = remote.cmd(&format!("git commit-tree {} -p {trunk} {second} -m", tree.stdout.trim()));
        remote.git(&format!("update-ref refs/heads/{trunk} {}", commit.arg(message).run().ok().stdout.trim()));
        true
    }

    /// Adds a commit to a ref of the remote, in which `folder` holds these files alone. No hook runs.
    pub fn commit_on_host(&self, reference: &str, message: &str, folder: &str, files: BTreeMap<String, String>) {
        let seconds = crate::episode::start().timestamp() + self.minute * 60;
        let mut stream = format!(
            "commit {reference}\ncommitter Tester <tester@example.invalid> {seconds} +0000\n\
             data {}\n{message}\nfrom {reference}^0\nD {folder}\n",
            message.len()
        );
        for (path, text) in files {
            stream += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        }
        self.team.remote.cmd("git fast-import --quiet").stdin(stream).run().ok();
    }
}
