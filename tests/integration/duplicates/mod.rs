//! Tests of the duplicates.
