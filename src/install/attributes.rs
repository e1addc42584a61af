//! The attribute lines that send backlog files and journals to the merge driver.

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::marked::{self, HASH};
use super::{Edit, scripts};
use crate::git::Repo;
use crate::store::settings::Settings;
use crate::system::files;
use crate::values::pattern::Pattern;
use crate::values::{Result, text};

pub const PART: &str = "merge attributes";
pub const TRACKED: &str = ".gitattributes";
const ATTRIBUTE: &str = "merge=backlock";

/// The clone's own attributes, which also hold on branches that were made before `.gitattributes` had the lines.
pub fn private_file(repo: &Repo) -> Utf8PathBuf {
    repo.common_dir().join("info/attributes")
}

fn with_private_lines(file: &[u8], settings: &Settings) -> Vec<u8> {
    let patterns = settings.backlog.iter().chain(&settings.journal.append_only);
    HASH.put(file, &scripts::marked(&lines(patterns.flat_map(git_patterns))))
}

pub fn set_private(repo: &Repo, settings: &Settings) -> Result<bool> {
    files::update(&private_file(repo), |file| with_private_lines(file, settings))
}

pub fn private_is_current(repo: &Repo, settings: &Settings) -> Result<bool> {
    Ok(files::read(&private_file(repo))?.is_some_and(|file| with_private_lines(&file, settings) == file))
}

pub fn remove_private(repo: &Repo) -> Result<bool> {
    files::update(&private_file(repo), |file| HASH.remove(file))
}

/// `.gitattributes` with the lines that it lacks, if it lacks any. Where a sparse checkout leaves it out, the clone's
/// own attributes do the job.
pub fn complete_tracked(repo: &Repo, settings: &Settings) -> Result<Option<Edit>> {
    let in_agents = |path: &Utf8Path| path.starts_with(".agents");
    let has_agents = repo.top()?.join(".agents").is_dir() || !repo.staged(&in_agents)?.is_empty();
    let journals = settings.journal.append_only.iter().filter(|each| has_agents || !in_agents(each.as_str().into()));
    let edit = Edit::plan(repo, PART, TRACKED.into(), |file| {
        let wanted = settings.backlog.iter().chain(journals).flat_map(git_patterns);
        let missing = lines(wanted.filter(|pattern| !has_line(file, pattern)));
        Ok(if missing.is_empty() { file.to_vec() } else { marked::append(file, &missing) })
    })?;
    Ok(edit.filter(|edit| !edit.out_of_checkout))
}

fn lines(patterns: impl Iterator<Item = String>) -> String {
    patterns.flat_map(|pattern| [pattern, format!(" {ATTRIBUTE}\n")]).collect()
}

fn has_line(file: &[u8], pattern: &str) -> bool {
    // Git reads `NAME` as `**/NAME`, and `a/b` as `/a/b`.
    let short = pattern.strip_prefix("**/").filter(|name| !name.contains('/'));
    let spellings = [pattern, &format!("/{pattern}"), short.unwrap_or(pattern)];
    let sets_ours = |rest: &str| rest.starts_with([' ', '\t']) && rest.split_whitespace().any(|each| each == ATTRIBUTE);
    let file = text::without_bom(file).to_str_lossy();
    file.lines().any(|line| spellings.iter().any(|each| line.trim_start().strip_prefix(each).is_some_and(sets_ours)))
}

/// One of our patterns in git's syntax. There a bare name matches in every folder, a folder does not cover its
/// files, and brackets are special.
fn git_patterns(pattern: &Pattern) -> Vec<String> {
    let escaped = pattern.as_str().replace('[', r"\[");
    let needs_anchor = !escaped.contains('/') || escaped.starts_with(['!', '#']);
    let own = if needs_anchor { format!("/{escaped}") } else { escaped };
    let may_be_folder = pattern.is_literal() && Utf8Path::new(pattern.as_str()).extension().is_none();
    let below = may_be_folder.then(|| format!("{own}/**"));
    std::iter::once(own).chain(below).map(quoted).collect()
}

fn quoted(pattern: String) -> String {
    let escaped = pattern.replace('\\', r"\\").replace('"', "\\\"");
    if pattern.contains([' ', '"']) { format!("\"{escaped}\"") } else { pattern }
}
