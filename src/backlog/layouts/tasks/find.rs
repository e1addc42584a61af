//! Finding a file's tasks, and giving each its ID and its parent.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::backlog::layouts::outline::{Outline, is_label};
use crate::backlog::{
    Context, Field, FieldLine, File, Found, Item, Kind, Label, LayoutName, LeftOut, Line, Lines, Standing, lines,
    plain_words, strays,
};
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
    /// The items that are headings. No task stands in one.
    headings: &'s Found<'s>,
    /// The offsets of the entries with no box that are tasks.
    bullets: FxHashSet<usize>,
    left_out: Vec<LeftOut>,
    tasks: Vec<Task<'a>>,
    open: Vec<usize>,
    /// The task whose text the last line was part of, and where each stretch of other text starts.
    current: Option<usize>,
    texts: Vec<usize>,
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
        let words = self.outline.file.words(false);
        let field = if line.is_hidden() { None } else { FieldLine::labelled(line.at, line.text, words) };
        let is_lock = field.as_ref().is_some_and(strays::is_lock);
        let is_other_field = field.is_some_and(|line| line.field.is_some_and(|field| field != Field::Lock));
        // `**Done when:**` straight under a task is the label of the next list, and no part of the task's words.
        let is_lazy = line.kind == Kind::Continuation && line.start == 0 && is_label(line.text);
        let depth = if is_lazy && words.named(&line.text.to_str_lossy()).is_some() { 0 } else { line.inherited };
        let holding = self.open.partition_point(|task| self.tasks[*task].line.depth <= depth);
        // A Lock straight below a task is that task's, even if it is not indented far enough to be under any.
        self.open.truncate(holding.max(usize::from(is_lock)));
        for task in self.open.iter().copied() {
            self.tasks[task].context.end = line.end() - self.tasks[task].line.at;
        }
        let innermost = self.open.last().copied();
        innermost.into_iter().for_each(|task| self.tasks[task].note_sublist(&line));
        if self.bullets.contains(&line.at) {
            return self.start(line, None, line.words());
        }
        if let Some((mark, words)) = line.task()
            && self.headings.is_free(line.at)
        {
            match self.outline.left_out(line.at) {
                Some(why) if !is_locked(&self.outline.file.source[line.end()..]) => self.left_out.push(why),
                _ => return self.start(line, Some(mark), words),
            }
        }
        let is_heading = line.kind == Kind::Heading && innermost.is_none();
        if is_heading {
            self.section = lines::heading(line.content()).map_or(b"", |(_, words)| &line.content()[words]);
        }
        if is_heading || (self.current.is_some() && self.current != innermost) {
            self.texts.push(line.at);
            self.current = None;
        }
        if let Some(task) = innermost.map(|task| &mut self.tasks[task]) {
            if is_lock || (is_other_field && line.depth <= task.line.depth + 1) {
                task.context.lines.push((line.at - task.line.at, line.text.into()));
            } else if line.kind == Kind::Continuation && line.at == task.wrapped.end {
                task.wrapped.end = line.end();
            }
        }
    }

    fn start(&mut self, line: Line<'a>, mark: Option<u8>, words: Range<usize>) {
        let read = if mark.is_some() { Label::read } else { Label::read_step };
        let mut label = read(line.text, words, self.outline.file.scope);
        if !label.has_plain_id() {
            label.drop_id();
        }
        let (margin, depth) = (margin(&line.text[..line.start]).into(), self.open.len());
        let context = Context { depth, end: line.text.len(), margin, is_bullet: mark.is_none(), ..Context::default() };
        let (is_ticked, section, wrapped) = (matches!(mark, Some(b'x' | b'X')), self.section, line.end()..line.end());
        let outer = self.open.last().copied();
        self.current = Some(self.tasks.len());
        self.open.push(self.tasks.len());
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
        let title = bstr::join(" ", [&self.line.text[self.label.title.clone()]].into_iter().chain(wrapped));
        let title = title.to_str_lossy();
        // Bold that opened before the ID closes within the title.
        title.trim().replacen("**", "", title.matches("**").count() % 2)
    }
}

impl Scan<'_, '_> {
    /// The ID that an outermost entry has in place of a box, and whether it is set off from the title.
    fn id_of_bullet(&self, line: &Line) -> Option<(ItemId, bool)> {
        let is_plain = line.opens_entry() && line.depth == 1 && line.kind == Kind::Paragraph && line.task().is_none();
        if !is_plain || !self.headings.is_free(line.at) || !self.outline.is_work(line.at) {
            return None;
        }
        let label = Label::read_step(line.text, line.words(), self.outline.file.scope);
        let is_set_off = label.is_set_off || line.content().starts_with(b"**") || label.tick.is_some();
        let is_named =
            label.has_plain_id() && !label.title.is_empty() && !line.text[label.id_span.start].is_ascii_digit();
        let is_requirement =
            |id: &ItemId| matches!(id.prefix(), Some(b"FR" | b"NFR" | b"REQ" | b"AC" | b"SC" | b"ADR"));
        Some((label.id.filter(|id| is_named && !id.is_standard() && !is_requirement(id))?, is_set_off))
    }

