//! One item of a document, in whichever layout.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use bstr::ByteSlice;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::yaml::Key;
use super::{Field, FieldBlock, File, Format, LayoutName, Reading, Unit, Value, Vocabulary, lines};
use crate::values::text::{breaks_a_line, one_line, sibling};
use crate::values::{BadLock, ItemId, Status};

#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub id: ItemId,
    /// The item's offset in the source.
    pub at: usize,
    pub text: &'a [u8],
    pub standing: Standing,
    /// Where the ID and the title lie in `text`.
    pub(super) id_span: Range<usize>,
    pub(super) title: Range<usize>,
    pub(super) is_file: bool,
    pub(super) is_strict: bool,
    pub layout: LayoutName,
    pub(super) format: Arc<Format>,
    pub(super) context: Rc<Context>,
}

thread_local! {
    /// Shared by all items that take nothing from their file, since a large backlog has thousands.
    static NO_CONTEXT: Rc<Context> = Rc::default();
}

/// Of several items with one ID, the first of these is the item, and the others are no duplicates of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Standing {
    Own,
    /// A table's row, which is only the summary of an item that stands elsewhere too.
    Row,
    /// A ticked task with no ID, whose words may be used again.
    Spent,
    Struck,
}

/// How a task follows those before it in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    /// The file gives its tasks no order.
    #[default]
    Free,
    /// It waits for the unmarked tasks before it.
    Parallel,
    /// It waits for all before it.
    Serial,
}

/// An item's place in the order of its file. Sections go by their headings' words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub pace: Pace,
    /// The section within which its pace counts. With none, that is the file.
    pub phase: Option<String>,
    /// The numbered sections that it stands in.
    pub within: Vec<String>,
    /// The sections whose items come before it.
    pub after: Vec<String>,
}

/// What only the whole file tells about an item. Offsets count from the item's start.
#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    /// Where the title is not the plain text of a span.
    pub title: Option<String>,
    pub parent: Option<ItemId>,
    /// The words of the task or heading that it stands under.
    pub under: String,
    pub turn: Turn,
    /// `None` where its Deps field says all.
    pub deps: Option<Vec<ItemId>>,
    /// The Status that it has if it states none itself, as under a section named Done.
    pub implied: Option<Status>,
    /// A Status that other words in the file give it, and which words those are.
    pub said: Option<(Status, String)>,
    /// The level of the section around it, if that is one for finished or deferred work.
    pub set_aside: Option<usize>,
    /// The fields and the assignees that its row in a table has.
    pub in_row: Vec<(Field, String)>,
    pub assignees: Vec<String>,
    /// Whether it is a list entry that has an ID in place of a box.
    pub is_bullet: bool,
    /// How many items it is indented under.
    pub depth: usize,
    /// Lines of its own that its text cannot show to be so: a task's fields, and the remarks on a row.
    pub lines: Vec<(usize, Box<[u8]>)>,
    /// Where a new line of that kind goes, and what it is indented with.
    pub next_line: usize,
    pub margin: Box<[u8]>,
    /// Where the item ends, with all that is under it.
    pub end: usize,
    /// The header, the delimiter and the first rows of a row's table.
    pub table: Rc<[u8]>,
}

impl Context {
    /// Notes a Status that is stated for the item in another place.
    pub fn state(&mut self, status: Status, place: &str) {
        self.implied = Some(status.clone());
        if !status.is_unstarted() || self.said.is_none() {
            self.said = Some((status, place.to_owned()));
        }
    }
}

/// An item cut into the parts that merge each in their own way, in this order.
#[derive(Default)]
pub struct Parts<'a> {
    pub heading: &'a [u8],
    pub keys: Vec<Key<'a>>,
    pub above_fields: &'a [u8],
    pub fields: FieldBlock<'a>,
    pub body: &'a [u8],
    /// Whether `fields` alone says what the Lock, the Status and the Test are.
    pub has_unit_in_fields: bool,
    /// What a line that is added to the body is indented with. With none, a blank line sets it off.
    pub margin: Option<&'a [u8]>,
}

impl<'a> Item<'a> {
    /// An item that so far is its heading or its first line, `span`.
    pub(super) fn new(file: File<'a>, layout: LayoutName, id: ItemId, span: Range<usize>) -> Self {
        Item {
            id,
            at: span.start,
            text: &file.source[span],
            standing: Standing::Own,
            id_span: 0..0,
            title: 0..0,
            is_file: false,
            is_strict: false,
            layout,
            format: Arc::clone(file.format),
            context: NO_CONTEXT.with(Rc::clone),
        }
    }

    /// An item that is the whole file.
    pub(super) fn whole(file: File<'a>, layout: LayoutName, id: ItemId) -> Self {
        Item { is_file: true, ..Item::new(file, layout, id, file.start..file.source.len()) }
    }

    /// Where its text ends in the source.
    pub(super) fn end(&self) -> usize {
        self.at + self.text.len()
    }

