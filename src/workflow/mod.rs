//! The planner: every rule of the workflow, as a pure function.
