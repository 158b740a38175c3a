"""The errors that bad input or a service causes.

EarcoreError
    InputError      a file, frame, name or option is wrong
        UnknownOptionError      a keyword is misspelt
        DamagedError            a folder of results cannot be read
    TooLargeError   the job is past a limit, and was not started
    ModelError      a model cannot be loaded or asked
    BudgetError     the run would cost more than was allowed
    StoreError      the answer store cannot be read or written
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from earcore.core.terminal import printable


class EarcoreError(Exception):
    """The base of every error that bad input or a service causes."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(EarcoreError, ValueError):
    pass


class UnknownOptionError(InputError, TypeError):
    pass


class DamagedError(InputError):
    def __str__(self) -> str:
        return (
            f"{super().__str__()}. If it is a run, delete the folder and repeat its command, "
            "which takes the replies from the answer store"
        )


class TooLargeError(EarcoreError):
    pass


class ModelError(EarcoreError):
    pass


class BudgetError(EarcoreError):
    pass


class StoreError(EarcoreError):
    pass


def require_choice(option: str, value: object, choices: Collection[str | None]) -> None:
    if value not in list(choices):
        listed = ", ".join(repr(choice) for choice in choices)
        raise InputError(f"{option} must be one of {listed}, not {value!r}")


def require_whole(option: str, value: object, least: int) -> None:
    if not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}")


def first_line(error: BaseException) -> str:
    """The part of another library's error that names the cause."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]


@contextmanager
def explaining(
    doing: str, *causes: type[BaseException], raising: type[EarcoreError] = InputError
) -> Iterator[None]:
    """Turn the given errors of other libraries into ours."""
    try:
        yield
    except EarcoreError:
        raise
    except causes as error:
        raise raising(f"{doing}: {first_line(error)}") from error


@contextmanager
def needing_extra(extra: str, user: str) -> Iterator[None]:
    """If an import fails, say which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModelError(f'{user} needs {error.name}: pip install "earcore[{extra}]"') from error
