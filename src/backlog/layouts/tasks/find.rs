//! Finding a file's tasks, and giving each its ID, its parent and what it waits for.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::backlog::document::Found;
use crate::backlog::entry::deps;
use crate::backlog::fields::FieldLine;
use crate::backlog::item::Context;
use crate::backlog::label::{Label, plain_words};
use crate::backlog::layouts::layout::local_id;
use crate::backlog::markdown::{Kind, Line, Lines};
use crate::backlog::source::File;
use crate::backlog::{Field, Item, LayoutName, Pace, Standing, lines, strays};
use crate::values::ItemId;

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
struct Scan<'a> {
    file: File<'a>,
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

impl<'a> Scan<'a> {
    fn read(&mut self, line: Line<'a>) {
        let field = FieldLine::labelled(line.at, line.text, self.file.words(false))
            .filter(|field| field.field.is_some_and(|known| known != Field::Lock || strays::is_lock(field)))
            .filter(|_| !line.is_hidden());
        let is_lock = field.as_ref().is_some_and(|field| field.field == Some(Field::Lock));
        let holding = self.open.partition_point(|task| self.tasks[*task].line.depth <= line.inherited);
        // A Lock straight below a task is that task's, even if it is not indented far enough to be under any.
        self.open.truncate(if is_lock && holding == 0 { 1 } else { holding });
        for task in self.open.iter().copied() {
            self.tasks[task].context.end = line.end() - self.tasks[task].line.at;
        }
        let (innermost, current) = (self.open.last().copied(), self.starts.last().and_then(|(_, task)| *task));
        if let Some((mark, words)) = line.task() {
            return self.start(line, mark, words);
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

    fn start(&mut self, line: Line<'a>, mark: u8, words: Range<usize>) {
        let outer = self.open.last().copied();
        outer.into_iter().for_each(|outer| self.tasks[outer].note_sublist(&line));
        let mut label = Label::read(line.text, words.clone(), self.file.path);
        if !label.has_plain_id() {
            (label.id, label.title) = (None, label.words.clone());
        }
        let margin = margin(&line.text[..line.start]).into();
        let context = Context { depth: self.open.len(), end: line.text.len(), margin, ..Context::default() };
        let (is_ticked, section, wrapped) = (mark.eq_ignore_ascii_case(&b'x'), self.section, line.end()..line.end());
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

    /// Whether `[P]` is among the tags before its words.
    fn is_parallel(&self) -> bool {
        self.line.text[self.label.title.clone()]
            .fields()
            .take_while(|word| word.starts_with(b"["))
            .any(|tag| tag.contains_str("[P]"))
    }
}

pub fn items(file: File<'_>) -> Found<'_> {
    let mut scan = Scan { file, tasks: Vec::new(), open: Vec::new(), starts: Vec::new(), section: b"" };
    Lines::from(file.source, file.body())
        .filter(|line| line.kind != Kind::Blank && !lines::is_blank(line.text))
        .for_each(|line| scan.read(line));
    let Scan { mut tasks, starts, .. } = scan;
    drop_repeated_numbers(&mut tasks);
    let titles: Vec<String> = tasks.iter().map(|task| task.title(file.source)).collect();
    for task in &mut tasks {
        task.context.under =
            task.outer.map_or_else(|| task.section.to_str_lossy().into(), |outer| titles[outer].clone());
    }
    let ids = ids(file, &tasks, &titles);
    let has_parallel = tasks.iter().any(Task::is_parallel);
    let indexes: FxHashMap<&ItemId, usize> = ids.iter().zip(0..).collect();
    let item = |(index, (task, title)): (usize, (Task, String))| {
        // Kiro may list `2.1` beside `2`, not under it.
        let by_number = || {
            let (outer, _) = ids[index].local_part()?.rsplit_once('.')?;
            indexes.get(&ItemId::local(file.path, outer)).copied().filter(|outer| *outer < index)
        };
        let pace = match (has_parallel, task.is_parallel()) {
            (false, _) => Pace::Free,
            (true, true) => Pace::Parallel,
            (true, false) => Pace::Serial,
        };
        let standing = match &task.label {
            Label { is_struck: true, .. } => Standing::Struck,
            Label { id: None, .. } if task.is_ticked => Standing::Spent,
            _ => Standing::Own,
        };
        let context = Context {
            parent: task.outer.or_else(by_number).map(|outer| ids[outer].clone()),
            deps: waits_for(file, &task, &title, &indexes),
            next_line: task.wrapped.end - task.line.at,
            title: Some(title),
            pace,
            ..task.context
        };
        let item = Item::new(file, LayoutName::Tasks, ids[index].clone(), task.line.at..task.line.end());
        let id_span = task.label.id.map_or(0..0, |(_, span)| span);
        Some(Item { id_span, standing, context: Some(Rc::new(context)), ..item })
    };
    let mut items: Vec<Option<Item>> = tasks.into_iter().zip(titles).enumerate().map(item).collect();
    let starts = starts.into_iter().map(|(at, task)| (at, task.and_then(|task| items[task].take()))).collect();
    Found { starts, ..Found::default() }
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

/// What its `Depends on` entries name, and the file's own tasks that its words name after `depends on`.
fn waits_for(file: File, task: &Task, title: &str, known: &FxHashMap<&ItemId, usize>) -> Vec<ItemId> {
    let named = |text: &str| {
        deps(text, |word| {
            local_id(file, word).filter(|id| known.contains_key(id) || word.starts_with('T') || word.contains('.'))
        })
    };
    let entries = task.context.lines.iter().filter_map(|(_, line)| FieldLine::labelled(0, line, file.words(false)));
    let mut found: Vec<ItemId> =
        entries.filter(|line| line.field == Some(Field::Deps)).flat_map(|line| named(&line.value())).collect();
    if let Some(at) = title.to_ascii_lowercase().find("(depends on ") {
        let list = title[at + "(depends on ".len()..].split(')').next().unwrap_or_default();
        found.extend(named(list).into_iter().filter(|id| known.contains_key(id)));
    }
    found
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
