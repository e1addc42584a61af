//! The branches of pull and merge requests: finding them, and moving many forward at once.

use rustc_hash::FxHashSet;

use super::trace::PrePush;
use super::{Id, Remote};
use crate::values::{Error, Kind, Result};

/// Where hosts keep the tip of each request: GitHub, Gitea and Forgejo; GitLab; Bitbucket Data Center.
const REQUEST_REFS: [&str; 3] = ["refs/pull/*/head", "refs/merge-requests/*/head", "refs/pull-requests/*/from"];
/// How many branches one push takes, which keeps its command line within what Windows allows.
const BATCH: usize = 64;

/// A branch, and a descendant of its tip that it is to move to.
pub struct Advance<'a> {
    pub branch: &'a str,
    pub from: Id,
    pub to: Id,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pushed {
    Accepted,
    /// The branch is no longer where it was.
    Overtaken,
    /// With the remote's words.
    Refused(String),
}

impl Remote<'_> {
    /// The tips of the remote's requests. Hosts keep those of closed ones too.
    pub fn request_tips(&self) -> Result<FxHashSet<Id>> {
        Ok(self.list(&[], &REQUEST_REFS)?.into_iter().collect())
    }

    /// What became of each, in order.
    pub fn advance(&self, advances: &[Advance]) -> Result<Vec<Pushed>> {
        let mut all = Vec::new();
        for batch in advances.chunks(BATCH) {
            let results = self.advance_together(batch)?;
            // A server's hook refuses a whole push for the sake of one protected branch.
            let is_shared = results.iter().filter(|each| matches!(each, Pushed::Refused(_))).count() > 1;
            for (advance, result) in batch.iter().zip(results) {
                match result {
                    Pushed::Refused(_) if is_shared => {
                        all.extend(self.advance_together(std::slice::from_ref(advance))?)
                    }
                    result => all.push(result),
                }
            }
        }
        Ok(all)
    }

    fn advance_together(&self, advances: &[Advance]) -> Result<Vec<Pushed>> {
        let (git, remote) = self.push_command(&format!("+refs/heads/*:refs/remotes/{}/*", self.name))?;
        // Each is a fast-forward. The lease only keeps a branch that was deleted or rewound meanwhile from coming back.
        let leases = advances.iter().map(|each| format!("--force-with-lease=refs/heads/{}:{}", each.branch, each.from));
        let spec = |each: &Advance| format!("{}:refs/heads/{}", each.to, each.branch);
        // A pre-push hook may be a file of whichever branch is checked out, and would test that branch.
        let options = ["--porcelain", "--no-verify", "--recurse-submodules=no"];
        let git = git.args(options).args(leases).args(["--", remote]).args(advances.iter().map(spec));
        let output = self.run(git, || {}, || PrePush::Idle)?;
        if output.succeeded() {
            return Ok(vec![Pushed::Accepted; advances.len()]);
        }
        let report = output.text();
        let results = advances.iter().map(|each| outcome(&report, &output.stderr, &spec(each)));
        if let Some(results) = results.collect() {
            return Ok(results);
        }
        // A push may land and its answer be lost.
        self.fetch(&[], &[], &|| {})?;
        let is_there = |each: &Advance| -> Result<bool> {
            let tip = self.repo.resolve(&format!("refs/remotes/{}/{}", self.name, each.branch))?;
            tip.map_or(Ok(false), |tip| self.repo.is_ancestor(each.to, tip))
        };
        let landed = advances.iter().map(is_there).collect::<Result<Vec<bool>>>()?;
        if !landed.contains(&true) {
            return Err(Error::new(Kind::Denied, format!("cannot push to {}:\n{}", self.name, output.stderr))
                .hint("Check that this clone may push there, then run the same command again."));
        }
        Ok(landed.into_iter().map(|is_there| if is_there { Pushed::Accepted } else { Pushed::Overtaken }).collect())
    }
}

/// Reads the line `FLAG<tab>REFSPEC<tab>SUMMARY` that `git push --porcelain` has for a ref.
fn outcome(report: &str, stderr: &str, refspec: &str) -> Option<Pushed> {
    let (flag, summary) = report.lines().find_map(|line| line.split_once(&format!("\t{refspec}\t")))?;
    let said = stderr.lines().filter_map(|line| line.strip_prefix("remote:")).map(str::trim);
    Some(match flag {
        "!" if summary.contains("stale info") => Pushed::Overtaken,
        "!" => Pushed::Refused(said.filter(|line| !line.is_empty()).chain([summary]).collect::<Vec<_>>().join("; ")),
        _ => Pushed::Accepted,
    })
}
