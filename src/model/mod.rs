//! Pure.

pub mod holds;
pub mod rules;