    /// Entries with an ID and no box are tasks if they come before the file's other items, far outnumber them, or go on
    /// with their series. One that repeats an ID only mentions that item.
    fn find_bullets(&mut self, lines: &[Line], known: &FxHashSet<&ItemId>) {
        let (outline, is_free, file) = (self.outline, |at| self.headings.is_free(at), self.outline.file);
        let mut found = lines.iter().filter_map(|line| Some((line.at, self.id_of_bullet(line)?))).collect_vec();
        if found.is_empty() {
            return;
        }
        let boxes = outline.tasks_in(0..file.source.len()).filter(|each| is_free(each.words.start)).collect_vec();
        let others = known.len() + boxes.len();
        let boxed = boxes.iter().filter_map(|each| Label::read(file.source, each.words.clone(), file.scope).id);
        let mut taken: FxHashSet<ItemId> = boxed.chain(known.iter().copied().cloned()).collect();
        let series: FxHashSet<String> = taken.iter().filter_map(|id| Some(id.serial()?.prefix)).collect();
        found.retain(|(_, (id, is_set_off))| (others == 0 || *is_set_off) && taken.insert(id.clone()));
        let comes_first = |at: usize| {
            let mut above = outline.headings.iter().map(|heading| heading.span.start).take_while(|start| *start < at);
            boxes.first().is_none_or(|first| first.words.start > at) && above.all(is_free)
        };
        let are_the_list = found.len() > 2 * others + 2 || (found.len() > 1 && comes_first(found[0].0));
        for (at, (id, _)) in found {
            if are_the_list || id.serial().is_some_and(|serial| series.contains(&serial.prefix)) {
                self.bullets.insert(at);
            } else {
                self.left_out.push(LeftOut { at, why: "with an ID but no box".into() });
            }
        }
    }
}

/// The tasks outside these `headings`. `known` has the IDs of the file's other items.
pub fn items<'a>(outline: &Outline<'a>, headings: &Found, known: &FxHashSet<&ItemId>) -> Found<'a> {
    let file = outline.file;
    // An empty entry or quote is blank too, but it ends the task above it.
    let has_text = |line: &Line| (line.kind != Kind::Blank || line.opens_entry()) && !lines::is_blank(line.text);
    let lines: Vec<Line> = Lines::from(file.source, file.body()).filter(has_text).collect();
    let (bullets, left_out, tasks, open, texts) = Default::default();
    let mut scan = Scan { outline, headings, bullets, left_out, tasks, open, current: None, texts, section: b"" };
    scan.find_bullets(&lines, known);
    lines.into_iter().for_each(|line| scan.read(line));
    let Scan { mut tasks, texts, left_out, .. } = scan;
    drop_repeated_numbers(&mut tasks);
    let titles: Vec<String> = tasks.iter().map(|task| task.title(file.source)).collect();
    for task in &mut tasks {
        task.context.under =
            task.outer.map_or_else(|| task.section.to_str_lossy().into(), |outer| titles[outer].clone());
    }
    let ids = ids(file, &tasks, &titles);
    let indexes: FxHashMap<&ItemId, usize> = ids.iter().zip(0..).collect();
    let mut starts: Vec<_> = texts.into_iter().map(|at| (at, None)).collect();
    for (index, (task, title)) in tasks.into_iter().zip(titles).enumerate() {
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
        let context = Rc::new(Context {
            parent: task.outer.or_else(by_number).map(|outer| ids[outer].clone()),
            next_line: if introduces_list { task.context.end } else { task.wrapped.end - task.line.at },
            title: Some(title),
            implied: task.label.tick.is_some().then_some(Status::Done),
            ..task.context
        });
        let item = Item::new(file, LayoutName::Tasks, ids[index].clone(), task.line.at..task.line.end());
        starts.push((item.at, Some(Item { id_span: task.label.id_span, standing, context, ..item })));
    }
    Found { starts, left_out, ..Found::default() }
}

/// Numbers that start again under each heading only count tasks off, and a `#12` that several have is a reference.
/// Neither is an ID.
fn drop_repeated_numbers(tasks: &mut [Task]) {
    let number = |task: &Task| {
        Some(task.label.id.as_ref()?.in_file()?.to_owned()).filter(|id| id.starts_with(|c: char| c.is_ascii_digit()))
    };
    let counts = tasks.iter().filter_map(number).counts();
    let restarts =
        tasks.iter().find_map(number).is_some_and(|first| ["1", "1.1"].contains(&&*first) && counts[&first] > 1);
    for task in tasks {
        let is_reference = task.line.text[task.label.words.clone()].starts_with(b"#");
        if number(task).is_some_and(|id| restarts || (is_reference && counts[&id] > 1)) {
            (task.label.id, task.label.id_span) = (None, 0..0);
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
    let whole = |index: usize| slug(&titles[index], usize::MAX);
    let placed = |index: usize| format!("{}/{}", slug(&tasks[index].context.under, WORDS_IN_A_NAME), whole(index));
    // `C++` and `C#` differ only in what a name leaves out.
    let with_symbols = |index: usize| {
        let symbols = titles[index].chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace());
        let codes = symbols.map(|symbol| format!("{:x}", u32::from(symbol))).join("");
        if codes.is_empty() { whole(index) } else { format!("{}-{codes}", whole(index)) }
    };
    let unnamed = (0..tasks.len()).filter(|index| tasks[*index].label.id.is_none());
    let mut names: Vec<(String, usize)> = unnamed.map(|index| (slug(&titles[index], WORDS_IN_A_NAME), index)).collect();
    for longer in [&whole as &dyn Fn(usize) -> String, &placed, &with_symbols] {
        names.sort_unstable();
        for twins in names.chunk_by_mut(|one, next| one.0 == next.0).filter(|twins| twins.len() > 1) {
            if !twins.iter().map(|(_, index)| longer(*index)).all_equal() {
                twins.iter_mut().for_each(|(name, index)| *name = longer(*index));
            }
        }
    }
    let (scope, mut ids) = (file.path.with_extension(""), tasks.iter().map(|task| task.label.id.clone()).collect_vec());
    names.into_iter().for_each(|(name, index)| ids[index] = Some(ItemId::local(scope.as_str(), &name)));
    ids.into_iter().flatten().collect()
}
