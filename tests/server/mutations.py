"""Turn the text of a valid value into a nearly valid one. Each function takes a `random.Random`."""

import json
import math
import re
import struct

REALS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    17.0,
    1e-9,
    1 - 1e-16,
    1e9,
    1e18,
    5e-324,
    1e-300,
    1e300,
    -1e300,
    1.7e308,
]
REALS += [math.inf, -math.inf, math.nan]
INTEGERS = [0, 1, -1, 2, 3, 5, 64, 65, 1000, 10**6, 2**31 - 1, -(2**31)]
JSON_VALUES = [None, True, "", "a", "last", "mallows", "mixture", "x > y", [], {}, [[]], ["a", "a"], 10**400]
JSON_VALUES += [*REALS, *INTEGERS, "\ud800", "\0"]
WORDS = [
    *[
        "not",
        "and",
        "or",
        "first",
        "last",
        "size",
        "_",
        "x",
        "l",
        "v",
        "polls",
        "camps",
        "model",
        "NULL",
        "true",
    ],
    *[
        "(",
        ")",
        ",",
        ";",
        ":",
        ":-",
        "::",
        ".",
        ">",
        "<",
        "<=",
        "<>",
        "=",
        "+",
        "-",
        "'",
        '"',
        "{",
        "}",
        "#",
        "\n",
    ],
    *[
        "0",
        "1",
        "-1",
        "1.5",
        "1e999",
        "9" * 30,
        "$0",
        "$1",
        "$99",
        "'a'",
        "''",
        '"a.b"',
        "%s",
        "\\",
        "é",
        "²",
        "٣",
    ],
    *["(" * 3000, "not " * 3000, "9" * 5000, "x" * 300],
]
_TOKEN = re.compile(r"'[^']*'|\w+|\s+|.", re.DOTALL)
_NUMBER = re.compile(r"-?[0-9][0-9.e+-]*")


def sequence(rng, parts, novelties):
    """Drop, repeat, move, replace or add an element, or cut off the end."""
    parts = list(parts)
    here, there = rng.randint(0, len(parts)), rng.randint(0, len(parts))
    match rng.randrange(7):
        case 0:
            del parts[here : here + 1]
        case 1:
            parts[here:here] = parts[here:there]
        case 2:
            parts[here : here + 1] = parts[there : there + 1]
        case 3:
            parts.insert(here, rng.choice(novelties))
        case 4:
            del parts[here:]
        case _:
            parts[here : here + 1] = [rng.choice(novelties)]
    return parts


def words(rng, text):
    tokens = _TOKEN.findall(text)
    names = [place for place, token in enumerate(tokens) if token[-1].isalnum() or token[-1] in "_'"]
    if names and rng.random() < 0.5:  # swapping names gets past the parser
        tokens[rng.choice(names)] = tokens[rng.choice(names)]
        return "".join(tokens)
    return "".join(sequence(rng, tokens, WORDS))


def tree(rng, node):
    if rng.random() < 0.1:
        return rng.choice([*JSON_VALUES, [node]])
    if isinstance(node, dict) and node:
        key = rng.choice(list(node))
        rest = {name: child for name, child in node.items() if name != key}
        return rest if rng.random() < 0.1 else node | {key: tree(rng, node[key])}
    if isinstance(node, list) and node:
        if rng.random() < 0.3:
            return sequence(rng, node, JSON_VALUES)
        place = rng.randrange(len(node))
        return [*node[:place], tree(rng, node[place]), *node[place + 1 :]]
    return words(rng, node) if isinstance(node, str) and rng.random() < 0.7 else rng.choice(JSON_VALUES)


def json_text(rng, text):
    try:
        node = json.loads(text)
    except (ValueError, RecursionError):
        return words(rng, text)
    return json.dumps(tree(rng, node)) if rng.random() < 0.95 else "[" * 5000 + text + "]" * 5000


def packed_reals(rng, text):
    data = bytes.fromhex(text[2:])
    if rng.random() < 0.1:
        return "\\x" + bytes(sequence(rng, data, range(256))).hex()
    reals = [data[start : start + 8] for start in range(0, len(data), 8)]
    return "\\x" + b"".join(sequence(rng, reals, [struct.pack(">d", x) for x in [*REALS, *range(22)]])).hex()


def real(rng, _):
    return repr(rng.choice([*REALS, rng.random(), rng.choice([-1, 1]) * 10 ** rng.uniform(-20, 20)]))


def array(rng, text):
    elements = re.findall(r'"(?:[^"\\]|\\.)*"|[^{},]+', text)
    match rng.randrange(8):
        case 0:
            return rng.choice(["{}", "{NULL}", f"{{{text}}}", f"{{{text},{text}}}"])
        case 1:
            return f"[-2:{len(elements) - 3}]={{{','.join(elements)}}}"
        case 2 | 3:
            return f"{{{','.join(sequence(rng, elements, ['NULL', '0', *elements]))}}}"
    if (numbers := list(_NUMBER.finditer(text))) and "\\x" not in text:
        chosen = rng.choice(numbers)
        return text[: chosen.start()] + real(rng, text) + text[chosen.end() :]
    return f"{{{','.join(sequence(rng, elements, [*elements, 'z', json.dumps(rng.choice(WORDS))]))}}}"


def of_type(rng, type_name, text):
    if text is None or rng.random() < 0.03:
        return None
    if type_name.endswith("[]"):
        return array(rng, text)
    match type_name:
        case "double precision" | "numeric":
            return real(rng, text)
        case "integer" | "bigint":
            return str(rng.choice(INTEGERS + [2**63 - 1, -(2**63)] * (type_name == "bigint")))
        case "boolean":
            return rng.choice(["true", "false"])
        case "regclass" | "oid":
            return rng.choice(["0", "1259", "99999", text])
        case "json" | "jsonb" | "pref.model" | "pref.model_text" | "pref.ballot" | "pref.ballot_text":
            return json_text(rng, text)
        case "bytea" | "pref.score" | "pref.location" | "pref.score_bytes":
            return packed_reals(rng, text)
    return json_text(rng, text) if text.startswith(("[", "{")) else words(rng, text)
