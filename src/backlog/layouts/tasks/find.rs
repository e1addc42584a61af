//! Finding a file's tasks, and giving each its ID and its parent.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::backlog::document::{Found, LeftOut};
use crate::backlog::fields::FieldLine;
use crate::backlog::item::Context;
use crate::backlog::label::{Label, plain_words};
use crate::backlog::layouts::outline::{Outline, is_label};
use crate::backlog::markdown::{Kind, Line, Lines};
use crate::backlog::source::File;
use crate::backlog::{Field, Item, LayoutName, Standing, lines, strays};
use crate::values::{ItemId, Status};

/// How many of a title's words name it, unless another starts alike.
const WORDS_IN_A_NAME: usize = 8;

struct Task<'a> {
    line: Line<'a>,
    is_ticked: bool,
    label: Label,
    /// The index of the task that it is indented under.
    outer: Option<usize>,
    /// The words of the heading above it.
    section: &'a [u8],
    /// Its first paragraph after the first line.
    wrapped: Range<usize>,
    has_sublist: bool,
    context: Context,
}

/// The tasks so far, and those that are still open, the innermost last.
struct Scan<'s, 'a> {
    outline: &'s Outline<'a>,
    is_free: &'s dyn Fn(usize) -> bool,
    /// The offsets of the entries with no box that are tasks.
    bullets: FxHashSet<usize>,
    left_out: Vec<LeftOut>,
    tasks: Vec<Task<'a>>,
    open: Vec<usize>,
    /// Where each task or stretch of other text starts.
    starts: Vec<(usize, Option<usize>)>,
    section: &'a [u8],
}

/// What a line under an entry is indented with, given what stands before that entry's text.
pub fn margin(before_text: &[u8]) -> Vec<u8> {
    before_text.iter().map(|byte| if b">\t".contains(byte) { *byte } else { b' ' }).collect()
}

/// Whether the lines after a box give it a holder. It is then a task wherever it stands, so that the lock is seen.
fn is_locked(after: &[u8]) -> bool {
    let is_own = |line: &&[u8]| line.first().is_some_and(u8::is_ascii_whitespace) && lines::task_text(line).is_none();
    after.lines().take_while(is_own).any(strays::has_holder)
}

