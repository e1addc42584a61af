//! Showing how the task files are read, as `init` and `doctor` do.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{CAUTION, GOOD, Lines};
use crate::commands::{self, Session};
use crate::git::Repo;
use crate::install::TaskFile;
use crate::model::ItemReport;
use crate::store::identity::Identity;
use crate::values::text::{count, sibling, some_of};
use crate::values::{Holder, Result};

/// What `next` would offer, or why it would offer nothing. `None` where nothing is open.
pub type Offer = Option<Result<ItemReport>>;

pub fn with_offer(report: &impl Serialize, offer: &Offer) -> Value {
    let mut object = json!(report);
    object["next"] = json!(offer.iter().flatten().next());
    object
}

pub fn first_offer(repo: &Repo, files: &[TaskFile]) -> Offer {
    // Working out this worktree's own name would store it, and `doctor` changes nothing.
    let me = || Identity::given(None)?.map_or_else(|| Identity::of(repo, Some(Holder::as_typed("anyone"))), Ok);
    let offer = || commands::first_offer(&Session::new(repo, me()?, &|_| {}));
    files.iter().any(|file| file.open > 0).then(offer)
}

/// A folder with a file for each item gets one line.
pub fn write_task_files(out: &mut Lines, repo: &Repo, files: &[TaskFile], offer: &Offer) {
    const MOST_REASONS: usize = 3;
    let are_alike = |one: &TaskFile, next: &TaskFile| {
        (one.file.parent(), one.layout, one.items, 1) == (next.file.parent(), next.layout, 1, next.items)
    };
    for group in files.chunk_by(are_alike) {
        let first = &group[0];
        let name = if group.len() > 1 { sibling(&first.file, "*.md") } else { first.file.clone() };
        let mut statuses: BTreeMap<&str, usize> = BTreeMap::new();
        for (status, number) in group.iter().flat_map(|file| &file.statuses) {
            *statuses.entry(status).or_default() += number;
        }
        let counts = statuses.iter().map(|(status, number)| format!("{number} {status}")).join(", ");
        let (items, open) = group.iter().fold((0, 0), |sums, file| (sums.0 + file.items, sums.1 + file.open));
        let counts = if counts.is_empty() { counts } else { format!(" ({counts})") };
        let (name, items) = (repo.path_as_typed(&name), count(items, "item"));
        out.labelled(GOOD, "found", format!("{name} ({}): {items}, {open} open{counts}", first.layout));
        let left_out = group.iter().flat_map(|file| file.left_out.iter().map(move |each| (file, each)));
        for (file, each) in left_out.clone().take(MOST_REASONS) {
            let name =
                if group.len() > 1 { format!("{} ", file.file.file_name().unwrap_or_default()) } else { String::new() };
            let noun = if each.lines.len() > 1 { "lines" } else { "line" };
            out.line(format!("  {name}{noun} {}: {}", some_of(&each.lines, 3), each.why));
        }
        if let rest @ 1.. = left_out.skip(MOST_REASONS).map(|(_, each)| each.lines.len()).sum() {
            out.line(format!("  {rest} more left out; `backlock doctor --json` lists them"));
        }
    }
    match offer {
        Some(Ok(item)) => out.labelled(GOOD, "first offer:", format!("{}: {:.60}", item.id, item.title)),
        Some(Err(why)) => out.labelled(CAUTION, "no offer:", &why.message),
        None => {}
    }
}
