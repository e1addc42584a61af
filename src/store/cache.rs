//! Answers about commits and trees, kept under `backlock/cache` in the git folder. They save work and never change a
//! result, and any failure costs only time.
//!
//! Each is a line: the question, a tab, and the answer as JSON. The last used come first. The file's first line is a
//! hash of the rest, of the program and of the settings, so a file that is damaged or out of date counts as missing.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::fmt::Arguments;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::settings::Settings;
use crate::git::Repo;
use crate::system::files;
use crate::values::Result;

/// How much work is worth a write, counted in commits read.
const WORTH_KEEPING: usize = 200;
/// Parsing this much of a backlog takes about as long as reading a commit.
const BYTES_PER_COMMIT: usize = 4096;
const CHECKPOINT: Duration = Duration::from_secs(3);
const MOST_BYTES: usize = 8 << 20;
/// Room for answers that a look at every item does not need, such as those of `log`.
const SPARE_BYTES: usize = 256 << 10;
/// A longer answer would crowd out many, and is no quicker to read than the backlog itself.
const LONGEST_ANSWER: usize = 256 << 10;

#[derive(Default)]
pub struct Cache {
    file: Option<CacheFile>,
    answers: OnceCell<RefCell<Answers>>,
    work: Cell<usize>,
    has_seen_all: Cell<bool>,
    /// When the work that is not saved yet began.
    unsaved_since: Cell<Option<Instant>>,
}

#[derive(Default)]
struct Answers {
    /// The stored lines, and then those of this command.
    text: String,
    stored_bytes: usize,
    lines: FxHashMap<Box<str>, Line>,
}

struct Line {
    span: Range<usize>,
    is_used: bool,
}

impl Cache {
    /// A default one keeps nothing.
    pub fn open(repo: &Repo, settings: &Settings, name: &str) -> Self {
        let mut cache = Cache::default();
        cache.file = CacheFile::new(repo, settings, name);
        cache
    }

