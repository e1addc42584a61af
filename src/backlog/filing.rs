//! Adding a new item, in the style of those that its file or folder already has.

use itertools::Itertools;

use super::body::with_body;
use super::lines::inline;
use super::{Document, Entry, Field, Filed, Item, Placed, Table, Vocabulary, table};
use crate::values::text::{may_hold_markdown, one_line};
use crate::values::{FREE, ItemId, LockValue, Serial, Status, Time};

/// What is known of an item when it is filed, as the user typed it.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub title: String,
    pub status: Option<String>,
    pub priority: Option<String>,
    pub effort: Option<String>,
    pub deps: Vec<ItemId>,
    pub body: String,
}

/// Why an item cannot be filed in a file, said after that file's name.
#[derive(Debug, thiserror::Error)]
pub enum Unfileable {
    #[error("would show a new item only as text, as in a code fence, a comment or HTML that is left open")]
    Hidden,
    #[error("is not Markdown, and a new item would break it")]
    NotMarkdown,
    #[error("has {0} already")]
    Twin(ItemId),
    #[error("would read the title as a Lock")]
    TitleIsLock,
    #[error("would not read the body as the item's text")]
    Body,
}

/// How a new item gets its ID.
pub enum Numbering {
    /// It is counted upward like this one or, with none, like most of the backlog's.
    Like(Option<Serial>),
    /// It is made from its words.
    Words,
}

impl Document<'_> {
    pub fn numbering(&self) -> Numbering {
        self.layout().syntax().numbering(self)
    }

    pub fn file(&self, id: Option<&ItemId>, draft: &Draft, now: Time) -> Filed {
        self.layout().syntax().add(self, id, draft, now)
    }

    /// The same with the draft's body, and the new item as it will be read, unless that would harm what is there.
    pub fn file_checked(&self, id: Option<&ItemId>, draft: &Draft, now: Time) -> Result<(Filed, Placed), Unfileable> {
        if !may_hold_markdown(self.file.path) {
            return Err(Unfileable::NotMarkdown);
        }
        let filed = self.file(id, draft, now);
        let after = Document::parse(&filed.text, &filed.path, self.file.format).map_err(|_| Unfileable::Hidden)?;
        let is_own_file = filed.path != self.file.path;
        let old = self.items().filter(|_| !is_own_file).map(|item| Some(item.title())).chain([None]);
        let first_new = || after.items().zip(old).find(|(item, old)| Some(item.title()) != *old).map(|(item, _)| item);
        let is_added = is_own_file || after.items().count() > self.items().count();
        let item = id.map_or_else(first_new, |id| after.find(id)).filter(|_| is_added).ok_or(Unfileable::Hidden)?;
        if after.items().filter(|other| other.id == item.id && other.standing == item.standing).count() > 1 {
            return Err(Unfileable::Twin(item.id.clone()));
        }
        let entry = Entry::of(item);
        if entry.unit.lock != LockValue::Free {
            return Err(Unfileable::TitleIsLock);
        }
        let line = memchr::memchr_iter(b'\n', &filed.text[..item.at]).count() + 1;
        let placed = Placed { file: filed.path.clone(), at: item.at, line, entry };
        if one_line(&draft.body).is_empty() {
            return Ok((filed, placed));
        }
        Ok((with_body(&after, item.at, &draft.body).ok_or(Unfileable::Body)?, placed))
    }

    /// The last item of the file's main series: of the prefix that most have, since a short list of bugs may follow it.
    pub(super) fn last_counted(&self) -> Option<&Item<'_>> {
        let is_counted = |item: &&Item| item.parent().is_none() && !item.has_no_id() && item.id.serial().is_some();
        let counted = self.items_in(self.layout()).filter(is_counted);
        let counts = counted.clone().filter(|item| !item.is_strict).counts_by(|item| item.id.prefix());
        counted.max_by_key(|item| counts.get(&item.id.prefix()).copied().unwrap_or(usize::MAX))
    }

    /// The file with a new text.
    pub(super) fn filed(&self, text: Vec<u8>) -> Filed {
        Filed { path: self.file.path.to_owned(), text }
    }
}

impl Draft {
    /// An item that is filed with no Status is not yet approved, wherever that can be said.
    pub(super) fn status(&self, words: Vocabulary) -> Status {
        self.status.as_deref().map_or(Status::Backlog, |typed| words.status(typed))
    }

    /// `None` where the user gave no value.
    pub(super) fn given(&self, field: Field) -> Option<String> {
        Some(inline(&match field {
            Field::Priority => self.priority.clone()?,
            Field::Effort => self.effort.clone()?,
            Field::Deps if !self.deps.is_empty() => self.deps.iter().map(ItemId::as_str).join(", "),
            _ => return None,
        }))
    }

    /// A field's value in a table or a block of fields. `statuses` are those that the file has there.
    pub(super) fn value(&self, field: Field, words: Vocabulary, statuses: &[&[u8]]) -> Vec<u8> {
        table::escape(&match field {
            Field::Status => words.spelled_among(&self.status(words), statuses),
            Field::Test => "not-tested".into(),
            _ => self.given(field).unwrap_or(FREE.into()).into_bytes(),
        })
    }

    /// A row for the item in this table.
    pub(super) fn row(&self, table: &Table, id: &ItemId, words: Vocabulary) -> Vec<u8> {
        let statuses: Vec<&[u8]> = table.statuses().collect();
        let (id, title) = (id.unscoped(), inline(&self.title));
        // A bare number is an ID only with its dot.
        let dot = if id.bytes().all(|byte| byte.is_ascii_digit()) { "." } else { "" };
        table.new_row(|column| match (column, table.fields[column]) {
            (0, _) if table.title.is_none() => table::escape(format!("{id}{dot} {title}").as_bytes()),
            (0, _) => id.into(),
            (_, Some(field)) => self.value(field, words, &statuses),
            _ if table.title == Some(column) => table::escape(title.as_bytes()),
            _ => FREE.into(),
        })
    }
}
