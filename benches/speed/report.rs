//! The one place that prints figures.

use std::time::Duration;

use crate::world::find;

pub fn machine(git_version: &str) {
    let cores = std::thread::available_parallelism().unwrap();
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    println!("backlock {}, {git_version}, {os} {arch}, {cores} cores", env!("CARGO_PKG_VERSION"));
    println!("Times are medians of runs taken in turns.");
}

pub fn heading(name: &str) {
    println!("\n{name}");
}

/// One of backlock's times against its baseline, and the most that their ratio may be.
pub fn ratio(what: &str, (time, baseline): (Duration, Duration), most: f64) {
    row(what, &comparison(time, baseline), &verdict(time.div_duration_f64(baseline), most, "x"));
}

pub fn rival(name: &str, (time, baseline): (Duration, Duration), remark: &str) {
    row(&format!("  {name}"), &comparison(time, baseline), remark);
}

/// Whether a program is there to be run. If not, that takes the place of its figure.
pub fn is_available(program: &str) -> bool {
    let available = find(program).is_some();
    if !available {
        row(&format!("({program} is not on PATH, so its figures are left out)"), "", "");
    }
    available
}

pub fn amount(what: &str, value: f64, most: f64, unit: &str) {
    row(what, &format!("{value:.0}{unit}"), &verdict(value, most, unit));
}

/// A figure that has no target, beside what it may be measured against.
pub fn beside(what: &str, value: f64, unit: &str, remark: &str) {
    row(what, &format!("{value:.0}{unit}"), remark);
}

fn comparison(time: Duration, baseline: Duration) -> String {
    let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
    format!(
        "{:.1} / {:>7.1} ms = {:>6.2}x",
        milliseconds(time),
        milliseconds(baseline),
        time.div_duration_f64(baseline)
    )
}

fn verdict(value: f64, most: f64, unit: &str) -> String {
    format!("target {most}{unit}: {}", if value <= most { "met" } else { "MISSED" })
}

fn row(what: &str, figure: &str, remark: &str) {
    println!("{}", format!("  {what:<58} {figure:>31}  {remark}").trim_end());
}
