"""Near misses, for messages about a name that does not exist."""

from collections.abc import Iterable


def near_miss(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # Imported at the top, it would take memory in every worker.

    by_lower_case = {each.lower(): each for each in known}
    matches = get_close_matches(name[:200].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def hint(name: str, known: Iterable[str]) -> str:
    """Return a sentence to append, with the near miss or else, where they are few, the choices."""
    choices = sorted(known)
    if match := near_miss(name, choices):
        return f" Did you mean '{match}'?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 16 else ""