impl<'a> Scan<'_, 'a> {
    fn read(&mut self, line: Line<'a>) {
        let field = FieldLine::labelled(line.at, line.text, self.outline.file.words(false))
            .filter(|field| field.field.is_some_and(|known| known != Field::Lock || strays::is_lock(field)))
            .filter(|_| !line.is_hidden());
        let is_lock = field.as_ref().is_some_and(|field| field.field == Some(Field::Lock));
        let holding = self.open.partition_point(|task| self.tasks[*task].line.depth <= line.inherited);
        // `**Done when:**` straight under a task is the label of the next list, and no part of the task's words.
        let is_lazy = line.kind == Kind::Continuation && line.start == 0 && is_label(line.text);
        let holding = if is_lazy && self.outline.file.words(false).named(&line.text.to_str_lossy()).is_some() {
            0
        } else {
            holding
        };
        // A Lock straight below a task is that task's, even if it is not indented far enough to be under any.
        self.open.truncate(if is_lock && holding == 0 { 1 } else { holding });
        for task in self.open.iter().copied() {
            self.tasks[task].context.end = line.end() - self.tasks[task].line.at;
        }
        let (innermost, current) = (self.open.last().copied(), self.starts.last().and_then(|(_, task)| *task));
        if self.bullets.contains(&line.at) {
            return self.start(line, None, lines::trimmed(line.text, line.start..line.text.len()));
        }
        if let Some((mark, words)) = line.task().filter(|_| (self.is_free)(line.at)) {
            match self.outline.left_out(line.at) {
                Some(why) if !is_locked(&self.outline.file.source[line.end()..]) => self.left_out.push(why),
                _ => return self.start(line, Some(mark), words),
            }
        }
        let is_heading = line.kind == Kind::Heading && innermost.is_none();
        if is_heading {
            self.section = lines::heading(line.content()).map_or(b"", |(_, words)| &line.content()[words]);
        }
        if is_heading || (current.is_some() && current != innermost) {
            self.starts.push((line.at, None));
        }
        if let Some(task) = innermost.map(|task| &mut self.tasks[task]) {
            task.note_sublist(&line);
            if field.is_some() && (is_lock || line.depth <= task.line.depth + 1) {
                task.context.lines.push((line.at - task.line.at, line.text.into()));
            } else if line.kind == Kind::Continuation && line.at == task.wrapped.end {
                task.wrapped.end = line.end();
            }
        }
    }

    fn start(&mut self, line: Line<'a>, mark: Option<u8>, words: Range<usize>) {
        let outer = self.open.last().copied();
        outer.into_iter().for_each(|outer| self.tasks[outer].note_sublist(&line));
        let read = if mark.is_some() { Label::read } else { Label::read_step };
        let mut label = read(line.text, words.clone(), self.outline.file.scope);
        if !label.has_plain_id() {
            (label.id, label.title) = (None, label.words.clone());
        }
        let margin = margin(&line.text[..line.start]).into();
        let context = Context {
            depth: self.open.len(),
            end: line.text.len(),
            margin,
            is_bullet: mark.is_none(),
            ..Context::default()
        };
        let (is_ticked, section, wrapped) = (matches!(mark, Some(b'x' | b'X')), self.section, line.end()..line.end());
        self.open.push(self.tasks.len());
        self.starts.push((line.at, Some(self.tasks.len())));
        self.tasks.push(Task { line, is_ticked, label, outer, section, wrapped, has_sublist: false, context });
    }
}

impl Task<'_> {
    /// A new entry is indented as the first that the task has, or else that one would end up inside it.
    fn note_sublist(&mut self, line: &Line) {
        if !self.has_sublist && line.opens_entry() && line.inherited == self.line.depth {
            let indent = line.text.iter().take_while(|byte| b" \t>".contains(byte)).count();
            self.context.margin = line.text[..indent].into();
            self.has_sublist = true;
        }
    }

    fn title(&self, source: &[u8]) -> String {
        let wrapped =
            source[self.wrapped.clone()].lines().map(|line| line.trim_with(|c| c == '>' || c.is_whitespace()));
        let lines: Vec<&[u8]> = [&self.line.text[self.label.title.clone()]].into_iter().chain(wrapped).collect();
        let title = lines.join(&b' ').to_str_lossy().trim().to_owned();
        // Bold that opened before the ID closes within the title.
        title.replacen("**", "", title.matches("**").count() % 2)
    }
}

