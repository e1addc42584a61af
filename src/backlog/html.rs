//! The raw HTML blocks of CommonMark: which lines start one, and what ends it.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Html {
    /// `<pre>` and its like
    Verbatim,
    /// A comment, an instruction, a declaration or data, with the mark that closes it
    Until(&'static str),
    /// `<div>`, `<details>` and other block tags
    Block,
    /// Any other tag, alone on its line
    Lone,
}

const VERBATIM: [&str; 4] = ["pre", "script", "style", "textarea"];
const BLOCKS: &str = "address article aside base basefont blockquote body caption center col colgroup dd details \
    dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hr html \
    iframe legend li link main menu menuitem nav noframes ol optgroup option p param search section summary table \
    tbody td tfoot th thead title tr track ul";

/// The block that a line starts, given without its indentation and its line end.
pub fn starting(line: &[u8]) -> Option<Html> {
    static LONE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (name, space) = ("[A-Za-z][A-Za-z0-9-]*", "[ \t]");
        let value = r#"([^ \t"'=<>`]+|'[^']*'|"[^"]*")"#;
        let attribute = format!("{space}+[A-Za-z_:][A-Za-z0-9_.:-]*({space}*={space}*{value})?");
        Regex::new(&format!("(?-u)^<({name}({attribute})*{space}*/?|/{name}{space}*)>{space}*$")).ok()
    });
    let rest = match line.strip_prefix(b"<")? {
        [b'!', b'-', b'-', ..] => return Some(Html::COMMENT),
        [b'?', ..] => return Some(Html::Until("?>")),
        [b'!', letter, ..] if letter.is_ascii_alphabetic() => return Some(Html::Until(">")),
        rest if rest.starts_with(b"![CDATA[") => return Some(Html::Until("]]>")),
        rest => rest,
    };
    let tag = rest.strip_prefix(b"/").unwrap_or(rest);
    let (name, after) = tag.split_at(tag.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
    let is_named = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
    let is_whole = matches!(after, [] | [b' ' | b'\t' | b'>', ..]);
    if is_whole && tag.len() == rest.len() && VERBATIM.into_iter().any(is_named) {
        Some(Html::Verbatim)
    } else if (is_whole || after.starts_with(b"/>")) && BLOCKS.split_whitespace().any(is_named) {
        Some(Html::Block)
    } else {
        LONE.as_ref().is_some_and(|lone| lone.is_match(line)).then_some(Html::Lone)
    }
}

impl Html {
    /// Its lines are hidden, where those of other HTML are shown.
    pub const COMMENT: Html = Html::Until("-->");

    pub fn ends_at_a_blank(self) -> bool {
        matches!(self, Html::Block | Html::Lone)
    }

    /// Whether this is its last line.
    pub fn ends_in(self, line: &[u8]) -> bool {
        match self {
            Html::Verbatim => VERBATIM.iter().any(|name| line.to_ascii_lowercase().contains_str(format!("</{name}>"))),
            Html::Until(mark) => line.contains_str(mark),
            Html::Block | Html::Lone => false,
        }
    }
}
