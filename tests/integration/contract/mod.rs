//! What fullsend promises on every forge. Each scenario is written once, and runs the real binary
//! against the practice GitHub and a real Gitea.

/// Makes a test of each scenario for each forge. Those that need only one account, and nothing but
/// the public API, can also run on live GitHub.
macro_rules! scenarios {
    (one_account: [$($alone:ident),* $(,)?], others: [$($other:ident),* $(,)?] $(,)?) => {
        pub const ONE_ACCOUNT: &[super::Scenario] = &[$((stringify!($alone), $alone)),*];
        $crate::contract::on_each_forge!($($alone,)* $($other,)*);
    };
}

macro_rules! on_each_forge {
    ($($(#[$on_github:meta])* $scenario:ident),* $(,)?) => {
        mod on_github {
            $(#[test] $(#[$on_github])* fn $scenario() {
                super::$scenario($crate::contract::Hosted::on_practice_github());
            })*
        }
        mod on_gitea {
            $(#[test] #[ignore = "needs scripts/test --all"] fn $scenario() {
                super::$scenario($crate::contract::Hosted::on_gitea());
            })*
        }
    };
}
pub(crate) use on_each_forge;

mod checks;
mod forges;
mod issues;
mod live;
mod main_job;
mod polling;
mod pulls;
mod requests;

pub use forges::{Hosted, Interruption};

type Scenario = (&'static str, fn(Hosted));