    pub fn words(&self) -> Vocabulary<'_> {
        Vocabulary { format: &self.format, is_strict: self.is_strict }
    }

    /// Whether nothing is assumed of it: no Status, and no rank from its place in the file.
    pub fn is_strict(&self) -> bool {
        self.is_strict
    }

    /// Whether it is a list entry that starts with an ID and has no box. A Status entry says what a box would.
    pub fn is_bullet(&self) -> bool {
        self.context.is_bullet
    }

    /// Whether it is, or stands in, a section such as `Phase 2`.
    pub fn is_in_numbered_part(&self) -> bool {
        !self.context.turn.within.is_empty()
    }

    pub fn is_file(&self) -> bool {
        self.is_file
    }

    /// Whether it is a task that is named by its file and its words.
    pub fn has_no_id(&self) -> bool {
        self.id_span.is_empty() && !self.is_file()
    }

    pub fn title(&self) -> Cow<'_, str> {
        let title = match self.context.title.as_deref() {
            Some(title) => title.into(),
            None => self.text.get(self.title.clone()).unwrap_or_default().to_str_lossy(),
        };
        // The ledger keeps a title as one trimmed line, and knows the item again by it.
        if title.contains(breaks_a_line) || title.trim() != title { one_line(&title).into() } else { title }
    }

    pub fn parent(&self) -> Option<&ItemId> {
        self.context.parent.as_ref()
    }

    /// The words of the task or heading that it stands under.
    pub fn under(&self) -> &str {
        &self.context.under
    }

    /// How many items it is indented under.
    pub fn depth(&self) -> usize {
        self.context.depth
    }

    /// Where the ID is written in the source.
    pub fn id_in_source(&self) -> Range<usize> {
        self.at + self.id_span.start..self.at + self.id_span.end
    }

    /// Its first line, without the marks of a heading.
    pub fn heading_words(&self) -> Cow<'a, str> {
        let line = lines::first(self.text);
        lines::heading(line).map_or(line, |(_, words)| &line[words]).to_str_lossy()
    }

    pub(super) fn context_mut(&mut self) -> &mut Context {
        Rc::make_mut(&mut self.context)
    }

    /// The Status that its surroundings give it, for as long as it states none.
    pub fn implied(&self) -> Option<&Status> {
        self.context.implied.as_ref()
    }

    /// A field's value in the row that a table has for it. Empty if there is none.
    pub(super) fn in_row(&self, field: Field) -> &str {
        self.context.in_row.iter().find(|(each, _)| *each == field).map_or("", |(_, value)| value)
    }

    /// What it has from the rest of its file, which can change while its own text does not.
    pub(super) fn surroundings(&self) -> impl PartialEq {
        let Context { turn, deps, implied, said, in_row, assignees, .. } = &*self.context;
        (turn, deps, implied, said, in_row, assignees)
    }

    pub(super) fn read(&self) -> Reading<'_> {
        let mut reading = self.layout.syntax().read(self);
        let is_held = reading.text(Field::Lock).contains('@');
        if self.in_row(Field::Lock).contains('@') && !is_held {
            reading.hidden_lock = Some(BadLock::Misplaced);
        }
        if reading.status == Status::Unset && !self.is_strict {
            reading.status = self.assumed_status(is_held);
        }
        if self.standing == Standing::Struck && !reading.status.is_closed() {
            // A finished task would have been ticked.
            reading.status = if self.layout == LayoutName::Tasks { Status::Rejected } else { Status::Done };
        }
        reading
    }

    /// The Status of an item that states none: what its surroundings imply, or else `ready`, and `in-progress` while it
    /// has a holder. An empty box says that the work is not finished, whatever stands around it.
    pub(super) fn assumed_status(&self, is_held: bool) -> Status {
        let has_box = self.layout == LayoutName::Tasks && !self.is_bullet();
        match self.implied().filter(|status| !(has_box && status.is_closed())) {
            Some(status) if !(is_held && status.is_unstarted()) => status.clone(),
            _ if is_held => Status::InProgress,
            _ => Status::Ready,
        }
    }

    pub fn unit(&self) -> Unit {
        Unit::of(&self.read())
    }

    /// The Status as it is written.
    pub fn spelling(&self) -> Vec<u8> {
        self.read().spelling.to_vec()
    }

    /// A field's value as it is written.
    pub fn written(&self, field: Field) -> Option<Vec<u8>> {
        self.read().get(field).map(|value| value.written.to_vec())
    }

    /// The source offset of a field's line or, if there is no such field, of the heading.
    pub fn offset_of(&self, field: Field) -> usize {
        self.at + self.read().get(field).map_or(0, |value| value.at)
    }

    pub fn parts(&self) -> Parts<'_> {
        self.layout.syntax().split(self)
    }

    /// The lines that are its own, but lie after its text.
    pub(super) fn annex(&self) -> impl Iterator<Item = &[u8]> {
        self.context.lines.iter().filter(|(at, _)| *at >= self.text.len()).map(|(_, line)| &**line)
    }

    /// The lines of the body that are no fields.
    pub fn prose(&self) -> Vec<&[u8]> {
        self.prose_in(self.parts().body, &self.read().values)
    }

    pub(super) fn prose_in<'i>(&'i self, body: &'i [u8], fields: &[Value]) -> Vec<&'i [u8]> {
        let start = self.text.len() - body.len();
        let is_field = |at: usize| fields.iter().any(|value| value.at == start + at);
        let own = lines::with_offsets(body).filter(|(at, _)| !is_field(*at)).map(|(_, line)| line);
        own.chain(self.annex().filter(|line| line.starts_with(b">"))).map(lines::without_end).collect()
    }

    /// The same item, over another copy of its text.
    pub fn over<'b>(&self, text: &'b [u8]) -> Item<'b> {
        Item { text, ..self.clone() }
    }

    /// Where its file belongs once it has another ID, if the file's name has the ID in it.
    pub fn path_as(&self, id: &ItemId, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let (start, rest) = path.file_name()?.split_at_checked(self.id.as_str().len())?;
        let is_named = self.is_file() && self.id.is_numbered() && ItemId::new(start) == self.id;
        let new = if start.contains(char::is_lowercase) { id.as_str().to_lowercase() } else { id.to_string() };
        is_named.then(|| sibling(path, &(new + rest)))
    }
}
