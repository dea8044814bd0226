"""Layouts, compression, spreadsheets and limits."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import UTC, datetime

import pyarrow
import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from rumorwatch.errors import UserError
from rumorwatch.pipeline import intake
from rumorwatch.sources import layouts, replay
from rumorwatch.sources.columns import Columns
from rumorwatch.sources.files import read_records, read_stream


def batch_of(content, *columns, order=None):
    content = content.encode() if isinstance(content, str) else content
    named = Columns.parse(columns, order)
    return intake.read_batch(read_stream(io.BytesIO(content), "f", "recent", "f", named))


def posts_of(*arguments, **options):
    batch = batch_of(*arguments, **options)
    assert batch.letters == []
    return [post for _, post in batch.read]


def table(rows, names=None, **dialect):
    writer = csv.writer(out := io.StringIO(), **dialect)
    writer.writerows([names or rows[0], *(row.values() for row in rows)])
    return out.getvalue()


def as_parquet(rows):
    parquet.write_table(pyarrow.Table.from_pylist(rows), out := io.BytesIO())
    return out.getvalue()


def lines(rows):
    return "\n".join(map(json.dumps, rows))


WRITERS = [
    json.dumps,
    lambda rows: json.dumps(rows, indent=2, ensure_ascii=False),
    lambda rows: json.dumps({"posts": rows}, indent=1),
    lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]",
    lambda rows: lines([{name.upper(): value for name, value in row.items()} for row in rows]),
    table,
    lambda rows: table(rows, delimiter="\t"),
    lambda rows: "\ufeffOur posts;;\r\n\r\n" + table(rows, delimiter=";") + ";;\r\n",
    lambda rows: table(rows, ["Tweet ID", "Full Text", "In reply to"], quoting=csv.QUOTE_ALL),
    as_parquet,
]
PACKERS = [bytes, gzip.compress, zstd.compress, bz2.compress, lzma.compress]
TEXTS = st.text('a é😀",;\t\n\r\u2028{}[]\\', max_size=12).map(str.strip)


@given(st.lists(TEXTS, min_size=1, max_size=25), st.sampled_from(WRITERS), st.sampled_from(PACKERS))
def test_the_same_posts_read_the_same_in_every_layout(texts, write, pack):
    rows = [
        {"id": str(10**18 + n), "text": text, "parent_id": str(10**18 + n // 2) if n else None}
        for n, text in enumerate(texts, 0)
    ]
    written = write(rows)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(layouts, "_BLOCK", 200)
        found = posts_of(pack(written.encode() if isinstance(written, str) else written))
    assert found == posts_of(lines(rows))
    assert [post.text for post in found] == texts


@given(st.binary(max_size=40), st.sampled_from([b"", b"[{", b"id,text\n", b"PAR1", b"\x1f\x8b"]))
def test_any_bytes_give_records_or_a_message(rest, start):
    try:
        batch = batch_of(start + rest)
    except UserError as error:
        batch = str(error)
    assert isinstance(batch, intake.Intake) or "f" in batch


def test_cells_as_spreadsheets_and_data_frames_write_them():
    root, reply = posts_of(
        "id,tweet_id,text,in_reply_to_status_id,Date,Time\n"
        "1,'552783238415265792,'@bob hi,0,25/12/2024,14:05\n"
        '2,"=""552783238415265793""",NULL,552783238415265792,12/25/2024,2:05 PM\n'
    )
    assert (root.text, root.parent, reply.text, reply.parent) == ("@bob hi", None, "NULL", root.key)
    assert root.created_at == reply.created_at == datetime(2024, 12, 25, 14, 5, tzinfo=UTC)
    assert posts_of("id,text,parent\n2,a,1.0")[0].parent_id == "1"
    assert posts_of(as_parquet([{"id": 2, "text": "a", "parent_id": 1.0}]))[0].parent_id == "1"
    assert posts_of('id\ttext\n1\t"Hi" he said\n')[0].text == '"Hi" he said'
    assert [p.text for p in posts_of('id\ttext\n1\t"a\n2\tb"\n')] == ['"a', 'b"']
    assert posts_of("ID,Tweet ID,Text,Parent ID\n1,7,a,")[0].id == "1"
    assert batch_of('{"id": 1, "Is deleted": "true"}').deletions == [("unknown", "post", "1")]
    one, other = posts_of("Message\nHello\nGoodbye")
    assert one.id != other.id
    assert posts_of("Message\nGoodbye") == [other]


def test_unusual_columns_and_ambiguous_dates_are_named_by_options():
    content = "Nr,Said,Date\n1,Hi,01/02/2024"
    (post,) = posts_of(content, "id=nr", "text=Said")
    assert (post.id, post.text, post.created_at, post.unread_date) == (
        "1",
        "Hi",
        None,
        "01/02/2024",
    )
    months = [
        posts_of(content, "text=Said", order=order)[0].created_at.month
        for order in ("day-first", "month-first")
    ]
    assert months == [2, 1]
    with pytest.raises(UserError, match="no column 'Number'"):
        posts_of(content, "id=Number", "text=Said")


def test_rounded_ids_are_refused_by_name_and_cost_no_other_row():
    batch = batch_of('id;text\n5.52783E+17;a\n5,52783E+17;b\n6E+17;c\n4;"stray\n5;e\0\nTotal')
    assert [("rounded" in each.reason, each.record.position) for each in batch.letters] == [
        *((True, line) for line in (2, 3, 4)),
        (False, 5),
        (False, 7),
    ]
    assert [post.id for _, post in batch.read] == ["5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n552783238415265000,a\n552783238415266000,b", "552783238415265000 were rounded"),
        ("ref,text,parent_id\n1,a,", "--column id="),
        ("Nr,Type,Said\n1,Tweet,Hi\n2,Retweet,Ho", "--column text="),
        ("id,text".encode("utf-16"), "not UTF-8"),
        (b"PK\3\4", "workbook"),
        ("[" * 10_000, "nested too deeply"),
        ('[{"a":' * 10_000, "nested too deeply"),
        ('[{"id": 1, "text": "a"},', "ends too soon"),
        (zstd.compress(b'{"id": 1, "text": "a"}\n' * 99)[:-5], "ended before"),
        (gzip.compress(b" " * 40_000_000), "500 times"),
        ('{"id": 1, "text": "a"}\n' + "x\n" * 20_000, "10,000 bad records in a row"),
        ('{"text": "' + "a" * 33_000_000, "32,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message):
    with pytest.raises(UserError, match=message):
        batch_of(content)


def test_a_folder_is_read_past_a_broken_file(tmp_path):
    (tmp_path / "deep").mkdir()
    files = {"a.json": "[{", "deep/b.csv": "id,text\n1,a", "notes.md": "id,text\n2,a", ".c": "\0"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    found = read_records(tmp_path)
    assert next(found).fields()["id"] == "1"
    with pytest.raises(UserError, match=r"a\.json: broken JSON"):
        next(found)


def test_a_replay_keeps_event_time_whatever_the_order(monkeypatch):
    clock = [0]
    monkeypatch.setattr(replay.time, "monotonic", lambda: clock[-1])
    monkeypatch.setattr(replay.time, "sleep", lambda seconds: clock.append(clock[-1] + seconds))
    rows = [{"id": n, "text": "", "created_at": 1_700_000_000 + n} for n in (90_000, 30, 10, 0)]
    records = [record for record, _ in batch_of(lines(rows)).read]
    played = [(record.fields()["id"], clock[-1]) for record in replay.in_event_time(records, 10)]
    assert played == [(0, 0), (10, 1), (30, 3), (90_000, 63)]
