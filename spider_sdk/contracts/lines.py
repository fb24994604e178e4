"""Turns a stream of output into log lines."""


class LineSplitter:
    """Holds no more than one line's limit, however long the line is."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[str]:
        *complete, rest = data.split(b"\n")
        lines = []
        for piece in complete:
            self._add(piece)
            lines.append(self._take())
        self._add(rest)
        return lines

    def flush(self) -> list[str]:
        return [self._take()] if self._partial else []

    def _add(self, piece: bytes) -> None:
        # A few bytes past the limit stay, so that whoever cuts the line sees that it was too long.
        self._partial += piece[: max(self.limit_bytes + 4 - len(self._partial), 0)]

    def _take(self) -> str:
        line = self._partial.rstrip(b"\r").decode(errors="backslashreplace")
        self._partial.clear()
        return line
