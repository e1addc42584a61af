//! Getting our lines into a hooks folder of the clone's own, and out again.
//!
//! A shell script takes them below its first line, so it stays where and what it is. Anything else (a link, another
//! language, a file that is not executable) moves to the kept folder and is called from there.

use std::fs;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::marked::{self, HASH};
use super::scripts::{Event, KEPT_FOLDER, MADE, Scripts, Then};
use crate::system::files::{self, Replacement, exists};
use crate::values::{Context, Result};

/// Puts our lines into the hook at `path`, or brings them up to date. Says whether anything changed.
pub fn place(path: &Utf8Path, event: Event, scripts: &Scripts) -> Result<bool> {
    let folder = path.parent().unwrap_or(path);
    let (block, kept) = (|then| scripts.block(event, then), Then::Kept(folder.file_name().unwrap_or_default()));
    let mut old = regular_file(path)?;
    let new = match old.as_deref().map(|old| (old, HASH.find(old))) {
        Some((old, Some(ours))) if calls_kept(&old[ours.clone()]) => marked::splice(old, ours, block(kept)),
        Some((old, Some(ours))) if old.starts_with_str(MADE) => marked::splice(old, ours, block(Then::Lfs)),
        Some((old, Some(ours))) => marked::splice(old, ours, block(Then::OwnLines)),
        Some((old, None)) if runs_in_a_shell(path, old) => below_first_line(old, &block(Then::OwnLines)),
        _ if exists(path) => {
            keep(path, folder, event)?;
            old = None;
            format!("{MADE}{}", block(kept)).into_bytes()
        }
        _ => format!("{MADE}{}", block(Then::Lfs)).into_bytes(),
    };
    let changed = old.as_ref() != Some(&new) || !is_executable(path);
    if changed {
        write_script(path, Replacement { old: old.unwrap_or_default(), new })?;
    }
    Ok(changed)
}

/// Takes our lines out of the hook for `event`, under whichever names a hook manager has given it since.
pub fn remove(folder: &Utf8Path, event: Event) -> Result<bool> {
    let (name, mut changed) = (event.to_string(), false);
    let kept = kept_folder(folder).join(&name);
    for path in entries(folder)?.iter().filter(|path| path.file_name().is_some_and(|own| own.starts_with(&name))) {
        let Some(old) = regular_file(path)?.filter(|old| HASH.find(old).is_some()) else { continue };
        let rest = HASH.remove(&old);
        if rest != MADE.as_bytes() {
            write_keeping_mode(path, Replacement { old, new: rest })?;
        } else if calls_kept(&old) && exists(&kept) && !is_mirror_link(&kept, folder) {
            rename(&kept, path)?;
        } else {
            files::remove(path)?;
        }
        changed = true;
    }
    Ok(changed)
}

/// Clears away the kept folder. What is more than a mirror of the hooks folder moves there.
pub fn dissolve_kept(folder: &Utf8Path) -> Result<()> {
    let kept = kept_folder(folder);
    for path in entries(&kept)? {
        let home = folder.join(path.file_name().unwrap_or_default());
        let is_copied_link = path.read_link().is_ok_and(|target| home.read_link().is_ok_and(|other| other == target));
        if is_mirror_link(&path, folder) || is_copied_link {
            files::remove(&path)?;
        } else {
            rename(&path, &free_name(&home))?;
        }
    }
    if kept.is_dir() { fs::remove_dir(&kept).context(format_args!("remove {kept}")) } else { Ok(()) }
}

fn keep(path: &Utf8Path, folder: &Utf8Path, event: Event) -> Result<()> {
    let kept = kept_folder(folder).join(event.to_string());
    fs::create_dir_all(kept_folder(folder)).context(format_args!("make a folder for {kept}"))?;
    // One that was kept earlier has been replaced since, but may be the only copy.
    if exists(&kept) && !is_mirror_link(&kept, folder) {
        rename(&kept, &free_name(&kept))?;
    }
    rename(path, &kept)
}

fn kept_folder(hooks: &Utf8Path) -> Utf8PathBuf {
    hooks.with_file_name(KEPT_FOLDER)
}

fn calls_kept(script: &[u8]) -> bool {
    script.contains_str("\nbacklock_kept=")
}

/// Whether this is a link from the kept folder to the file of the same name in the hooks folder.
fn is_mirror_link(path: &Utf8Path, hooks: &Utf8Path) -> bool {
    let mirrored: Utf8PathBuf = [Some(".."), hooks.file_name(), path.file_name()].into_iter().flatten().collect();
    path.read_link().is_ok_and(|target| target == mirrored)
}

fn free_name(path: &Utf8Path) -> Utf8PathBuf {
    let numbered = (1..).map(|number| Utf8PathBuf::from(format!("{path}.replaced-{number}")));
    std::iter::once(path.to_owned()).chain(numbered).find(|each| !exists(each)).unwrap_or_else(|| path.to_owned())
}

/// Whether the file can be run, and its first line names a shell that can run our lines.
pub fn runs_in_a_shell(path: &Utf8Path, script: &[u8]) -> bool {
    let Some(line) = script.split_once_str("\n").and_then(|(first, _)| first.strip_prefix(b"#!")) else { return false };
    let line = line.to_str_lossy();
    let mut programs = line.split([' ', '\t']).filter_map(|word| word.rsplit('/').next());
    let program = programs.find(|word| !word.is_empty() && *word != "env" && !word.starts_with('-'));
    matches!(program, Some("sh" | "bash" | "dash" | "ash" | "ksh" | "zsh")) && is_executable(path)
}

pub fn below_first_line(script: &[u8], block: &str) -> Vec<u8> {
    let at = script.find_byte(b'\n').map_or(script.len(), |end| end + 1);
    marked::splice(script, at..at, block)
}

/// The contents of a file that is not a link.
pub fn regular_file(path: &Utf8Path) -> Result<Option<Vec<u8>>> {
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) { files::read(path) } else { Ok(None) }
}

#[cfg(unix)]
pub fn is_executable(path: &Utf8Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o100 != 0)
}

#[cfg(not(unix))]
pub fn is_executable(path: &Utf8Path) -> bool {
    path.is_file()
}

/// Replaces a script in one step, so that git never finds it half written or not executable.
pub fn write_script(path: &Utf8Path, script: Replacement) -> Result<()> {
    #[cfg(unix)]
    if !is_executable(path) {
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        return files::replace_with_permissions(path, script, Some(executable));
    }
    write_keeping_mode(path, script)
}

/// Unlike a user's document, a hook is often read-only for no reason but the template that it was copied from.
fn write_keeping_mode(path: &Utf8Path, script: Replacement) -> Result<()> {
    files::replace_with_permissions(path, script, path.metadata().ok().map(|found| found.permissions()))
}

fn rename(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    fs::rename(from, to).context(format_args!("move {from} to {to}"))
}

fn entries(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let listed = folder.read_dir_utf8().context(format_args!("read {folder}"))?;
    Ok(listed.flatten().map(camino::Utf8DirEntry::into_path).sorted().collect())
}
