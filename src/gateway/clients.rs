//! Tells the programs in a sandbox where the proxy is.

use crate::sandbox::{JAVA_TRUST_STORE, PROXY_PORT, Spec};

const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// The usual names of a test's own server. Clients agree on no way to write the others, so the
/// sandbox's end of the proxy connects those itself.
pub const OWN_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "::1", "0.0.0.0"];

/// `direct` are the hosts for which no proxy is to be asked.
pub fn set_variables(spec: &mut Spec, direct: &[&str]) {
    let url = format!("http://127.0.0.1:{PROXY_PORT}");
    spec.env.extend(PROXY_VARIABLES.map(|name| (name.into(), url.clone())));
    // Node's own client, and so Corepack, ignores those unless told otherwise.
    spec.env.push(("NODE_USE_ENV_PROXY".into(), "1".into()));
    spec.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), direct.join(","))));
}

/// Java reads no proxy variable. These settings reach Maven and Gradle, but not the tests that they
/// fork. `repositories` is the rest of Maven's settings.
pub fn set_up_java_builds(spec: &mut Spec, direct: &[&str], repositories: &str) {
    let proxy = |scheme: &str| {
        format!(
            "<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host>\
             <port>{PROXY_PORT}</port><nonProxyHosts>{}</nonProxyHosts></proxy>",
            direct.join("|")
        )
    };
    let proxies = proxy("http") + &proxy("https");
    let settings = format!("<settings>\n<proxies>{proxies}</proxies>\n{repositories}</settings>\n");
    let properties = java_properties(direct).map(|property| format!("systemProp.{property}\n"));
    spec.home_files.push((".m2/settings.xml".into(), settings));
    spec.home_files.push((".gradle/gradle.properties".into(), properties.concat()));
    // Their wrappers download before any file is read, and some pass this through a shell.
    let options = java_options(&java_properties(&[])[..5]);
    spec.env.extend(["MAVEN_OPTS", "GRADLE_OPTS"].map(|name| (name.into(), options.clone())));
}

/// For every Java program. Each then prints a line about it, which can break a test.
pub fn set_up_all_java(spec: &mut Spec, direct: &[&str]) {
    spec.env.push(("JAVA_TOOL_OPTIONS".into(), java_options(&java_properties(direct))));
}

fn java_properties(direct: &[&str]) -> [String; 6] {
    [
        format!("javax.net.ssl.trustStore={JAVA_TRUST_STORE}"),
        "http.proxyHost=127.0.0.1".into(),
        format!("http.proxyPort={PROXY_PORT}"),
        "https.proxyHost=127.0.0.1".into(),
        format!("https.proxyPort={PROXY_PORT}"),
        format!("http.nonProxyHosts={}", direct.join("|")),
    ]
}

fn java_options(properties: &[String]) -> String {
    properties.iter().map(|property| format!("-D{property}")).collect::<Vec<_>>().join(" ")
}
