//! The ledger: the small text files on the lock ref. This module reads one commit of it and writes the next as an
//! object; it moves no ref and uses no network. `docs/reference/ledger.md` gives the format.

mod claim;
mod restore;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
pub use claim::{Claim, Claims};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::cache::Cache;
use super::settings::Settings;
use crate::git::{Id, Ref, Repo, Signature, TreeFile};
use crate::model::record::{Finish, Record, Waiting};
use crate::values::message::Message;
use crate::values::text::without_bom;
use crate::values::{Error, ItemId, Lock, LockValue, Result, Serial, Time};

const FORMAT_FILE: &str = "FORMAT";
const FORMAT_NAME: &str = "backlock-ledger";
const VERSION: u32 = 1;
const ITEMS: &str = "items";
pub const CLAIMS: &str = "claims";
const IDS: &str = "ids";
const WAITING: &str = "waiting";
const TURNS: &str = "landing";

/// Any name as one that every file system and every ref can have.
pub fn encoded(name: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(name, UNSAFE).to_string()
}

/// The folder of this clone's copies of the remote's refs.
pub const COPIES: &str = "refs/backlock/";
pub const FETCHED: &str = "refs/backlock/fetched/";

/// Where this clone keeps its copy of one of the remote's refs, or folders of refs. With no remote, and on the
/// server, the ref itself is the truth.
pub fn local_name(repo: &Repo, settings: &Settings, name: &str) -> String {
    let has_remote = !repo.is_bare() && !matches!(settings.find_remote(repo), Ok(None));
    if has_remote { name.replacen("refs/", COPIES, 1) } else { name.to_owned() }
}

/// Where a fetch puts the remote's lock ref. The clone's copy follows only if that loses nothing.
pub fn fetched_name(settings: &Settings) -> String {
    settings.lock_ref.as_str().replacen("refs/", FETCHED, 1)
}

pub fn is_ledger(repo: &Repo, commit: Id) -> bool {
    matches!(repo.commit(commit).and_then(|commit| repo.blob_at(commit.tree, FORMAT_FILE.into())), Ok(Some(_)))
}

/// Every branch, local and remote, but for a ledger that is kept on one.
pub fn work_branches(repo: &Repo, settings: &Settings) -> Result<Vec<Ref>> {
    let ledger = settings.lock_ref.as_str().strip_prefix("refs/heads/");
    Ok(repo.branches()?.into_iter().filter(|each| Some(each.branch_name()) != ledger).collect())
}

fn version(format: &str) -> Option<u32> {
    format.trim().strip_prefix(FORMAT_NAME)?.trim().parse().ok()
}

pub struct Ledger<'a> {
    repo: &'a Repo,
    /// `None` before the first lock or claim.
    pub tip: Option<Id>,
    tree: Id,
    /// An ID has several files if someone spelled it another way by hand.
    item_files: OnceCell<BTreeMap<ItemId, Vec<TreeFile>>>,
}

type Texts = Vec<(Utf8PathBuf, Option<String>)>;

/// What one commit changes.
#[derive(Clone, Debug, Default)]
pub struct Update {
    pub records: Vec<Record>,
    pub dropped: Vec<ItemId>,
    pub claims: Option<Claims>,
    pub reserved: Option<Serial>,
    pub waiting: Vec<Waiting>,
    /// The numbers of the waiting changes that go.
    pub settled: Vec<u64>,
    /// A branch, and who has the turn to land on it.
    pub turn: Option<(String, Option<Lock>)>,
}

impl Update {
    pub fn is_empty(&self) -> bool {
        let Update { records, dropped, claims: None, reserved: None, waiting, settled, turn: None } = self else {
            return false;
        };
        records.is_empty() && dropped.is_empty() && waiting.is_empty() && settled.is_empty()
    }
}

/// An item's record in two commits of the ledger.
#[derive(Default)]
pub struct RecordChange {
    pub before: Option<Record>,
    pub after: Option<Record>,
}

impl RecordChange {
    /// Whether the record goes, or its work is written over.
    pub fn drops(&self) -> bool {
        let [before, after] = [&self.before, &self.after].map(|record| record.as_ref().and_then(Record::finish));
        let first = |finish: &Finish| (finish.at, finish.versions.first().map(|work| work.tip));
        self.after.is_none() || (before.is_some() && before.map(first) != after.map(first))
    }
}

impl<'a> Ledger<'a> {
    /// The ledger as it was last fetched.
    pub fn last_known(repo: &'a Repo, settings: &Settings) -> Result<Self> {
        Ledger::at(repo, settings, repo.resolve(&local_name(repo, settings, settings.lock_ref.as_str()))?)
    }

