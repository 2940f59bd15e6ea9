"""Tokens shared by the event and query languages, with errors that point at the place."""

import re
from typing import NamedTuple

from pgpref import limits
from pgpref.errors import BadSyntax, PastLimit, PrefError

MAX_LENGTH = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(
    r"""(?:\s+|--[^\n]*)*+ (?:
        (?P<escaped_string>[eE]'(?:[^'\\]|''|\\.)*+')
      | (?P<dollar_string>(?P<tag>\$(?:[^\W\d]\w{0,62})?\$).*?(?P=tag))
      | (?P<name>[^\W\d][\w$]*)
      | (?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<string>'(?:[^']|'')*+')
      | (?P<quoted_name>"(?:[^"]|"")++")
      | (?P<parameter>\$[0-9]+)
      | (?P<symbol>::|:-|<=|>=|<>|!=|[-+<>=(),;:.])
      | (?P<stray>.)
      | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)

_ESCAPE = re.compile(
    rb"''|\\(?:(?P<octal>[0-7]{1,3})|x(?P<hex>[0-9A-Fa-f]{1,2})|(?P<unicode>u.{0,4}|U.{0,8})|(?P<other>.))",
    re.DOTALL,
)
_CONTROLS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape["unicode"]:
        return escape[0].decode("unicode_escape").encode()
    if escape["octal"] or escape["hex"]:
        return bytes([int(escape["octal"], 8) if escape["octal"] else int(escape["hex"], 16)])
    return _CONTROLS.get(escape["other"], escape["other"] or b"'")


class Token(NamedTuple):
    kind: str  # a group name of _TOKEN
    text: str  # without its quotes
    position: int


class Tokens:
    """A cursor over the tokens of one text."""

    def __init__(self, source: str) -> None:
        limits.require_at_most(len(source), MAX_LENGTH, "characters")
        self.source = source
        self._index = 0
        self._depth = 0
        self._tokens: list[Token] = []
        # Per token: the symbol or keyword that it would be. Parsers ask that many times.
        self._words: list[str] = []
        for match in _TOKEN.finditer(source):
            kind = match.lastgroup or ""
            token = tuple.__new__(Token, (kind, match[kind], match.start(kind)))
            is_word = kind in ("symbol", "name", "end")
            self._tokens.append(token if is_word else self._literal(token, match))
            self._words.append(token.text.lower() if is_word else "")

    def _literal(self, token: Token, match: re.Match[str]) -> Token:
        if token.kind in ("string", "quoted_name"):
            quote = token.text[0]
            return token._replace(text=token.text[1:-1].replace(quote * 2, quote))
        if token.kind == "dollar_string":
            return Token("string", token.text[len(match["tag"]) : -len(match["tag"])], token.position)
        if token.kind == "escaped_string":  # what format's %L makes of text with a backslash
            try:
                text = _ESCAPE.sub(_unescaped, token.text[2:-1].encode()).decode()
            except ValueError:
                raise self.error("the escapes of this string do not make valid text", token) from None
            if "\0" in text:
                raise self.error("text cannot hold the character 0", token)
            return Token("string", text, token.position)
        if token.kind == "stray":
            if token.text in "'\"":
                hint = "Add the quote that is missing here or earlier. Within a name, write it twice."
                raise self.error(f"the quote {token.text} is never closed", token, hint=hint)
            raise self.error(f'unexpected character "{token.text}"', token)
        return token

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self._tokens[self._index + ahead]
        except IndexError:
            return self._tokens[-1]

    def take(self) -> Token:
        """The end can be taken any number of times."""
        token = self.peek()
        self._index += token.kind != "end"
        return token

    def at(self, *words: str, ahead: int = 0) -> bool:
        """Whether a token is one of these symbols or keywords, in any case."""
        try:
            return self._words[self._index + ahead] in words
        except IndexError:
            return False

    def accept(self, word: str) -> bool:
        found = self._words[self._index] == word
        self._index += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.expected(f'"{word}"')

    def descend(self) -> None:
        """Count one level of nesting, until `ascend`."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"nesting exceeds the limit of {MAX_NESTING} levels", kind=PastLimit)

    def ascend(self) -> None:
        self._depth -= 1

    def expected(self, what: str, hint: str | None = None) -> PrefError:
        token = self.peek()
        found = "the end" if token.kind == "end" else f'"{token.text}"'
        return self.error(f"expected {what}, found {found}", hint=hint)

    def error(
        self,
        message: str,
        token: Token | None = None,
        *,
        hint: str | None = None,
        kind: type[PrefError] = BadSyntax,
    ) -> PrefError:
        position = (token or self.peek()).position
        if kind is BadSyntax:
            message = f"syntax error at character {position + 1}: {message}"
        return kind(message, hint=hint, source=self.source, position=position)
