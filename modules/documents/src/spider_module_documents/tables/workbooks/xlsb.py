"""Surveys the sheets of an xlsb file. The records and their numbers are those of Microsoft's [MS-XLSB]."""

import struct
from collections.abc import Iterator
from typing import IO

from xlrd import error_text_from_code  # type: ignore[import-untyped]
from xlrd.sheet import unpack_RK  # type: ignore[import-untyped]

from spider_module_documents.tables.workbooks.formats import NumberFormat, formats_of
from spider_module_documents.tables.workbooks.package import Package
from spider_module_documents.tables.workbooks.survey import Survey

_ROW, _SMALL_NUMBER, _SHARED_TEXT_CELL, _MERGED = 0, 2, 7, 176
_FILLED_CELLS, _NUMBERS, _ERRORS = range(2, 12), (5, 9), (3, 11)
_SHARED_TEXT, _FORMAT, _STYLE, _CELL_STYLES, _PROPERTIES, _SHEET = 19, 44, 47, 617, 153, 156


class Xlsb:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._parts: dict[str, str] = {}
        is_1904 = False
        for kind, data in self._records(package.workbook):
            if kind == _PROPERTIES:
                is_1904 = bool(data[0] & 1)
            elif kind == _SHEET:
                link, end = _text(data, 8)
                self._parts[_text(data, end)[0]] = package.part(link)
        self._formats = self._read_formats(is_1904)
        self._lengths = [
            len(data) // 2 for kind, data in self._records(package.part("sharedStrings")) if kind == _SHARED_TEXT
        ]

    def survey(self, sheet: str) -> Survey | None:
        if not self._package.has(part := self._parts.get(sheet, "")):
            return None
        survey, row = Survey(sheet), 0
        for kind, data in self._records(part):
            if kind == _ROW:
                row = _whole(data[:4])
            elif kind == _MERGED:
                top, bottom, left, right = struct.unpack_from("<4I", data)
                survey.merged.append(((top, left), (bottom, right)))
            elif kind in _FILLED_CELLS:
                column, number_format = _whole(data[:4]), self._formats.get(_whole(data[4:7]))
                survey.add(row, column, self._lengths[_whole(data[8:12])] if kind == _SHARED_TEXT_CELL else 0)
                if kind in _ERRORS:
                    survey.show(row, column, error_text_from_code.get(data[8], "#N/A"))
                elif number_format and (kind == _SMALL_NUMBER or kind in _NUMBERS):
                    number = unpack_RK(data[8:12]) if kind == _SMALL_NUMBER else struct.unpack_from("<d", data, 8)[0]
                    survey.show_number(row, column, number, number_format)
        return survey

    def _read_formats(self, is_1904: bool) -> dict[int, NumberFormat]:
        custom, styles = {}, list[int]()
        for kind, data in self._records(self._package.part("styles")):
            if kind == _FORMAT:
                custom[_whole(data[:2])] = _text(data, 2)[0]
            elif kind == _CELL_STYLES:
                styles.clear()  # those before it are named styles
            elif kind == _STYLE:
                styles.append(_whole(data[2:4]))
        return formats_of(styles, custom, is_1904)

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        if self._package.has(part):
            with self._package.open(part) as stream:
                while (kind := _varying(stream)) is not None:
                    yield kind, stream.read(_varying(stream) or 0)


def _varying(stream: IO[bytes]) -> int | None:
    """A number with seven bits in each byte, whose eighth says that another follows. None at the end."""
    number = 0
    for shift in range(0, 28, 7):
        if not (byte := stream.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def _whole(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _text(data: bytes, start: int) -> tuple[str, int]:
    """A text that follows its length, and where it ends."""
    end = start + 4 + 2 * _whole(data[start : start + 4])
    return data[start + 4 : end].decode("utf-16-le", "replace"), end
