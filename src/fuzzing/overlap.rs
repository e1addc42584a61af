//! The input is two patterns and a path, one a line.

use bstr::ByteSlice;

use crate::values::pattern::{self, Case, Pattern, Reach};

pub fn overlap(input: &[u8]) {
    let text = input.to_str_lossy();
    let mut lines = text.split('\n').map(|line| Pattern::parse(line).ok());
    let [Some(a), Some(b), path] = [(); 3].map(|()| lines.next().flatten()) else { return };
    for each in [&a, &b] {
        assert_eq!(Pattern::parse(each.as_str()).as_ref(), Ok(each), "a clean pattern does not read back");
    }
    for case in [Case::Sensitive, Case::Ignored] {
        check(&a, &b, path.as_ref(), case);
    }
}

fn check(a: &Pattern, b: &Pattern, path: Option<&Pattern>, case: Case) {
    let both_cover = |path: &str| a.covers_in(case, path.into()) && b.covers_in(case, path.into());
    for reach in [Reach::File, Reach::Tree] {
        let (a, b) = ((a, reach), (b, Reach::Tree));
        let examples = [pattern::overlap(a, b, case), pattern::overlap(b, a, case)];
        assert_eq!(examples[0].is_some(), examples[1].is_some(), "not symmetric");
        assert!(pattern::overlap(a, a, case).is_some(), "a pattern does not overlap itself");
        for example in examples.iter().flatten() {
            assert!(example.split('/').all(|name| !matches!(name, "" | "." | "..")), "{example:?} is no path");
            assert!(both_cover(example), "{example:?} is not covered by both");
        }
    }
    if [Some(a), Some(b), path].into_iter().flatten().any(|path| both_cover(path.as_str())) {
        assert!(pattern::overlap((a, Reach::Tree), (b, Reach::Tree), case).is_some(), "an overlap was missed");
    }
}
