//! Tests of the agents.
