//! Tests of the scenarios.
