//! HTTPS, through `HTTPS_PROXY`.

use super::support::connect;
use fullsend::forge::github::Credentials;
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

const API_URL: &str = "FULLSEND_TEST_PROXIED_API";

fn loopback_certificate() -> Result<(X509, PKey<Private>), openssl::error::ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, "practice")?;
    let (name, mut certificate) = (name.build(), X509::builder()?);
    certificate.set_version(2)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::from_unix(0)?)?;
    certificate.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let address = SubjectAlternativeName::new()
        .ip("127.0.0.1")
        .build(&certificate.x509v3_context(None, None))?;
    certificate.append_extension(address)?;
    certificate.sign(&key, MessageDigest::sha256())?;
    Ok((certificate.build(), key))
}

fn read_head(stream: impl Read) -> String {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The variable is the whole process's, so the client runs in a second copy of this test.
#[tokio::test]
async fn requests_are_tunnelled_and_the_proxy_sees_no_token() {
    if let Ok(api_url) = std::env::var(API_URL) {
        let client = connect(
            api_url.parse().unwrap(),
            Credentials::Token("practice".into()),
            Duration::ZERO,
        );
        return assert_eq!(client.account().await.unwrap().login, "maintainer");
    }

    let (certificate, key) = loopback_certificate().unwrap();
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("ca.pem"), certificate.to_pem().unwrap()).unwrap();
    let [proxy, api] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let (proxy_address, api_address) = (proxy.local_addr().unwrap(), api.local_addr().unwrap());
    let tunnel = std::thread::spawn(move || {
        let (mut socket, _) = proxy.accept().unwrap();
        let in_the_clear = read_head(&socket);
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        tls.set_certificate(&certificate).unwrap();
        tls.set_private_key(&key).unwrap();
        let mut stream = tls.build().accept(socket).unwrap();
        let encrypted = read_head(&mut stream);
        let body = r#"{"login": "maintainer"}"#;
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        (in_the_clear, encrypted)
    });

    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "github::proxy::requests_are_tunnelled_and_the_proxy_sees_no_token"])
        .env_clear()
        .env("HOME", home.path())
        .env("SSL_CERT_FILE", home.path().join("ca.pem"))
        .env("HTTPS_PROXY", format!("http://{proxy_address}"))
        .env(API_URL, format!("https://{api_address}/api/v3"))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(report.contains("1 passed"), "{report}");
    let (in_the_clear, encrypted) = tunnel.join().unwrap();
    assert!(
        in_the_clear.starts_with(&format!("CONNECT {api_address} "))
            && !in_the_clear.contains("practice")
    );
    assert!(
        encrypted.starts_with("GET /api/v3/user ") && encrypted.contains("Bearer practice"),
        "{encrypted}"
    );
}
