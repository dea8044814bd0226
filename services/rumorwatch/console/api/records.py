"""The audit log, and exports as CSV."""

import csv
import json
import tempfile
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from rumorwatch.console.access import Caller, Moderator, Viewer
from rumorwatch.console.api import Id, PageNumber
from rumorwatch.console.backend import Backend, Served
from rumorwatch.spreadsheets import spreadsheet_safe
from rumorwatch.store import audit, merges
from rumorwatch.store.pages import Page, queue, records

router = APIRouter(tags=["records"])


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    # A spreadsheet keeps 15 digits, which would turn one post's id into another's.
    if value.isdigit() and len(value) > 11:
        return f"'{value}"
    return spreadsheet_safe(value)


def _csv(
    backend: Backend, me: Caller, name: str, query: str, values: Mapping[str, Any]
) -> StreamingResponse:
    """It goes through a file, so that a slow download holds no connection."""
    file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
    file.write("\ufeff")  # Without it, Excel takes the text for a legacy encoding.
    with backend.database() as database, database.transaction() as db:
        csv.writer(file).writerows(map(_cell, row) for row in records.exported(db, query, values))
        audit.record(db, me.name, "exported", table=name)

    def blocks() -> Iterator[str]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(2**16), "")

    headers = {"content-disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(blocks(), headers=headers, media_type="text/csv")


@router.get("/audit")
def read_audit_log(
    backend: Served, _: Moderator, actor: str = "", case: Id | None = None, page: PageNumber = 1
) -> Page[records.Entry]:
    return backend.run(lambda db: records.audit(db, actor.strip(), case, page))


@router.get("/export/alerts.csv", response_class=StreamingResponse)
def export_alerts(
    backend: Served, me: Viewer, filters: Annotated[queue.Filters, Query()]
) -> StreamingResponse:
    """Of every case that matches, on any page."""
    ids, values = filters.sql(me.name)
    query = f"SELECT * FROM alerts WHERE case_id = ANY(ARRAY({ids})) ORDER BY {filters.order_by}"
    return _csv(backend, me, "alerts", query, values)


@router.get("/export/claims/{claim_id}.csv", response_class=StreamingResponse)
def export_a_claim(backend: Served, me: Viewer, claim_id: Id) -> StreamingResponse:
    claim = backend.run(lambda db: merges.home_of(db, claim_id))
    query = "SELECT * FROM claim_posts WHERE claim_id = %(claim)s ORDER BY created_at"
    return _csv(backend, me, f"claim-{claim}", query, {"claim": claim})


@router.get("/export/{table}.csv", response_class=StreamingResponse)
def export_a_table(backend: Served, me: Moderator, table: records.Table) -> StreamingResponse:
    return _csv(backend, me, table, f"SELECT * FROM {table} ORDER BY 1", {})