    /// Refuses a commit that holds anything but a ledger of a known format.
    pub fn at(repo: &'a Repo, settings: &Settings, tip: Option<Id>) -> Result<Self> {
        let name = &settings.lock_ref;
        let foreign = || {
            Error::input(format!("{name} holds something other than a backlock ledger, so backlock leaves it alone"))
                .hint("Choose another ref with `lock-ref` in .backlock.toml.")
        };
        let ledger = Ledger { repo, tip, tree: repo.tree_of(tip).map_err(|_| foreign())?, item_files: OnceCell::new() };
        let format = ledger.text(FORMAT_FILE.into())?.unwrap_or_default();
        match version(&format) {
            _ if tip.is_none() => Ok(ledger),
            Some(VERSION) => Ok(ledger),
            Some(newer) if newer > VERSION => {
                let message = format!("{name} holds a ledger of format {newer}, newer than this backlock's {VERSION}");
                Err(Error::input(message).hint("Upgrade backlock."))
            }
            _ => Err(foreign()),
        }
    }

    fn text(&self, path: &Utf8Path) -> Result<Option<String>> {
        self.repo.blob_at(self.tree, path)?.map(|blob| self.blob_text(blob, path)).transpose()
    }

    fn blob_text(&self, blob: Id, path: &Utf8Path) -> Result<String> {
        Ok(without_bom(&self.repo.blob(blob, path)?).to_str_lossy().into_owned())
    }

    fn item_files(&self) -> Result<&BTreeMap<ItemId, Vec<TreeFile>>> {
        if let Some(known) = self.item_files.get() {
            return Ok(known);
        }
        let mut by_id: BTreeMap<ItemId, Vec<TreeFile>> = BTreeMap::new();
        for file in self.repo.files(self.tree, &|_| true)? {
            if let Some(id) = id_of(&file.path) {
                by_id.entry(id).or_default().push(file);
            }
        }
        Ok(self.item_files.get_or_init(|| by_id))
    }

    fn read_record(&self, blob: Id, path: &Utf8Path) -> Result<Option<Record>> {
        id_of(path).map(|id| Ok(Record::parse(id, &self.blob_text(blob, path)?))).transpose()
    }

    pub fn record(&self, id: &ItemId) -> Result<Option<Record>> {
        let mut records = Vec::new();
        for file in self.item_files()?.get(id).into_iter().flatten() {
            records.extend(self.read_record(file.blob, &file.path)?);
        }
        Ok(records.into_iter().max_by_key(|record| record.lock.held().map(|lock| lock.expires)))
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        self.ids()?.filter_map(|id| self.record(id).transpose()).collect()
    }

    /// The items that have a record, in order.
    pub fn ids(&self) -> Result<impl Iterator<Item = &ItemId>> {
        Ok(self.item_files()?.keys())
    }

    fn waiting_files(&self) -> Result<BTreeMap<u64, TreeFile>> {
        if !self.repo.is_folder_at(self.tree, WAITING.into())? {
            return Ok(BTreeMap::new());
        }
        let number =
            |file: &TreeFile| file.path.file_name()?.parse().ok().filter(|each| waiting_path(*each) == file.path);
        let files = self.repo.files(self.tree, &|path| path.starts_with(WAITING))?;
        Ok(files.into_iter().filter_map(|file| Some((number(&file)?, file))).collect())
    }

    fn last_waiting(&self) -> Result<u64> {
        Ok(self.waiting_files()?.into_keys().next_back().unwrap_or(0))
    }

    /// The changes that wait for `sync`, each with its number, the oldest first.
    pub fn waiting(&self, cache: &Cache) -> Result<Vec<(u64, Waiting)>> {
        // Hundreds of them take longer to read than the backlog, so their texts are kept by blob.
        let mut known: BTreeMap<String, String> = cache.recall(WAITING).unwrap_or_default();
        let (mut all, mut texts, mut read) = (Vec::new(), BTreeMap::new(), 0);
        for (number, TreeFile { blob, path }) in self.waiting_files()? {
            let kept = known.remove(&blob.to_string());
            read += usize::from(kept.is_none());
            let text = kept.map_or_else(|| self.blob_text(blob, &path), Ok)?;
            all.extend(Waiting::parse(&text).map(|change| (number, change)));
            texts.insert(blob.to_string(), text);
        }
        if read > 0 {
            cache.count(read);
            cache.keep(WAITING.into(), &texts);
        }
        Ok(all)
    }

    pub fn claims(&self) -> Result<Claims> {
        Ok(Claims::parse(&self.text(CLAIMS.into())?.unwrap_or_default()))
    }

    pub fn claims_covering(&self, paths: &[&Utf8Path]) -> Result<Vec<Claim>> {
        Ok(Claims::covering(&self.text(CLAIMS.into())?.unwrap_or_default(), paths, self.repo.case()))
    }

    /// Who has, or last had, the turn to land on a branch.
    pub fn turn(&self, branch: &str) -> Result<Option<Lock>> {
        Ok(self.text(&turn_path(branch))?.and_then(|text| LockValue::parse(text.trim()).held().cloned()))
    }

