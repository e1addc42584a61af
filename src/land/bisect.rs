//! What to test next, given the results so far. Pure.
//!
//! The items of a batch are numbered in the order of landing. A set of them stands for the base with those merged in.

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Test(Vec<usize>),
    /// `good` has passed as a whole, and each of `blamed` has failed alone on a base that passes. An item in neither
    /// failed only in company, which a flaky test does too, so it waits for the next batch.
    Finish {
        good: Vec<usize>,
        blamed: Vec<usize>,
    },
    BaseFails,
}

/// `results` says of each set that was tested whether it passed.
pub fn next(items: usize, results: &[(Vec<usize>, bool)]) -> Step {
    search(items, results).unwrap_or_else(Step::Test)
}

/// Goes through the search from its start, and stops with the first set that has no result yet.
fn search(items: usize, results: &[(Vec<usize>, bool)]) -> Result<Step, Vec<usize>> {
    let passes = |set: Vec<usize>| results.iter().find(|(each, _)| *each == set).map(|(_, passed)| *passed).ok_or(set);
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
                return Ok(Step::BaseFails);
            }
        }
        from = failing;
    }
    Ok(Step::Finish { good, blamed })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last step, and the number of tests before it. `test` gets the number of its run too.
    fn play(items: usize, test: impl Fn(&[usize], usize) -> bool) -> (Step, usize) {
        let mut results: Vec<(Vec<usize>, bool)> = Vec::new();
        loop {
            match next(items, &results) {
                Step::Test(set) => {
                    assert!(results.iter().all(|(each, _)| *each != set), "{set:?} is tested twice");
                    results.push((set.clone(), test(&set, results.len())));
                }
                Step::Finish { good, .. } if !good.is_empty() && !results.contains(&(good.clone(), true)) => {
                    panic!("{good:?} would land untested")
                }
                last => return (last, results.len()),
            }
        }
    }

    #[test]
    fn any_culprits_among_seven_are_found_and_the_rest_lands() {
        for bad in 0..1_usize << 7 {
            let is_good = |item: &usize| bad & 1 << item == 0;
            let (good, blamed) = (0..7).partition(is_good);
            assert_eq!(play(7, |set, _| set.iter().all(is_good)).0, Step::Finish { good, blamed });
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
        assert_eq!(flaky, Step::Finish { good: vec![0, 1, 2], blamed: vec![] });
        assert_eq!(clash, Step::Finish { good: vec![0, 1, 3], blamed: vec![] });
    }

    #[test]
    fn a_base_that_fails_blames_nobody_and_work_that_mends_it_lands() {
        assert_eq!(play(5, |_, _| false).0, Step::BaseFails);
        assert_eq!(play(2, |set, _| set.contains(&1)).0, Step::Finish { good: vec![0, 1], blamed: vec![] });
        assert_eq!(play(2, |set, _| set == [0]).0, Step::Finish { good: vec![0], blamed: vec![] });
    }
}
