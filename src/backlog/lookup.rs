//! Which items a user's words name, short of a full ID.

use itertools::Itertools;

use super::plain_words;
use crate::values::ItemId;
use crate::values::id::is_local;

pub struct Candidate<'a> {
    pub id: &'a ItemId,
    pub title: &'a str,
}

/// Whether the words are built like an ID, in which case no title can match them.
pub fn looks_like_an_id(typed: &ItemId) -> bool {
    typed.in_file().is_some() || is_local(typed.as_str().trim_start_matches('#').trim_end_matches('.'))
}

/// The indexes of the candidates that match in the closest way that any does.
pub fn matching(typed: &ItemId, candidates: &[Candidate]) -> Vec<usize> {
    let text = typed.as_str().trim_start_matches('#').trim_end_matches(['.', '…']).to_lowercase();
    let (scope, last) = text.rsplit_once('/').unwrap_or(("", &text));
    let (last, words) = (unpadded(last), plain_words(&text).join(" "));
    let is_id = looks_like_an_id(typed);
    let is_by_words = !is_id && !words.is_empty();
    let closeness = |candidate: &Candidate| {
        let id = candidate.id.as_str().to_lowercase();
        let (own_scope, own_last) = id.rsplit_once('/').unwrap_or(("", &id));
        let (own_last, is_in_scope) = (unpadded(own_last), !scope.is_empty() && own_scope.contains(scope));
        // The number alone will do for `BL-0428`, and for a heading that starts with it.
        let number = match id.split_once('-') {
            Some((_, number)) if candidate.id.is_numbered() => number,
            _ => id.split([' ', ':']).next().unwrap_or_default().trim_end_matches('.'),
        };
        let title = if is_by_words { plain_words(candidate.title).join(" ") } else { String::new() };
        let ways = [
            own_last == last && (scope.is_empty() || format!("/{own_scope}").ends_with(&format!("/{scope}"))),
            own_last == last && is_in_scope,
            is_id && unpadded(number) == unpadded(&text),
            is_by_words && title == words,
            is_by_words && title.contains(&words),
            !is_id && own_last.starts_with(&last) && is_in_scope,
        ];
        ways.into_iter().position(|fits| fits)
    };
    let found = candidates.iter().enumerate().filter_map(|(index, each)| Some((index, closeness(each)?)));
    found.min_set_by_key(|(_, way)| *way).into_iter().map(|(index, _)| index).collect()
}

/// Without the zeros that pad its numbers.
fn unpadded(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let kept = runs.flat_map(|run| &run[run[..run.len() - 1].iter().take_while(|byte| **byte == b'0').count()..]);
    String::from_utf8_lossy(&kept.copied().collect::<Vec<u8>>()).into_owned()
}
