"""Which states a draft's history keeps."""

from itertools import pairwise

from spider_coordinator.store.draft_states import StateRow


def ends_somebodys_work(state: StateRow, following: StateRow) -> bool:
    """Whether the state is the last of one person's before another's save, or before the whole file was replaced."""
    return following.cause != "edit" or following.saved_by != state.saved_by


def thinned_out(times: dict[int, float], limit: int, at_most: int) -> list[int]:
    """Choose revisions to drop from `times`, which is oldest first. The newest is never among them.

    The state goes that stood for the shortest time, measured against its age. So recent saves stay, and of older ones
    those after which the work rested.
    """
    left, now = dict(times), max(times.values(), default=0)
    for _ in range(min(len(times) - limit, at_most)):
        worth = {each: (left[after] - left[each]) / (now - left[each] + 1) for each, after in pairwise(left)}
        del left[min(worth, key=worth.__getitem__)]
    return [revision for revision in times if revision not in left]
