//! Sequences with stars in them. A path pattern is one twice over: segments with `**`, and within a segment,
//! characters with `*`. Both levels use these two functions, neither of which takes more than quadratic time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<T> {
    /// Any number of elements.
    Star,
    One(T),
}

/// Lays `pattern` over `fixed`. The result has, for each element of `fixed`, the token that took it, or `None`
/// where a star did.
pub fn align<P: Copy, F>(pattern: &[Token<P>], fixed: &[F], fits: impl Fn(P, &F) -> bool) -> Option<Vec<Option<P>>> {
    let mut taken = Vec::new();
    let mut next = 0;
    // Only the latest star ever needs to take more: what came before it matched as early as it could.
    let mut latest_star = None;
    loop {
        match (pattern.get(next), fixed.get(taken.len())) {
            (None, None) => return Some(taken),
            (Some(Token::Star), _) => {
                next += 1;
                latest_star = Some((next, taken.len()));
            }
            (Some(Token::One(token)), Some(element)) if fits(*token, element) => {
                next += 1;
                taken.push(Some(*token));
            }
            (_, None) => return None,
            _ => {
                let (after_star, took) = latest_star?;
                taken.truncate(took);
                taken.push(None);
                next = after_star;
                latest_star = Some((after_star, took + 1));
            }
        }
    }
}

/// A sequence that both patterns match, if there is one. `meet` gives an element that both tokens match, and `any`
/// is the token that matches every element.
pub fn intersect<T: Copy, W>(
    a: &[Token<T>],
    b: &[Token<T>],
    any: T,
    meet: impl Fn(T, T) -> Option<W>,
) -> Option<Vec<W>> {
    let ones = |tokens: &[Token<T>]| -> Vec<T> {
        tokens.iter().filter_map(|token| if let Token::One(one) = token { Some(*one) } else { None }).collect()
    };
    let stars = |tokens: &[Token<T>]| {
        let is_star = |token: &Token<T>| matches!(token, Token::Star);
        tokens.iter().position(is_star).zip(tokens.iter().rposition(is_star))
    };
    let over_fixed = |pattern: &[Token<T>], fixed: Vec<T>| {
        let taken = align(pattern, &fixed, |x, y| meet(x, *y).is_some())?;
        taken.into_iter().zip(fixed).map(|(x, y)| meet(x.unwrap_or(any), y)).collect()
    };
    let ((a_first, a_last), (b_first, b_last)) = match (stars(a), stars(b)) {
        (Some(a), Some(b)) => (a, b),
        (_, None) => return over_fixed(a, ones(b)),
        (None, _) => return over_fixed(b, ones(a)),
    };
    // With a star on each side, each side's stars can take the other's middle. Only the ends must agree.
    let zip_longest = |x: Vec<T>, y: Vec<T>| -> Option<Vec<W>> {
        let at = |tokens: &[T], index: usize| tokens.get(index).copied().unwrap_or(any);
        (0..x.len().max(y.len())).map(|index| meet(at(&x, index), at(&y, index))).collect()
    };
    let reversed = |tokens: &[Token<T>]| ones(tokens).into_iter().rev().collect();
    let mut witness = zip_longest(ones(&a[..a_first]), ones(&b[..b_first]))?;
    let end = zip_longest(reversed(&a[a_last..]), reversed(&b[b_last..]))?;
    for middle in ones(&a[a_first..a_last]).into_iter().chain(ones(&b[b_first..b_last])) {
        witness.push(meet(middle, any)?);
    }
    witness.extend(end.into_iter().rev());
    Some(witness)
}
