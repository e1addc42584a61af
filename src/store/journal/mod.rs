//! The `.agents/` lock journal, which tools without backlock use. It is read and appended to under an OS file lock,
//! and never rewritten.

pub mod entries;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::Duration;

use camino::Utf8Path;
pub use entries::JournalLine;
use same_file::Handle;
use serde::Serialize;

use super::ledger::Claim;
use super::settings::Settings;
use crate::git::{Repo, Scan};
use crate::system::files;
use crate::values::pattern::{Pattern, Reach, any_covers, overlap};
use crate::values::{Context, Error, Holder, Lock, Result, Time, text};

const FOLDER: &str = ".agents";
pub const LOCKS: &str = ".agents/file_locks.jsonl";
const DECISIONS: &str = ".agents/decisions.jsonl";

/// An append-only file, locked for as long as this lives.
struct Log {
    file: File,
    path: &'static str,
}

impl Log {
    fn open(repo: &Repo, path: &'static str, waiting: impl FnOnce()) -> Result<Self> {
        let file = files::open_to_append(&repo.working_path(path.into())?)?;
        files::lock(&file, path, Duration::from_secs(60), waiting)?;
        Ok(Log { file, path })
    }

    fn contents(&self) -> Result<Vec<u8>> {
        let (mut file, path, mut contents) = (&self.file, self.path, Vec::new());
        let read = file.rewind().and_then(|()| file.take(text::MAX_FILE_BYTES + 1).read_to_end(&mut contents));
        read.context(format_args!("read {path}"))?;
        // The zeros that a crash leaves at the end of a file are a torn line, not a sign of UTF-16.
        let first_line = contents.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let checked = if contents.len() as u64 > text::MAX_FILE_BYTES { &contents } else { first_line };
        text::check(checked).map_err(|why| Error::input(format!("{path} cannot be read: {why}")))?;
        Ok(contents)
    }

    /// In one write, after ending a line that another writer left torn. A write that fails is taken back.
    fn append(&mut self, repo: &Repo, lines: &[impl Serialize]) -> Result<()> {
        let (name, path) = (self.path, repo.working_path(self.path.into())?);
        let held = self.file.try_clone().and_then(Handle::from_file).context(format_args!("read {name}"))?;
        // An editor or git, which take no lock, may have put another file in this one's place.
        if Handle::from_path(&path).ok() != Some(held) {
            *self = Log::open(repo, name, || {})?;
        }
        let contents = self.contents()?;
        let end = text::line_end(&contents);
        let is_torn = text::without_bom(&contents).last().is_some_and(|last| *last != b'\n');
        let mut new = if is_torn && !lines.is_empty() { end.to_owned() } else { String::new() };
        for line in lines {
            new += &(serde_json::to_string(line).context(format_args!("write {name}"))? + end);
        }
        let length = self.file.metadata().context(format_args!("read {name}"))?.len();
        // Windows lets no file be cut short through a handle that was opened for appending.
        let take_back = || File::options().write(true).open(&path)?.set_len(length);
        let written = self.file.write_all(new.as_bytes()).inspect_err(|_| drop(take_back()));
        written.and_then(|()| files::sync(&self.file)).context(format_args!("write {name}"))
    }
}

pub struct Journal<'a> {
    repo: &'a Repo,
    log: Log,
    open: Vec<JournalLine>,
    /// One for each line that was skipped.
    pub warnings: Vec<String>,
}

/// Whether a claim reaches into the part of `.agents/` that the journal looks after.
pub fn is_touched_by(repo: &Repo, settings: &Settings, claim: &Claim) -> bool {
    let reaches = Pattern::parse(FOLDER)
        .is_ok_and(|folder| overlap((&folder, Reach::Tree), (&claim.pattern, claim.reach), repo.case()).is_some());
    reaches
        && !is_excluded(settings, claim.pattern.as_str().into())
        && repo.top().is_ok_and(|top| top.join(FOLDER).is_dir())
}

fn is_excluded(settings: &Settings, path: &Utf8Path) -> bool {
    any_covers(&settings.journal.exclude, path)
}

impl<'a> Journal<'a> {
    pub fn open(repo: &'a Repo, waiting: impl FnOnce()) -> Result<Self> {
        let log = Log::open(repo, LOCKS, waiting)?;
        let reading = entries::read(&log.contents()?);
        let warnings = reading.skipped.iter().map(|(line, why)| format!("{LOCKS}:{line} is skipped: {why}")).collect();
        Ok(Journal { repo, log, open: reading.open, warnings })
    }

