//! What an item is called in one version of the backlog.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::titles::{have_same_words, keeps_the_subject};
use crate::backlog::{BacklogFile, Format, Item, Placed, split_code};
use crate::values::ItemId;
use crate::values::id::usual_scope;

/// One version of the backlog.
pub type BacklogFiles = BTreeMap<Utf8PathBuf, Rc<BacklogFile>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name {
    pub id: ItemId,
    pub title: String,
    pub file: Utf8PathBuf,
}

/// An item as a record or a commit message refers to it. A message gives the ID alone.
#[derive(Clone, Debug)]
pub enum Sought {
    Id(ItemId),
    Named(Name),
}

impl Name {
    pub fn of(placed: &Placed) -> Self {
        Name { id: placed.entry.id.clone(), title: placed.entry.title.clone(), file: placed.file.clone() }
    }

    pub fn in_file(item: &Item, file: &BacklogFile) -> Self {
        Name { id: item.id.clone(), title: item.title().into_owned(), file: file.path.clone() }
    }

    /// A stored name with the scope that its file's local IDs have now. That grows when another file takes the same IDs,
    /// and shrinks again when that file goes. An earlier release took a code such as `TASK_01` for part of the title.
    pub fn rescoped(self, format: &Format) -> Self {
        let is_by_words = self.id.in_file().is_none() && self.id.as_str() != self.file;
        if is_by_words && let Some((id, title)) = split_code(&self.title, format.scope_of(&self.file)) {
            return Name { id, title, ..self };
        }
        let Some((scope, local)) = self.id.local_part().and_then(|_| self.id.as_str().rsplit_once('/')) else {
            return self;
        };
        // A story is named by its folder alone.
        if scope.len() < usual_scope(&self.file).len() {
            return self;
        }
        Name { id: ItemId::local(format.scope_of(&self.file), local), ..self }
    }

    /// The item in a version that calls it so: by an ID such as `BL-1` in any file, or else by its title in its own.
    pub fn find<'f>(&self, files: &'f BacklogFiles) -> Option<(&'f BacklogFile, Item<'f>)> {
        let (own, has_title) = (files.get(&self.file).map(Rc::as_ref), |item: &Item| item.title() == self.title);
        let exactly = own.zip(own.and_then(|file| file.find(&self.id).find(has_title)));
        exactly.or_else(|| match self.id.is_numbered() {
            true => {
                let copies = files.values().flat_map(|file| file.find(&self.id).map(move |item| (&**file, item)));
                copies.min_by_key(|(_, item)| item.standing)
            }
            false => own.zip(own?.items().filter(has_title).min_by_key(|item| item.standing)),
        })
    }

    /// Whether two items that were added apart, say by `new` and by hand, are one. Plans share titles such as "Write
    /// the tests", so the same words count only in one file or under IDs such as `BL-1`.
    pub fn is_same_task(&self, other: &Name) -> bool {
        let share_a_scope = self.file == other.file || (self.id.is_numbered() && other.id.is_numbered());
        match self.id == other.id {
            true => keeps_the_subject(&self.title, &other.title),
            false => share_a_scope && have_same_words(&self.title, &other.title),
        }
    }
}

impl Sought {
    pub fn id(&self) -> &ItemId {
        match self {
            Sought::Id(id) | Sought::Named(Name { id, .. }) => id,
        }
    }

    pub fn name(&self) -> Option<&Name> {
        if let Sought::Named(name) = self { Some(name) } else { None }
    }

    pub fn fits(&self, name: &Name) -> bool {
        name.id == *self.id() && self.name().is_none_or(|own| own.title == name.title)
    }
}

/// `id`, or `id~2` and so on if another item has that.
pub fn spare(id: &ItemId, is_taken: impl Fn(&ItemId) -> bool) -> ItemId {
    let spares = (2..usize::MAX).map(|number| ItemId::new(&format!("{id}~{number}")));
    [id.clone()].into_iter().chain(spares).find(|each| !is_taken(each)).unwrap_or_else(|| id.clone())
}

pub fn without_spare(id: &ItemId) -> ItemId {
    match id.as_str().rsplit_once('~') {
        Some((plain, number)) if number.parse::<usize>().is_ok() => ItemId::new(plain),
        _ => id.clone(),
    }
}
