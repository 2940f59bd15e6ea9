"""Exact queries over uncertain rankings, as a PostgreSQL extension."""

__version__ = "0.2.0"
