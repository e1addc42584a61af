//! Handing work in, and keeping track of it until it lands.

pub mod done;
pub mod pushing;
pub mod search;
