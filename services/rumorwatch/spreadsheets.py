"""Cells that a spreadsheet shows as they are."""

import re

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?(e[+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])")
# Where a semicolon divides cells, a quote in the middle of a line protects nothing.
_LATER_FORMULA = re.compile(r"""([;\t\r\n](?:[^\S\t\r\n]|")*)(?=[=+@-])""")


def spreadsheet_safe(cell: str | None) -> str | None:
    """An apostrophe keeps a spreadsheet from running a post as a formula."""
    cell = cell and _LATER_FORMULA.sub(r"\1'", cell)
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell
