"""Cells that a spreadsheet shows as they are."""

import re

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?(e[+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])")


def spreadsheet_safe(cell: str | None) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running a post as a formula."""
    return f"'{cell}" if cell and _FORMULA.match(cell) else cell
