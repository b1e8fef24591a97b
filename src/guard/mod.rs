//! Pure checks on untrusted text and diffs.
