"""What the casts from JSON share."""

from collections.abc import Callable


def json_cast(read: Callable[[str], str]) -> Callable[[str], str | None]:
    """An ORM sends a missing value as JSON's null, and one that it has fetched as a string of its text.

    The domain checks that text, as it does any input.
    """

    def cast(text: str) -> str | None:
        if not text.lstrip().startswith(("null", '"')):
            return read(text)
        import json

        fetched: str | None = json.loads(text)
        return fetched

    return cast
