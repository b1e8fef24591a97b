//! One set of tests for every runtime, and those of what the runtimes share.

/// Makes a test of each named `async fn(Lab)` for every way that a sandbox can run.
macro_rules! everywhere {
    ($($test:ident),* $(,)?) => {
        everywhere!(@ bubblewrap, Overlay, cfg(true), $($test)*);
        everywhere!(@ no_overlay, Copy, cfg(true), $($test)*);
        everywhere!(@ unprivileged, Unprivileged, ignore = "needs scripts/test --all", $($test)*);
        everywhere!(@ podman, Podman, ignore = "needs scripts/test --all", $($test)*);
    };
    (@ $module:ident, $flavour:ident, $attribute:meta, $($test:ident)*) => {
        mod $module {
            $(
                #[test]
                #[$attribute]
                fn $test() {
                    crate::sandbox::lab::Flavour::$flavour.run(super::$test);
                }
            )*
        }
    };
}

mod cache;
mod changes;
mod commands;
mod environments;
mod isolation;
pub mod lab;
mod machine;
mod memory;
mod own_servers;
mod registries;
mod registry_server;
mod reuse;
mod runtimes;
pub mod user;