/// The offsets of the outermost entries that start with an ID in place of a box. They must come before
/// the file's other items, far outnumber them, or go on with their series. One that repeats an ID only mentions that item.
fn bullets(
    outline: &Outline,
    is_free: &dyn Fn(usize) -> bool,
    lines: &[Line],
    known: &FxHashSet<&ItemId>,
    left_out: &mut Vec<LeftOut>,
) -> FxHashSet<usize> {
    let file = outline.file;
    let bullet = |line: &Line| {
        let is_plain = line.opens_entry() && line.depth == 1 && line.kind == Kind::Paragraph && line.task().is_none();
        let words = lines::trimmed(line.text, line.start..line.text.len());
        let label = (is_plain && is_free(line.at)).then(|| Label::read_step(line.text, words, file.scope))?;
        let is_set_off = label.is_set_off || line.content().starts_with(b"**") || label.tick.is_some();
        let has_id = label.has_plain_id() && !label.title.is_empty() && outline.is_work(line.at);
        let (id, span) = label.id.filter(|(id, _)| has_id && !id.is_standard())?;
        let is_requirement = matches!(id.prefix(), Some(b"FR" | b"NFR" | b"REQ" | b"AC" | b"SC" | b"ADR"));
        (!line.text[span.start].is_ascii_digit() && !is_requirement).then_some((line.at, id, is_set_off))
    };
    let mut found: Vec<(usize, ItemId, bool)> = lines.iter().filter_map(bullet).collect();
    if found.is_empty() {
        return FxHashSet::default();
    }
    let boxes: Vec<_> =
        outline.boxes.iter().filter(|each| is_free(each.words.start) && outline.is_work(each.words.start)).collect();
    let others = known.len() + boxes.len();
    let boxed = boxes.iter().filter_map(|each| Label::read(file.source, each.words.clone(), file.scope).id);
    let mut taken: FxHashSet<ItemId> = boxed.map(|(id, _)| id).chain(known.iter().copied().cloned()).collect();
    let series: FxHashSet<String> = taken.iter().filter_map(|id| Some(id.serial()?.prefix)).collect();
    let goes_on = |id: &ItemId| id.serial().is_some_and(|serial| series.contains(&serial.prefix));
    found.retain(|(_, id, is_set_off)| (others == 0 || *is_set_off) && taken.insert(id.clone()));
    let comes_first = |at: usize| {
        let mut above = outline.headings.iter().map(|heading| heading.span.start).take_while(|start| *start < at);
        boxes.first().is_none_or(|first| first.words.start > at) && above.all(is_free)
    };
    let are_the_list = found.len() > 2 * others + 2 || (found.len() > 1 && comes_first(found[0].0));
    let (tasks, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|(_, id, _)| are_the_list || goes_on(id));
    left_out.extend(others.into_iter().map(|(at, ..)| LeftOut { at, why: "with an ID but no box".into() }));
    tasks.into_iter().map(|(at, ..)| at).collect()
}

/// The tasks at the offsets that are free for items. `known` has the IDs of the file's other items.
pub fn items<'a>(outline: &Outline<'a>, is_free: &dyn Fn(usize) -> bool, known: &FxHashSet<&ItemId>) -> Found<'a> {
    let file = outline.file;
    // An empty entry or quote is blank too, but it ends the task above it.
    let has_text =
        |line: &Line| (line.kind != Kind::Blank || line.depth > line.inherited) && !lines::is_blank(line.text);
    let lines = Lines::from(file.source, file.body()).filter(has_text);
    let lines: Vec<Line> = lines.collect();
    let (mut left_out, tasks, open, starts) = Default::default();
    let bullets = bullets(outline, is_free, &lines, known, &mut left_out);
    let mut scan = Scan { outline, is_free, bullets, left_out, tasks, open, starts, section: b"" };
    lines.into_iter().for_each(|line| scan.read(line));
    let Scan { mut tasks, starts, left_out, .. } = scan;
    drop_repeated_numbers(&mut tasks);
    let titles: Vec<String> = tasks.iter().map(|task| task.title(file.source)).collect();
    for task in &mut tasks {
        task.context.under =
            task.outer.map_or_else(|| task.section.to_str_lossy().into(), |outer| titles[outer].clone());
    }
    let ids = ids(file, &tasks, &titles);
    let indexes: FxHashMap<&ItemId, usize> = ids.iter().zip(0..).collect();
    let item = |(index, (task, title)): (usize, (Task, String))| {
        // Kiro may list `2.1` beside `2`, not under it.
        let by_number = || {
            let (outer, _) = ids[index].local_part()?.rsplit_once('.')?;
            indexes.get(&ItemId::local(file.scope, outer)).copied().filter(|outer| *outer < index)
        };
        let standing = match &task.label {
            Label { is_struck: true, .. } => Standing::Struck,
            Label { id: None, .. } if task.is_ticked => Standing::Spent,
            _ if task.context.is_bullet => Standing::Row,
            _ => Standing::Own,
        };
        let introduces_list = task.has_sublist && title.trim_end_matches(['*', '_']).ends_with(':');
        let context = Context {
            parent: task.outer.or_else(by_number).map(|outer| ids[outer].clone()),
            next_line: if introduces_list { task.context.end } else { task.wrapped.end - task.line.at },
            title: Some(title),
            implied: task.label.tick.is_some().then_some(Status::Done),
            ..task.context
        };
        let item = Item::new(file, LayoutName::Tasks, ids[index].clone(), task.line.at..task.line.end());
        let id_span = task.label.id.map_or(0..0, |(_, span)| span);
        Some(Item { id_span, standing, context: Some(Rc::new(context)), ..item })
    };
    let mut items: Vec<Option<Item>> = tasks.into_iter().zip(titles).enumerate().map(item).collect();
    let starts = starts.into_iter().map(|(at, task)| (at, task.and_then(|task| items[task].take()))).collect();
    Found { starts, left_out, ..Found::default() }
}

