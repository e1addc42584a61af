//! Whether git sends the backlog to the merge driver, and whether the driver answers.

use std::time::Duration;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Check, reinstall};
use crate::git::Repo;
use crate::install::report::{DRIVER_PART, shown};
use crate::install::{attributes, git_config, scripts};
use crate::store::settings::{self, Settings};
use crate::system::files;
use crate::values::text::{count, some_of};
use crate::values::{Context, Result};

pub fn driver(repo: &Repo, settings: &Settings) -> Result<Check> {
    let broken = |message: &str| Ok(Check::broken(DRIVER_PART, message, reinstall(repo)));
    let command = repo.git(["config", "--get", git_config::DRIVER]).output()?.text();
    if command.is_empty() {
        return broken("it is not installed, so git merges the backlog line by line");
    }
    if !scripts::is_our_driver(&command) {
        return broken("merge.backlock.driver was not set by backlock, so a failure could lose one side's text");
    }
    let Some(pattern) = settings.backlog.first() else {
        return Ok(Check::ok(DRIVER_PART, "it is installed, and the settings name no backlog files"));
    };
    let path = pattern.as_str().replace("**/", "").replace(['*', '?'], "x");
    match trial_merge(repo, &path)? {
        None => Ok(Check::ok(DRIVER_PART, "git ran it on a trial merge, which it resolved")),
        Some(said) if said.is_empty() => broken("git did not call it on a trial merge"),
        Some(said) => broken(&format!("a trial merge failed: {said}")),
    }
}

/// A merge under the clone's own config and attributes, whose objects go to a temporary folder. Each side ticks one of
/// two neighbouring boxes, which the driver can merge in any layout and git cannot. `None` if the merge is clean, or
/// else what was said.
fn trial_merge(repo: &Repo, path: &str) -> Result<Option<String>> {
    let scratch = tempfile::tempdir().context("make a temporary folder")?;
    let alternates =
        Utf8PathBuf::try_from(scratch.path().join("info/alternates")).context("make a temporary folder")?;
    files::write(&alternates, repo.common_dir().join("objects").as_str().as_bytes())?;
    let git = |args: &[&str]| repo.git(args).env("GIT_OBJECT_DIRECTORY", scratch.path());
    let write = |args: &[&str], input: String| git(args).input(input).run().map(|output| output.text());
    let commit = |first: char, second: char, parent_line: &str| {
        let mut id =
            write(&["hash-object", "-w", "--stdin"], format!("# Trial\n\n- [{first}] One\n- [{second}] Two\n"))?;
        for (depth, name) in path.rsplit('/').enumerate() {
            let kind = if depth == 0 { "100644 blob" } else { "040000 tree" };
            id = write(&["mktree", "-z"], format!("{kind} {id}\t{name}\0"))?;
        }
        let by = "backlock <> 1000000000 +0000";
        let commit = format!("tree {id}\n{parent_line}author {by}\ncommitter {by}\n\nTrial\n");
        write(&["hash-object", "-w", "-t", "commit", "--stdin"], commit)
    };
    let base = format!("parent {}\n", commit(' ', ' ', "")?);
    let (ours, theirs) = (commit('x', ' ', &base)?, commit(' ', 'x', &base)?);
    let merged = git(&["merge-tree", "--write-tree", &ours, &theirs]).within(Duration::from_secs(20)).output()?;
    // The fallback's message goes on to recommend this very command.
    let said = merged.stderr.lines().next().and_then(|line| line.split(", so git").next()).unwrap_or_default();
    Ok((!merged.succeeded()).then(|| said.trim_start_matches("backlock: ").to_owned()))
}

pub fn coverage(repo: &Repo, settings: &Settings) -> Result<Check> {
    let listed = repo.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"]).run()?;
    let listed = listed.stdout.to_str_lossy();
    let merged = |path: &&str| settings.is_backlog(Utf8Path::new(path)) || settings.is_append_only(Utf8Path::new(path));
    let paths: Vec<&str> = listed.split_terminator('\0').filter(merged).collect();
    let answers = repo.git(["check-attr", "-z", "--stdin", "merge"]).input(paths.join("\0")).run()?.text();
    let answers: Vec<&str> = answers.split_terminator('\0').collect();
    let missed: Vec<&str> = answers.chunks_exact(3).filter(|each| each[2] != "backlock").map(|each| each[0]).collect();
    let tracked_lacks_lines = attributes::complete_tracked(repo, settings)?.is_some();
    Ok(if !missed.is_empty() {
        let mend = if attributes::private_is_current(repo, settings)? {
            let private = shown(repo, &attributes::private_file(repo));
            format!("Add a line `PATH merge=backlock` for each at the end of {private}.")
        } else {
            reinstall(repo).to_owned()
        };
        Check::broken(attributes::PART, format!("git does not send {} to the driver", some_of(missed, 3)), mend)
    } else if tracked_lacks_lines {
        Check::warning(attributes::PART, format!("{} lacks backlock's lines", attributes::TRACKED), reinstall(repo))
    } else if !paths.iter().any(|path| settings.is_backlog(Utf8Path::new(path))) {
        let mend =
            format!("Run `backlock init`, which finds your task files and sets `backlog` in {}.", settings::FILE);
        Check::warning(attributes::PART, format!("no file matches {}", some_of(&settings.backlog, 3)), mend)
    } else {
        Check::ok(attributes::PART, format!("git sends {} to the driver", count(paths.len(), "file")))
    })
}
