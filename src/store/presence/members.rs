//! The sessions that run in this clone. Each notes its signs of life here, and whichever has the turn publishes them
//! all in one push. A session that has crashed notes nothing more, so its heartbeat ages while the others' go on.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::system::files;
use crate::values::{Holder, Result, Span, Time};

#[derive(Default, Serialize, Deserialize)]
pub struct LocalSessions {
    pub members: Vec<Member>,
    /// Who had the last turn, as it was then.
    last_turn: Option<(Holder, String, Time)>,
    /// Why the last heartbeat did not get through.
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub holder: Holder,
    pub checkout: String,
    /// Its last sign of life.
    pub at: Time,
    /// `None` while it is idle, and nothing is published of it.
    pub dirty: Option<Vec<Utf8PathBuf>>,
    /// When it began, if its claims are to be renewed.
    pub kept_since: Option<Time>,
}

fn path(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("backlock/roll.json")
}

impl LocalSessions {
    /// Only whoever has the clone's lock may write it back. A list that is lost fills again within one round.
    pub fn read(repo: &Repo) -> Result<LocalSessions> {
        files::read_json(&path(repo))
    }

    pub fn write(&self, repo: &Repo) -> Result<()> {
        files::write_json(&path(repo), self)
    }

    /// Also forgets those that have been silent for too long.
    pub fn sign_in(&mut self, member: Member, offline_after: Span) {
        self.sign_out(&member.holder, &member.checkout);
        self.members.retain(|each| member.at < each.at + offline_after);
        self.members.push(member);
    }

    pub fn sign_out(&mut self, holder: &Holder, checkout: &str) {
        self.members.retain(|each| each.holder != *holder || each.checkout != checkout);
    }

    /// The turn stays with one member, whose own timer sets the pace, until that one lets it pass.
    pub fn is_turn_of(&self, member: &Member, interval: Span) -> bool {
        self.last_turn.as_ref().is_none_or(|(holder, checkout, at)| {
            let is_recent = (*at..*at + interval).contains(&member.at);
            !is_recent || (holder, checkout) == (&member.holder, &member.checkout)
        })
    }

    pub fn give_turn_to(&mut self, member: &Member) {
        self.last_turn = Some((member.holder.clone(), member.checkout.clone(), member.at));
    }
}
