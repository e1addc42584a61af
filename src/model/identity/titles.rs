//! What two titles say about whether they name one task.

use crate::backlog::plain_words;

/// How alike two titles must be, from 0 to 1, for a lock to follow: anywhere in a file, and in the same place.
pub(super) const ALIKE: f64 = 0.7;
pub(super) const ALIKE_IN_PLACE: f64 = 0.5;

/// A title's words without its articles, and then all its letters.
pub(super) struct Words(pub Vec<String>, String);

impl Words {
    pub fn of(title: &str) -> Self {
        let mut words = plain_words(title);
        let letters = words.concat();
        words.retain(|word| !matches!(word.as_str(), "a" | "an" | "the"));
        Words(words, letters)
    }

    /// The words that `longer` has beyond these, if it has all of these in order.
    fn gained_in<'w>(&self, longer: &'w Words) -> Option<Vec<&'w str>> {
        let mut own = self.0.iter().peekable();
        let gained = longer.0.iter().filter(|word| own.next_if(|each| is_respelled(each, word)).is_none());
        let gained = gained.map(String::as_str).collect();
        own.peek().is_none().then_some(gained)
    }

    /// True if the title had a typo mended, or gained or lost no more words than it kept. "Wash the van" may become
    /// "Wash the big van", but not "Wash the car", and not "Wash the van and car".
    pub fn are_kept_in(&self, later: &Words) -> bool {
        let adds_work = |word: &&str| matches!(*word, "and" | "not" | "dont" | "remove" | "revert" | "undo");
        let grew = self.gained_in(later).is_some_and(|new| new.len() <= self.0.len() && !new.iter().any(adds_work));
        let shrank = later.gained_in(self).is_some_and(|lost| lost.len() <= later.0.len());
        (grew || shrank) && self.0.len().min(later.0.len()) > usize::from(self.0.len() != later.0.len())
    }

    /// A title that only gained or lost words is alike, however many they are.
    pub fn likeness(&self, other: &Words) -> f64 {
        let is_within = |short: &Words, long| short.0.len() > 1 && short.gained_in(long).is_some();
        let floor = if is_within(self, other) || is_within(other, self) { ALIKE } else { 0.0 };
        strsim::sorensen_dice(&self.1, &other.1).max(floor)
    }
}

/// One slip apart, as "recieve" and "receive". Short words and numbers must be equal: "CSV" is not "TSV".
fn is_respelled(one: &str, other: &str) -> bool {
    let is_long_word = |word: &str| word.len() > 4 && word.chars().all(char::is_alphabetic);
    one == other
        || ((is_long_word(one) || is_long_word(other))
            && one.chars().next() == other.chars().next()
            && strsim::osa_distance(one, other) == 1)
}

pub(super) fn have_same_words(one: &str, other: &str) -> bool {
    let words = Words::of(one).0;
    one == other || (!words.is_empty() && words == Words::of(other).0)
}

pub fn keeps_the_subject(title: &str, later: &str) -> bool {
    title == later || Words::of(title).are_kept_in(&Words::of(later))
}

pub fn are_alike(one: &str, other: &str) -> bool {
    Words::of(one).likeness(&Words::of(other)) >= ALIKE
}
