//! What reading client certificates and signing requests have in common: names, and the check of a signature.

use x509_cert::{
    der::{
        Any, Encode, Tag, Tagged,
        asn1::{BitString, ObjectIdentifier},
    },
    name::Name,
    spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned},
};

use crate::crypto_provider;

/// The values of one attribute of a name, such as all its organizations.
pub fn attribute(name: &Name, wanted: ObjectIdentifier) -> Vec<String> {
    let attributes = name.0.iter().flat_map(|set| set.0.iter());
    attributes.filter(|attribute| attribute.oid == wanted).filter_map(|attribute| text(&attribute.value)).collect()
}

fn text(value: &Any) -> Option<String> {
    let bytes = value.value();
    match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::NumericString => {
            String::from_utf8(bytes.to_vec()).ok()
        }
        Tag::TeletexString => Some(bytes.iter().copied().map(char::from).collect()),
        Tag::BmpString => {
            let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
            String::from_utf16(&units).ok()
        }
        _ => None,
    }
}

/// Whether the holder of `key` signed `signed`.
pub fn is_signed_by(
    key: &SubjectPublicKeyInfoOwned,
    signed: &impl Encode,
    algorithm: &AlgorithmIdentifierOwned,
    signature: &BitString,
) -> bool {
    // rustls names an algorithm by the content of its identifier, without the tag and the length.
    let content = |identifier| Any::encode_from(identifier).map(|any| any.value().to_vec());
    let (Ok(key_type), Ok(signature_type), Ok(message)) =
        (content(&key.algorithm), content(algorithm), signed.to_der())
    else {
        return false;
    };
    crypto_provider().signature_verification_algorithms.all.iter().any(|known| {
        *known.public_key_alg_id() == *key_type
            && *known.signature_alg_id() == *signature_type
            && known.verify_signature(key.subject_public_key.raw_bytes(), &message, signature.raw_bytes()).is_ok()
    })
}
