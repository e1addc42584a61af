//! `guard`, the hook that an agent client calls before an edit. It refuses twice over, by exit 2 with the reason on
//! standard error and by an answer on standard output, since the line that `install` writes drops the exit status.

use camino::Utf8PathBuf;
use clap::Subcommand;
use serde_json::json;

use super::client_hook::{Dialect, Request, RestOfLine};
use super::output::{self, BAD, Exit, Printer};
use crate::hooks;
use crate::model::rules::Finding;
use crate::values::{Context, Holder, Result};

const BLOCK: Exit = Exit(2);

#[derive(Subcommand)]
pub enum Command {
    /// Refuse an agent's pending edit of a path that someone else has claimed
    #[command(after_help = "An agent client calls this before each edit; `backlock install --agents` sets that up.
It exits 2 to block the edit, and otherwise 0. It answers from the last fetch.

Example:
  echo '{\"tool_input\": {\"file_path\": \"src/api.rs\"}}' | backlock guard")]
    #[command(alias = "guard;")]
    Guard(RestOfLine),
}

pub fn run(holder: Option<Holder>, printer: Printer) -> Exit {
    let request = super::checking::standard_input().and_then(|input| Request::parse(&input));
    let dialect = request.as_ref().map(Request::dialect).unwrap_or_default();
    match request.and_then(|request| judge(&request, holder)) {
        Ok(findings) => answer(&findings, dialect, printer),
        Err(error) => {
            let warning = format!("backlock guard let this edit through unchecked: {error}");
            output::warn(&warning);
            let_through(dialect, Some(&warning))
        }
    }
}

fn let_through(dialect: Dialect, warning: Option<&str>) -> Exit {
    dialect.consent(warning).iter().for_each(output::json);
    Exit::DONE
}

fn judge(request: &Request, holder: Option<Holder>) -> Result<Vec<Finding>> {
    let folder = request.folder();
    let absolute = |file: &String| camino::absolute_utf8(folder.join(file)).context("find the file");
    let files = request.edited_files()?.iter().map(absolute).collect::<Result<Vec<Utf8PathBuf>>>()?;
    hooks::guard(&files, holder)
}

fn answer(findings: &[Finding], dialect: Dialect, printer: Printer) -> Exit {
    printer.result(&json!({ "findings": findings }), |_| {});
    let Some(first) = findings.first() else {
        return if printer.json { Exit::DONE } else { let_through(dialect, None) };
    };
    output::aside(|out| {
        findings.iter().for_each(|finding| out.labelled(BAD, "backlock:", &finding.message));
        out.hint(&first.hint);
    });
    if !printer.json {
        let messages: String = findings.iter().map(|finding| format!("backlock: {}\n", finding.message)).collect();
        output::json(&dialect.denial(&output::clean(&(messages + &first.hint))));
    }
    BLOCK
}
