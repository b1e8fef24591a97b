//! What a change's tests show.

mod compare;
pub mod local;
mod proposals;
mod set_up;
mod verify;
