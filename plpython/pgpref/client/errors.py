"""The error that the command line reports without a traceback."""


class CommandError(Exception):
    """Something that the user can put right. The message says what and how."""
