//! Tests of the gateway.

mod egress;
mod hosts;
mod registries;
