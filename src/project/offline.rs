//! How each package client is told that there is no network.

/// With these variables, a client works from its cache, and fails at once if that is not enough.
/// A client that has no such variable gets a flag from a command that reads `FULLSEND_OFFLINE`.
pub const OFFLINE: &[(&str, &str)] = &[
    ("FULLSEND_OFFLINE", "1"),
    ("CARGO_NET_OFFLINE", "true"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("GOPROXY", "off"),
    ("MAVEN_ARGS", "-o"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("YARN_ENABLE_NETWORK", "0"),
    ("npm_config_offline", "true"),
];