    /// The highest ID with this prefix that has been reserved.
    pub fn reserved(&self, prefix: &str) -> Result<Option<Serial>> {
        Ok(self.text(&ids_path(prefix))?.and_then(|text| ItemId::new(text.trim()).serial()))
    }

    /// The records that differ from an earlier commit's.
    pub fn records_changed_since(&self, earlier: &Ledger) -> Result<Vec<RecordChange>> {
        let files = self.repo.diff(earlier.tree, self.tree)?;
        let mut by_id: BTreeMap<ItemId, RecordChange> = BTreeMap::new();
        for (id, file) in files.iter().filter_map(|file| Some((id_of(&file.path)?, file))) {
            let read = |blob: Option<Id>| blob.map_or(Ok(None), |blob| self.read_record(blob, &file.path));
            let change = by_id.entry(id).or_default();
            change.before = change.before.take().or(read(file.before)?);
            change.after = change.after.take().or(read(file.after)?);
        }
        Ok(by_id.into_values().collect())
    }

    /// Each change of a record since then, the latest first.
    pub fn changes_since(&self, settings: &Settings, since: Time) -> Result<Vec<RecordChange>> {
        let mut changes = Vec::new();
        for commit in self.repo.newest_first(self.tip) {
            let commit = commit?;
            let (Some(parent), true) = (commit.parents.first(), commit.committed >= since) else { break };
            let at = |commit| Ledger::at(self.repo, settings, Some(commit));
            let (Ok(after), Ok(before)) = (at(commit.id), at(*parent)) else { break };
            changes.extend(after.records_changed_since(&before)?);
        }
        Ok(changes)
    }

    pub fn claims_changed_since(&self, earlier: &Ledger) -> Result<bool> {
        Ok(self.repo.blob_at(self.tree, CLAIMS.into())? != self.repo.blob_at(earlier.tree, CLAIMS.into())?)
    }

    /// Writes the commit that follows this one.
    pub fn commit(&self, update: &Update, message: Message, by: &Signature) -> Result<Id> {
        let mut texts = Texts::new();
        for id in update.records.iter().map(|record| &record.id).chain(&update.dropped) {
            texts.extend(self.item_files()?.get(id).into_iter().flatten().map(|file| (file.path.clone(), None)));
        }
        texts.extend(update.records.iter().map(|record| (item_path(&record.id), Some(record.to_string()))));
        texts.extend(update.claims.iter().map(|claims| (CLAIMS.into(), Some(claims.to_string()))));
        texts.extend(update.reserved.iter().map(|last| (ids_path(&last.prefix), Some(format!("{}\n", last.id())))));
        texts.extend(update.settled.iter().map(|number| (waiting_path(*number), None)));
        if let Some((branch, lease)) = &update.turn {
            texts.push((turn_path(branch), lease.as_ref().map(|lease| format!("{lease}\n"))));
        }
        if !update.waiting.is_empty() {
            let last = self.last_waiting()?;
            let numbered = update.waiting.iter().zip(1..).map(|(change, index)| (last.saturating_add(index), change));
            texts.extend(numbered.map(|(number, change)| (waiting_path(number), Some(change.to_string()))));
        }
        self.write(texts, None, message, by)
    }

    /// Writes these files, or removes them, in a commit that has `merged` as a second parent.
    fn write(&self, texts: Texts, merged: Option<Id>, mut message: Message, by: &Signature) -> Result<Id> {
        let format = self.tip.is_none().then(|| (FORMAT_FILE.into(), Some(format!("{FORMAT_NAME} {VERSION}\n"))));
        let mut edits = Vec::new();
        for (path, text) in format.into_iter().chain(texts) {
            edits.push((path, text.map(|text| self.repo.write_blob(text.as_bytes())).transpose()?));
        }
        // Racers who built the very same commit would all be told that their push succeeded.
        message.trailer("Nonce", &format!("{:032x}", fastrand::u128(..)));
        let parents = self.tip.into_iter().chain(merged);
        self.repo.write_commit(self.repo.edit_tree(self.tree, edits)?, parents, by, &message.text())
    }
}

pub fn item_path(id: &ItemId) -> Utf8PathBuf {
    format!("{ITEMS}/{}", encoded(id.as_str())).into()
}

fn id_of(path: &Utf8Path) -> Option<ItemId> {
    let name = path.as_str().strip_prefix(ITEMS)?.strip_prefix('/')?;
    Some(ItemId::new(&percent_decode_str(name).decode_utf8_lossy()))
}

fn waiting_path(number: u64) -> Utf8PathBuf {
    format!("{WAITING}/{number:06}").into()
}

fn turn_path(branch: &str) -> Utf8PathBuf {
    format!("{TURNS}/{}", encoded(branch)).into()
}

fn ids_path(prefix: &str) -> Utf8PathBuf {
    format!("{IDS}/{}", encoded(prefix)).into()
}