    fn answers(&self) -> Option<RefMut<'_, Answers>> {
        let file = self.file.as_ref()?;
        Some(self.answers.get_or_init(|| Answers::parse(file.read().unwrap_or_default()).into()).borrow_mut())
    }

    /// `question` is one line with no tab, and names all that the answer depends on, apart from the settings.
    pub fn answer<T>(&self, question: Arguments, work_out: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned + PartialEq,
    {
        if self.file.is_none() {
            return work_out();
        }
        let question = question.to_string();
        if let Some(known) = self.recall(&question) {
            return Ok(known);
        }
        let answer = work_out()?;
        self.count(1);
        self.answers().into_iter().for_each(|mut answers| answers.insert(question.clone(), &answer, LONGEST_ANSWER));
        Ok(answer)
    }

    /// With [`keep`](Self::keep), for a search that goes on where it left off. The caller checks that it still applies.
    pub fn recall<T: DeserializeOwned>(&self, question: &str) -> Option<T> {
        self.answers()?.get(question)
    }

    pub fn keep<T: Serialize + DeserializeOwned + PartialEq>(&self, question: String, progress: &T) {
        self.answers().into_iter().for_each(|mut answers| answers.insert(question.clone(), progress, MOST_BYTES / 2));
    }

    /// Notes work that a later command would be spared.
    pub fn count(&self, commits: usize) {
        self.work.update(|work| work + commits);
    }

    pub fn count_parsed(&self, bytes: usize) {
        self.count(bytes / BYTES_PER_COMMIT);
    }

    /// Notes that all that the open work needs has been asked. Every command reads the whole file, so the rest may go.
    pub fn saw_all(&self) {
        self.has_seen_all.set(true);
    }

    /// Saves every few seconds, so that a long run which is interrupted keeps what it has read. True if it was time to.
    pub fn checkpoint(&self) -> bool {
        let since = self.unsaved_since.get().unwrap_or_else(Instant::now);
        let is_due = since.elapsed() >= CHECKPOINT;
        if is_due {
            self.save();
        }
        self.unsaved_since.set((!is_due).then_some(since));
        is_due
    }

    fn save(&self) {
        if let (Some(file), Some(mut answers)) = (&self.file, self.answers.get().map(RefCell::borrow_mut))
            && self.work.get() >= WORTH_KEEPING
            && answers.text.len() > answers.stored_bytes
        {
            file.write(&answers.latest(MOST_BYTES));
            answers.stored_bytes = answers.text.len();
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let answers = self.answers.get().map(RefCell::borrow).filter(|_| self.has_seen_all.get());
        match (&self.file, answers.and_then(|answers| answers.without_the_past())) {
            (Some(file), Some(text)) => file.write(&text),
            _ => self.save(),
        }
    }
}

impl Answers {
    fn parse(text: String) -> Self {
        let (mut lines, mut start) = (FxHashMap::default(), 0);
        for line in text.split_inclusive('\n') {
            let span = start..start + line.len();
            start = span.end;
            lines.extend(line.split_once('\t').map(|(question, _)| (question.into(), Line { span, is_used: false })));
        }
        Answers { stored_bytes: text.len(), text, lines }
    }

    fn get<T: DeserializeOwned>(&mut self, question: &str) -> Option<T> {
        let line = self.lines.get_mut(question)?;
        line.is_used = true;
        serde_json::from_str(&self.text[line.span.clone()][question.len()..]).ok()
    }

    /// An answer that would not read back as it is, such as a date beyond the calendar, is not kept.
    fn insert<T: Serialize + DeserializeOwned + PartialEq>(&mut self, question: String, answer: &T, longest: usize) {
        let Ok(json) = serde_json::to_string(answer) else { return };
        if json.len() <= longest && serde_json::from_str::<T>(&json).is_ok_and(|read| read == *answer) {
            let start = self.text.len();
            self.text.extend([&question, "\t", &json, "\n"]);
            self.lines.insert(question.into(), Line { span: start..self.text.len(), is_used: true });
        }
    }

    /// The used lines and a few more, if the others are most of the file.
    fn without_the_past(&self) -> Option<String> {
        let used: usize = self.lines.values().filter(|line| line.is_used).map(|line| line.span.len()).sum();
        (self.stored_bytes > 2 * (used + SPARE_BYTES)).then(|| self.latest(used + SPARE_BYTES))
    }

    /// As many of the last used lines as fit.
    fn latest(&self, most_bytes: usize) -> String {
        let mut lines: Vec<&Line> = self.lines.values().collect();
        lines.sort_by_key(|line| (!line.is_used, line.span.start));
        let mut text = String::new();
        for line in lines {
            if text.len() + line.span.len() > most_bytes {
                break;
            }
            text += &self.text[line.span.clone()];
        }
        text
    }
}

/// Tells two builds of one version apart.
static PROGRAM_SIZE: LazyLock<Option<u64>> =
    LazyLock::new(|| Some(std::env::current_exe().ok()?.metadata().ok()?.len()));

struct CacheFile {
    path: Utf8PathBuf,
    depends_on: String,
}

impl CacheFile {
    /// `None` in a clone whose commits may yet come to have another past.
    fn new(repo: &Repo, settings: &Settings, name: &str) -> Option<Self> {
        repo.has_fixed_past().then(|| CacheFile {
            path: repo.common_dir().join("backlock/cache").join(name),
            depends_on: format!("{} {:?} {settings:?}", env!("CARGO_PKG_VERSION"), *PROGRAM_SIZE),
        })
    }

    fn read(&self) -> Option<String> {
        let mut text = String::from_utf8(files::read(&self.path).ok()??).ok()?;
        let seal: String = text.drain(..=text.find('\n')?).collect();
        (seal == self.seal(&text)).then_some(text)
    }

    fn write(&self, text: &str) {
        files::write(&self.path, (self.seal(text) + text).as_bytes()).ok();
    }

    fn seal(&self, text: &str) -> String {
        format!("{:016x}\n", BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.depends_on, text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Status;

    #[test]
    fn the_answers_unused_for_longest_are_dropped_first() {
        let mut answers = Answers::parse("a\t1\nb\t2\nc\t3\n".into());
        assert_eq!(answers.get("c"), Some(3));
        answers.insert("d".into(), &4, 99);
        assert_eq!(answers.latest(12), "c\t3\nd\t4\na\t1\n");
    }

    #[test]
    fn a_long_run_that_is_killed_keeps_what_it_had_read_by_its_last_checkpoint() {
        let folder = tempfile::tempdir().unwrap();
        let open = || {
            let mut cache = Cache::default();
            cache.file =
                Some(CacheFile { path: folder.path().join("cache").try_into().unwrap(), depends_on: "".into() });
            cache
        };
        let killed = open();
        killed.answer(format_args!("early"), || Ok(1)).unwrap();
        killed.count(WORTH_KEEPING);
        assert!(!killed.checkpoint());
        killed.unsaved_since.set(Instant::now().checked_sub(CHECKPOINT));
        assert!(killed.checkpoint());
        killed.answer(format_args!("late"), || Ok(2)).unwrap();
        std::mem::forget(killed);
        assert_eq!(["early", "late"].map(|question| open().recall(question)), [Some(1), None]);
    }

    #[test]
    fn what_no_item_needs_any_more_goes_once_it_is_most_of_the_file() {
        let stored = |lines| String::from_iter((0..lines).map(|number| format!("{number}\t\"{:1000}\"\n", "")));
        assert_eq!(Answers::parse(stored(400)).without_the_past(), None);
        let mut answers = Answers::parse(stored(2000));
        answers.get::<String>("1999").unwrap();
        let kept = answers.without_the_past().unwrap();
        assert!(kept.starts_with("1999\t") && kept.len() < 2 * SPARE_BYTES);
    }

    #[test]
    fn an_answer_that_would_read_back_otherwise_is_not_kept() {
        let mut answers = Answers::default();
        answers.insert("plain".into(), &Status::Done, 99);
        answers.insert("lookalike".into(), &Status::Other("done".into()), 99);
        assert_eq!(answers.latest(usize::MAX), "plain\t\"done\"\n");
    }
}
