"""The two ways in which a command fails."""


class InputError(ValueError):
    """The user's scenario or files are wrong. The message names the place and the fix."""


class RunError(RuntimeError):
    """The input was fine, but the run could not be carried out."""
