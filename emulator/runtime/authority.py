"""A certificate authority, for one run on a cluster or for the life of a testbed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from emulator.runtime.credentials import COORDINATOR, Credentials

_PEM = serialization.Encoding.PEM
_NAME = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "gossip-emu authority")])
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
"""Long ago, since a Pi has no battery for its clock and may be years behind."""


def new_key() -> tuple[bytes, bytes]:
    """A private key and its public half."""
    key = ec.generate_private_key(ec.SECP256R1())
    return (
        key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        key.public_key().public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo),
    )


def expiry(certificate: bytes) -> datetime:
    return x509.load_pem_x509_certificate(certificate).not_valid_after_utc


@dataclass(frozen=True)
class Authority:
    certificate: bytes
    key: bytes = field(repr=False)

    @classmethod
    def create(cls, lifetime: timedelta) -> Self:
        key, public = new_key()
        draft = _draft(_NAME, public, lifetime)
        return cls(_sign(draft.add_extension(x509.BasicConstraints(True, 0), True), key), key)

    def issue(self, name: str, lifetime: timedelta) -> Credentials:
        key, public = new_key()
        return Credentials(self.certificate, self.certify(name, public, lifetime), key)

    def certify(self, name: str, public_key: bytes, lifetime: timedelta) -> bytes:
        """Sign a certificate for someone's public key. It holds a name, and no address."""
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if name != COORDINATOR:
            uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
        subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        draft = (
            _draft(subject, public_key, lifetime)
            .add_extension(x509.BasicConstraints(False, None), True)
            .add_extension(x509.ExtendedKeyUsage(uses), False)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        )
        return _sign(draft, self.key)


def _draft(subject: x509.Name, public_key: bytes, lifetime: timedelta) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(
        issuer_name=_NAME,
        subject_name=subject,
        public_key=cast(ec.EllipticCurvePublicKey, serialization.load_pem_public_key(public_key)),
        serial_number=x509.random_serial_number(),
        not_valid_before=_VALID_FROM,
        not_valid_after=datetime.now(UTC) + lifetime,
    )


def _sign(draft: x509.CertificateBuilder, key: bytes) -> bytes:
    signer = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(key, None))
    return draft.sign(signer, hashes.SHA256()).public_bytes(_PEM)
