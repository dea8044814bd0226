import gzip
import json
import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records, write_lines

from rumorwatch.errors import BadRecordError, UserError
from rumorwatch.pipeline.intake import read_batch
from rumorwatch.posts import read_post
from rumorwatch.records import MAX_RECORD_BYTES, TOO_LARGE
from rumorwatch.sources.batching import in_batches
from rumorwatch.sources.files import read_records
from rumorwatch.stream.messages import to_message, to_record

WHEN = datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)


def post(**fields):
    return read_post(records({"id": "1", "text": "hello"} | fields)[0].fields())


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b'{"id": "1", "text": ', "broken JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"id": "1", "text": "caf\xe9"}', "not UTF-8"),
        (b"[]", "an array"),
        ({"text": "a"}, "no id"),
        ({"id": "", "text": "a"}, "no id"),
        ({"id": "1"}, "no text"),
        ({"id": "1", "text": 5}, "text is a number"),
        ({"id": True, "text": "a"}, "id is a boolean"),
        ({"id": 5.5, "text": "a"}, "id is a fractional number"),
        ({"id": 5.5e17, "text": "a"}, "rounded"),
        ({"id": "5.52783E+17", "text": "a"}, "rounded by a spreadsheet"),
        ({"id": "a\0", "text": "a"}, "NUL"),
        ({"id": "x" * 513, "text": "a"}, "512 bytes"),
        ({"id": "1", "text": "a", "parent_id": ["0"]}, "parent_id is an array"),
        ({"id": "1", "text": "a", "created_at": {}}, "created_at is an object"),
        ({"id": "1", "text": "a" * MAX_RECORD_BYTES}, TOO_LARGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_by_name(record, reason):
    with pytest.raises(BadRecordError, match=reason):
        read_post(records(record)[0].fields())


@pytest.mark.parametrize(
    "date",
    [
        "2018-10-10T20:19:24Z",
        "2018-10-10 20:19:24",
        "2018-10-10T22:19:24+02:00",
        "Wed Oct 10 20:19:24 +0000 2018",
        "Wed Oct 10 22:19:24 +0200 2018",
        "Wed, 10 Oct 2018 20:19:24 GMT",
        1539202764,
        "1539202764",
        1539202764000,
        "20181010201924",
        1539202764000000,
        "43383.846805556",
        "10/10/2018 8:19:24 PM",
        "10.10.18, 20:19:24",
        "2018/10/10 20:19:24 UTC",
        "October 10, 2018 at 4:19:24 pm EDT",
        "Wed Oct 10 2018 22:19:24 GMT+0200 (Central European Summer Time)",
    ],
)
def test_usual_spellings_of_a_date_agree(date):
    assert post(created_at=date).created_at == WHEN


@pytest.mark.parametrize(
    "date",
    [
        "0001-01-01T00:00:00+14:00",
        "9999-12-31T23:59:59-14:00",
        "01/02/2024",
        "May 2024",
        "1 May 2024 10:00 IST",
        -1,
        1e300,
        "nan",
    ],
)
def test_an_absurd_date_leaves_the_post_undated_and_is_kept(date):
    read = post(created_at=date)
    assert (read.created_at, read.unread_date) == (None, str(date))


def test_text_that_postgres_cannot_hold_is_marked():
    assert post(text="a\0b\ud83dc 😀").text == "a\ufffdb\ufffdc 😀"


@pytest.mark.parametrize("parent", [None, "", "1", 1])
def test_a_post_with_no_other_parent_is_a_root(parent):
    assert (post(parent_id=parent).parent_id, post(parent_id=parent).conversation_id) == (None, "1")


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
_NAMES = ["id", "text", "parent_id", "conversation_id", "platform", "author", "created_at"]


@given(st.dictionaries(st.sampled_from([*_NAMES, "edited_at"]), _VALUES))
def test_any_json_gives_a_storable_post_or_a_refusal(fields):
    try:
        read = post(**fields)
    except BadRecordError:
        return
    assert b"\0" not in f"{read.id}{read.text}{read.author}{read.unread_date}".encode()


LINES = [json.dumps({"id": n, "text": "é\u2028"}, ensure_ascii=False) for n in range(3)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.jsonl", "\ufeff".encode() + "\n".join(LINES).encode()),
        ("windows.jsonl", "\r\n".join(LINES).encode() + b"\r\n"),
        ("gaps.jsonl", "\n \n".join(LINES).encode() + b"\n\n"),
        ("packed.JSONL.GZ", gzip.compress("\n".join(LINES).encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [record.payload.decode() for record in read_records(tmp_path / name)] == LINES


def test_an_oversized_line_is_refused_and_the_next_keeps_its_number(tmp_path):
    file = tmp_path / "posts.jsonl"
    write_lines(file, {"id": 1, "text": "y" * (3 * MAX_RECORD_BYTES)}, {"id": 2, "text": "last"})
    batch = read_batch(read_records(file))
    found = [
        (each.record.position, len(each.record.payload), each.reason) for each in batch.letters
    ]
    assert (found, batch.read[0][0].position) == ([(1, 4096, TOO_LARGE)], 2)


def test_a_file_that_breaks_off_gives_what_it_held_and_then_fails(tmp_path):
    file = tmp_path / "cut.jsonl.gz"
    file.write_bytes(gzip.compress("\n".join([*LINES, ""]).encode())[:-8])
    batches = in_batches(read_records(file), 100)
    assert len(next(batches)) == 3
    with pytest.raises(UserError, match="ended before"):
        next(batches)


def test_a_quiet_pipe_holds_no_post_back():
    more = threading.Event()

    def trickle():
        yield from records(b"first")
        more.wait()
        yield from records(b"second")

    batches = in_batches(trickle(), 100)
    assert [record.payload for record in next(batches)] == [b"first"]
    more.set()
    assert [record.payload for batch in batches for record in batch] == [b"second"]


def test_a_record_keeps_its_place_through_kafka():
    (record,) = records(b"broken")
    message = to_message(record, None)
    assert to_record(message.value, message.headers, "posts/0", 9) == record
    foreign = to_record(None, [("rumorwatch-source", b"x"), ("other", None)], "posts/0", 9)
    assert (foreign.source, foreign.position, foreign.payload) == ("kafka:posts/0", 9, b"")
