use proptest::sample::subsequence;

use super::*;
use crate::property;

fn pattern(text: &str) -> Pattern {
    Pattern::parse(text).unwrap()
}

#[test]
fn patterns_are_cleaned_and_kept_inside_the_repository() {
    assert_eq!(pattern(r".\src\\api\").as_str(), "src/api");
    assert_eq!(Pattern::parse_in("src/api", "../*.ts").unwrap().as_str(), "src/*.ts");
    assert_eq!(pattern(".").as_str(), "**");
    for outside in ["../x", "a/../../x", "/etc/passwd", r"C:\x"] {
        assert_eq!(Pattern::parse(outside), Err(BadPattern::Outside(outside.into())));
    }
    assert_eq!(Pattern::parse(&"a".repeat(1025)), Err(BadPattern::Long(1025)));
}

#[test]
fn wildcards_stay_within_a_segment() {
    for (glob, path, covered) in [
        ("**/BACKLOG.md", "BACKLOG.md", true),
        ("**/BACKLOG.md", "a/b/OLD_BACKLOG.md", false),
        ("src/*.ts", "src/a/b.ts", false),
        ("src/?.ts", "src/é.ts", true),
        ("src/**", "src/a/b", true),
        ("src/**", "src", false),
        ("src/**/b", "src/b", true),
        ("src/a*", "src/api/x", false),
        ("src/api", "src/api/x", true),
        ("src/api", "src/apiary", false),
        ("app/[id]/*", "app/i/x", false),
    ] {
        assert_eq!(pattern(glob).covers(path.into()), covered, "{glob} {path}");
    }
}

#[test]
fn a_literal_file_has_nothing_below_it_against_a_glob() {
    let (readme, tests) = (pattern("README.md"), pattern("**/*.test.ts"));
    assert_eq!(overlap((&readme, Reach::File), (&tests, Reach::Tree), Case::Sensitive), None);
    assert_eq!(
        overlap((&readme, Reach::Tree), (&tests, Reach::Tree), Case::Sensitive).as_deref(),
        Some("README.md/.test.ts")
    );
    assert!(overlap((&readme, Reach::File), (&pattern("README.md/x"), Reach::Tree), Case::Sensitive).is_some());
}

#[test]
fn patterns_built_to_backtrack_are_answered() {
    let stars = pattern(&format!("{}b", "*a".repeat(500)));
    assert_eq!(overlap((&stars, Reach::Tree), (&pattern(&"a".repeat(1000)), Reach::File), Case::Sensitive), None);
    let folders = pattern(&format!("{}b", "**/a/".repeat(200)));
    assert_eq!(overlap((&folders, Reach::Tree), (&pattern(&["a"; 500].join("/")), Reach::File), Case::Sensitive), None);
}

/// Every sequence of one to `most` parts.
fn sequences(parts: &[&str], most: usize, separator: &str) -> Vec<String> {
    let first: Vec<String> = parts.iter().map(|part| part.to_string()).collect();
    let longer = |shorter: &Vec<String>| {
        Some(
            shorter
                .iter()
                .flat_map(|start| parts.iter().map(move |part| format!("{start}{separator}{part}")))
                .collect(),
        )
    };
    std::iter::successors(Some(first), longer).take(most).flatten().collect()
}

fn is_real(path: &str) -> bool {
    path.split('/').all(|name| !matches!(name, "" | "." | ".."))
}

/// The rules for wildcards, as a regular expression that shares no code with the matcher.
fn reference(pattern: &Pattern, with_below: bool) -> regex::Regex {
    let glob = |segment: &str| regex::escape(segment).replace(r"\*", "[^/]*").replace(r"\?", "[^/]") + "/";
    let segments = pattern.as_str().split('/');
    let body: String = segments.map(|each| if each == "**" { "([^/]+/)*".into() } else { glob(each) }).collect();
    let end = match pattern.as_str().rsplit('/').next() {
        Some("**") => "[^/]+/",
        _ if pattern.is_literal() && with_below => ".*",
        _ => "",
    };
    regex::Regex::new(&format!("^{body}{end}$")).unwrap()
}

/// Holds `covers` and `overlap` to brute force over `paths`, for every pair of a seeded sample of `texts`.
fn agrees_with_brute_force(mut texts: Vec<String>, paths: Vec<String>) {
    texts.retain(|text| is_real(text));
    let paths: Vec<String> = paths.into_iter().filter(|path| is_real(path)).map(|path| path + "/").collect();
    let size = texts.len().min(120);
    property::check(1, subsequence(texts, size), |sample| pairs_agree(&sample, &paths));
}

fn pairs_agree(texts: &[String], paths: &[String]) {
    let meaning = |pattern: &Pattern, with_below: bool| {
        let regex = reference(pattern, with_below);
        (paths.iter().map(|path| regex.is_match(path)).collect::<Vec<bool>>(), regex)
    };
    let sample: Vec<_> = texts.iter().map(|text| pattern(text)).collect();
    let meanings: Vec<_> = sample.iter().map(|each| [meaning(each, false), meaning(each, true)]).collect();
    let mut sides = Vec::new();
    for (each, meanings) in sample.iter().zip(&meanings) {
        for (path, covered) in paths.iter().zip(&meanings[1].0) {
            assert_eq!(each.covers(path.trim_end_matches('/').into()), *covered, "{each} {path}");
        }
        sides.push(((each, Reach::Tree), meanings));
        sides.extend(each.is_literal().then_some(((each, Reach::File), meanings)));
    }
    for &(a, a_meanings) in &sides {
        for &(b, b_meanings) in &sides {
            let with_below = |reach| usize::from(reach == Reach::Tree || (a.0.is_literal() && b.0.is_literal()));
            let (x, y) = (&a_meanings[with_below(a.1)], &b_meanings[with_below(b.1)]);
            let example = overlap(a, b, Case::Sensitive);
            assert_eq!(example.is_some(), overlap(b, a, Case::Sensitive).is_some(), "not symmetric: {a:?} {b:?}");
            match example.map(|path| (is_real(&path), path + "/")) {
                Some((real, path)) => assert!(real && x.1.is_match(&path) && y.1.is_match(&path), "{a:?} {b:?} {path}"),
                None => {
                    assert_eq!((0..paths.len()).find(|&n| x.0[n] && y.0[n]).map(|n| &paths[n]), None, "{a:?} {b:?}")
                }
            }
        }
    }
}

#[test]
fn names_overlap_exactly_when_brute_force_says_so() {
    agrees_with_brute_force(sequences(&["a", "é", ".", "*", "?"], 4, ""), sequences(&["a", "é", "."], 6, ""));
}

#[test]
fn names_of_dots_and_wildcards_overlap_exactly_when_brute_force_says_so() {
    agrees_with_brute_force(sequences(&[".", "*", "?"], 4, ""), sequences(&["a", "."], 6, ""));
}

#[test]
fn paths_overlap_exactly_when_brute_force_says_so() {
    agrees_with_brute_force(sequences(&["a", "b", "*", "**"], 4, "/"), sequences(&["a", "b"], 8, "/"));
}

#[test]
fn wildcards_at_both_levels_overlap_exactly_when_brute_force_says_so() {
    agrees_with_brute_force(
        sequences(&["a", "ab", "a*", "*b", "?", "**"], 3, "/"),
        sequences(&["a", "b", "ab"], 5, "/"),
    );
}

#[test]
fn the_quick_look_at_a_text_agrees_with_the_cleaned_pattern() {
    let texts =
        ["src", "src/", "./src", "src//a.rs", "src\\a.rs", "docs/../src", "src/./a.rs", "s*/a.rs", "srcs", "docs", "."];
    for text in texts {
        for path in ["src/a.rs", "src", "docs/a.md"].map(Utf8Path::new) {
            assert_eq!(
                Pattern::text_covers(text, &[path], Case::Sensitive),
                Pattern::parse(text).unwrap().covers(path),
                "{text} {path}"
            );
        }
    }
}

#[test]
fn where_case_is_ignored_each_letter_meets_its_other_forms() {
    let meet = |a: &str, b: &str| {
        let (a, b) = (pattern(a), pattern(b));
        [Case::Sensitive, Case::Ignored].map(|case| overlap((&a, Reach::File), (&b, Reach::File), case).is_some())
    };
    for (a, b) in [("src/API", "src/api/x"), ("**/*.RS", "a/b.rs"), ("ΟΔΟΣ", "οδος"), ("A?", "aİ"), ("ẞ", "ß")]
    {
        assert_eq!(meet(a, b), [false, true], "{a} {b}");
    }
    assert_eq!(meet("src/API", "src/apis"), [false, false]);
}
