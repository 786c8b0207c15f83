"""The error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file, parameter or message is wrong. The text names it and the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a misspelt name, with the nearest right one."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"known: {', '.join(names) or 'none'}"
    return f"unknown {kind} '{name[:80]}'; {hint}"
