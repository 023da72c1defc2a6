"""The error that reports a user's mistake."""


class InputError(ValueError):
    """Input or settings that nodelabel cannot use. The message names the cause."""
