//! The keys that sign and check ServiceAccount tokens, which are JSON Web Tokens.
//!
//! Only the signature is judged here. What a token must claim is a rule of the API, in `muster-apiserver`.

use std::fmt::{self, Display};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use pkcs8::PrivateKeyInfo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer, pem::PemObject};
use serde_json::{Value, json};
use x509_cert::{
    Certificate,
    der::{
        Decode, Encode,
        asn1::UintRef,
        oid::db::rfc5912::{RSA_ENCRYPTION, SECP_256_R_1, SECP_384_R_1},
    },
    spki::SubjectPublicKeyInfoRef,
};

use crate::{Error, crypto_provider};

const USABLE_KEYS: &str = "it must be an RSA key of 2048 to 4096 bits, or an ECDSA key on P-256 or P-384";

#[derive(Clone)]
pub struct TokenKeys {
    header: Header,
    signing: EncodingKey,
    checking: Vec<(Algorithm, DecodingKey)>,
    public_keys: Vec<Value>,
}

fn unusable(why: impl Display) -> Error {
    Error::TokenKey(why.to_string())
}

impl TokenKeys {
    /// Signs and checks with the first private key of the text: RSA, or ECDSA on P-256 or P-384.
    pub fn signing_with(pem: &str) -> Result<Self, Error> {
        let private = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(unusable)?;
        let public = public_half(&private)?;
        let (algorithm, checking) = checking_key(&public)?;
        // jsonwebtoken takes an RSA key as PKCS #1 and any other as PKCS #8, and a file may have either in either form.
        let signing = match (&private, algorithm) {
            (PrivateKeyDer::Pkcs1(key), _) => EncodingKey::from_rsa_der(key.secret_pkcs1_der()),
            (PrivateKeyDer::Sec1(key), _) => {
                let curve = SubjectPublicKeyInfoRef::from_der(&public).map_err(unusable)?.algorithm;
                EncodingKey::from_ec_der(&PrivateKeyInfo::new(curve, key.secret_sec1_der()).to_der().map_err(unusable)?)
            }
            (_, Algorithm::RS256) => {
                EncodingKey::from_rsa_der(PrivateKeyInfo::from_der(private.secret_der()).map_err(unusable)?.private_key)
            }
            _ => EncodingKey::from_ec_der(private.secret_der()),
        };
        let header = Header { typ: None, kid: Some(key_id(&public)), ..Header::new(algorithm) };
        let public_keys = vec![json_web_key(&public, algorithm)?];
        Ok(Self { header, signing, checking: vec![(algorithm, checking)], public_keys })
    }

    /// Also accepts what the keys in this text have signed. It may hold certificates, public keys and private keys.
    pub fn also_accept(&mut self, pem: &str) -> Result<(), Error> {
        let pem = pem.as_bytes();
        let mut keys = Vec::new();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let certificate = Certificate::from_der(&certificate.map_err(unusable)?).map_err(unusable)?;
            keys.push(certificate.tbs_certificate.subject_public_key_info.to_der().map_err(unusable)?);
        }
        for public in SubjectPublicKeyInfoDer::pem_slice_iter(pem) {
            keys.push(public.map_err(unusable)?.to_vec());
        }
        for private in PrivateKeyDer::pem_slice_iter(pem) {
            keys.push(public_half(&private.map_err(unusable)?)?);
        }
        if keys.is_empty() {
            return Err(unusable("it has no key and no certificate"));
        }
        for key in keys {
            let (algorithm, checking) = checking_key(&key)?;
            let published = json_web_key(&key, algorithm)?;
            if !self.public_keys.contains(&published) {
                self.checking.push((algorithm, checking));
                self.public_keys.push(published);
            }
        }
        Ok(())
    }

    /// Each key that checks tokens, as a JSON Web Key.
    pub fn public_keys(&self) -> &[Value] {
        &self.public_keys
    }

    pub fn sign(&self, claims: &Value) -> Result<String, Error> {
        jsonwebtoken::encode(&self.header, claims, &self.signing).map_err(unusable)
    }

    /// The claims of a token that one of the keys has signed.
    pub fn verify(&self, token: &str) -> Option<Value> {
        self.checking.iter().find_map(|(algorithm, key)| {
            let mut signature_only = Validation::new(*algorithm);
            signature_only.required_spec_claims.clear();
            signature_only.validate_exp = false;
            signature_only.validate_aud = false;
            jsonwebtoken::decode(token, key, &signature_only).ok().map(|token| token.claims)
        })
    }
}

