//! What the screens are made of.

pub mod badges;
mod canvas;
pub mod highlight;
mod markdown;
mod page;
mod scroll;
pub mod text;

pub use canvas::{Canvas, Hint, Target};
pub use page::Page;
pub use scroll::{Pane, Scroll};
