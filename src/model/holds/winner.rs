//! Which of two holds that nothing has ended has the item.

use super::Hold;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    AcquiredFirst,
    /// Both began in one second, and the winner's name sorts first.
    Name,
    /// The other had expired when the winner began.
    TookOver,
}

/// The earlier acquire wins, unless it had expired by the later one.
pub fn winner<'a>(one: &'a Hold, other: &'a Hold) -> (&'a Hold, Reason) {
    let (earlier, later) = if one.id() <= other.id() { (one, other) } else { (other, one) };
    if Hold::expired_before(&earlier.lock, later) {
        (later, Reason::TookOver)
    } else {
        (earlier, if earlier.acquired == later.acquired { Reason::Name } else { Reason::AcquiredFirst })
    }
}

/// The winner of them all, then the winner of the rest, and so on.
pub fn rank<T>(mut rivals: Vec<T>, hold: impl Fn(&T) -> &Hold) -> Vec<T> {
    rivals.sort_by(|one, other| hold(one).id().cmp(&hold(other).id()));
    let mut ranked = Vec::new();
    let stronger = |rivals: &[T], best: usize, next: usize| {
        if winner(hold(&rivals[best]), hold(&rivals[next])).1 == Reason::TookOver { next } else { best }
    };
    while let Some(best) = (0..rivals.len()).reduce(|best, next| stronger(&rivals, best, next)) {
        ranked.push(rivals.remove(best));
    }
    ranked
}
