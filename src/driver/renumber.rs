//! `renumber`: a fresh ID for the later-filed of two items that share one.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;

use super::hints::{Hints, STOPPED};
use super::resolve::{settings_in_a_merge, unmerged};
use super::{draw, merge_file};
use crate::backlog::lookup::{Candidate, matching};
use crate::backlog::{BacklogFile, Entry, Standing};
use crate::commands::{self, Session};
use crate::git::{Commit, Id, Repo, Scan};
use crate::merge::markers::{Markers, read};
use crate::merge::{Renumbering, Side, Sides};
use crate::observe::history::History;
use crate::store::settings::Settings;
use crate::system::files::{self, Replacement};
use crate::values::text::some_of;
use crate::values::{Context, Error, ItemId, Result};

#[derive(Serialize)]
pub struct Renumbered {
    pub old: ItemId,
    pub new: ItemId,
    pub title: String,
    pub file: Utf8PathBuf,
    /// The items whose Deps were mended.
    pub dependents: Vec<ItemId>,
    pub changed: Vec<Utf8PathBuf>,
    /// The changed files that still have markers.
    pub conflicted: Vec<Utf8PathBuf>,
    /// Where else the old ID is written. It may mean either item.
    pub mentions: Vec<Mention>,
}

#[derive(Serialize)]
pub struct Mention {
    pub file: Utf8PathBuf,
    pub line: usize,
    pub text: String,
}

/// A working file as it reads without markers: by itself, or as each side of its conflicts would have it.
struct Reading {
    path: Utf8PathBuf,
    text: Vec<u8>,
    versions: Vec<BacklogFile>,
}

impl Reading {
    fn new(path: Utf8PathBuf, text: Vec<u8>, settings: &Settings) -> Self {
        let merged = read(&text);
        let sides = &Side::BOTH[..if merged.is_clean() { 1 } else { 2 }];
        let version = |side: &Side| BacklogFile::new(&path, merged.as_seen_by(*side), &settings.format);
        Reading { versions: sides.iter().map(version).collect(), path, text }
    }
}

/// One of the items that share the ID.
struct Twin<'a> {
    reading: &'a Reading,
    title: String,
    /// `None` if it is not committed yet.
    filed: Option<Rc<Commit>>,
}

struct Search<'a> {
    history: History<'a>,
    /// HEAD, and whatever is being merged into it.
    tips: Vec<Id>,
    readings: &'a [Reading],
}

pub fn renumber(session: &Session, id: &ItemId) -> Result<Renumbered> {
    let (repo, settings) = (session.repo, &settings_in_a_merge(session.repo)?);
    let files = repo.working_files(Scan::Untracked, &|path| settings.is_backlog(path))?;
    let readings: Vec<Reading> = files.into_iter().map(|(path, text)| Reading::new(path, text, settings)).collect();
    let hints = Hints::of(repo);
    let tips = hints.head.into_iter().chain(hints.incoming).collect();
    let search = Search { history: History::new(repo, settings), tips, readings: &readings };
    let (old, [first, later]) = search.twins(&shared_id(&readings, id)?)?;
    let dependents = search.dependents(&old, &first, &later)?;
    commands::with_fresh_id(session, old.serial().as_ref(), |new| {
        let from = later.reading.path.as_path();
        let plan = Renumbering { old, new, title: later.title, keepers_title: first.title, dependents };
        let (mut prepared, mut changed, mut conflicted) = (Vec::new(), Vec::new(), Vec::new());
        for reading in &readings {
            let Some(text) = rewritten(&search.history, reading, &plan, reading.path == from)? else { continue };
            changed.push(reading.path.clone());
            conflicted.extend((!read(&text).is_clean()).then(|| reading.path.clone()));
            prepared.push(repo.prepare_file(&reading.path, Replacement { old: reading.text.clone(), new: text })?);
        }
        let Renumbering { old, new, title, dependents, .. } = plan;
        let home = later.reading.versions[0].find(&old).next();
        let file = home.and_then(|item| item.path_as(&new, from)).unwrap_or(from.to_owned());
        if file != from && repo.read_file(&file)?.is_some() {
            return Err(Error::input(format!("the item would be {file}, which exists already"))
                .hint("Move that file away, then try again."));
        }
        files::put_all_in_place(prepared)?;
        if file != from {
            std::fs::rename(repo.working_path(from)?, repo.working_path(&file)?)
                .context(format_args!("rename {from}"))?;
            changed.push(file.clone());
        }
        let mentions = mentions(repo, &old, &first.reading.path)?;
        let dependents = dependents.into_iter().map(|(id, _)| id).collect();
        Ok(Renumbered { old, new, title, file, dependents, changed, conflicted, mentions })
    })
}

