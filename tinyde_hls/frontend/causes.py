"""Quoting other code's exceptions inside our own messages."""

import textwrap


def cause(error: BaseException) -> str:
    """The exception's first line, short enough for a parenthesis."""
    lines = str(error).strip().splitlines()
    return textwrap.shorten(lines[0], 200).rstrip(".") if lines else type(error).__name__
