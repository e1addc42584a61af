//! What a snapshot is made from.

use crate::git::{Id, Repo, Trunk};
use crate::store::ledger::Ledger;
use crate::store::settings::{Protocol, Settings, check_team_remote};
use crate::system::clock;
use crate::values::pattern::Pattern;
use crate::values::{Error, Holder, Lock, Result, Span, Time};

/// The settings, the trunk and the ledger at one moment.
pub struct View<'a> {
    pub settings: Settings,
    pub remote: Option<String>,
    pub trunk: Option<Trunk>,
    pub ledger: Ledger<'a>,
    pub now: Time,
    /// Why nothing may be written, if the last fetch found that the remote has lost the ledger or its newest part.
    pub loss: Option<Error>,
}

impl<'a> View<'a> {
    /// What this clone last fetched.
    pub fn last_known(repo: &'a Repo) -> Result<Self> {
        let settings = Settings::load(repo)?;
        View::of(repo, Ledger::last_known(repo, &settings)?, settings)
    }

    pub fn of(repo: &'a Repo, ledger: Ledger<'a>, mut settings: Settings) -> Result<Self> {
        let (remote, trunk) = (settings.find_remote(repo)?, settings.find_trunk(repo)?);
        // A task file may have been renamed there or here, and the other side has yet to hear of it.
        if let (Some(trunk), Ok(top)) = (&trunk, repo.top())
            && let Ok(theirs) = Settings::at(repo, trunk.tip)
        {
            let is_absent = |pattern: &Pattern| {
                !top.join(pattern.as_str().split(['*', '?', '[', '{']).next().unwrap_or_default()).exists()
            };
            let renamed: Vec<_> =
                theirs.backlog.into_iter().filter(|each| !settings.backlog.contains(each) && is_absent(each)).collect();
            settings.backlog.extend(renamed);
        }
        Ok(View { ledger, settings, remote, trunk, now: clock::now()?, loss: None })
    }

    pub fn trunk_tip(&self) -> Option<Id> {
        self.trunk.as_ref().map(|trunk| trunk.tip)
    }

    /// The commit that everything is weighed against: the trunk or, without one, HEAD.
    pub fn base(&self, repo: &Repo) -> Result<Option<Id>> {
        if self.trunk.is_some() { Ok(self.trunk_tip()) } else { repo.head() }
    }

    /// The trunk, for a command that pushes to it. A local branch will not do, since it may have unpushed work.
    pub fn pushed_trunk(&self) -> Result<&Trunk> {
        self.trunk.as_ref().filter(|trunk| trunk.reference.is_remote()).ok_or_else(|| match self.remote {
            Some(_) => Error::input("the remote has no trunk to push to")
                .hint("Push your main branch, or set `trunk` in .backlock.toml to the remote's."),
            None => Error::input("this repository has no remote to push to")
                .hint("With no server, a bare repository in a folder will do as the remote."),
        })
    }

    /// The `--base` branch, if `trunk` is that.
    pub fn base_branch(&self, repo: &Repo) -> Option<&str> {
        self.trunk.as_ref().map(|trunk| trunk.branch.as_str()).filter(|name| repo.base() == Some(name))
    }

    pub fn is_shared(&self) -> bool {
        self.settings.protocol == Protocol::SharedRef
    }

    /// Fails unless the remote is known to be the team's.
    pub fn check_remote(&self, repo: &Repo) -> Result<()> {
        self.remote.as_deref().map_or(Ok(()), |remote| check_team_remote(repo, remote))
    }

    /// A lock that lasts from now for `asked`, or else for `usual`.
    pub fn lock_for(&self, holder: &Holder, asked: Option<Span>, usual: Span) -> Result<Lock> {
        let (ttl, most) = (asked.unwrap_or(usual), self.settings.max_ttl);
        if ttl.seconds() <= 0 || ttl > most {
            return Err(Error::usage(format!("--ttl must be between 1s and {most}, this repository's max-ttl"))
                .hint("For longer work, run `backlock refresh` as you go."));
        }
        Ok(Lock { holder: holder.clone(), expires: (self.now + ttl).rounded_up() })
    }
}
