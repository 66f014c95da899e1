"""The ways in which a command fails."""

import traceback


class InputError(ValueError):
    """The user's scenario or files are wrong. The message names the place and the fix."""


class NoPredictionError(InputError):
    """Theory cannot answer for this input. Where a run can do without, it becomes a note."""


class RunError(RuntimeError):
    """The input was fine, but the run could not be carried out."""


class LostError(RunError):
    """A process or a machine has died or fallen silent. The run may go on without it."""


def describe_error(error: BaseException) -> str:
    """An error's message. An unexpected one, likely from users' code, gets its traceback."""
    if isinstance(error, InputError | RunError):
        return str(error)
    return "".join(traceback.format_exception(error, limit=-3)).strip()
