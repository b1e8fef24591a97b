//! A test's own server is reached directly, as on a CI machine.

use super::lab::*;
use fullsend::config::Secrets;
use fullsend::gateway::{Network, Reach};
use std::sync::Arc;

const SERVER: &str =
    "require('http').createServer((asked, answer) => answer.end(asked.url)).listen(8000, '::')";
const GO_CLIENT: &str = "package main\nimport (\"io\"; \"net/http\"; \"os\")
func main() { it, err := http.Get(os.Args[1]); if err != nil { panic(err) }; io.Copy(os.Stdout, it.Body) }";
const CLIENTS: [&str; 5] = [
    "curl -sS",
    "curl -sS --proxytunnel",
    "python3 -c 'import sys, urllib.request as it; print(it.urlopen(sys.argv[1]).read().decode())'",
    "node --no-warnings -e 'fetch(process.argv[1]).then(it => it.text()).then(console.log)'",
    "./get",
];

fn offline() -> Network {
    let refused = Arc::new(|host: &str| panic!("{host} was refused"));
    Network::open(Reach::AllowedHosts, &[], &Secrets::default(), refused).unwrap()
}

#[test]
#[ignore = "needs scripts/test --all"]
fn every_client_reaches_it_by_every_name() {
    Flavour::Overlay.run(async |lab| {
        let mut spec = lab.spec(&lab.commit(&[file("server.js", SERVER), file("get.go", GO_CLIENT)]));
        let network = offline();
        network.connect(&mut spec);
        let mut sandbox = lab.start(spec).await;
        let start = "node server.js >/dev/null 2>&1 & go build get.go && until curl -s localhost:8000; do sleep 0.1; done";
        sh(&mut sandbox, start).await;
        for host in ["localhost", "0.0.0.0", "127.0.0.1", "127.3.2.1", "[::1]", "[::]", "$(uname -n)"] {
            for client in CLIENTS {
                let said = sh(&mut sandbox, &format!("{client} \"http://{host}:8000/a?b\"")).await;
                assert_eq!(said.trim(), "/a?b", "{client} {host}");
            }
        }
        assert_eq!(sh(&mut sandbox, "curl -sS app.localhost:8000/a").await, "/a");
    });
}

#[test]
fn tests_with_no_allowed_host_see_no_proxy_variable() {
    Flavour::Overlay.run(async |lab| {
        let (mut spec, network) = (lab.plain_spec(), offline());
        network.connect_for_tests(&mut spec);
        let mut sandbox = lab.start(spec).await;
        sh(&mut sandbox, "! env | cut -d= -f1 | grep -iE 'proxy|JAVA_TOOL'").await;
    });
}
