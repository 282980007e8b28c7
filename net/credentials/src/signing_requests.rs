//! Reading a certificate signing request, and the authority that turns an approved one into a certificate.

use std::{fmt::Display, ops::RangeInclusive, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{KeyPair, SigningKey};
use rustls::pki_types::{CertificateDer, CertificateSigningRequestDer, PrivatePkcs8KeyDer, pem::PemObject};
use x509_cert::{
    Certificate, TbsCertificate, Version,
    der::{
        self, DateTime, Decode, Encode, Reader, SliceReader,
        asn1::{BitString, OctetString, UtcTime},
        flagset::FlagSet,
        oid::{
            AssociatedOid,
            db::{
                rfc4519::{COMMON_NAME, ORGANIZATION_NAME},
                rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH},
                rfc5912::RSA_ENCRYPTION,
            },
        },
    },
    ext::{
        Extension,
        pkix::{
            AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages, SubjectAltName,
            SubjectKeyIdentifier, name::GeneralName,
        },
    },
    request::{CertReq, ExtensionReq},
    serial_number::SerialNumber,
    time::{Time, Validity},
};

use crate::{
    Error, crypto_provider,
    x509::{attribute, is_signed_by},
};

/// A request whose signature shows that its maker has the key.
pub struct SigningRequest(CertReq);

impl SigningRequest {
    pub fn read(pem: &[u8]) -> Result<Self, String> {
        let der = CertificateSigningRequestDer::from_pem_slice(pem);
        let der = der.map_err(|_| "PEM block type must be CERTIFICATE REQUEST")?;
        let request = CertReq::from_der(&der).map_err(|why| format!("asn1: {why}"))?;
        if !is_signed_by(&request.info.public_key, &request.info, &request.algorithm, &request.signature) {
            let why = "x509: the request's signature is wrong, or is of a kind that Muster cannot check";
            let is_rsa = request.info.public_key.algorithm.oid == RSA_ENCRYPTION;
            return Err(if is_rsa { format!("{why}; an RSA key needs at least 2048 bits") } else { why.into() });
        }
        Ok(Self(request))
    }

    pub fn common_name(&self) -> String {
        attribute(&self.0.info.subject, COMMON_NAME).pop().unwrap_or_default()
    }

    pub fn organizations(&self) -> Vec<String> {
        attribute(&self.0.info.subject, ORGANIZATION_NAME)
    }

    pub fn alternative_names(&self) -> Vec<GeneralName> {
        let names = self.names_extension().and_then(|it| SubjectAltName::from_der(it.extn_value.as_bytes()).ok());
        names.map(|names| names.0).unwrap_or_default()
    }

    /// The one extension that a request may bring into its certificate.
    fn names_extension(&self) -> Option<Extension> {
        let attributes = self.0.info.attributes.iter().filter(|attribute| attribute.oid == ExtensionReq::OID);
        let lists = attributes.flat_map(|attribute| attribute.values.iter());
        let mut extensions = lists.filter_map(|list| list.decode_as::<Vec<Extension>>().ok()).flatten();
        extensions.find(|extension| extension.extn_id == SubjectAltName::OID)
    }
}

/// Checks that some DER is a run of certificates, and counts them.
pub fn count_certificates(der: &[u8]) -> Result<usize, String> {
    let malformed = |why: der::Error| format!("x509: malformed certificate: {why}");
    let mut reader = SliceReader::new(der).map_err(malformed)?;
    let mut count = 0;
    while !reader.is_finished() {
        Certificate::decode(&mut reader).map_err(malformed)?;
        count += 1;
    }
    Ok(count)
}

pub struct ClientAuthority {
    key: KeyPair,
    certificate: Certificate,
}

