//! Tests of the github.
