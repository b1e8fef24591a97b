//! The daemon's own copy of each repository.
