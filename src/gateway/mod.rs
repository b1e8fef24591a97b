//! All that a sandbox may reach.
