//! Sets up TLS, and trusts a server's own certificate when the user has named it.
//!
//! Path validation refuses a server's certificate that has `CA:TRUE` or no `subjectAltName`, and
//! `openssl req -x509` makes just that.

use std::sync::Arc;

use reqwest::{Certificate, Client, Identity};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use rustls_platform_verifier::Verifier;

use super::certificate::Fields;

pub(super) fn to_reqwest(roots: &[CertificateDer<'_>]) -> reqwest::Result<Vec<Certificate>> {
    roots.iter().map(|root| Certificate::from_der(root)).collect()
}

/// Finds a fault in certificates when they are given, not at the first call.
pub(super) fn check(
    roots: &[CertificateDer<'_>],
    identity: Option<&Identity>,
) -> reqwest::Result<()> {
    let builder = Client::builder().no_proxy().tls_certs_only(to_reqwest(roots)?);
    identity.cloned().into_iter().fold(builder, |builder, id| builder.identity(id)).build()?;
    Ok(())
}

/// What reqwest would build for these roots and this client certificate, with [`NamedOrChained`].
pub(super) fn config(
    roots: &[CertificateDer<'static>],
    identity_pem: Option<&[u8]>,
) -> Result<ClientConfig, Error> {
    let provider = CryptoProvider::get_default().cloned();
    let provider = provider.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
    let chained = Verifier::new_with_extra_roots(roots.to_vec(), provider.clone())?;
    let verifier = Arc::new(NamedOrChained { named: roots.to_vec(), chained });
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let mut config = match identity_pem {
        Some(pem) => {
            let key = PrivateKeyDer::pem_slice_iter(pem).flatten().last();
            let key = key.ok_or_else(|| Error::General("the client has no private key".into()))?;
            let chain = CertificateDer::pem_slice_iter(pem).flatten().collect();
            builder.with_client_auth_cert(chain, key)?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
    Ok(config)
}

/// Takes a certificate that is, byte for byte, one of `named`, if its dates and its name hold. Any
/// other needs a chain. Either way the handshake proves that the server has the key.
#[derive(Debug)]
struct NamedOrChained {
    named: Vec<CertificateDer<'static>>,
    chained: Verifier,
}

impl ServerCertVerifier for NamedOrChained {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.named.iter().any(|named| named == certificate) {
            verify_named(certificate, name, now).map(|()| ServerCertVerified::assertion())
        } else {
            self.chained.verify_server_cert(certificate, intermediates, name, ocsp, now)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chained.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chained.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chained.supported_verify_schemes()
    }
}

fn verify_named(
    certificate: &CertificateDer<'_>,
    name: &ServerName<'_>,
    time: UnixTime,
) -> Result<(), Error> {
    let Fields { not_before, not_after, common_name } =
        Fields::read(certificate).ok_or(CertificateError::BadEncoding)?;
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before }.into());
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after }.into());
    }
    let is_common_name =
        common_name.is_some_and(|it| it.eq_ignore_ascii_case(name.to_str().as_bytes()));
    match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
        // The common name counts only where there is no other (RFC 6125, section 6.4.4).
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() && is_common_name => Ok(()),
        verdict => verdict,
    }
}
