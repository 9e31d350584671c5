"""Ways to spoil an input. Each takes its bytes and the dice, and returns other bytes."""

import base64
import copy
import io
import json
import re
import struct
from contextlib import suppress
from math import inf, nan

import msgpack

WHOLES = [0, 1, -1, 2, 3, 7, 16, 255, 256, 65535, 10**5, 10**7, 2**31 - 1, -(2**31), 2**32, 2**62]
WHOLES += [2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 0.5, -1.0, 1e-3, 1e-9, 1e-40, 1e-200, 5e-324, 9e4, -9e4, 1e9, -1e9, 1e19, 3e38]
REALS += [1e200, -1.7e308, inf, -inf, nan]
TEXTS = ["", " ", "\0", "a" * 5000, "é☃", "..", "/", "a\\b", "[", "x://[", "data:", "builtin:", "#", "1 2"]
TEXTS += ["0 0 0", "nan", "-inf", "1e400", "1e30 0 0", "²", "9" * 5000]
OTHERS = [None, True, False, [], {}, [[]], [None], {"": {}}, [0, 0, 0], 2**64 - 1]
ONLY_IN_JSON = ["\ud800", 10**400]


def of_bytes(data, dice):
    """Half the time near either end, where headers and tags are."""
    data = bytearray(data)
    for _ in range(dice.choice((1, 1, 2, 5))):
        near = min(dice.randrange(300), len(data))
        at = dice.choice((near, len(data) - near, *[dice.randint(0, len(data))] * 2))
        size = dice.choice((1, 2, 4, 8, 64))
        match dice.randrange(8):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + size]
            case 2:
                data[at:at] = data[dice.randint(0, len(data)) :][:size] * dice.choice((1, 2, 300))
            case 3 | 4:
                data[at : at + 4] = (dice.choice(WHOLES) % 2**32).to_bytes(4, dice.choice(("little", "big")))
            case _:
                data[at : at + 1] = dice.randbytes(1)
    return bytes(data)


def of_cells(data, dice, size):
    """Put an awkward number in place of one in an array."""
    if len(data) < size:
        return of_bytes(data, dice)
    at, real = dice.randrange(len(data) // size) * size, dice.choice(REALS)
    if dice.random() < 0.4:
        cell = (dice.choice(WHOLES) % 256**size).to_bytes(size, "little")
    else:
        cell = struct.pack("<d", real) if size == 8 else struct.pack("<f", inf if abs(real) > 3e38 else real)
    return data[:at] + cell + data[at + size :]


def of_tree(tree, dice, strange=()):
    """Change, drop, double or move a few values in nested lists and dicts."""
    for _ in range(dice.choice((1, 1, 1, 2, 3))):
        if not (slots := list(_slots(tree))):
            break
        arrays = [(holder, key) for holder, key in slots if isinstance(holder[key], bytes)]
        packed = arrays and dice.random() < 0.5  # no schema looks into these
        (holder, key), (other, other_key) = dice.choice(arrays if packed else slots), dice.choice(slots)
        match dice.randrange(40 if packed else 12):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(other[other_key])
            case 2 if isinstance(holder, list):
                holder.insert(key, copy.deepcopy(holder[key]))
            case 2 | 3 if isinstance(holder, dict):
                holder[other_key] = copy.deepcopy(other[other_key])
            case 4:
                holder[key] = copy.deepcopy(dice.choice([*WHOLES, *REALS, *TEXTS, *OTHERS, *strange]))
            case _:
                holder[key] = _alike(holder[key], dice, strange)
    return tree


def _slots(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from _slots(tree[key])


def _alike(value, dice, strange):
    """Mostly of the same type, so as to get past a schema."""
    match value:
        case bool():
            return not value
        case int() if abs(value) < 2**62:
            return dice.choice((value + 1, value - 1, dice.randrange(8), dice.choice(WHOLES + REALS)))
        case int() | float():
            return dice.choice(REALS)
        case str() if value.startswith("data:") and "base64," in value:
            head, _, body = value.partition(",")
            with suppress(ValueError):
                return f"{head},{base64.b64encode(of_cells(base64.b64decode(body), dice, 4)).decode()}"
        case str():
            return dice.choice((value.upper(), value[:-1], value + dice.choice(TEXTS), *strange, *TEXTS))
        case bytes():
            return of_cells(value, dice, 8) if len(value) % 8 == 0 else of_msgpack(value, dice)
        case list() if value and dice.random() < 0.5:
            return [copy.deepcopy(dice.choice((value[0], 0, *REALS)))] * len(value)
    return of_tree(value, dice, strange)


def of_json(data, dice):
    if dice.random() < 0.1:
        return of_bytes(data, dice)
    return json.dumps(of_tree(json.loads(data), dice, ONLY_IN_JSON)).encode()


def of_json_lines(data, dice):
    lines = data.splitlines()
    lines[at] = of_json(lines[at := dice.randrange(len(lines))], dice)
    return b"\n".join(lines)


def of_msgpack(data, dice):
    """Of any number of values, one after another."""
    with suppress(ValueError, TypeError, msgpack.UnpackException):
        values = list(msgpack.Unpacker(io.BytesIO(data), strict_map_key=False))
        if values and dice.random() < 0.85:
            spoilt = of_tree(values, dice) if len(values) > 1 else [of_tree(values[0], dice)]
            return b"".join(map(msgpack.packb, spoilt))
    return of_bytes(data, dice)


def of_gltf(data, dice):
    """A binary file's chunks get their right sizes again."""
    if not data.startswith(b"glTF"):
        return of_json(data, dice)
    if (roll := dice.random()) < 0.1:
        return of_bytes(data, dice)
    end = 20 + int.from_bytes(data[12:16], "little")
    text, binary = data[20:end], data[end + 8 :]
    text, binary = (text, of_cells(binary, dice, 4)) if roll < 0.3 else (of_json(text, dice), binary)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(binary), b"BIN\0") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def of_map(data, dice):
    if dice.random() < 0.1:
        return of_bytes(data, dice)
    for _ in range(dice.choice((1, 1, 2, 4))):
        pattern = dice.choice((rb"-?[\d.]+", rb'(?<=" ")[^"\n]*', rb'(?<=" ")[^"\n]*', rb"\S+", rb".*\n"))
        if tokens := list(re.finditer(pattern, data)):
            token, awkward = dice.choice(tokens), str(dice.choice(WHOLES + REALS + TEXTS)).encode()
            number = str(dice.choice(WHOLES + REALS)).encode()
            new = dice.choice((awkward, number, b" ".join([number] * 3), dice.choice(tokens)[0], b""))
            data = data[: token.start()] + new + data[token.end() :]
    return data
