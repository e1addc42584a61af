//! Finding what fails in a batch, with few tests. Pure.
//!
//! The items of a batch are numbered in the order of landing. A set of them stands for the base with those merged in.

use std::collections::BTreeMap;

use crate::values::Result;

/// An item that is neither good nor blamed failed only in company, which a flaky test does too, so it waits for the
/// next batch.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    /// These have passed as a whole.
    pub good: Vec<usize>,
    /// Each of these has failed alone on a base that passes.
    pub blamed: Vec<usize>,
}

/// `None` if the base fails by itself. `test` says whether a set passes, and is asked of none twice.
pub fn search(items: usize, mut test: impl FnMut(&[usize]) -> Result<bool>) -> Result<Option<Verdict>> {
    let mut known = BTreeMap::new();
    let mut passes = |set: Vec<usize>| -> Result<bool> {
        let passed = known.get(&set).copied().map_or_else(|| test(&set), Ok)?;
        known.insert(set, passed);
        Ok(passed)
    };
    let (mut good, mut blamed, mut from) = (Vec::new(), Vec::new(), 0);
    while from < items {
        let with = |until: usize| good.iter().copied().chain(from..until).collect();
        if passes(with(items))? {
            good.extend(from..items);
            break;
        }
        let (mut passing, mut failing) = (from, items);
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            if passes(with(middle))? { passing = middle } else { failing = middle }
        }
        good.extend(from..passing);
        let suspect = passing;
        if !passes(vec![suspect])? {
            if passes(Vec::new())? {
                blamed.push(suspect);
            } else if good.is_empty() {
                return Ok(None);
            }
        }
        from = failing;
    }
    Ok(Some(Verdict { good, blamed }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict, and the number of tests before it. `test` gets the number of its run too.
    fn play(items: usize, test: impl Fn(&[usize], usize) -> bool) -> (Option<Verdict>, usize) {
        let mut results = BTreeMap::new();
        let verdict = search(items, |set| {
            let passed = test(set, results.len());
            assert_eq!(results.insert(set.to_vec(), passed), None, "{set:?} is tested twice");
            Ok(passed)
        });
        if let Ok(Some(Verdict { good, .. })) = &verdict {
            assert!(good.is_empty() || results.get(good) == Some(&true), "{good:?} would land untested");
        }
        (verdict.unwrap(), results.len())
    }

    #[test]
    fn any_culprits_among_seven_are_found_and_the_rest_lands() {
        for bad in 0..1_usize << 7 {
            let is_good = |item: &usize| bad & 1 << item == 0;
            let (good, blamed) = (0..7).partition(is_good);
            assert_eq!(play(7, |set, _| set.iter().all(is_good)).0, Some(Verdict { good, blamed }));
        }
    }

    #[test]
    fn a_good_batch_costs_one_test_and_a_culprit_a_few() {
        assert_eq!(play(64, |_, _| true).1, 1);
        assert!((0..64).all(|bad| play(64, |set, _| !set.contains(&bad)).1 <= 10));
    }

    #[test]
    fn a_failure_in_company_blames_nobody() {
        let flaky = play(4, |_, run| run > 0).0;
        let clash = play(4, |set, _| !(set.contains(&0) && set.contains(&2))).0;
        assert_eq!(flaky, Some(Verdict { good: vec![0, 1, 2], blamed: vec![] }));
        assert_eq!(clash, Some(Verdict { good: vec![0, 1, 3], blamed: vec![] }));
    }

    #[test]
    fn a_base_that_fails_blames_nobody_and_work_that_mends_it_lands() {
        assert_eq!(play(5, |_, _| false).0, None);
        assert_eq!(play(2, |set, _| set.contains(&1)).0, Some(Verdict { good: vec![0, 1], blamed: vec![] }));
        assert_eq!(play(2, |set, _| set == [0]).0, Some(Verdict { good: vec![0], blamed: vec![] }));
    }
}
