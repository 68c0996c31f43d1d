"""The errors that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The message names the cause and the remedy; commands exit with 2."""


class ToolError(Exception):
    """Another program failed. The message ends with its own words; commands exit with 1."""
