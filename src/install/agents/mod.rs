//! What coding agents read when they start: the MCP server, the hooks and the guide, in each client's own files.
//! These files are shared, so they name `backlock` and no machine's path.

mod clients;
mod entry;
mod guide;
mod json;
mod toml;

use camino::Utf8PathBuf;
use clap::ValueEnum;
pub use clients::Client;
pub use entry::Registration;
use itertools::Itertools;

use super::Edit;
use crate::git::Repo;
use crate::values::Result;

/// With no `clients`, for Claude Code and those whose files the repository has.
pub fn plan(repo: &Repo, clients: &[Client]) -> Result<Vec<Edit>> {
    let top = repo.top()?;
    let is_wanted = |client: &&Client| match clients {
        [] => **client == Client::Claude || client.is_used_in(top),
        _ => clients.contains(client),
    };
    let entries = Client::value_variants().iter().filter(is_wanted).flat_map(|client| client.entries(repo, top));
    edits(repo, entries, Registration::add)
}

/// Takes backlock's entries out of every client's files. A file that has nothing else becomes empty.
pub fn plan_removal(repo: &Repo) -> Result<Vec<Edit>> {
    let top = repo.top()?;
    let entries = Client::value_variants().iter().flat_map(|client| client.entries(repo, top));
    edits(repo, entries.filter(|entry| entry.is_in(repo)), Registration::remove)
}

/// One edit for each file, however many entries and links lead to it. The guides come last.
fn edits(
    repo: &Repo,
    entries: impl Iterator<Item = Registration>,
    change: fn(&Registration, &[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<Edit>> {
    let mut files: Vec<(Utf8PathBuf, Vec<Registration>)> = Vec::new();
    for entry in entries.sorted_by_key(Registration::is_guide) {
        let place = repo.working_path(&entry.file)?;
        match files.iter_mut().find(|(other, _)| *other == place) {
            Some((_, entries)) => entries.push(entry),
            None => files.push((place, vec![entry])),
        }
    }
    let mut edits = Vec::new();
    for (_, entries) in files {
        let all = |file: &[u8]| entries.iter().try_fold(file.to_vec(), |file, entry| change(entry, &file));
        let has_both = !entries.iter().map(Registration::is_server).all_equal();
        let part = if has_both { "server and guard" } else { entries[0].part() };
        edits.extend(Edit::plan(repo, part, &entries[0].file, all)?);
    }
    Ok(edits)
}
