"""Bounds the time that the check of types takes, whatever the file."""

from spider_coordinator.language.types.model import Type


class OutOfWork(Exception):
    pass


class Work:
    """A unit is roughly one operation of an expression, or one variable where two paths meet."""

    def __init__(self, limit: int) -> None:
        self.left = limit

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfWork

    def on(self, result: Type) -> Type:
        """Pay for whatever is done with the type next, which takes time in proportion to its size."""
        self.spend(1 + result.size // 8)
        return result
