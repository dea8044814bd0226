"""Templates, and how numbers, times and charts are written in them."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from rumorwatch.alerts.cases import severity_of
from rumorwatch.records import as_written
from rumorwatch.store.pages.series import Series


class Bar(NamedTuple):
    title: str
    # Each part's name, and its top and height in percent.
    parts: list[tuple[str, float, float]]


class Chart(NamedTuple):
    bars: list[Bar]
    top: int
    step: str
    times: list[str]


def _counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def _length(minutes: int) -> str:
    unit, size = next(u for u in (("day", 1_440), ("hour", 60), ("minute", 1)) if minutes >= u[1])
    return _counted(minutes // size, unit)


def _moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{at.day} {at:%b %Y, %H:%M}"


def _ago(at: datetime) -> str:
    minutes = (datetime.now(UTC) - at) // timedelta(minutes=1)
    if not -10 < minutes < 7 * 1_440:
        return _moment(at)
    return f"{_length(minutes)} ago" if minutes > 0 else "just now"


def _chart(series: Series) -> Chart:
    columns = list(zip(*series.counts.values(), strict=True))
    top, step = max(1, *map(sum, columns)), timedelta(minutes=series.step_minutes)
    bars = []
    for place, column in enumerate(columns):
        level, parts, told = 100.0, [], []
        for name, count in zip(series.counts, column, strict=True):
            if count:
                level -= (height := 100 * count / top)
                parts.append((name, round(level, 2), round(height, 2)))
                told.append(f"{name} {count:,}")
        bars.append(Bar(f"{_moment(series.start + place * step)}: {', '.join(told)}", parts))
    times = [_moment(series.start + steps * step) for steps in (0, len(columns))]
    return Chart(bars, top, _length(series.step_minutes).removeprefix("1 "), times)


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "counted": _counted,
    "moment": _moment,
    "ago": _ago,
    "chart": _chart,
    "severity": severity_of,
    "as_written": as_written,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
}


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(request: Request, name: str, status: int = 200, **values: Any) -> HTMLResponse:
    def query(**changes: object) -> str:
        """This page's query with some values changed. Any change goes back to the first page."""
        merged = {**request.query_params, "page": "", **changes}
        return f"?{urlencode({key: value for key, value in merged.items() if value})}"

    shared = {
        "me": getattr(request.state, "caller", None),
        "path": request.url.path,
        "query": query,
        "theme": request.cookies.get("theme"),
    }
    return HTMLResponse(_templates.get_template(f"{name}.html").render(shared | values), status)
