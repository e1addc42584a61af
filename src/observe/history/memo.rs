//! Answers about commits and trees, kept from one command to the next. Objects never change, so none goes out of date.
//!
//! Each is a line of the cache file: the question, a tab, and the answer as JSON. The last used come first.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::cache::CacheFile;
use crate::values::Result;

/// How much work is worth a write, counted in commits read.
const WORTH_KEEPING: usize = 200;
/// Parsing this much of a backlog takes about as long as reading a commit.
const BYTES_PER_COMMIT: usize = 4096;
const MOST_BYTES: usize = 8 << 20;
/// A longer answer would crowd out many, and is no quicker to read than the backlog itself.
const LONGEST_ANSWER: usize = 64 << 10;

#[derive(Default)]
pub struct Memo {
    file: Option<CacheFile>,
    answers: OnceCell<RefCell<Answers>>,
    work: Cell<usize>,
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

impl Memo {
    /// With no file, every answer is worked out.
    pub fn new(file: Option<CacheFile>) -> Self {
        Memo { file, answers: OnceCell::new(), work: Cell::new(0) }
    }

    /// `question` is one line with no tab, and names all that the answer depends on, apart from the settings.
    pub fn answer<T>(&self, question: std::fmt::Arguments, work_out: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned + PartialEq,
    {
        let Some(file) = &self.file else { return work_out() };
        let answers = self.answers.get_or_init(|| Answers::parse(file.read().unwrap_or_default()).into());
        let question = question.to_string();
        if let Some(known) = answers.borrow_mut().get(&question) {
            return Ok(known);
        }
        let answer = work_out()?;
        self.work.update(|work| work + 1);
        answers.borrow_mut().insert(question, &answer);
        Ok(answer)
    }

    pub fn count_parsed(&self, bytes: usize) {
        self.work.update(|work| work + bytes / BYTES_PER_COMMIT);
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        if let (Some(file), Some(answers)) = (&self.file, self.answers.get_mut().map(RefCell::get_mut))
            && self.work.get() >= WORTH_KEEPING
            && answers.text.len() > answers.stored_bytes
        {
            file.write(&answers.latest(MOST_BYTES));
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
    fn insert<T: Serialize + DeserializeOwned + PartialEq>(&mut self, question: String, answer: &T) {
        let Ok(json) = serde_json::to_string(answer) else { return };
        if json.len() <= LONGEST_ANSWER && serde_json::from_str::<T>(&json).is_ok_and(|read| read == *answer) {
            let start = self.text.len();
            self.text.extend([&question, "\t", &json, "\n"]);
            self.lines.insert(question.into(), Line { span: start..self.text.len(), is_used: true });
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Status;

    #[test]
    fn the_answers_unused_for_longest_are_dropped_first() {
        let mut answers = Answers::parse("a\t1\nb\t2\nc\t3\n".into());
        assert_eq!(answers.get("c"), Some(3));
        answers.insert("d".into(), &4);
        assert_eq!(answers.latest(12), "c\t3\nd\t4\na\t1\n");
    }

    #[test]
    fn an_answer_that_would_read_back_otherwise_is_not_kept() {
        let mut answers = Answers::default();
        answers.insert("plain".into(), &Status::Done);
        answers.insert("lookalike".into(), &Status::Other("done".into()));
        assert_eq!(answers.latest(usize::MAX), "plain\t\"done\"\n");
    }
}
