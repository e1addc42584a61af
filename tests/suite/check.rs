//! `backlock check`, and the forms in which it prints.

use serde_json::json;

use crate::backlog::{FILE, item};
use crate::rules_setting::{ONE, SETTINGS, TWO, project};

#[test]
fn the_whole_working_tree_is_judged_old_mess_and_untracked_files_included() {
    let ann = project("");
    assert_eq!(ann.backlock("check --json").ok().json(), json!({ "findings": [] }));
    ann.set(ONE, &[("Lock", "someone")]).commit("Mess");
    ann.write("new/FUTURE.md", item(TWO, "Again"));
    let found = ann.cd("src").backlock("check --json").exits(1).json();
    let keys = ["rule", "level", "file", "line", "item"];
    let rows: Vec<_> =
        found["findings"].as_array().unwrap().iter().map(|each| keys.map(|key| each[key].clone())).collect();
    assert_eq!(
        json!(rows),
        json!([["lock-syntax", "deny", FILE, 18, ONE], ["duplicate-id", "deny", "new/FUTURE.md", 1, TWO]])
    );
    ann.backlock("check --staged").ok();
}

#[test]
fn warnings_alone_exit_zero() {
    project("").set(ONE, &[("Status", "in-progress")]).backlock("check").is_warned_by("coupled-fields");
}

#[test]
fn checking_the_index_does_not_make_its_holder_yours() {
    let ann = project("").unnamed();
    let ben = ann.colleague("ben");
    ann.take(ONE, "ben-1", "11:00").git("add -A");
    ann.backlock("check --staged").ok();
    ben.take(ONE, "ben-1", "11:00").force_through("Lock");
    ann.undo().git("pull -q");
    ann.free(ONE, "ready").git("add -A");
    ann.backlock("check --staged").is_denied_by("stolen-lock");
    ann.backlock("check --staged --holder ben-1").ok();
}

#[test]
fn a_range_takes_its_settings_from_its_start() {
    let ann = project("");
    ann.write(SETTINGS, "[rules]\nbundled-lock = \"off\"").commit("Loosen");
    ann.take(ONE, "ann-1", "11:00").code("two").commit("Both");
    ann.backlock("check --range HEAD~..HEAD").ok();
    let found = ann.backlock("check --range origin/main..HEAD --json").exits(1).json();
    assert_eq!(found["findings"][0]["commit"], ann.head());
}

#[test]
fn a_range_that_starts_at_broken_settings_uses_the_last_good_ones() {
    let ann = project("[rules]\nbundled-lock = \"warn\"");
    ann.write(SETTINGS, "[rules").commit("Break");
    ann.write(SETTINGS, "").take(ONE, "ann-1", "11:00").commit("Mend");
    ann.backlock("check --range HEAD~..").is_warned_by("bundled-lock").warns(SETTINGS);
}

#[test]
fn a_bad_range_is_bad_usage() {
    let ann = project("");
    for range in ["HEAD", "HEAD~...HEAD", "nowhere..HEAD", "--all..HEAD"] {
        ann.backlock(&format!("check --range={range}")).exits(2);
    }
}

#[cfg(unix)]
#[test]
fn an_annotation_is_one_line_whatever_the_names_hold() {
    let ann = project("");
    ann.write(
        "a,b:c/BACKLOG.md",
        crate::backlog::with_fields(&item("BL-7", "Odd"), "BL-7", &[("Lock", "100%0A\x1b[31m")]),
    );
    ann.set(ONE, &[("Status", "in-progress")]);
    let outcome = ann.backlock("check --format github");
    let lines: Vec<&str> = outcome.exits(1).says("100%250A").never_says("\x1b").stdout.lines().collect();
    assert_eq!(lines.len(), 2, "{outcome:?}");
    assert!(lines[0].starts_with("::error file=a%2Cb%3Ac/BACKLOG.md,line=10,title=lock-syntax::"), "{outcome:?}");
    assert!(lines[1].starts_with(&format!("::warning file={FILE},line=13,title=coupled-fields::")), "{outcome:?}");
}
