//! The clone's list of MCP sessions, by which an agent that restarts gets its holder back. A session runs for as long as
//! its server has the OS lock on its file, which dies with the process.

use std::cmp::Reverse;
use std::fs::File;
use std::time::SystemTime;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{ITEM_VARIABLE, Identity, Source, checkout, random_tag};
use crate::git::Repo;
use crate::system::files;
use crate::values::{Error, Holder, Result};

/// Beyond so many, the oldest that have stopped and hold nothing are forgotten.
const MOST_RECORDS: usize = 200;

/// One run of a server. A later one is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServerId(SystemTime, u32);

impl ServerId {
    pub fn of_this_process() -> Self {
        ServerId(SystemTime::now(), std::process::id())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// What the agent passes to the tools.
    pub id: String,
    pub holder: Holder,
    /// The folder that it last worked in.
    pub folder: Utf8PathBuf,
    /// What it joined as. `None` if it is the given holder itself.
    name: Option<String>,
    /// The holder that its server was given.
    given: Option<Holder>,
    /// The tags of the worktree where it joined, and of the one that it last worked in.
    checkouts: [String; 2],
    server: ServerId,
}

/// A session that no other server can take up until this is dropped.
pub struct Running {
    pub record: Record,
    _locked: File,
}

/// What a server knows of a session that is to start.
pub struct Arrival<'a> {
    pub server: ServerId,
    pub given: Option<&'a Identity>,
    /// Those who have a lock or a claim.
    pub holding: &'a [Holder],
}

impl Arrival<'_> {
    /// Takes up a session that has stopped and had this name in this worktree, or else makes one. An agent that has
    /// only been told its holder may give that as its name.
    pub fn join(&self, repo: &Repo, typed: &str) -> Result<Running> {
        let (here, given) = (checkout(repo)?, self.given.map(|given| given.holder.clone()));
        let name = Holder::from_words(&[&format!("{typed:.40}")]).to_string();
        let record = |holder: Holder, name: Option<String>| Record {
            id: format!("s{}", random_tag()),
            holder,
            folder: repo.start().to_owned(),
            name,
            given: given.clone(),
            checkouts: [here.clone(), here.clone()],
            server: self.server,
        };
        let starter = self.given.cloned().map_or_else(|| Identity::of(repo, None), Ok)?;
        // A name in the environment reaches every session that its owner starts. The flag, and the name that `run` holds a
        // lock under, are meant for one.
        let is_meant_for_one = starter.source == Source::Flag
            || (starter.source == Source::Environment && std::env::var_os(ITEM_VARIABLE).is_some());
        edit(repo, |all| {
            let earlier = all.iter().filter(|each| each.given == given && each.checkouts.contains(&here));
            let is_in_use =
                all.iter().any(|each| each.holder == starter.holder && matches!(start(repo, each), Ok(None)));
            let is_namesake = |each: &&Record| each.name.as_ref() == Some(&name) || each.holder.as_str() == typed;
            let mut candidates: Vec<Record> = earlier.clone().filter(is_namesake).cloned().collect();
            // Of one server's sessions, the one that joined first is likely to be back first.
            candidates.sort_by_key(|each| Reverse((self.holding.contains(&each.holder), each.server)));
            if is_meant_for_one && !is_in_use {
                let itself = earlier.rev().find(|each| each.name.is_none()).cloned();
                candidates.insert(0, itself.unwrap_or_else(|| record(starter.holder.clone(), None)));
            }
            for each in &candidates {
                if let Some(running) = start(repo, each)? {
                    return Ok(self.enter(repo, all, running));
                }
            }
            let fresh = start(repo, &record(starter.offspring(&[&name, &random_tag()])?, Some(name.clone())))?;
            let fresh = fresh.ok_or_else(|| Error::input("no session could be started").hint("Call `join` again."))?;
            Ok(self.enter(repo, all, fresh))
        })
    }

    /// Takes up the session of an agent that has outlived its server.
    pub fn resume(&self, repo: &Repo, id: &str) -> Result<Running> {
        let failure = |why: &str| {
            Error::usage(format!("the session `{id}` {why}"))
                .hint("Call `join`, and pass the `session` that it returns.")
        };
        edit(repo, |all| {
            let record = all.iter().find(|each| each.id == id);
            let running = start(repo, record.ok_or_else(|| failure("is not known in this clone"))?)?;
            Ok(self.enter(repo, all, running.ok_or_else(|| failure("belongs to another server, which still runs"))?))
        })
    }

    fn enter(&self, repo: &Repo, all: &mut Vec<Record>, mut running: Running) -> Running {
        all.retain(|each| each.id != running.record.id);
        let mut surplus = (all.len() + 1).saturating_sub(MOST_RECORDS);
        all.retain(|each| {
            let has_stopped = !lock_path(repo, each).exists() || matches!(start(repo, each), Ok(Some(_)));
            if has_stopped {
                // An empty file that stays does no harm.
                std::fs::remove_file(lock_path(repo, each)).ok();
            }
            let goes = surplus > 0 && has_stopped && !self.holding.contains(&each.holder);
            surplus -= usize::from(goes);
            !goes
        });
        running.record.server = self.server;
        all.push(running.record.clone());
        running
    }
}

/// Notes that the session works in this folder from now on.
pub fn note_move(repo: &Repo, id: &str) -> Result<()> {
    let here = checkout(repo)?;
    edit(repo, |all| {
        if let Some(record) = all.iter_mut().find(|each| each.id == id) {
            (record.folder, record.checkouts[1]) = (repo.start().to_owned(), here);
        }
        Ok(())
    })
}

/// Whether a later server has taken up the holder.
pub fn is_resumed(repo: &Repo, holder: &Holder, server: ServerId) -> Result<bool> {
    Ok(read(repo)?.iter().rfind(|each| each.holder == *holder).is_some_and(|each| each.server != server))
}

/// The holders of the sessions whose servers were given this one.
pub(super) fn started_by(repo: &Repo, holder: &Holder) -> Result<Vec<Holder>> {
    Ok(read(repo)?.into_iter().filter(|each| each.given.as_ref() == Some(holder)).map(|each| each.holder).collect())
}

/// `None` if it runs already.
fn start(repo: &Repo, record: &Record) -> Result<Option<Running>> {
    Ok(files::try_lock(&lock_path(repo, record))?.map(|file| Running { record: record.clone(), _locked: file }))
}

fn lock_path(repo: &Repo, record: &Record) -> Utf8PathBuf {
    place(repo, &format!("{}.running", record.id))
}

fn place(repo: &Repo, name: &str) -> Utf8PathBuf {
    repo.common_dir().join("backlock/sessions").join(name)
}

/// In the order in which they last joined.
fn read(repo: &Repo) -> Result<Vec<Record>> {
    let text = files::read_text(&place(repo, "list.jsonl"))?.unwrap_or_default();
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

fn edit<T>(repo: &Repo, change: impl FnOnce(&mut Vec<Record>) -> Result<T>) -> Result<T> {
    let _turn = files::take_turn(&place(repo, "queue"), "this clone's list of sessions")?;
    let mut all = read(repo)?;
    let answer = change(&mut all)?;
    let lines: String = all.iter().map(|record| crate::values::text::json(record) + "\n").collect();
    files::write(&place(repo, "list.jsonl"), lines.as_bytes())?;
    Ok(answer)
}
