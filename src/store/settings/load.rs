//! Where settings come from: the working tree, a commit, and the trunk's choice of protocol.

use serde::Deserialize;

use super::{FILE, Protocol, Settings, WriteBack};
use crate::git::{Id, Repo};
use crate::values::{Error, Kind, Result};

impl Settings {
    /// The settings in force in this checkout. Once the fetched trunk has chosen the shared ref, that choice binds
    /// older branches too.
    pub fn load(repo: &Repo) -> Result<Self> {
        Settings::of_checkout(repo)?.bound_by_trunk(repo)
    }

    pub fn bound_by_trunk(mut self, repo: &Repo) -> Result<Self> {
        let trunk = self.find_trunk(repo)?.map(|trunk| trunk.tip);
        trunk.into_iter().try_for_each(|trunk| self.follow(repo, trunk))?;
        self.with_scopes(repo, trunk.into_iter().chain(repo.head()?))
    }

    /// What the checkout's own file says. A bare repository has only its HEAD.
    pub fn in_checkout(repo: &Repo) -> Result<Self> {
        Settings::of_checkout(repo)?.with_scopes(repo, repo.head()?)
    }

    fn of_checkout(repo: &Repo) -> Result<Self> {
        if repo.is_bare() {
            return repo.head()?.map_or(Ok(Settings::default()), |head| Settings::at(repo, head));
        }
        repo.read_file(FILE.into())?.map_or(Ok(Settings::default()), |bytes| Settings::parse(&bytes))
    }

    pub fn at(repo: &Repo, commit: Id) -> Result<Self> {
        match repo.blob_at(repo.commit(commit)?.tree, FILE.into())? {
            Some(blob) => Settings::parse(&repo.blob(blob, FILE.into())?)?.with_scopes(repo, [commit]),
            None => Ok(Settings::default()),
        }
    }

    /// Adopts the trunk's shared ref and its write-back, if it has one.
    pub fn follow(&mut self, repo: &Repo, trunk: Id) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Choice {
            protocol: Option<Protocol>,
            lock_ref: Option<super::LockRef>,
            write_back: Option<toml::Value>,
        }
        let Some(blob) = repo.blob_at(repo.commit(trunk)?.tree, FILE.into())? else { return Ok(()) };
        let bytes = repo.blob(blob, FILE.into())?;
        // Only these keys are read, so that a mistake elsewhere in the trunk's file cannot block the commit
        // that corrects it.
        match toml::from_str::<Choice>(&String::from_utf8_lossy(crate::values::text::without_bom(&bytes))) {
            Ok(Choice { protocol: Some(Protocol::SharedRef), lock_ref, write_back }) => {
                self.write_back = write_back.and_then(|value| WriteBack::deserialize(value).ok()).unwrap_or_default();
                self.protocol = Protocol::SharedRef;
                self.lock_ref = lock_ref.unwrap_or(Settings::default().lock_ref);
            }
            Ok(_) => {}
            Err(error) => {
                let message =
                    format!("the trunk's {FILE} cannot be read, so its protocol is unknown: {}", error.message());
                self.unknown_protocol =
                    Some(Error::new(Kind::Settings, message).hint(format!("Correct {FILE} on the trunk.")));
            }
        }
        Ok(())
    }
}