/// Numbers that start again under each heading only count tasks off, and a `#12` that several have is a reference.
/// Neither is an ID.
fn drop_repeated_numbers(tasks: &mut [Task]) {
    let number = |task: &Task| {
        Some(task.label.id.as_ref()?.0.in_file()?.to_owned()).filter(|id| id.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut counts: FxHashMap<String, usize> = FxHashMap::default();
    tasks.iter().filter_map(number).for_each(|id| *counts.entry(id).or_default() += 1);
    let restarts =
        tasks.iter().find_map(number).is_some_and(|first| ["1", "1.1"].contains(&first.as_str()) && counts[&first] > 1);
    for task in tasks {
        let is_reference = task.line.text[task.label.words.clone()].starts_with(b"#");
        if number(task).is_some_and(|id| restarts || (is_reference && counts[&id] > 1)) {
            task.label.id = None;
        }
    }
}

/// Each task's own ID, or else a name from its file and its words. Tasks whose first words are the same are told
/// apart by all their words, and then by the task or heading that they stand under.
fn ids(file: File, tasks: &[Task], titles: &[String]) -> Vec<ItemId> {
    let slug = |title: &str, most: usize| {
        let words = plain_words(title);
        if words.is_empty() { "task".to_owned() } else { words[..words.len().min(most)].join("-") }
    };
    let mut names: Vec<Option<String>> = tasks
        .iter()
        .zip(titles)
        .map(|(task, title)| task.label.id.is_none().then(|| slug(title, WORDS_IN_A_NAME)))
        .collect();
    let whole = |index: usize| slug(&titles[index], usize::MAX);
    let placed = |index: usize| format!("{}/{}", slug(&tasks[index].context.under, WORDS_IN_A_NAME), whole(index));
    // `C++` and `C#` differ only in what a name leaves out.
    let with_symbols = |index: usize| {
        let symbols = titles[index].chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace());
        symbols
            .fold(whole(index) + "-", |name, symbol| format!("{name}{:x}", u32::from(symbol)))
            .trim_end_matches('-')
            .to_owned()
    };
    for longer in [&whole as &dyn Fn(usize) -> String, &placed, &with_symbols] {
        let mut twins: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        names
            .iter()
            .zip(0..)
            .for_each(|(name, index)| name.iter().for_each(|name| twins.entry(name.clone()).or_default().push(index)));
        for twins in twins.into_values().filter(|twins| twins.len() > 1) {
            let new: Vec<String> = twins.iter().map(|index| longer(*index)).collect();
            if new.iter().any(|name| *name != new[0]) {
                twins.into_iter().zip(new).for_each(|(index, name)| names[index] = Some(name));
            }
        }
    }
    let scope = file.path.with_extension("");
    let id = |(task, name): (&Task, Option<String>)| match &task.label.id {
        Some((id, _)) => id.clone(),
        None => ItemId::new(&format!("{scope}/{}", name.unwrap_or_default())),
    };
    tasks.iter().zip(names).map(id).collect()
}
