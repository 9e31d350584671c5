"""Makes a host's certificate, anew for each match. No authority signs it: the join code pins it.

The private key and the join code's secret both follow from a *match key*, which only the supervisor keeps. So
a simulation that takes a dead one's place has the same join code, and no secret is in the journal.
"""

import hmac
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from protocol.formats.join_codes import FINGERPRINT_BYTES, SECRET_BYTES

INVITATION_BYTES = 16
_CURVE_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551  # of P-256

Identity = tuple[x509.Certificate, ec.EllipticCurvePrivateKey]


def new_identity() -> Identity:
    """Return a new self-signed certificate and its private key."""
    key = ec.generate_private_key(ec.SECP256R1())
    return _certificate_for(key), key


def match_identity(match_key: bytes, certificate: bytes | None) -> Identity:
    """Return a match's certificate and its private key.

    `certificate` is the one that an earlier call with this key has returned, in DER, or None for a new match.
    """
    number = int.from_bytes(hmac.digest(match_key, b"tercet private key", "sha512"))
    key = ec.derive_private_key(1 + number % (_CURVE_ORDER - 1), ec.SECP256R1())
    signed = _certificate_for(key) if certificate is None else x509.load_der_x509_certificate(certificate)
    return signed, key


def secret_for(match_key: bytes) -> bytes:
    """Return the secret of a match's join code."""
    return hmac.digest(match_key, b"tercet join code", "sha256")[:SECRET_BYTES]


def _certificate_for(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    now = datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tercet")])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now, now + timedelta(days=365)
    )
    return builder.sign(key, hashes.SHA256())


def fingerprint_of(certificate: x509.Certificate) -> bytes:
    """Return the part of a certificate's SHA-256 that a join code holds."""
    return certificate.fingerprint(hashes.SHA256())[:FINGERPRINT_BYTES]


def invitation_for(secret: bytes) -> bytes:
    """Return the token by which a client's first packet shows that it has the join code.

    It is sent in the clear, before the host is known. The secret cannot be worked out from it, and it admits
    nobody to the match: it only keeps strangers from using up the connections.
    """
    return hmac.digest(secret, b"tercet invitation", "sha256")[:INVITATION_BYTES]
