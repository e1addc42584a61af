//! The merge driver, and the commands that finish what a merge left: `resolve` and `renumber`.

mod commits;
mod evidence;
mod hints;
pub mod mend;
mod renumber;
mod requests;
mod resolve;
mod search;

use camino::{Utf8Path, Utf8PathBuf};
pub use commits::{CommitMerge, merge_commits};
use evidence::Inquiry;
use hints::Origin;
pub use renumber::{Renumbered, renumber};
pub use resolve::{Resolution, Resolved, resolve};
use serde::Serialize;

use crate::git::{Git, Id, Output, Repo};
use crate::merge::markers::{Markers, USUAL_SIZE};
use crate::merge::{self, Decision, Evidence, Merged, Sides};
use crate::observe::history::History;
use crate::store::settings::Settings;
use crate::values::text::{MAX_FILE_BYTES, NotText};
use crate::values::{Context, Error, Result};

/// What git passes to a merge driver.
pub struct Request {
    /// The result replaces ours.
    pub files: Sides<Utf8PathBuf>,
    pub marker_size: usize,
    /// The name that the result will have.
    pub path: Utf8PathBuf,
    /// Git 2.44 and later name the sides.
    pub labels: Sides<Option<String>>,
}

#[derive(Serialize)]
pub struct Report {
    pub file: Utf8PathBuf,
    pub conflicts: usize,
    pub decisions: Vec<Decision>,
    /// Why git merged the file line by line instead.
    pub fallback: Option<String>,
}

/// On an error ours is untouched, and the script that git calls goes on to merge line by line.
pub fn drive(request: &Request) -> Result<Report> {
    // History and settings only refine the merge, so neither may stop it.
    let repo = Repo::discover().ok();
    let settings = repo.as_ref().and_then(|repo| Settings::in_checkout(repo).ok()).unwrap_or_default();
    let Request { files, marker_size, path, labels } = request;
    let names = labels.clone().zip(Markers::default().labels).map(|(given, usual)| given.unwrap_or(usual));
    // Shorter markers would not be recognised as such, by the driver's script or by the rules.
    let markers = Markers { size: (*marker_size).clamp(USUAL_SIZE, 1024), labels: names, shows_base: false };
    let is_too_large = |file: &Utf8PathBuf| file.metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES);
    let result = if files.as_ref().all().into_iter().any(is_too_large) {
        Err(NotText::TooLarge)
    } else {
        let texts = files.as_ref().try_map(|file| std::fs::read(file).context(format_args!("read {file}")))?;
        merge_file(repo.as_ref(), &settings, path, texts.as_deref(), Origin::Git(labels))
    };
    match result {
        Ok((merged, decisions)) => {
            let conflicts = merged.conflicts();
            crate::system::files::write(&files.ours, &draw(merged, markers))?;
            Ok(Report { file: path.clone(), conflicts, decisions, fallback: None })
        }
        // The exit status is the number of conflicts.
        Err(why) => match git_merge_file(files, &markers)?.code.and_then(|code| usize::try_from(code).ok()) {
            Some(conflicts @ 0..128) => {
                Ok(Report { file: path.clone(), conflicts, decisions: Vec::new(), fallback: Some(why.to_string()) })
            }
            _ => Err(Error::input(format!("{path} cannot be merged: {why}"))),
        },
    }
}

/// A version that has no blob is empty.
fn read_blobs(repo: &Repo, path: &Utf8Path, blobs: Sides<Option<Id>>) -> Result<Sides<Vec<u8>>> {
    blobs.try_map(|blob| blob.map_or(Ok(Vec::new()), |blob| repo.blob(blob, path)))
}

fn merge_file(
    repo: Option<&Repo>,
    settings: &Settings,
    path: &Utf8Path,
    texts: Sides<&[u8]>,
    origin: Origin,
) -> Result<(Merged, Vec<Decision>), NotText> {
    if settings.is_append_only(path) || path.extension() == Some("jsonl") {
        return Ok((merge::merge_journal(texts)?, Vec::new()));
    }
    let history = repo.map(|repo| History::new(repo, settings));
    let mut inquiry = None;
    let (merged, decisions) = merge::merge_backlog(texts, path, &settings.format, &mut |contest| match &history {
        Some(history) => inquiry.get_or_insert_with(|| Inquiry::new(history, path, texts, origin)).about(contest),
        None => Evidence { gap: "the repository cannot be opened".into(), ..Evidence::default() },
    })?;
    // What git settles by itself must come out the same with the driver as without, as it does at a host's button.
    let is_known_conflict = matches!(origin, Origin::Commits { lines_conflict: true, .. });
    if texts.clash()
        && inquiry.is_none()
        && !is_known_conflict
        && let Ok((text, true)) = by_git(texts)
        && merge::can_stand(&text, texts, path, &settings.format)
    {
        return Ok((Merged::clean(text), Vec::new()));
    }
    Ok((merged, decisions))
}

/// Git's own line merge, with plain markers, and whether it is clean.
fn by_git(texts: Sides<&[u8]>) -> Result<(Vec<u8>, bool)> {
    let scratch = tempfile::tempdir().context("make a temporary folder")?;
    let folder = Utf8PathBuf::try_from(scratch.path().to_owned()).context("make a temporary folder")?;
    let copies = Markers::default().labels.map(|name| folder.join(name));
    for (copy, text) in copies.as_ref().zip(texts).all() {
        std::fs::write(copy, text).context(format_args!("write {copy}"))?;
    }
    let output = git_merge_file(&copies, &Markers::default())?;
    Ok((std::fs::read(&copies.ours).context("read git's merge")?, output.succeeded()))
}

fn draw(merged: Merged, markers: Markers) -> Vec<u8> {
    // Only the git program knows what `git -c` has set.
    let style = || Git::at(".".into()).args(["config", "merge.conflictStyle"]).output();
    let shows_base = !merged.is_clean() && style().is_ok_and(|style| style.text().ends_with("diff3"));
    Markers { shows_base, ..markers }.draw(merged)
}

/// `git merge-file`, on ours, the base and theirs.
fn git_merge_file(files: &Sides<Utf8PathBuf>, markers: &Markers) -> Result<Output> {
    let Sides { base, ours, theirs } = &markers.labels;
    let git = Git::at(".".into()).args(["merge-file", &format!("--marker-size={}", markers.size)]);
    git.args(["-L", ours, "-L", base, "-L", theirs, "--"]).args([&files.ours, &files.base, &files.theirs]).output()
}
