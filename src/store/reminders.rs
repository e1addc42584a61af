//! A note of the locks that this clone has taken, so that a hook can warn of an expiry without reading any backlog.
//! It decides nothing, and a failure to keep it costs only a warning.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::system::files;
use crate::values::{Holder, ItemId, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub id: ItemId,
    pub holder: Holder,
    /// When it got this expiry.
    pub written: Time,
    pub expires: Time,
}

impl Held {
    /// Whether less than a quarter of its time is left.
    pub fn is_running_out(&self, now: Time) -> bool {
        (self.expires - now).seconds() * 4 < (self.expires - self.written).seconds()
    }
}

fn path(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("backlock/held.json")
}

pub fn read(repo: &Repo) -> Vec<Held> {
    files::read_json(&path(repo)).unwrap_or_default()
}

pub fn edit(repo: &Repo, change: impl FnOnce(&mut Vec<Held>)) {
    let before = read(repo);
    let mut after = before.clone();
    change(&mut after);
    if after != before {
        files::write_json(&path(repo), &after).ok();
    }
}
