"""Reading fact-checks in each format, and importing them."""

import csv
import gzip
import io
import json
import threading
from dataclasses import replace
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import dated, write_lines

from rumorwatch.errors import UserError
from rumorwatch.library import documents, fetching, formats
from rumorwatch.library.evidence import Evidence, Source
from rumorwatch.library.ratings import read_rating
from rumorwatch.library.reading import read_source
from rumorwatch.pipeline.services import import_due_feed
from rumorwatch.store import feeds

CLAIM, URL = "The Varrow dam has burst", "https://checks.example/dam"
FLAT = {"claim": CLAIM, "rating": "Falso", "url": URL, "publisher": "Checks", "date": "2026-03-11"}
REVIEW = {
    "@type": ["ClaimReview"],
    "claimReviewed": CLAIM,
    "url": URL,
    "author": [{"@type": "Organization", "name": "Checks"}],
    "datePublished": "2026-03-11T12:26:08+5:30",
    "reviewRating": {"ratingValue": 4, "bestRating": 6, "alternateName": "Falso"},
}


def google(claim=CLAIM, url=URL):
    review = {"publisher": {"name": "Checks"}, "url": url, "textualRating": "Falso"}
    return {"text": claim, "claimReview": [review | {"reviewDate": "2026-03-11T00:00:00Z"}]}


TABLE = f"claim,rating,url,publisher,date\n{CLAIM},Falso,{URL},Checks,2026-03-11\n"
FILES = {
    "one.jsonld": json.dumps(REVIEW, indent=2),
    "graph.json": json.dumps({"@graph": [{"@type": "WebPage", "name": "A page"}, REVIEW]}),
    "feed.json": json.dumps({"dataFeedElement": [{"item": [REVIEW]}, {"item": None}]}),
    "page.html": f'<html><script type="application/ld+json">{json.dumps(REVIEW)}</script>',
    "google.json": json.dumps({"claims": [google()]}),
    "array.json": json.dumps([FLAT], indent=2),
    "lines.jsonl": f"\ufeff{json.dumps(FLAT)}\r\n\r\n{json.dumps(REVIEW)}\r\n",
    "plain.csv": TABLE,
    "saved.csv": "\ufeffOur checks;;\r\n\r\n Claim ;VERDICT;Link;Fact checker;Review date;\r\n"
    f'"{CLAIM} "; Falso;{URL};Checks;11 March 2026;\r\n;;;;;\r\n',
    "named.csv": TABLE.replace(
        "rating,url,publisher,date", "Fact-check rating,Article URL,publisher,Date checked"
    ),
    "tabs.txt": TABLE.replace(",", "\t"),
    "packed.csv.gz": TABLE,
}


def read(folder, name, content):
    content = content.encode() if isinstance(content, str) else content
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_source(Source(str(folder / name)))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_factcheck(tmp_path, name):
    contents = read(tmp_path, name, FILES[name])
    expected = Evidence(
        "", False, CLAIM, "", None, URL, "Checks", "false", "Falso", date(2026, 3, 11)
    )
    assert [replace(entry, source="") for _, entry in contents.entries] == [expected]
    assert contents.letters == []


@pytest.mark.parametrize(
    ("words", "rating"),
    [
        ("Pants on Fire!", "false"),
        ("mostly-false", "mostly_false"),
        ("Enganoso", "mixed"),
        ("Not true", "false"),
        ("TRUE", "true"),
        ("True, but not of this photo", None),
        ("True?", None),
        ("1", None),
        ("", None),
    ],
)
def test_ratings_map_to_the_scale_and_unknown_ones_stay_unrated(words, rating):
    assert read_rating(words) == rating


