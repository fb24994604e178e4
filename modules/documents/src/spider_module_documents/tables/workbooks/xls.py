"""Surveys the sheets of an xls file."""

import io
from pathlib import Path

import olefile  # type: ignore[import-untyped]
import xlrd  # type: ignore[import-untyped]

from spider_module_documents.errors import HasPassword, Refused
from spider_module_documents.tables.workbooks.formats import formats_of
from spider_module_documents.tables.workbooks.survey import Survey, check_together


def survey_xls(path: Path) -> dict[str, Survey]:
    """By sheet; without those that xlrd cannot read, since calamine reads more files."""
    surveys: dict[str, Survey] = {}
    try:
        # xlrd's own reader of the container never ends on some damaged files.
        with olefile.OleFileIO(str(path)) as container:
            if container.exists("EncryptedPackage"):  # an xlsx or xlsb file with a password
                raise HasPassword
            data = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
        with xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        ) as book:
            _survey_sheets(book, surveys)
    except (Refused, MemoryError):
        raise
    except Exception as error:
        if "encrypted" in str(error):
            raise HasPassword from None
    return surveys


def _survey_sheets(book: xlrd.Book, surveys: dict[str, Survey]) -> None:
    custom = {key: each.format_str for key, each in book.format_map.items()}
    formats = formats_of((style.format_key for style in book.xf_list), custom, book.datemode == 1)
    for index, name in enumerate(book.sheet_names()):
        sheet, survey = book.sheet_by_index(index), Survey(name)
        for row in range(sheet.nrows):
            for column, (kind, value) in enumerate(zip(sheet.row_types(row), sheet.row_values(row), strict=True)):
                if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    survey.add(row, column, len(value) if kind == xlrd.XL_CELL_TEXT else 0)
                if kind == xlrd.XL_CELL_ERROR:
                    survey.show(row, column, xlrd.error_text_from_code.get(value, "#N/A"))
                elif kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    survey.show_number(row, column, value, formats.get(sheet.cell_xf_index(row, column)))
        book.unload_sheet(index)
        surveys[name] = survey
        check_together(surveys.values())
