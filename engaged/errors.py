"""The one kind of error that is the user's to fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

BAD_INPUT_STATUS = 2


class InputError(Exception):
    """Bad input. The message is one line that names the file, the place and the cause."""


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A question that offers the valid name nearest to a wrong one."""
    nearest = get_close_matches(wrong.lower(), list(valid), n=1, cutoff=0)
    return f"did you mean {nearest[0]!r}?" if nearest else "none is defined"


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report a file that cannot be opened or decoded as bad input."""
    try:
        yield
    except FileExistsError:
        raise InputError(f"{path}: exists already, and is never overwritten") from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
