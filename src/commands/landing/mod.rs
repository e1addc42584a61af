//! Handing work in, and keeping track of it until it lands.

pub mod done;
mod landed;
pub mod pushing;
pub mod search;
