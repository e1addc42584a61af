//! The rules about whole files, paths and branches.

use bstr::ByteSlice;
use camino::Utf8Path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Finding, Rule, Spot, Version};
use crate::backlog::lines::{self, is_conflict_marker};
use crate::backlog::{BacklogFile, foremost, markdown};
use crate::values::text::{self, shell_word, some_of};

/// `lock-syntax`, for a file none of whose locks can be read.
pub fn unreadable(file: &BacklogFile) -> Option<Finding> {
    let message = format!("no lock in this file can be read: {}", file.fault?);
    Some(Finding::new(Rule::LockSyntax, Spot::in_file(&file.path, 1), message, "Then run `backlock check`."))
}

/// Where conflict markers are looked for.
#[derive(Clone, Copy)]
pub enum Reach {
    /// In fenced code and comments they are a quotation.
    Structure,
    /// A merge can leave them on any line.
    Everywhere,
}

/// The offsets of a file's conflict markers.
pub fn markers(file: &BacklogFile, reach: Reach) -> Vec<usize> {
    if !file.source.contains_str("<<<<<<<") && !file.source.contains_str(">>>>>>>") {
        return Vec::new();
    }
    let text = text::without_bom(&file.source);
    let start = file.source.len() - text.len();
    let marker = |(at, line)| is_conflict_marker(line).then_some(start + at);
    match reach {
        Reach::Structure => markdown::structural(text).filter_map(marker).collect(),
        Reach::Everywhere => lines::with_offsets(text).filter_map(marker).collect(),
    }
}

pub fn conflict_markers(file: &BacklogFile, reach: Reach) -> Option<Finding> {
    let at = *markers(file, reach).first()?;
    let item = file.items().find(|item| (item.at..item.at + item.text.len()).contains(&at)).map(|item| item.id);
    let within = item.as_ref().map(|id| format!(" in {id}")).unwrap_or_default();
    let spot = Spot { item, ..Spot::in_file(&file.path, file.line_at(at)) };
    let hint = "Keep what each side meant and delete the markers; during a merge, try `backlock resolve` first.";
    Some(Finding::new(Rule::ConflictMarkers, spot, format!("conflict markers are left{within}"), hint))
}

/// Those of the items with one ID that each claim it. Tasks that merely have the same words were given no ID to share.
pub fn rivals_for_an_id(mut copies: Vec<Version>) -> Vec<Version> {
    copies.retain(|copy| !copy.placed.entry.has_no_id);
    foremost(&mut copies, |copy| copy.placed.entry.standing);
    copies
}

/// `duplicate-id`: `item` has the ID that `other` has.
pub fn duplicate_id(item: &Version, other: &Version) -> Finding {
    let message = format!("{} is also the ID of \"{}\" at {}", item.id(), other.placed.entry.title, other.heading());
    let hint = format!("Run `backlock renumber {}`, or if they are one item, remove a copy.", item.id().typed());
    Finding::new(Rule::DuplicateId, item.heading(), message, hint)
}

/// `append-only`. A merge puts lines in time order, so a line only has to be there still, anywhere.
pub fn append_only(path: &Utf8Path, parents: &[Vec<u8>], after: &[u8]) -> Option<Finding> {
    let mut losses = parents.iter().map(|parent| lost_lines(parent, after).into_iter());
    let mut first = losses.next()?;
    let others: Vec<FxHashSet<&[u8]>> = losses.map(|lost| lost.map(|(_, line)| line).collect()).collect();
    let (number, _) = first.find(|(_, line)| others.iter().all(|other| other.contains(line)))?;
    let message = format!("line {number} is changed or removed, but this file may only be added to");
    let typed = shell_word(&format!(":/{path}"));
    let hint = format!("Put the line back and append a new one; `git log -p -- {typed}` shows what it said.");
    Some(Finding::new(Rule::AppendOnly, Spot::in_file(path, number), message, hint))
}

/// The lines of `before` that `after` lacks, with their numbers.
fn lost_lines<'a>(before: &'a [u8], after: &[u8]) -> Vec<(usize, &'a [u8])> {
    let (before, after) = (text::without_bom(before), text::without_bom(after));
    // This also lets a writer finish a torn last line.
    if after.starts_with(before) {
        return Vec::new();
    }
    let mut left: FxHashMap<&[u8], usize> = FxHashMap::default();
    after.lines().for_each(|line| *left.entry(line).or_default() += 1);
    let mut is_kept = |line: &[u8]| left.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    (1..).zip(before.lines()).filter(|(_, line)| !line.trim_ascii().is_empty() && !is_kept(line)).collect()
}

/// `claimed-path`: these paths lie under someone else's `claim`, which is given in words.
pub fn claimed_path(paths: &[&Utf8Path], claim: &str) -> Option<Finding> {
    let verb = if paths.len() == 1 { "is" } else { "are" };
    let message = format!("{} {verb} under {claim}", some_of(paths, 10));
    let hint =
        "Ask the holder with `backlock say TEXT --to PATH`, or work elsewhere; `backlock status` fetches the latest.";
    Some(Finding::new(Rule::ClaimedPath, Spot::in_file(paths.first()?, 1), message, hint))
}

pub fn trunk_commit(path: &Utf8Path, trunk: &str) -> Finding {
    let message = format!("this is committed straight to {trunk}, the trunk");
    let hint = "Put the work on a branch of its own: `git switch -c NAME`.";
    Finding::new(Rule::TrunkCommit, Spot::in_file(path, 1), message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost(parents: &[&str], after: &str) -> Option<usize> {
        let parents: Vec<Vec<u8>> = parents.iter().map(|text| text.as_bytes().to_vec()).collect();
        append_only("log".into(), &parents, after.as_bytes()).map(|finding| finding.spot.line)
    }

    #[test]
    fn lines_may_be_added_anywhere_and_saved_any_way() {
        assert_eq!(lost(&["a\nc\n"], "a\nb\nc\n"), None);
        assert_eq!(lost(&["a\n\nc"], "\u{FEFF}a\r\nc\r\nd\r\n"), None);
        assert_eq!(lost(&["a\n{\"to"], "a\n{\"torn\": 1}\n"), None);
    }

    #[test]
    fn a_changed_or_removed_line_is_named() {
        assert_eq!(lost(&["a\nb\n"], "a\nbb\n"), Some(2));
        assert_eq!(lost(&["a\na\n"], "a\n"), Some(2));
        assert_eq!(lost(&["a\n"], ""), Some(1));
    }

    #[test]
    fn a_merge_answers_only_for_lines_that_every_parent_had() {
        assert_eq!(lost(&["a\nb\n", "b\nc\n"], "b\nc\n"), None);
        assert_eq!(lost(&["a\nb\n", "b\nc\n"], "a\nc\n"), Some(2));
    }
}