    /// The files that other tools hold, as claims. Backlock's own lines only echo the ledger, which knows better.
    pub fn claims(&self, settings: &Settings) -> Vec<Claim> {
        let theirs = self.open.iter().filter(|entry| entry.tool.as_deref() != Some(entries::TOOL));
        let as_claim = |entry: &JournalLine| {
            let agent = if entry.agent.is_empty() { "an unnamed agent" } else { &entry.agent };
            let holder = Holder::as_typed(&text::one_line(agent));
            let lock = Lock { holder, expires: entry.timestamp + settings.journal.stale_after };
            let is_folder = self.repo.top().is_ok_and(|top| top.join(entry.file.as_str()).is_dir());
            let reach = if is_folder { Reach::Tree } else { Reach::File };
            Claim { intent: format!("locked in {LOCKS}"), ..Claim::new(entry.file.clone(), lock, reach) }
        };
        theirs.filter(|entry| !is_excluded(settings, entry.file.as_str().into())).map(as_claim).collect()
    }

    /// Appends a `locked` line for the files of each claim in `made`, and a `released` line for each of backlock's
    /// lines by one of `holders` that no claim in `standing` covers any more.
    pub fn record(&mut self, settings: &Settings, change: &Echo, now: Time) -> Result<()> {
        let line = |holder: &Holder, file: Pattern, status: &str| JournalLine {
            timestamp: now,
            agent: holder.to_string(),
            session_id: holder.as_str().into(),
            file,
            status: status.into(),
            tool: Some(entries::TOOL.into()),
        };
        let (case, mut lines) = (self.repo.case(), Vec::new());
        for entry in self.open.iter().filter(|entry| entry.tool.as_deref() == Some(entries::TOOL)) {
            let holder = Holder::as_typed(&entry.agent);
            let covers = |claim: &Claim| {
                claim.lock.holder == holder
                    && (claim.pattern == entry.file || claim.pattern.covers_in(case, entry.file.as_str().into()))
            };
            if change.holders.contains(&holder) && !change.standing.iter().any(covers) {
                lines.push(line(&holder, entry.file.clone(), "released"));
            }
        }
        for claim in &change.made {
            let files = self.files_of(settings, claim)?;
            lines.extend(files.into_iter().map(|file| line(&claim.lock.holder, file, "locked")));
        }
        self.log.append(self.repo, &lines)
    }

    /// Other tools look a file up by its name, so a wider claim is written as the files that it covers.
    fn files_of(&self, settings: &Settings, claim: &Claim) -> Result<Vec<Pattern>> {
        let (case, pattern) = (self.repo.case(), &claim.pattern);
        let is_looked_after = |path: &Utf8Path| path.starts_with(FOLDER) && !is_excluded(settings, path);
        let is_covered =
            |path: &Utf8Path| is_looked_after(path) && pattern.covers_in(case, path) && !settings.is_append_only(path);
        let is_one_file = pattern.is_literal() && claim.reach == Reach::File;
        let found = if is_one_file { Vec::new() } else { self.repo.working_files(Scan::Untracked, &is_covered)? };
        let mut files: Vec<Pattern> = found.iter().filter_map(|(path, _)| Pattern::parse(path.as_str()).ok()).collect();
        if files.is_empty() && is_looked_after(pattern.as_str().into()) {
            files.push(pattern.clone());
        }
        Ok(files)
    }
}

/// A change of the ledger's claims, for the journal to follow.
pub struct Echo {
    pub made: Vec<Claim>,
    pub holders: Vec<Holder>,
    pub standing: Vec<Claim>,
}

pub fn record_refusal(repo: &Repo, holder: &Holder, wanted: &[&Pattern], refusal: &Error, now: Time) -> Result<()> {
    let line = |file: &&Pattern| {
        serde_json::json!({
            "timestamp": now, "agent": holder, "session_id": holder, "file": file, "decision": "refused",
            "held_by": refusal.holder, "reason": refusal.message, "tool": entries::TOOL,
        })
    };
    Log::open(repo, DECISIONS, || {})?.append(repo, &wanted.iter().map(line).collect::<Vec<_>>())
}
