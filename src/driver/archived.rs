//! Taking a change to an item into the archive that the other side moved it to. Git gives its driver one file at a time,
//! so only `resolve` and `mend` can.

use camino::Utf8Path;

use super::{Origin, merge_file};
use crate::backlog::archive;
use crate::git::Repo;
use crate::merge::{Decision, DecisionKind, Merged, Sides, archived_alike};
use crate::store::settings::Settings;

pub struct Followed {
    pub merged: Merged,
    pub archive: Vec<u8>,
    pub decisions: Vec<Decision>,
}

/// Merges a backlog file together with the `archive` beside it, which is merged already. `None` if no item was
/// archived, or if the changes to one conflict in the archive too.
pub fn with_archive(
    repo: &Repo,
    settings: &Settings,
    path: &Utf8Path,
    texts: Sides<&[u8]>,
    archive: &[u8],
    origin: Origin,
) -> Option<Followed> {
    let alike = archived_alike(texts, path, archive, &settings.format)?;
    let merge = |path: &Utf8Path, texts: &Sides<Vec<u8>>| {
        merge_file(Some(repo), settings, path, texts.as_ref().map(Vec::as_slice), origin).ok()
    };
    let beside = archive::beside(path);
    let ((archive, in_archive), (merged, mut decisions)) =
        merge(&beside, &alike.archives).zip(merge(path, &alike.files))?;
    let reason = format!("one side archived it, so the other's change is now in {beside}");
    let followed = |item| Decision { item, kind: DecisionKind::Settled, reason: reason.clone() };
    decisions.extend(alike.changed.into_iter().map(followed).chain(in_archive));
    Some(Followed { merged, archive: archive.into_clean()?, decisions })
}
