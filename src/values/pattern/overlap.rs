//! Whether some path could belong to two patterns.

use super::wildcard::{Token, intersect};
use super::{Case, Pattern, characters, has_wildcard, name_matches};

/// What a literal pattern stands for when it meets a glob. It means nothing for a glob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// A file, with nothing below it.
    File,
    /// The path and all that lies below it.
    Tree,
}

/// A path that both patterns cover, or `None` if there is no such path. Where case is ignored it is in lower case.
pub fn overlap(a: (&Pattern, Reach), b: (&Pattern, Reach), case: Case) -> Option<String> {
    if !case.start_alike(a.0.as_str(), b.0.as_str()) {
        return None;
    }
    let (a, b) = ((&Pattern(case.fold(a.0.as_str())), a.1), (&Pattern(case.fold(b.0.as_str())), b.1));
    let both_literal = a.0.is_literal() && b.0.is_literal();
    let [a, b] = [a, b].map(|(pattern, reach)| {
        let mut tokens = pattern.segments();
        if pattern.is_literal() && (both_literal || reach == Reach::Tree) {
            tokens.push(Token::Star);
        }
        tokens
    });
    intersect(&a, &b, "*", common_name).map(|names| names.join("/"))
}

/// A file name that two segments both match.
fn common_name(a: &str, b: &str) -> Option<String> {
    for (literal, glob) in [(a, b), (b, a)] {
        if !has_wildcard(literal) {
            return name_matches(glob, literal).then(|| literal.to_owned());
        }
    }
    let meet = |x: Option<char>, y: Option<char>| match (x, y) {
        (Some(x), Some(y)) if x != y => None,
        _ => Some(x.or(y).unwrap_or('x')),
    };
    let name = String::from_iter(intersect(&characters(a), &characters(b), None, meet)?);
    if !matches!(name.as_str(), "" | "." | "..") {
        return Some(name);
    }
    // No file has such a name. The segments hold nothing but dots and wildcards, so if a real name fits both,
    // one of these does.
    let names = ["x", ".x", "x.", ".x.", "..x", "x..", "x.x", "..."];
    names.into_iter().find(|name| name_matches(a, name) && name_matches(b, name)).map(str::to_owned)
}
