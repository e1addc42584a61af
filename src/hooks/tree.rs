//! `backlock check`: the working tree as it stands, old mess included.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Report, graded, holders};
use crate::backlog::{BacklogFile, Placed};
use crate::git::{Repo, Scan};
use crate::model::rules::{Touched, Version, files, values};
use crate::store::ledger::Ledger;
use crate::store::settings::Settings;
use crate::system::clock;
use crate::values::{Error, ItemId, Result};

pub fn check_tree(repo: &Repo) -> Result<Report> {
    repo.top()?;
    let (settings, now, mut report) = (Settings::load(repo)?, clock::now()?, Report::default());

    let backlog = repo.working_files(Scan::Untracked, &|path| settings.is_backlog(path))?;
    if backlog.is_empty() {
        let patterns = crate::values::text::some_of(&settings.backlog, 5);
        report.warnings.push(format!(
            "there is no backlog file here; the `backlog` setting is {patterns}, and `backlock init` finds others"
        ));
    }
    let mut by_id: BTreeMap<ItemId, Vec<Version>> = BTreeMap::new();
    let (mut found, mut unlocked) = (Vec::new(), Vec::new());
    for (path, source) in backlog {
        let file = Rc::new(BacklogFile::new(&path, source, &settings.format));
        if let Some(why) = file.fault {
            return Err(Error::input(format!("{path} cannot be read: {why}")));
        }
        report.warnings.extend(file.unread().map(|unread| unread.to_string()));
        found.extend(files::conflict_markers(&file, files::Reach::Structure));
        for item in file.items().map(|item| Touched::born(Version::of(&file, &item))) {
            found.extend(values::of_item(&item, now, settings.max_ttl));
            unlocked.extend(values::in_progress_unlocked(&item).map(|finding| (item.item.placed.clone(), finding)));
            by_id.entry(item.item.id().clone()).or_default().push(item.item);
        }
    }
    if !unlocked.is_empty() {
        let held = Ledger::last_known(repo, &settings).and_then(|ledger| {
            holders::ask(repo, &settings, ledger, |snapshot| {
                let lock = |placed: &Placed| holders::in_ledger(snapshot.item_at(None, placed).ok().flatten(), now);
                unlocked.retain(|(placed, _)| lock(placed).is_none());
                Ok(())
            })
        });
        report.optional("the ledger's locks", held);
        found.extend(unlocked.into_iter().map(|(_, finding)| finding));
    }
    for copies in by_id.into_values().map(files::rivals_for_an_id) {
        found.extend(copies.iter().skip(1).map(|later| files::duplicate_id(later, &copies[0])));
    }
    found.sort_by(|one, other| (&one.spot.file, one.spot.line).cmp(&(&other.spot.file, other.spot.line)));
    report.findings.extend(graded(&settings, found));
    Ok(report)
}
