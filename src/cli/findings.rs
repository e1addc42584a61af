//! Findings as people read them, and as GitHub does.

use super::output::{BAD, CAUTION, Lines, STRONG};
use crate::backlog::Notice;
use crate::hooks::Loss;
use crate::model::rules::{Finding, Level};

fn severity(finding: &Finding) -> &'static str {
    if finding.level == Level::Deny { "error" } else { "warning" }
}

/// A hint that serves several findings in a row is given once, after the last of them.
pub fn write_findings(out: &mut Lines, findings: &[Finding]) {
    for group in findings.chunk_by(|one, next| one.hint == next.hint) {
        for finding in group {
            let style = if finding.level == Level::Deny { BAD } else { CAUTION };
            let label = format!("{}: {} [{}]:", finding.spot, severity(finding), finding.rule);
            out.labelled(style, &label.replace('\n', " "), finding.message.replace('\n', " "));
        }
        write_hint(out, &group[0].hint);
    }
}

fn write_hint(out: &mut Lines, hint: &str) {
    out.labelled(STRONG, "  hint:", hint.replace('\n', "\n        "));
}

pub fn write_loss(out: &mut Lines, loss: &Loss) {
    let Loss { spot, notice: Notice { loser, lost_acquired, winner, won_acquired }, is_yours } = loss;
    let who = if *is_yours { format!("You ({loser})") } else { loser.to_string() };
    out.labelled(
        if *is_yours { BAD } else { CAUTION },
        &format!("{spot}: lock lost:"),
        format!("{who} lost {} to {winner}; acquired {lost_acquired} against their {won_acquired}.", spot.name()),
    );
    if *is_yours {
        let hint = format!("Stop work on it, and tell {winner} what you have. `backlock next` finds another item.");
        write_hint(out, &hint);
    }
}

/// A workflow command. Its data must not be able to end the line, nor a property to start the next.
pub fn annotation(finding: &Finding) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    format!(
        "::{} file={},line={},title={}::{}",
        severity(finding),
        property(finding.spot.file.as_str()),
        finding.spot.line,
        finding.rule,
        data(&format!("{}\n{}", finding.message, finding.hint))
    )
}
