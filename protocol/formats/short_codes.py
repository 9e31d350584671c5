"""Parses and prints a short code, such as K7F-Q2M, under which a lobby knows a match.

A short code is 30 bits in Crockford's base 32. Case, spaces and the hyphen do not matter when it is typed,
and the letters O, I and L are read as the digits that they look like.
"""

from hashlib import sha256

from protocol.host.errors import BadInput

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LENGTH = 6
_AS_TYPED = str.maketrans("OIL", "011", "- ")


def short_code_for(token: bytes, attempt: int = 0) -> str:
    """Return the code that a lobby gives a host's token, after so many others were found to be taken."""
    random = sha256(token + attempt.to_bytes(4)).digest()
    return _hyphenated("".join(_ALPHABET[byte % len(_ALPHABET)] for byte in random[:_LENGTH]))


def is_short_code(written: str) -> bool:
    """Return whether a code is meant as a short code, and not as a join code. It may still be mistyped."""
    return len(written.strip()) <= 2 * _LENGTH and not set(written) & set(":/.")


def parse_short_code(written: str) -> str:
    """Return a typed short code as a lobby prints it. Raises BadInput."""
    letters = written.strip().upper().translate(_AS_TYPED)
    if len(letters) != _LENGTH or not set(letters) <= set(_ALPHABET):
        raise BadInput(
            f"expected a short code of six letters and digits, such as K7F-Q2M, got {written[:20]!r}"
        )
    return _hyphenated(letters)


def _hyphenated(letters: str) -> str:
    return f"{letters[:3]}-{letters[3:]}"
