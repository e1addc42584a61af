//! The three versions of anything, and the three-way rule.

use std::ops::{Deref, Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Theirs,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Ours, Side::Theirs];

    pub fn other(self) -> Side {
        match self {
            Side::Ours => Side::Theirs,
            Side::Theirs => Side::Ours,
        }
    }

    pub fn any(is_so: impl Fn(Side) -> bool) -> bool {
        Side::BOTH.into_iter().any(is_so)
    }

    pub fn with_greatest<K: Ord>(key: impl Fn(Side) -> K) -> Side {
        if key(Side::Theirs) > key(Side::Ours) { Side::Theirs } else { Side::Ours }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

/// Each version's index in [`Sides::all`].
pub const VERSIONS: Sides<usize> = Sides { base: 0, ours: 1, theirs: 2 };

impl<T> Sides<T> {
    pub fn as_ref(&self) -> Sides<&T> {
        Sides { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    pub fn as_mut(&mut self) -> Sides<&mut T> {
        Sides { base: &mut self.base, ours: &mut self.ours, theirs: &mut self.theirs }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides { base: change(self.base), ours: change(self.ours), theirs: change(self.theirs) }
    }

    pub fn try_map<U, E>(self, mut change: impl FnMut(T) -> Result<U, E>) -> Result<Sides<U>, E> {
        Ok(Sides { base: change(self.base)?, ours: change(self.ours)?, theirs: change(self.theirs)? })
    }

    pub fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { base: (self.base, other.base), ours: (self.ours, other.ours), theirs: (self.theirs, other.theirs) }
    }

    pub fn all(self) -> [T; 3] {
        [self.base, self.ours, self.theirs]
    }

    pub fn both(self) -> [T; 2] {
        [self.ours, self.theirs]
    }

    pub fn take(self, side: Side) -> T {
        match side {
            Side::Ours => self.ours,
            Side::Theirs => self.theirs,
        }
    }
}

impl<T: Deref> Sides<T> {
    pub fn as_deref(&self) -> Sides<&T::Target> {
        self.as_ref().map(T::deref)
    }
}

/// Something that a version may lack.
impl<T> Sides<Option<T>> {
    pub fn is_removed(&self) -> bool {
        self.base.is_some() && (self.ours.is_none() || self.theirs.is_none())
    }

    /// As a side has it.
    pub fn kept(self) -> Option<T> {
        self.ours.or(self.theirs)
    }

    pub fn transpose(self) -> Option<Sides<T>> {
        Some(Sides { base: self.base?, ours: self.ours?, theirs: self.theirs? })
    }

    /// A part of each version, which is empty where the version is missing.
    pub fn or_default<U: Default>(self, part: impl Fn(T) -> U) -> Sides<U> {
        self.map(|each| each.map(&part).unwrap_or_default())
    }
}

impl<T: PartialEq> Sides<T> {
    /// The three-way rule: the side that has the result, or `None` if each made a change of its own.
    pub fn prevailing(&self) -> Option<Side> {
        if self.ours == self.base {
            Some(Side::Theirs)
        } else {
            (self.theirs == self.base || self.theirs == self.ours).then_some(Side::Ours)
        }
    }

    pub fn resolved(self) -> Option<T> {
        self.prevailing().map(|side| self.take(side))
    }

    pub fn clash(&self) -> bool {
        self.prevailing().is_none()
    }

    /// The side that made a change, if the other made none.
    pub fn only_changer(&self) -> Option<Side> {
        if self.ours == self.theirs { None } else { self.prevailing() }
    }

    pub fn are_alike(&self) -> bool {
        self.ours == self.base && self.theirs == self.base
    }

    pub fn changed(&self, side: Side) -> bool {
        self[side] != self.base
    }
}

impl<T: Ord> Sides<T> {
    /// The three-way rule for what is not worth a conflict, such as padding.
    pub fn either(self) -> T {
        let side = self.favoured();
        self.take(side)
    }

    pub fn favoured(&self) -> Side {
        self.prevailing().unwrap_or_else(|| Side::with_greatest(|side| &self[side]))
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        self.as_ref().take(side)
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        self.as_mut().take(side)
    }
}