/// The public key of a private one, as a SubjectPublicKeyInfo.
fn public_half(private: &PrivateKeyDer) -> Result<Vec<u8>, Error> {
    let key = crypto_provider().key_provider.load_private_key(private.clone_key());
    let key = key.map_err(|_| unusable(USABLE_KEYS))?;
    Ok(key.public_key().ok_or_else(|| unusable("it has no public key"))?.to_vec())
}

fn checking_key(public: &[u8]) -> Result<(Algorithm, DecodingKey), Error> {
    let key = SubjectPublicKeyInfoRef::from_der(public).map_err(unusable)?;
    let bytes = key.subject_public_key.raw_bytes();
    match (key.algorithm.oid, key.algorithm.parameters_oid()) {
        (RSA_ENCRYPTION, _) => Ok((Algorithm::RS256, DecodingKey::from_rsa_der(bytes))),
        (_, Ok(SECP_256_R_1)) => Ok((Algorithm::ES256, DecodingKey::from_ec_der(bytes))),
        (_, Ok(SECP_384_R_1)) => Ok((Algorithm::ES384, DecodingKey::from_ec_der(bytes))),
        _ => Err(unusable(USABLE_KEYS)),
    }
}

fn key_id(public: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, public))
}

fn json_web_key(public: &[u8], algorithm: Algorithm) -> Result<Value, Error> {
    let key = SubjectPublicKeyInfoRef::from_der(public).map_err(unusable)?;
    let bytes = key.subject_public_key.raw_bytes();
    let id = key_id(public);
    if algorithm == Algorithm::RS256 {
        let numbers = <[UintRef; 2]>::from_der(bytes).map_err(unusable)?;
        let [modulus, exponent] = numbers.map(|number| URL_SAFE_NO_PAD.encode(number.as_bytes()));
        return Ok(json!({"use": "sig", "kty": "RSA", "kid": id, "alg": algorithm, "n": modulus, "e": exponent}));
    }
    // A point that is not compressed is the byte 4, and then its two coordinates.
    let point = bytes.strip_prefix(&[4]).ok_or_else(|| unusable("its point must not be compressed"))?;
    let (x, y) = point.split_at(point.len() / 2);
    let [x, y] = [x, y].map(|coordinate| URL_SAFE_NO_PAD.encode(coordinate));
    let curve = if algorithm == Algorithm::ES256 { "P-256" } else { "P-384" };
    Ok(json!({"use": "sig", "kty": "EC", "kid": id, "alg": algorithm, "crv": curve, "x": x, "y": y}))
}

/// Leaves the keys out, so that they cannot reach a log.
impl fmt::Debug for TokenKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenKeys").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_key_checks_a_token_and_is_listed_once() {
        for curve in [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_ECDSA_P384_SHA384] {
            let pem = rcgen::KeyPair::generate_for(curve).unwrap().serialize_pem();
            let mut keys = TokenKeys::signing_with(&pem).unwrap();
            keys.also_accept(&pem).unwrap();
            assert_eq!(keys.public_keys().len(), 1);
            let published = serde_json::from_value(keys.public_keys()[0].clone()).unwrap();
            let key = DecodingKey::from_jwk(&published).unwrap();
            let token = keys.sign(&json!({"exp": u32::MAX})).unwrap();
            let checked = jsonwebtoken::decode::<Value>(&token, &key, &Validation::new(keys.header.alg)).unwrap();
            assert_eq!(checked.header.kid, published.common.key_id);
        }
    }
}
