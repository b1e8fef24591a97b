//! Git over https, against a server with a certificate authority of its own.

use super::support::*;
use fullsend::domain::TroubleKind;
use fullsend::git::{Mirror, Pushed, Remote};
use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use testkit::github::{MAINTAINER, PracticeGitHub};

type Identity = (X509, PKey<Private>);

/// An authority's, if no `issuer` is given.
fn identity(name: &str, issuer: Option<&Identity>) -> anyhow::Result<Identity> {
    let key = PKey::ec_gen("prime256v1")?;
    let mut subject = X509Name::builder()?;
    subject.append_entry_by_text("CN", name)?;
    let (subject, mut it) = (subject.build(), X509::builder()?);
    it.set_version(2)?;
    it.set_subject_name(&subject)?;
    it.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.0.subject_name()))?;
    it.set_pubkey(&key)?;
    it.set_not_before(&*Asn1Time::from_unix(0)?)?;
    it.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    it.append_extension(match issuer {
        None => BasicConstraints::new().critical().ca().build()?,
        Some(_) => SubjectAlternativeName::new().dns(name).build(&it.x509v3_context(None, None))?,
    })?;
    it.sign(issuer.map_or(&key, |issuer| &issuer.1), MessageDigest::sha256())?;
    Ok((it.build(), key))
}

/// Serves `plain`, an address, over TLS, and gives the port.
fn serve((certificate, key): Identity, plain: String) -> anyhow::Result<u16> {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    acceptor.set_certificate(&certificate)?;
    acceptor.set_private_key(&key)?;
    let (acceptor, listener) = (acceptor.build(), TcpListener::bind("127.0.0.1:0")?);
    let port = listener.local_addr()?.port();
    let relay = move |client: TcpStream| -> anyhow::Result<()> {
        let (mut client, mut server) = (acceptor.accept(client)?, TcpStream::connect(&plain)?);
        for socket in [client.get_ref(), &server] {
            socket.set_read_timeout(Some(Duration::from_millis(2)))?;
        }
        while pass(&mut client, &mut server)? && pass(&mut server, &mut client)? {}
        Ok(())
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(relay(it))));
    Ok(port)
}

/// Whether `from` is still open.
fn pass(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
    let mut bytes = [0; 16 << 10];
    match from.read(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(true),
        read => read.and_then(|count| to.write_all(&bytes[..count]).map(|()| count > 0)),
    }
}

#[tokio::test]
async fn only_a_server_that_the_users_authority_vouches_for_gets_the_token() -> anyhow::Result<()> {
    let Some(home) = own_home_with(&[("SSL_CERT_FILE", "authority.pem")]) else { return Ok(()) };
    let (authority, stranger) = (identity("authority", None)?, identity("stranger", None)?);
    std::fs::write(home.join("authority.pem"), authority.0.to_pem()?)?;
    let github = PracticeGitHub::start(&home.join("github")).await?;
    let repo = github.create_repo("practice/repo", &[("a.txt", "one\n")]);
    repo.set_private(true);
    let (plain, mirror) =
        (url::Url::parse(&repo.clone_url())?, Mirror::open(&home.join("mirror"))?);
    let remote = |name: &str, issuer: &Identity| {
        let port = serve(identity(name, Some(issuer))?, plain.authority().into())?;
        let url = format!("https://localhost:{port}{}", plain.path());
        anyhow::Ok(Remote::new(url, github.token_for(MAINTAINER)))
    };

    for unfit in [remote("localhost", &stranger)?, remote("example.org", &authority)?] {
        let trouble = mirror.fetch_branch(&unfit, "main").await.unwrap_err();
        assert_eq!(trouble.kind, TroubleKind::Git, "{trouble}");
        assert!(trouble.remedy.contains("SSL_CERT_FILE"), "{trouble}");
    }
    assert!(github.requests().is_empty());

    let remote = remote("localhost", &authority)?;
    let tip = mirror.fetch_branch(&remote, "main").await?;
    assert_eq!(tip, repo.branch_head("main"));
    let noise: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(200_000).collect();
    let commit = draft(&mirror, &tip.unwrap(), [file("noise", noise)]).await;
    assert_eq!(mirror.push(&remote, &commit, "fullsend/issue-1").await?, Pushed::Done);
    assert_eq!(repo.branch_head("fullsend/issue-1"), Some(commit));
    Ok(())
}