impl ClientAuthority {
    /// Takes the last key and the first certificate of the text.
    pub(crate) fn read(pem: &str) -> Result<Self, Error> {
        let unusable = |why: &dyn Display| Error::Authority(why.to_string());
        let key =
            PrivatePkcs8KeyDer::pem_slice_iter(pem.as_bytes()).last().ok_or_else(|| unusable(&"it has no key"))?;
        let key = KeyPair::try_from(&key.map_err(|why| unusable(&why))?).map_err(|why| unusable(&why))?;
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).map_err(|why| unusable(&why))?;
        Ok(Self { key, certificate: Certificate::from_der(&certificate).map_err(|why| unusable(&why))? })
    }

    /// A certificate in PEM, with the request's subject, key and alternative names. `usages` are in
    /// Kubernetes' words, and `validity` is in Unix seconds.
    pub fn sign(
        &self,
        request: &SigningRequest,
        usages: &[&str],
        validity: RangeInclusive<u64>,
    ) -> Result<String, String> {
        self.certify(request, usages, validity).map(|der| as_pem(&der)).map_err(|why| why.to_string())
    }

    /// The authority's own certificate.
    pub fn pem(&self) -> Result<String, Error> {
        self.certificate.to_der().map(|der| as_pem(&der)).map_err(|why| Error::Authority(why.to_string()))
    }

    fn certify(
        &self,
        request: &SigningRequest,
        usages: &[&str],
        validity: RangeInclusive<u64>,
    ) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let mut serial = [0; 16];
        crypto_provider().secure_random.fill(&mut serial).map_err(|_| "the system gives no random numbers")?;
        let algorithm = self.certificate.signature_algorithm.clone();
        let tbs_certificate = TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::new(&serial)?,
            signature: algorithm.clone(),
            issuer: self.certificate.tbs_certificate.subject.clone(),
            validity: Validity { not_before: time(*validity.start())?, not_after: time(*validity.end())? },
            subject: request.0.info.subject.clone(),
            subject_public_key_info: request.0.info.public_key.clone(),
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(self.extensions(request, usages)?),
        };
        let signature = BitString::from_bytes(&self.key.sign(&tbs_certificate.to_der()?)?)?;
        Ok(Certificate { tbs_certificate, signature_algorithm: algorithm, signature }.to_der()?)
    }

    fn extensions(&self, request: &SigningRequest, usages: &[&str]) -> der::Result<Vec<Extension>> {
        let mut key_usages = FlagSet::<KeyUsages>::default();
        if usages.contains(&"digital signature") {
            key_usages |= KeyUsages::DigitalSignature;
        }
        if usages.contains(&"key encipherment") {
            key_usages |= KeyUsages::KeyEncipherment;
        }
        let mut extensions = Vec::new();
        if !key_usages.is_empty() {
            extensions.push(extension(&KeyUsage(key_usages), true)?);
        }
        let purpose = if usages.contains(&"server auth") { ID_KP_SERVER_AUTH } else { ID_KP_CLIENT_AUTH };
        extensions.push(extension(&ExtendedKeyUsage(vec![purpose]), false)?);
        extensions.push(extension(&BasicConstraints { ca: false, path_len_constraint: None }, true)?);
        if let Some((_, own)) = self.certificate.tbs_certificate.get::<SubjectKeyIdentifier>()? {
            let identifier = AuthorityKeyIdentifier { key_identifier: Some(own.0), ..Default::default() };
            extensions.push(extension(&identifier, false)?);
        }
        extensions.extend(request.names_extension());
        Ok(extensions)
    }
}

fn as_pem(certificate: &[u8]) -> String {
    let text = STANDARD.encode(certificate);
    let lines: Vec<_> = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}

fn extension<T: AssociatedOid + Encode>(value: &T, critical: bool) -> der::Result<Extension> {
    Ok(Extension { extn_id: T::OID, critical, extn_value: OctetString::new(value.to_der()?)? })
}

/// RFC 5280 asks for the short form of a time wherever it fits.
fn time(unix_seconds: u64) -> der::Result<Time> {
    let time = DateTime::from_unix_duration(Duration::from_secs(unix_seconds))?;
    Ok(UtcTime::from_date_time(time).map_or(Time::GeneralTime(time.into()), Time::UtcTime))
}