/// The ID in full. Of several that a short one fits, it is the one that two items share.
fn shared_id(readings: &[Reading], typed: &ItemId) -> Result<ItemId> {
    let mut titles: BTreeMap<ItemId, BTreeSet<String>> = BTreeMap::new();
    for item in readings.iter().flat_map(|reading| &reading.versions).flat_map(BacklogFile::items) {
        titles.entry(item.id.clone()).or_default().insert(item.title().into_owned());
    }
    let candidates: Vec<Candidate> = titles.keys().map(|id| Candidate { id, title: "" }).collect();
    let mut found: Vec<&ItemId> = matching(typed, &candidates).into_iter().map(|index| candidates[index].id).collect();
    if found.iter().any(|id| titles[*id].len() > 1) {
        found.retain(|id| titles[*id].len() > 1);
    }
    match found[..] {
        _ if titles.contains_key(typed) || found.is_empty() => Ok(typed.clone()),
        [only] => Ok(only.clone()),
        _ => Err(Error::usage(format!("`{typed}` may be {}", some_of(&found, 10))).hint("Give one of these IDs.")),
    }
}

impl<'a> Search<'a> {
    /// The ID as the files write it, the first item filed under it, and the last.
    fn twins(&self, id: &ItemId) -> Result<(ItemId, [Twin<'a>; 2])> {
        let (mut twins, mut written) = (Vec::<Twin>::new(), id.clone());
        let copies = self.readings.iter().flat_map(|reading| &reading.versions).flat_map(|parsed| parsed.find(id));
        let standing = copies.map(|item| item.standing).min().unwrap_or(Standing::Own);
        let find = |parsed: &'a BacklogFile| parsed.find(id).filter(move |item| item.standing == standing);
        for reading in self.readings {
            // The second side of a conflict repeats the items outside it.
            let known = twins.len()..twins.len() + find(&reading.versions[0]).count();
            let versions = reading.versions.iter().enumerate();
            for (version, item) in versions.flat_map(|(at, parsed)| find(parsed).map(move |item| (at, item))) {
                let title = item.title().into_owned();
                if version == 0 || twins[known.clone()].iter().all(|twin| twin.title != title) {
                    let filed = self.origins(id, &title, |_| true)?.into_iter().min_by_key(|commit| commit.authored);
                    twins.push(Twin { reading, title, filed });
                    written = item.id;
                }
            }
        }
        // The sort is stable, so of two that were filed together the lower one is the later.
        let filed = |twin: &Twin| twin.filed.as_ref().map(|commit| (commit.authored, commit.id));
        let mut twins = twins.into_iter().sorted_by_key(|twin| (twin.filed.is_none(), filed(twin)));
        match (twins.next(), twins.next_back()) {
            (None, _) => Err(Error::usage(format!("there is no item {id}"))
                .hint("`backlock check` names the IDs that two items share.")),
            (Some(only), None) => {
                Err(Error::usage(format!("only one item has the ID {written}, in {}", only.reading.path))
                    .hint("If the other is on another branch, merge that branch first."))
            }
            _ if written.in_file().is_none() => {
                Err(Error::usage(format!("\"{written}\" is made of a heading or a task's words, not a numbered ID"))
                    .hint("Reword one of the two."))
            }
            (Some(first), Some(later)) => Ok((written, [first, later])),
        }
    }

    fn origins(&self, id: &ItemId, title: &str, is_so: impl Fn(&Entry) -> bool) -> Result<Vec<Rc<Commit>>> {
        self.tips.iter().filter_map(|tip| self.history.origin(*tip, id, title, &is_so).transpose()).collect()
    }

    /// The items whose Deps came to name the ID on the later item's side.
    fn dependents(&self, id: &ItemId, first: &Twin, later: &Twin) -> Result<Vec<(ItemId, String)>> {
        let depends = |entry: &Entry| entry.deps.contains(id);
        let entries = self.readings.iter().flat_map(|reading| &reading.versions).flat_map(BacklogFile::placed);
        let candidates = entries.map(|placed| placed.entry).filter(depends).map(|entry| (entry.id, entry.title));
        let mut found = Vec::new();
        for (item, title) in candidates.sorted().dedup() {
            let added = self.origins(&item, &title, depends)?;
            let is_own = match (&first.filed, &later.filed) {
                (Some(first), Some(later)) => {
                    let each = added.iter().map(|commit| self.is_on_the_side_of(later, first, commit));
                    !added.is_empty() && !each.collect::<Result<Vec<bool>>>()?.contains(&false)
                }
                (Some(_), None) => added.is_empty(),
                (None, _) => false,
            };
            found.extend(is_own.then_some((item, title)));
        }
        Ok(found)
    }

    /// Whether the author of `commit` saw the item that `filing` filed, and not the one that `other` did.
    fn is_on_the_side_of(&self, filing: &Commit, other: &Commit, commit: &Commit) -> Result<bool> {
        let follows = |newer: &Commit, older: &Commit| self.history.repo.is_ancestor(older.id, newer.id);
        Ok(match (follows(commit, filing)?, follows(commit, other)?) {
            // A rebase put the filing on top of the other, along with what had been written before that.
            (true, true) => {
                let was_rebased_along = commit.id == filing.id || commit.authored < filing.committed;
                filing.id != other.id && follows(filing, other)? && was_rebased_along
            }
            (false, false) => follows(filing, commit)? && !follows(other, commit)?,
            (is_after_filing, _) => is_after_filing,
        })
    }
}

/// The file's new text, if it changes. The sides of a conflict are renumbered apart and then merged again.
fn rewritten(history: &History, reading: &Reading, plan: &Renumbering, is_home: bool) -> Result<Option<Vec<u8>>> {
    let (repo, path) = (history.repo, reading.path.as_path());
    let unreadable = |why| Error::input(format!("{path} cannot be read: {why}"));
    let mend = |file: &BacklogFile| Ok(plan.applied_to(&file.document().map_err(unreadable)?, is_home));
    let mut texts: Vec<Vec<u8>> = reading.versions.iter().map(mend).collect::<Result<_>>()?;
    if texts.iter().eq(reading.versions.iter().map(|file| &file.source)) {
        return Ok(None);
    }
    let [ours, theirs] = &texts[..] else { return Ok(texts.pop()) };
    let base = unmerged(repo, &|each| each == path)?.remove(path).and_then(|stages| stages.base);
    let base = base.map(|blob| repo.blob(blob, path)).transpose()?.unwrap_or_default();
    // Git may convert line ends on the way to the working tree.
    let base = base.replace("\r\n", "\n").replace("\n", crate::values::text::line_end(ours));
    let texts = Sides { base: &base, ours, theirs }.map(Vec::as_slice);
    let (merged, _) = merge_file(Some(repo), history.settings, path, texts, STOPPED).map_err(unreadable)?;
    Ok(Some(draw(merged, Markers::default())))
}

/// The lines of the working tree that have the ID, other than the heading and row of the item that keeps it.
fn mentions(repo: &Repo, id: &ItemId, first_file: &Utf8Path) -> Result<Vec<Mention>> {
    // Every spelling of an ID ends in these digits. `-I` leaves binary files out.
    let digits = id.as_str().rsplit(|c: char| !c.is_ascii_digit()).find(|run| !run.is_empty()).unwrap_or_default();
    let pattern =
        if id.is_numbered() { format!("[-.A-Za-z]0*{}", digits.trim_start_matches('0')) } else { digits.to_owned() };
    let grep = repo.git(["grep", "--untracked", "--no-color", "--no-column", "-I", "-n", "-z", "-E", "-e", &pattern]);
    let mention = |found: &[u8]| {
        let (file, line, text) = found.splitn_str(3, "\0").next_tuple()?;
        let (file, line) = (Utf8PathBuf::from(file.to_str().ok()?), line.to_str().ok()?.parse().ok()?);
        let before = &text[..id.mentions_in(text).first()?.start];
        let marks = before.replace("[x]", "").replace("[X]", "").replace("id:", "#");
        let is_marks = marks.trim().iter().all(|byte| b"#|-*[] ".contains(byte));
        let is_first_item = file == first_file && is_marks && !before.trim().is_empty();
        // A local ID means another task in any other folder.
        let is_mention = !is_first_item && (id.is_numbered() || file.parent() == first_file.parent());
        is_mention.then(|| Mention { file, line, text: text.trim().to_str_lossy().chars().take(200).collect() })
    };
    Ok(grep.output()?.stdout.lines().filter_map(mention).collect())
}
