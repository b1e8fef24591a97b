//! A registry on loopback that wants a login, and a user whose tools are set to it.

use super::lab::Lab;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use fullsend::config::Secrets;
use fullsend::gateway::{Network, Reach};
use fullsend::sandbox::Spec;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use tokio::net::TcpListener;
use tokio_native_tls::{TlsAcceptor, native_tls};
use tokio_util::either::Either;

pub const TOKEN: &str = "made-up-registry-token";

pub struct Server {
    pub url: String,
    /// Each request's method and path, and `signed` if it had a credential.
    pub seen: Arc<Mutex<Vec<String>>>,
    folder: PathBuf,
}

impl Server {
    /// `origin` lacks the port, as in `https://localhost`.
    pub async fn start(lab: &Lab, origin: &str) -> Self {
        let host = origin.split_once("://").unwrap().1.replace("localhost", "127.0.0.1");
        let listener = TcpListener::bind(format!("{host}:0")).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (url, folder) = (format!("{origin}:{port}"), lab.path(&format!("server-{port}")));
        fs::create_dir(&folder).unwrap();
        let server = Self { url, seen: Arc::default(), folder };
        let tls = origin.starts_with("https").then(|| server.certify());
        let (seen, folder) = (server.seen.clone(), server.folder.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (seen, folder, tls) = (seen.clone(), folder.clone(), tls.clone());
                tokio::spawn(async move {
                    let stream = match tls {
                        Some(tls) => Either::Left(tls.accept(stream).await.ok()?),
                        None => Either::Right(stream),
                    };
                    let service = hyper::service::service_fn(|request| {
                        std::future::ready(Ok::<_, Infallible>(answer(&request, &folder, &seen)))
                    });
                    let http = hyper::server::conn::http1::Builder::new();
                    http.serve_connection(TokioIo::new(stream), service).await.ok()
                });
            }
        });
        server
    }

    pub fn with_packages(self) -> Self {
        self.shell(include_str!("registry_packages.sh"));
        self
    }

    pub fn put(&self, path: &str, text: &str) {
        write(&self.folder.join(path), text);
    }

    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        let ran =
            shell.args(["-c", script, "sh", &self.url]).current_dir(&self.folder).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
    }

    fn certify(&self) -> TlsAcceptor {
        self.shell(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry \
             -addext subjectAltName=DNS:localhost,IP:127.0.0.1,IP:127.0.0.2 -keyout key -out certificate",
        );
        let [certificate, key] =
            ["certificate", "key"].map(|it| fs::read(self.folder.join(it)).unwrap());
        let identity = native_tls::Identity::from_pkcs8(&certificate, &key).unwrap();
        native_tls::TlsAcceptor::new(identity).unwrap().into()
    }
}

/// A file that holds a URL is a redirect to it. Only `/open/` needs no login.
fn answer(
    request: &Request<Incoming>,
    folder: &Path,
    seen: &Mutex<Vec<String>>,
) -> Response<Full<Bytes>> {
    let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let login = request.headers().get("authorization").map_or("", |it| it.to_str().unwrap());
    let signed = if login.is_empty() { "" } else { " signed" };
    seen.lock().unwrap().push(format!("{} {path}{signed}", request.method()));
    let basic = format!("Basic {}", STANDARD.encode(format!("me:{TOKEN}")));
    let is_known = [TOKEN, &format!("Bearer {TOKEN}"), &basic].contains(&login);
    let (file, kind) = match path.ends_with('/') {
        true => (folder.join(&path[1..]).join("index.html"), "text/html"),
        false => (folder.join(&path[1..]), "application/json"),
    };
    let response = Response::builder().header("content-type", kind);
    match fs::read(file) {
        _ if !is_known && !path.starts_with("/open/") => response.status(401).body(Full::default()),
        Ok(url) if url.starts_with(b"http") => {
            response.status(302).header("location", url).body(Full::default())
        }
        Ok(bytes) => response.body(bytes.into()),
        Err(_) => response.status(404).body(Full::default()),
    }
    .unwrap()
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub struct User {
    secrets: Secrets,
    pub offered: Arc<Mutex<Vec<String>>>,
}

impl User {
    /// In the texts, `URL` is the server's, `PLACE` is that without its scheme, and `TOKEN` its token.
    pub fn with_files(lab: &Lab, server: &Server, files: &[(&str, &str)]) -> Self {
        let place = server.url.split_once("://").unwrap().1;
        for (path, text) in files {
            let text =
                text.replace("URL", &server.url).replace("PLACE", place).replace("TOKEN", TOKEN);
            write(&lab.path("user").join(path), &text);
        }
        let secrets = Secrets::from_vars([
            ("HOME", lab.path("user").to_str().unwrap()),
            ("NODE_EXTRA_CA_CERTS", server.folder.join("certificate").to_str().unwrap()),
            ("LOGIN", TOKEN),
        ]);
        Self { secrets, offered: Arc::default() }
    }

    pub fn connect(&self, reach: Reach, mut spec: Spec) -> (Network, Spec) {
        let offered = self.offered.clone();
        let offer = Arc::new(move |host: &str| offered.lock().unwrap().push(host.into()));
        let network = Network::open(reach, &[], &self.secrets, offer).unwrap();
        network.connect(&mut spec);
        (network, spec)
    }
}
