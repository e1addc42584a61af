//! Which items a user's words name, short of a full ID.

use super::label::plain_words;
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
    let split = |candidate: &Candidate| {
        let id = candidate.id.as_str().to_lowercase();
        id.rsplit_once('/').map_or((String::new(), id.clone()), |(scope, last)| (scope.to_owned(), last.to_owned()))
    };
    // The number alone will do for `BL-0428`, and for a heading that starts with it.
    let number = |candidate: &Candidate| match candidate.id.as_str().split_once('-') {
        Some((_, number)) if candidate.id.is_numbered() => number.to_lowercase(),
        _ => candidate.id.as_str().split([' ', ':']).next().unwrap_or_default().trim_end_matches('.').to_lowercase(),
    };
    let by_id = |candidate: &Candidate, fits: &dyn Fn(&str, &str) -> bool| {
        let (own_scope, own_last) = split(candidate);
        fits(&own_scope, &unpadded(&own_last))
    };
    let title = |candidate: &Candidate| plain_words(candidate.title).join(" ");
    let ways: [&dyn Fn(&Candidate) -> bool; 5] = [
        &|each| {
            by_id(each, &|own, own_last| {
                own_last == last && (scope.is_empty() || format!("/{own}").ends_with(&format!("/{scope}")))
            })
        },
        &|each| !scope.is_empty() && by_id(each, &|own, own_last| own_last == last && own.contains(scope)),
        &|each| {
            if is_id { unpadded(&number(each)) == unpadded(&text) } else { !words.is_empty() && title(each) == words }
        },
        &|each| !is_id && !words.is_empty() && title(each).contains(&words),
        &|each| {
            !is_id
                && !scope.is_empty()
                && by_id(each, &|own, own_last| own_last.starts_with(&last) && own.contains(scope))
        },
    ];
    let found =
        |way: &dyn Fn(&Candidate) -> bool| (0..candidates.len()).filter(|index| way(&candidates[*index])).collect();
    ways.into_iter().map(found).find(|found: &Vec<usize>| !found.is_empty()).unwrap_or_default()
}

/// Without the zeros that pad its numbers.
fn unpadded(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let kept = runs.flat_map(|run| &run[run[..run.len() - 1].iter().take_while(|byte| **byte == b'0').count()..]);
    String::from_utf8_lossy(&kept.copied().collect::<Vec<u8>>()).into_owned()
}
