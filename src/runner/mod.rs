//! One run, from checkout to report.