def test_a_bad_row_is_named_by_its_line_and_the_rest_load(tmp_path):
    lines = [
        b"id,claim,rating,date,url",
        b"1,,false",
        b'2,"An open quote,false',
        b"3,Good,false",
        b"4,Swappable,false,01/02/2024",
        b"5,Caf\xe9,false",
        b"6,A,comma,false,,,more",
        b"7,Script,false,,javascript:alert(1)",
        b"3,Another thing altogether,true",
        b'8,"Two\nlines",true,31.01.2024',
    ]
    contents = read(tmp_path, "rows.csv", b"\n".join(lines))
    assert [(at, entry.text) for at, entry in contents.entries] == [(4, "Good"), (10, "Two lines")]
    causes = ["no claim", "quotation", "one clear day", "UTF-8", "7 cells", "http", "already"]
    assert [letter.record.position for letter in contents.letters] == [2, 3, 5, 6, 7, 8, 9]
    assert all(cause in str(each) for cause, each in zip(causes, contents.letters, strict=True))
    contents = read(
        tmp_path, "rows.jsonl", f'{{oops\n{json.dumps(FLAT)}\n{{"id": 1, "text": "A post"}}'
    )
    assert ([at for at, _ in contents.entries], [e.record.position for e in contents.letters]) == (
        [2],
        [1, 3],
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", json.dumps([FLAT], indent=2)[:-20], "broken JSON.* line 7"),
        ("deep.json", "[" * 100_000, "nested too deeply"),
        ("posts.csv", "id,text\n1,Hello", "`claim` column"),
        ("wide.csv", TABLE.encode("utf-16"), "UTF-8"),
        ("wide.txt", "A document".encode("utf-16"), "UTF-8"),
        ("page.html", "<html>Please log in", "no ClaimReview"),
        ("login.md", "<!DOCTYPE html><p>Please log in", "Line 1 .* web page"),
        ("myths.md", "# Health\n## Common myths\n- Bleach cures flu.", "Line 2 .* false claims"),
        ("notes.txt", "Claim: The mayor is dead.\nRating: False", "false claims"),
        ("bomb.csv.gz", " " * 3_000_000, "over the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(
    tmp_path, monkeypatch, name, content, cause
):
    monkeypatch.setattr(fetching, "_MOST_BYTES", 1_000_000)
    with pytest.raises(UserError, match=cause):
        read(tmp_path, name, content)


CELLS = st.text(st.sampled_from('ab ,;"\t\n\r=é'), max_size=8).map(lambda text: f"x{text}")


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"))
def test_any_table_that_a_spreadsheet_writes_is_read_back(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("claim", "rating"), *rows])
    assert [(r["claim"], r["rating"]) for _, r in formats.table_rows(text.getvalue(), 1)] == rows


@given(
    st.lists(st.sampled_from(["word", "Dr.", "End.", "Next", "\n", "\n\n", "x" * 60]), max_size=400)
)
def test_passages_hold_every_word_of_a_document_in_order(words):
    found = [each.text for each in documents.passages(Source("a.txt"), " ".join(words))]
    assert " ".join(found).split() == " ".join(words).split()
    assert all(0 < len(passage) <= 900 for passage in found)


def test_importing_twice_adds_nothing_from_any_format(store, tmp_path):
    for name, content in FILES.items():
        read(tmp_path, name, content)
    assert store.load(tmp_path / "plain.csv") == {"new": 1}
    before = store.row_versions()
    assert [store.load(tmp_path / name) for name in FILES] == [{"unchanged": 1}] * len(FILES)
    assert store.row_versions() == before


NAMED = {"id": 1, "claim": CLAIM, "rating": "False"}


@pytest.mark.parametrize(
    ("old", "new", "same_file", "outcome"),
    [
        (FLAT, FLAT | {"rating": "True"}, False, "corrected"),
        (FLAT, FLAT | {"claim": f"{CLAIM} today"}, True, "corrected"),
        (FLAT, FLAT | {"claim": f"{CLAIM}.", "url": f"{URL}/?utm_source=a"}, False, "corrected"),
        (
            FLAT | {"claim": "2 dead at the dam"},
            FLAT | {"claim": "12 dead at the dam"},
            False,
            "new",
        ),
        (FLAT | NAMED, FLAT | NAMED | {"claim": "Moon is cheese", "url": f"{URL}2"}, True, "new"),
        (FLAT, FLAT | {"rating": "True", "date": "2026-03-01"}, False, "unchanged"),
        (FLAT, FLAT | {"claim": "Another claim in the same article"}, False, "new"),
        (FLAT, FLAT | {"url": "https://others.example/dam"}, False, "new"),
        (NAMED, NAMED | {"rating": "True"}, False, "corrected"),
        (NAMED, NAMED | {"claim": "Bananas are radioactive"}, False, "new"),
        (NAMED, NAMED | {"claim": "The dam at Varrow broke open"}, True, "corrected"),
        (NAMED | {"publisher": "A"}, NAMED | {"publisher": "B"}, False, "new"),
        (NAMED | {"id": None}, NAMED | {"id": None, "rating": "True"}, True, "corrected"),
    ],
)
def test_a_correction_replaces_its_own_factcheck_and_no_other(
    store, tmp_path, old, new, same_file, outcome
):
    store.load(write_lines(tmp_path / "a.jsonl", old))
    assert store.load(write_lines(tmp_path / ("a.jsonl" if same_file else "b.jsonl"), new)) == {
        outcome: 1
    }
    kept = {"corrected": [new], "unchanged": [old], "new": [old, new]}[outcome]
    stored = store.rows("SELECT text, rating_text FROM evidence ORDER BY evidence_id")
    assert [tuple(row.values()) for row in stored] == [(r["claim"], r["rating"]) for r in kept]


