"""The error that users can fix, and the wording shared by its messages."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in what the user supplied. The command line prints it alone and exits with status 2."""


class NoRows(UserError):
    """An empty file, which is a mistake as a dataset and none as a history."""


class UnknownUser(UserError):
    """The server answers this one with 404."""


def check_unicode(text: str, name: str) -> None:
    """A terminal in another encoding hands Python text that can be neither stored nor compared with a file's."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError(f"{name} holds {text!r}, which is not valid Unicode.") from None


def unknown(kind: str, name: object, valid: Iterable[str]) -> UserError:
    """The error for a name that does not exist, pointing at the nearest one that does."""
    by_lowercase = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0)
    hint = f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""
    if 1 < len(by_lowercase) <= 8:
        hint += f" Choose from: {', '.join(by_lowercase.values())}."
    return UserError(f"Unknown {kind} {name!r}.{hint}")
