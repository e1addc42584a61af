//! What a section's name, or a mark beside a title, says of the work: `## Completed`, `Print it (deferred)`.

use std::ops::Range;

use super::Meaning;
use super::vocabulary::{FILLERS, GOVERNING, LINKS, MONTHS, PARTLY, TICKS, Vocabulary, is_among, words_in};

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Whether the words after a phrase only say when or where. To call work finished they must have a date or a number,
/// since `done in the background` describes it.
fn is_remark(meaning: Meaning, rest: &str) -> bool {
    let is_linked = words_in(rest).next().is_some_and(|word| is_among(LINKS, word) || has_digit(word));
    words_in(rest).all(|word| is_among(FILLERS, word) || has_digit(word))
        || (is_linked
            && meaning != Meaning::Blocked
            && (has_digit(rest) || words_in(rest).any(|word| is_among(MONTHS, word)) || !meaning.closes()))
}

impl Vocabulary<'_> {
    /// What a heading or a label means if that is its whole name.
    pub(super) fn named(self, name: &str) -> Option<Meaning> {
        let mut is_numbered = false;
        for part in name.split(" - ").flat_map(|part| part.split(['(', '—', '–', ':', '/', '|', '[', ',', '&'])) {
            let words: Vec<&str> = words_in(part).collect();
            for (index, word) in words.iter().enumerate() {
                let text = words[index..].join(" ");
                if let Some((meaning, end)) = self.phrase(text.as_bytes()) {
                    // `3. Examples` is a step of a plan, in which examples get written.
                    let is_step = is_numbered && meaning == Meaning::NotATask && !text[..end].contains(' ');
                    return (!is_step && is_remark(meaning, &text[end..])).then_some(meaning);
                }
                is_numbered |= has_digit(word);
                if !has_digit(word) && !is_among(FILLERS, word) {
                    return None;
                }
            }
        }
        None
    }

    /// The mark at the end of a title, with what sets it off, or the one at its start as in `[DONE] Title`.
    pub(super) fn marked(self, title: &str) -> Option<(Meaning, Range<usize>)> {
        // A tick counts before the words, as in `(P2): ✅ Export`, and after them.
        if let Some((before, after)) = title.split_once(TICKS)
            && (!before.contains(char::is_lowercase) || !after.contains(char::is_alphabetic))
        {
            return Some((Meaning::Done, 0..0));
        }
        let mut gap = Some(0);
        for (at, c) in title.char_indices() {
            if !c.is_alphanumeric() {
                gap.get_or_insert(at);
            } else if let Some(mark) = gap.take().and_then(|from| self.mark_after(title, from..at)) {
                return Some(mark);
            }
        }
        None
    }

    /// `gap` is what lies between two words.
    fn mark_after(self, title: &str, gap: Range<usize>) -> Option<(Meaning, Range<usize>)> {
        let (before, lead, text) = (&title[..gap.start], &title[gap.clone()], &title[gap.end..]);
        if lead == " " && !text.bytes().take(2).all(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        let (meaning, end) = self.phrase(text.as_bytes()).filter(|(meaning, _)| *meaning != Meaning::NotATask)?;
        let (word, rest) = (&text[..end], text[end..].trim_start_matches(['*', '_']));
        let lead = &*lead.replace('\u{a0}', " ");
        let opening = lead.trim_end_matches(['*', '_']);
        if before.is_empty() {
            let rest = rest.strip_prefix(if opening.ends_with(['[', '(']) { &[']', ')'][..] } else { &[':'] })?;
            return Some((meaning, 0..title.len() - rest.trim_start_matches(['*', '_', ' ']).len()));
        }
        let is_bracketed = opening.ends_with(" (") || opening.ends_with(" [");
        let is_symbol = |c: char| "—–".contains(c) || (c >= '\u{2300}' && !('\u{2794}'..='\u{27BF}').contains(&c));
        let is_stressed = (lead.ends_with("**") || !word.contains(char::is_lowercase))
            && matches!(opening, " " | ". " | ": " | "** " | ") ")
            && before.contains(char::is_lowercase)
            && words_in(before).next_back().is_some_and(|last| !is_among(GOVERNING, last));
        let is_set_off =
            is_bracketed || lead.contains(is_symbol) || lead.contains(" - ") || lead.contains(" -- ") || is_stressed;
        let (remark, after) = match rest.split_once(if is_bracketed { &[')', ']'][..] } else { &['('] }) {
            Some((remark, after)) if is_bracketed => (remark, after),
            Some((remark, bracketed)) => (remark, bracketed.rsplit_once(')').map_or(bracketed, |(_, after)| after)),
            None => (rest, ""),
        };
        let is_plain =
            !is_stressed && ((!is_bracketed && !word.contains(char::is_lowercase)) || rest.starts_with(" by "));
        if meaning.closes() && words_in(rest).any(|word| is_among(PARTLY, word)) {
            return None;
        }
        let is_last =
            is_plain || rest.starts_with(". ") || (is_remark(meaning, remark) && !after.contains(char::is_alphabetic));
        let is_explained = !meaning.closes() && rest.trim_start().starts_with([':', '—', '–', ';']);
        let start = gap.start + title[gap.clone()].find(char::is_whitespace).unwrap_or(0);
        (is_set_off && !opening.ends_with(['`', '"', '\'', '“', '‘']) && (is_last || is_explained))
            .then_some((meaning, start..title.len()))
    }
}
