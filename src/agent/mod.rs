//! Prompts, the built-in agent and the adapters for other agents.
