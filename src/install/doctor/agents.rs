//! Whether each agent client that is set up has all its entries, and can start backlock.

use clap::ValueEnum;

use super::Check;
use crate::git::Repo;
use crate::install::agents::{Client, Registration};
use crate::install::edit::contents;
use crate::install::program;
use crate::values::Result;

pub fn checks(repo: &Repo) -> Result<Vec<Check>> {
    let top = repo.top()?;
    let all = Vec::from_iter(Client::value_variants().iter().map(|&client| (client, client.entries(repo, top))));
    let mut checks = Vec::new();
    for (client, entries) in &all {
        // A file that several clients read does not show which of them is meant.
        let others = || all.iter().filter(|(other, _)| other != client).flat_map(|(_, entries)| entries);
        let mut own = entries.iter().filter(|entry| !entry.is_guide() && others().all(|each| each.file != entry.file));
        if own.any(|entry| entry.is_in(repo)) {
            checks.extend(check_client(repo, *client, entries));
        }
    }
    if all.iter().flat_map(|(_, entries)| entries).any(|entry| entry.is_in(repo)) {
        checks.push(check_path()?);
    }
    Ok(checks)
}

fn check_client(repo: &Repo, client: Client, entries: &[Registration]) -> Vec<Check> {
    let name = client.to_string();
    let reinstall = format!("`backlock install --agents={name}`");
    let fault = |entry: &Registration| {
        let (file, path, part) = (contents(repo, &entry.file), &entry.file, entry.part());
        let (message, mend) = match entry.add(&file) {
            Ok(complete) if complete == file => return None,
            Ok(_) if entry.is_in(repo) => (format!("the {part} in {path} is out of date"), format!("Run {reinstall}.")),
            Ok(_) => (format!("{path} lacks the {part}"), format!("Run {reinstall}.")),
            Err(error) => (error.message, format!("Correct it, then run {reinstall}.")),
        };
        Some(Check::warning(&name, message, mend))
    };
    let mut checks: Vec<Check> = entries.iter().filter_map(fault).collect();
    checks.dedup_by(|one, other| one.message == other.message);
    if checks.is_empty() {
        let consent = client.consent().map(|consent| format!("; each user must {consent}")).unwrap_or_default();
        checks.push(Check::ok(&name, format!("it has the server, the guard and the guide{consent}")));
    }
    checks
}

fn check_path() -> Result<Check> {
    const PART: &str = "agents";
    let binary = program::running()?;
    let folder = binary.parent().unwrap_or(&binary);
    Ok(match program::on_path() {
        Some(found) if program::is_launcher(&found) => {
            let message = format!("`backlock` on PATH is the script {found}, which slows each edit of an agent");
            Check::warning(PART, message, format!("Put {folder} before it on PATH."))
        }
        Some(found) => Check::ok(PART, format!("`backlock` on PATH is {found}")),
        None => {
            let mend = format!("Add {folder} to PATH.");
            Check::warning(PART, "`backlock` is not on PATH, so an agent cannot start it", mend)
        }
    })
}