def test_a_stale_source_does_not_undo_a_correction(store, tmp_path):
    stale = write_lines(tmp_path / "stale.jsonl", FLAT)
    fresh = write_lines(tmp_path / "fresh.jsonl", FLAT | {"rating": "True"})
    outcomes = [next(iter(store.load(file))) for file in (stale, fresh, stale, fresh)]
    assert outcomes == ["new", "corrected", "unchanged", "unchanged"]


def test_a_document_that_opens_like_a_heading_of_a_table_is_still_a_document(tmp_path):
    contents = read(tmp_path, "press.txt", "Statement, 4 March\n\nThe bridge is open.")
    assert [entry.is_passage for _, entry in contents.entries] == [True, True]


@pytest.mark.parametrize(
    "address", ["https://u:s3cret@a.example/?token=s3cret", "a.example/?q=1&key=s3cret"]
)
def test_a_source_is_named_without_its_secrets(address):
    assert "s3cret" not in Source(address).name


@pytest.fixture
def api():
    """Answers as Google's does: in pages, and only with the key."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = parse_qs(urlsplit(self.path).query)
            page = int(query.get("pageToken", [0])[0])
            more = {"nextPageToken": str(page + 1)} if page + 1 < len(server.claims) else {}
            self.send_response(200 if query["key"] == [server.key] else 403)
            self.end_headers()
            self.wfile.write(json.dumps({"claims": [server.claims[page]]} | more).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.key, server.claims = (
            "s3cret",
            [google(f"{CLAIM} {n}", f"{URL}{n}") for n in range(3)],
        )
        server.url = f"http://127.0.0.1:{server.server_port}/claims:search?query=dam&key=s3cret"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_feed_is_imported_when_due_and_a_failure_loses_nothing_and_shows_no_key(
    store, api, caplog
):
    def poll():
        return import_due_feed(store.connection(), store.importer(), threading.Event())

    def summary():
        store.rows("UPDATE store.feeds SET due_at = now()")
        assert [poll(), poll()] == [True, False]
        with store.connection().transaction() as db:
            return feeds.summaries(db)[0]

    with store.connection().transaction() as db:
        feeds.schedule(db, Source(api.url), timedelta(hours=1))
    assert not poll()
    assert summary()[1:] == (3, 0, 0, timedelta(hours=1), None)
    api.key = "another"
    failed = summary()
    assert (failed[1], "403" in failed[-1]) == (3, True)
    assert "s3cret" not in f"{failed}{caplog.text}{store.rows('SELECT * FROM evidence')}"


def test_the_commands_import_check_list_and_remove(home, api, tmp_path):
    def verdict():
        return home.sql("SELECT verdict FROM claims")[0]["verdict"]

    api.claims = [google()]
    home.run(
        "watch", write_lines(tmp_path / "posts.jsonl", dated(1, f"BREAKING: {CLAIM}, police say"))
    )
    assert "1 new" in home.run("factchecks", "import", api.url, "--every", "6h").stderr
    assert verdict() == "refutes"
    name, *figures = home.run("factchecks", "list").stdout.splitlines()[-1].split()
    assert (name, figures) == (api.url.partition("&")[0], ["1", "0", "0", "6:00:00"])
    home.run("factchecks", "remove", name)
    assert verdict() == ""
    assert "empty" in home.run("factchecks", "list").stderr
    assert "No such file" in home.run("factchecks", "import", "missing.csv", status=1).stderr
    assert home.processes() == []
