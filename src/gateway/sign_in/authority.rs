//! A certificate authority for one set-up. Its key is never written anywhere.

use anyhow::Result;
use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name};
use tokio_native_tls::TlsAcceptor;
use tokio_native_tls::native_tls::{self, Identity};
use url::Host;

const DAY: i64 = 24 * 60 * 60;

pub struct Authority {
    certificate: X509,
    key: PKey<Private>,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let (mut draft, key) = draft("fullsend's proxy", None)?;
        draft.append_extension(BasicConstraints::new().critical().ca().pathlen(0).build()?)?;
        draft.append_extension(KeyUsage::new().critical().key_cert_sign().build()?)?;
        draft.sign(&key, MessageDigest::sha256())?;
        Ok(Self { certificate: draft.build(), key })
    }

    pub fn pem(&self) -> Result<String> {
        Ok(String::from_utf8(self.certificate.to_pem()?)?)
    }

    pub fn acceptor_for(&self, host: &Host) -> Result<TlsAcceptor> {
        let (mut draft, key) =
            draft("A registry through fullsend's proxy", Some(&self.certificate))?;
        let mut names = SubjectAlternativeName::new();
        match host {
            Host::Domain(name) => names.dns(name),
            // Through a proxy, npm takes any address for `localhost`.
            Host::Ipv4(address) => names.ip(&address.to_string()).dns("localhost"),
            Host::Ipv6(address) => names.ip(&address.to_string()).dns("localhost"),
        };
        let context = draft.x509v3_context(Some(&self.certificate), None);
        let extensions = [
            names.build(&context)?,
            AuthorityKeyIdentifier::new().keyid(true).build(&context)?,
            KeyUsage::new().critical().digital_signature().build()?,
            ExtendedKeyUsage::new().server_auth().build()?,
        ];
        extensions.into_iter().try_for_each(|extension| draft.append_extension(extension))?;
        draft.sign(&self.key, MessageDigest::sha256())?;
        let identity =
            Identity::from_pkcs8(&draft.build().to_pem()?, &key.private_key_to_pem_pkcs8()?)?;
        Ok(native_tls::TlsAcceptor::new(identity)?.into())
    }
}

/// A certificate for a new key, still to be signed.
fn draft(name: &str, issuer: Option<&X509>) -> Result<(X509Builder, PKey<Private>)> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let mut subject = X509Name::builder()?;
    subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
    let (subject, mut serial) = (subject.build(), BigNum::new()?);
    serial.rand(127, MsbOption::ONE, false)?;
    let now = jiff::Timestamp::now().as_second();
    let mut draft = X509::builder()?;
    draft.set_version(2)?;
    draft.set_serial_number(&*serial.to_asn1_integer()?)?;
    draft.set_subject_name(&subject)?;
    draft.set_issuer_name(issuer.map_or(&subject, |issuer| issuer.subject_name()))?;
    draft.set_not_before(&*Asn1Time::from_unix(now - DAY)?)?;
    draft.set_not_after(&*Asn1Time::from_unix(now + 30 * DAY)?)?;
    draft.set_pubkey(&key)?;
    let identifier = SubjectKeyIdentifier::new().build(&draft.x509v3_context(None, None))?;
    draft.append_extension(identifier)?;
    Ok((draft, key))
}
