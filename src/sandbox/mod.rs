//! Where every agent and every command of a repository runs.
