"""Exact queries over uncertain rankings, as a PostgreSQL extension."""

__version__ = "0.3.0"
