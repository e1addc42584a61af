//! Landing: merging handed-in work onto a branch of the remote, from any machine, so that every tip pushed there has
//! passed the test. `land` and `run --next --land` both use it. It never touches the user's checkout.

mod bisect;
mod candidate;
mod command;
pub mod queue;
mod round;
pub mod test;
mod turn;

pub use command::{Landed, land, on_base, pause};
pub use round::{Lander, Landing, News, Round};
