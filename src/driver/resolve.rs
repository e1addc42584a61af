//! `resolve`: doing the driver's work afterwards, from the three versions that a stopped merge left in the index.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::hints::STOPPED;
use super::{Report, by_git, draw, merge_file, read_blobs};
use crate::backlog::archive;
use crate::git::{Id, Repo};
use crate::merge::markers::{Markers, plain, read};
use crate::merge::{Sides, merge_text, merge_with_archive};
use crate::store::settings::Settings;
use crate::system::files::Replacement;
use crate::values::text::{line_end, shell_word};
use crate::values::{Error, Result};

#[derive(Serialize)]
pub struct Resolved {
    #[serde(flatten)]
    pub report: Report,
    #[serde(flatten)]
    pub resolution: Resolution,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Resolution {
    /// The file is written with no conflict left.
    Staged,
    /// The file is written, with markers around what is left.
    Conflicted,
    /// The file is as it was.
    Refused { reason: String, hint: String },
}

/// The settings file may be in conflict itself, and HEAD's then stands in for it.
pub(super) fn settings_in_a_merge(repo: &Repo) -> Result<Settings> {
    Settings::in_checkout(repo).or_else(|error| Settings::at(repo, repo.head()?.ok_or(error)?))
}

/// A conflicted file's blobs in the index.
type Stages = Sides<Option<Id>>;

pub(super) fn unmerged(repo: &Repo, wanted: &dyn Fn(&Utf8Path) -> bool) -> Result<BTreeMap<Utf8PathBuf, Stages>> {
    let mut found: BTreeMap<Utf8PathBuf, Stages> = BTreeMap::new();
    for entry in repo.staged(wanted)?.into_iter().filter(|entry| entry.stage > 0) {
        let stages = found.entry(entry.path).or_default();
        *match entry.stage {
            1 => &mut stages.base,
            2 => &mut stages.ours,
            _ => &mut stages.theirs,
        } = Some(entry.blob);
    }
    Ok(found)
}

/// Resolves the named files, or with none every conflicted backlog and append-only file.
pub fn resolve(repo: &Repo, named: &[Utf8PathBuf]) -> Result<Vec<Resolved>> {
    let named: Vec<Utf8PathBuf> = named.iter().map(|typed| repo.path_from_top(typed)).collect::<Result<_>>()?;
    let settings = settings_in_a_merge(repo)?;
    let is_ours = |path: &Utf8Path| settings.is_backlog(path) || settings.is_append_only(path);
    let conflicted =
        unmerged(repo, &|path| if named.is_empty() { is_ours(path) } else { named.iter().any(|each| each == path) })?;
    if let Some(path) = named.iter().find(|path| !conflicted.contains_key(*path)) {
        let message = format!("git has no conflict in {path}");
        return Err(Error::usage(message).hint("`git status` lists the files that have one."));
    }
    if let Some(path) = named.iter().find(|path| !is_ours(path)) {
        let message = format!("{path} is neither a backlog file nor an append-only one");
        return Err(Error::usage(message).hint("Resolve it by hand, or add it to `backlog` in .backlock.toml."));
    }
    // An archive comes first, since changes to the items in it may follow.
    let mut conflicted = Vec::from_iter(conflicted);
    conflicted.sort_by_key(|(path, _)| archive::beside(path) != *path);
    conflicted.into_iter().map(|(path, stages)| resolve_file(repo, &settings, path, stages)).collect()
}

fn resolve_file(repo: &Repo, settings: &Settings, path: Utf8PathBuf, stages: Stages) -> Result<Resolved> {
    let typed = shell_word(repo.path_as_typed(&path).as_str());
    let report = |conflicts, decisions| Report { file: path.clone(), conflicts, decisions, fallback: None };
    let refused = |reason: &str, hint: String| {
        Ok(Resolved { report: report(1, Vec::new()), resolution: Resolution::Refused { reason: reason.into(), hint } })
    };
    let (Some(old), Some(_), Some(_)) = (repo.read_file(&path)?, stages.ours, stages.theirs) else {
        let hint = format!("Keep it with `git add {typed}`, or drop it with `git rm {typed}`.");
        return refused("it was deleted or renamed", hint);
    };
    let texts = read_blobs(repo, &path, stages)?;
    let texts = texts.as_deref();
    let merge = |path: &Utf8Path, texts: Sides<&[u8]>| merge_file(Some(repo), settings, path, texts, STOPPED);
    let (mut merged, mut decisions) = match merge(&path, texts) {
        Ok(result) => result,
        Err(why) => return refused(&why.to_string(), format!("Resolve it by hand, then `git add {typed}`.")),
    };
    let (beside, mut new_archive) = (archive::beside(&path), None);
    if !merged.is_clean()
        && let Some(old) = repo.read_file(&beside)?
        && let Some((followed, new)) = merge_with_archive(texts, &path, &old, &settings.format, merge)
    {
        (merged, decisions) = followed;
        new_archive = Some(Replacement { old, new });
    }
    let result = draw(merged, Markers::default());
    // Git may convert line ends on the way to the working tree.
    let is_converted = line_end(&old) == "\r\n" && !texts.ours.contains(&b'\r') && !result.contains(&b'\r');
    let working = if is_converted { old.replace("\r\n", "\n") } else { old.clone() };
    let Some(mut result) = with_hand_edits(result, &working, as_git_left_it(repo, &path, texts)?) else {
        let hint = format!(
            "Finish it by hand and `git add {typed}`; or give up the edits with `git checkout --merge -- {typed}` and run this again."
        );
        return refused("it has hand edits where the conflicts were, which resolving would overwrite", hint);
    };
    if is_converted {
        result = result.replace("\n", "\r\n");
    }
    let conflicts = read(&result).conflicts();
    let stage =
        |path: &Utf8Path| repo.git(["--literal-pathspecs", "add", "--sparse", "--", path.as_str()]).shielded().run();
    if let Some(change) = new_archive {
        repo.write_file(&beside, change)?;
        stage(&beside)?;
    }
    repo.write_file(&path, Replacement { old, new: result })?;
    if conflicts == 0 {
        stage(&path)?;
    }
    let resolution = if conflicts == 0 { Resolution::Staged } else { Resolution::Conflicted };
    Ok(Resolved { report: report(conflicts, decisions), resolution })
}

/// What git may have written to the working file, with plain markers: its own record of that, and a line merge made now.
fn as_git_left_it(repo: &Repo, path: &Utf8Path, texts: Sides<&[u8]>) -> Result<Vec<Vec<u8>>> {
    let mut versions = Vec::new();
    if let Some(tree) = repo.resolve("AUTO_MERGE")?
        && let Some(blob) = repo.blob_at(tree, path)?
    {
        versions.push(plain(&repo.blob(blob, path)?));
    }
    versions.push(plain(&by_git(texts)?.0));
    // A record with no conflict in it is of another merge.
    versions.retain(|text| !read(text).is_clean());
    Ok(versions)
}

/// `result` with the edits that lead from one of `originals` to `working`; `None` if they do not go together.
fn with_hand_edits(result: Vec<u8>, working: &[u8], originals: Vec<Vec<u8>>) -> Option<Vec<u8>> {
    let (edited, resolved) = (plain(working), plain(&result));
    if edited == resolved || originals.contains(&edited) {
        return Some(result);
    }
    merge_text(Sides { base: originals.first()?, ours: &edited, theirs: &resolved }).into_clean()
}
