//! `board --html`: one file, made from `templates/`. The template escapes all text. As a second guard, the page's
//! policy lets only its own script and style run, and lets nothing be fetched.

use std::collections::BTreeMap;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use camino::Utf8Path;
use rustc_hash::FxHashMap;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::markdown;
use crate::reports::board::{Board, Card};
use crate::system::files;
use crate::values::text::has_extension;
use crate::values::{Context, Error, Result, Span};

/// By this a board is known again.
const GENERATOR: &str = r#"<meta name="generator" content="backlock">"#;

#[derive(Template)]
#[template(path = "board.html")]
struct Page<'a> {
    board: &'a Board,
    cards: FxHashMap<&'a str, &'a Card>,
    policy: String,
    style: String,
    script: String,
    data: String,
    /// Under `--watch`, the open page reads its file again this often.
    pause: Option<Span>,
    /// Why the page is not being kept fresh.
    trouble: &'a str,
    /// In milliseconds, by the system's own clock, which the browser shares.
    written: u128,
}

/// `templates/data.d.ts` describes it to the script.
#[derive(Serialize)]
struct Data<'a> {
    board: &'a Board,
    bodies: Vec<String>,
    fields: Vec<&'a BTreeMap<String, String>>,
    endings: Vec<String>,
}

/// A slip such as `--html BACKLOG.md` must cost no text.
pub fn check_replaceable(file: &Utf8Path) -> Result<()> {
    if file == "-" {
        return Err(Error::usage("--html takes the name of a file").hint("Name one such as board.html."));
    }
    let is_page = has_extension(file, &["html", "htm"]);
    let is_spare = |bytes: Vec<u8>| bytes.is_empty() || bytes.lines().take(10).any(|line| line == GENERATOR.as_bytes());
    if !file.exists() || (file.is_file() && (is_page || files::read(file)?.is_none_or(is_spare))) {
        return Ok(());
    }
    Err(Error::usage(format!("{file} exists and is not a page, so it is left as it is"))
        .hint("Name a file such as board.html."))
}

pub fn write(file: &Utf8Path, board: &Board, pause: Option<Span>, trouble: &str) -> Result<()> {
    // A browser takes the hash after it has dropped each CR, which a checkout on Windows may have added.
    let [style, script] = [include_str!("../../../templates/board.css"), include_str!("../../../templates/board.js")]
        .map(|text| text.replace('\r', ""));
    let [style_hash, script_hash] = [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; \
         base-uri 'none'; form-action 'none'"
    );
    let data = Data {
        board,
        bodies: board.items.iter().map(|card| markdown::to_html(&card.content.body)).collect(),
        fields: board.items.iter().map(|card| &card.content.fields).collect(),
        endings: board.holds.iter().map(|hold| hold.ending.to_string()).collect(),
    };
    // With no `<` in it, no text can end the element that holds it.
    let data = serde_json::to_string(&data).context("write the page's data")?.replace('<', "\\u003c");
    let written = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let page = Page { board, cards: board.cards_by_id(), policy, style, script, data, pause, trouble, written };
    // A link stays a link.
    let real = file.canonicalize_utf8();
    files::write(real.as_deref().unwrap_or(file), page.render().context("draw the page")?.as_bytes())
}

/// The parts of a hint, and whether each stood in backticks.
fn code_spans(hint: &str) -> impl Iterator<Item = (bool, &str)> {
    [false, true].into_iter().cycle().zip(hint.split('`'))
}
