"""What the event triggers ask of Python."""

from pgpref.server.postgres.preference_tables import marks_of_copy

__all__ = ["marks_of_copy"]
