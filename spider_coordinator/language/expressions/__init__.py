"""The `${...}` language: a subset of Python's expressions over JSON values, bounded in time and memory."""

from .budget import Budget
from .errors import ExpressionError
from .numerals import loses_digits
from .syntax import RESERVED_NAMES
from .template import Template, parse_template
from .to_text import as_text

__all__ = [
    "RESERVED_NAMES",
    "Budget",
    "ExpressionError",
    "Template",
    "as_text",
    "loses_digits",
    "parse_template",
]
