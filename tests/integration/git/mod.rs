//! Tests of the git.
