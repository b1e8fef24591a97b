//! The egress proxy, against servers that each test starts on loopback.

use fullsend::config::Secrets;
use fullsend::gateway::{Egress, HostRules, SignIn};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};

type Log = Arc<Mutex<Vec<String>>>;

/// Answers a request with `hello`, or a CONNECT with an echo. Logs each request's head.
async fn server() -> (SocketAddr, Log) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, log) = (listener.local_addr().unwrap(), Log::default());
    let seen = log.clone();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let head = head_of(&mut stream).await;
            seen.lock().unwrap().push(head.to_lowercase());
            if head.starts_with("CONNECT") {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                let (mut from, mut to) = stream.split();
                tokio::io::copy(&mut from, &mut to).await.ok();
            } else {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello").await.ok();
            }
        }
    });
    (address, log)
}

async fn head_of(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        let Ok(byte) = stream.read_u8().await else { break };
        head.push(byte.into());
    }
    head
}

struct Proxy {
    dir: tempfile::TempDir,
    refused: Log,
    egress: Egress,
}

impl Proxy {
    fn start(rules: HostRules, variables: &[(&str, &str)]) -> Self {
        let (dir, refused) = (tempfile::tempdir().unwrap(), Log::default());
        let log = refused.clone();
        let on_refused = Arc::new(move |host: &str| log.lock().unwrap().push(host.into()));
        let environment = Secrets::from_vars(variables.iter().copied());
        let egress = Egress::start(
            &dir.path().join("s"),
            rules,
            SignIn::default(),
            &environment,
            on_refused,
        )
        .unwrap();
        Self { dir, refused, egress }
    }

    async fn send(&self, line: &str, headers: &str) -> (String, UnixStream) {
        let mut stream = UnixStream::connect(self.dir.path().join("s")).await.unwrap();
        stream.write_all(format!("{line} HTTP/1.1\r\n{headers}\r\n").as_bytes()).await.unwrap();
        (head_of(&mut stream).await[9..12].to_owned(), stream)
    }

    async fn get(&self, url: &str) -> String {
        let headers = "Host: other.test\r\nProxy-Authorization: inner\r\nConnection: close\r\n";
        let (status, mut stream) = self.send(&format!("GET {url}"), headers).await;
        let mut body = String::new();
        stream.read_to_string(&mut body).await.unwrap();
        format!("{status} {}", body.trim())
    }

    fn refused(&self) -> Vec<String> {
        self.refused.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_named_address_is_reached_with_its_own_host_header() {
    let (address, seen) = server().await;
    let proxy = Proxy::start(HostRules::only(&[address.to_string()]), &[]);
    assert_eq!(proxy.get(&format!("http://{address}/a?b=c")).await, "200 hello");
    let expected = format!("get /a?b=c http/1.1\r\nhost: {address}\r\n\r\n");
    assert_eq!(*seen.lock().unwrap(), [expected]);
    assert!(proxy.refused().is_empty());
}

#[tokio::test]
async fn a_tunnel_carries_bytes_until_the_proxy_is_dropped() {
    let (address, _) = server().await;
    let proxy = Proxy::start(HostRules::only(&[address.to_string()]), &[]);
    let (status, mut tunnel) = proxy.send(&format!("CONNECT {address}"), "").await;
    assert_eq!(status, "200");
    tunnel.write_all(b"CONNECT\r\n\r\nping\r\n\r\n").await.unwrap();
    head_of(&mut tunnel).await;
    assert_eq!(head_of(&mut tunnel).await, "ping\r\n\r\n");
    drop(proxy.egress);
    assert_eq!(tunnel.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn with_no_allowed_hosts_each_refusal_is_reported_once() {
    let (address, seen) = server().await;
    let proxy = Proxy::start(HostRules::only(&[]), &[]);
    let answer = proxy.get(&format!("http://{address}/")).await;
    assert_eq!(answer, format!("403 fullsend: {address} is not in allow_hosts"));
    assert_eq!(proxy.send(&format!("CONNECT {address}"), "").await.0, "403");
    assert_eq!(proxy.refused(), [address.to_string()]);
    assert!(seen.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_name_that_resolves_to_loopback_needs_the_address_too() {
    let (address, seen) = server().await;
    let url = format!("http://localhost:{}/", address.port());
    for rules in [HostRules::only(&["localhost".into()]), HostRules::any_public(&[])] {
        let proxy = Proxy::start(rules, &[]);
        assert!(proxy.get(&url).await.starts_with("403"));
        assert_eq!(proxy.refused(), [format!("localhost@{address}")]);
    }
    assert!(seen.lock().unwrap().is_empty());
    let proxy = Proxy::start(HostRules::any_public(&[address.to_string()]), &[]);
    assert_eq!(proxy.get(&url).await, "200 hello");
}

#[tokio::test]
async fn the_computers_own_proxy_is_used_and_opens_nothing_more() {
    let ((target, direct), (other, _), (upstream, seen)) =
        (server().await, server().await, server().await);
    let url = format!("http://user:word@{upstream}");
    let rules = HostRules::any_public(&[target.to_string()]);
    let proxy = Proxy::start(rules.clone(), &[("http_proxy", &url), ("HTTPS_PROXY", &url)]);
    assert_eq!(proxy.get(&format!("http://{target}/a")).await, "200 hello");
    let (_, mut tunnel) = proxy.send(&format!("CONNECT {target}"), "").await;
    tunnel.write_all(b"ping\r\n\r\n").await.unwrap();
    assert_eq!(head_of(&mut tunnel).await, "ping\r\n\r\n");
    drop(tunnel);
    for closed in [other, upstream] {
        assert!(proxy.get(&format!("http://{closed}/")).await.starts_with("403"));
    }
    let seen = seen.lock().unwrap().clone();
    assert_eq!(seen.len(), 2);
    assert!(seen[0].starts_with(&format!("get http://{target}/a ")));
    assert!(seen[1].starts_with(&format!("connect {target} ")));
    assert!(seen.iter().all(|head| head.contains("proxy-authorization: basic dxnlcjp3b3jk")));
    assert!(direct.lock().unwrap().is_empty());

    let proxy = Proxy::start(rules, &[("http_proxy", &url), ("NO_PROXY", "127.0.0.1")]);
    assert_eq!(proxy.get(&format!("http://{target}/a")).await, "200 hello");
    assert_eq!(direct.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_request_that_is_not_for_a_proxy_is_explained() {
    let proxy = Proxy::start(HostRules::only(&[]), &[]);
    assert!(proxy.get("/").await.starts_with("400 fullsend: this is a proxy"));
    assert!(proxy.refused().is_empty());
}
