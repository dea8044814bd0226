"""What the pages, the API and the exports show, odd data and bad input included."""

import csv
import io
import re
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st
from support import DEMO_POSTS, INSULTS, NOON, RUMOR, dated, thread

from rumorwatch.store.pages.posts import in_tree_order
from rumorwatch.store.pages.series import bulk_of, series

MARKUP = """<script>x</script>"'><img src=x>&lt;b&gt;"""


def test_every_page_that_can_be_reached_shows_odd_posts_as_text(console):
    store, client = console.store, console.client("admin")
    store.watch(f"dam {MARKUP}")
    odd = {
        "platform": MARKUP,
        "author": MARKUP,
        "url": "javascript:alert(1)",
        "uri": "javascript:1",
    }
    store.feed(
        *(p | odd | {"text": f"{p['text']} {MARKUP}"} for p in thread("a")),
        *({"id": f"undated{n}", "text": DEMO_POSTS[9]["text"], "author": str(n)} for n in range(2)),
        {"id": "https://good.example@bad.example/", "text": "&#" + "1" * 5_000},
        {"id": "empty", "text": "", "created_at": "2999-01-01"},
        {"id": "waits", "parent_id": "nobody", "text": INSULTS[0]},
        *(
            {"id": a, "parent_id": b, "conversation_id": "loop", "text": INSULTS[1]}
            for a, b in ("xy", "yx")
        ),
    )
    store.rereader().finish()
    note = {"version": 1, "decision": "investigating", "note": MARKUP}
    client.post("/api/cases/1/decide", json=note).raise_for_status()
    pending, seen = ["/", *(f"/posts/{n}" for n in range(1, len(store.posts()) + 1))], set()
    while pending:
        if (path := pending.pop()) not in seen:
            seen.add(path)
            page = client.get(path, follow_redirects=True)
            assert page.status_code == 200, (path, page.text)
            if page.headers["content-type"].startswith("text/html"):
                assert not re.search(
                    '<script>|<img src=x|javascript:|on good|"\'><|<b>"', page.text
                ), path
                found = re.findall(r'href="([/?][^"]*)"', page.text.replace("&amp;", "&"))
                pending += [page.url.path * link.startswith("?") + link for link in found]
    assert {path.split("/")[1].partition("?")[0] for path in seen} >= {
        "claims",
        "conversations",
        "targets",
        "topics",
    }


def test_the_queue_is_ordered_by_risk_and_filters_on_every_post_of_a_case(console):
    client = console.client("viewer")
    console.store.feed(*DEMO_POSTS, dated("rude", INSULTS[0], url="https://Rude.example/1"))
    console.store.feed(DEMO_POSTS[0] | {"id": "copy", "author": "@Bo@far.example"})

    def found(**filters):
        return [
            case["text"][:7] for case in client.get("/api/cases", params=filters).json()["items"]
        ]

    scores = [case["score"] for case in client.get("/api/cases").json()["items"]]
    assert (len(scores), scores) == (4, sorted(scores, reverse=True))
    assert (
        found(author="bo@far.example")
        == found(server="far.example")
        == found(q="DAM varrow")
        == [RUMOR[:7]]
    )
    assert found(server="rude.example") == found(kind="abuse") == ["You are"]
    assert (
        found(q="%") == found(q="_") == found(severity="critical") == found(status="closed") == []
    )


def test_a_bulk_decision_is_all_or_nothing(console):
    console.store.feed(*DEMO_POSTS)
    client, rival = console.client("moderator"), console.client("admin")
    body = {"decision": "false", "cases": [{"id": n, "version": 1} for n in (1, 2, 3)]}
    rival.post("/api/cases/3/take").raise_for_status()
    assert client.post("/api/cases/decide", json=body).status_code == 409
    assert console.store.rows("TABLE decisions") == []
    rival.post("/api/cases/3/release").raise_for_status()
    assert [case["status"] for case in client.post("/api/cases/decide", json=body).json()] == [
        "closed"
    ] * 3


def test_bad_input_gets_an_error_that_names_it(console):
    console.store.feed(*thread("a"))
    client, decide = console.client("admin"), {"version": 1, "decision": "false"}
    evidence = {"claim": "The dam", "rating": "false", "url": "javascript:alert(1)"}
    for path, body, status, cause in [
        ("/api/cases/1/decide", decide | {"decision": "maybe"}, 422, "decision"),
        ("/api/cases/1/decide", decide | {"note": "a\0"}, 422, "NUL"),
        ("/api/cases/1/decide", decide | {"note": "a" * 200_000}, 413, "limit"),
        ("/api/cases/9/decide", decide, 404, "no case 9"),
        (f"/api/cases/{2**63}/decide", decide, 422, "case_id"),
        ("/api/claims/1/evidence", evidence, 400, "http"),
        ("/api/claims/merge", {"claims": [1, 1]}, 400, "two claims"),
        ("/api/posts/2/labels", {"label": "rumor", "value": "yes"}, 400, "root"),
        ("/api/posts/2/labels", {"label": "stance", "value": "yes"}, 400, "support, deny"),
    ]:
        answer = client.post(path, json=body)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert client.get("/", params={"q": "\0"}).status_code == 422


def test_an_export_runs_no_formula_and_rounds_no_id(console):
    post = dated("552783238415265792", f"=1+1;@SUM(A1) {INSULTS[0]} é", author="-x")
    console.store.feed(post)
    content = console.client("viewer").get("/api/export/alerts.csv?kind=abuse").content
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert content.startswith(b"\xef\xbb\xbf")
    assert (row["post_id"], row["text"]) == (f"'{post['id']}", f"'=1+1;'@SUM(A1) {INSULTS[0]} é")


def test_a_claims_charts_add_up_and_a_term_that_takes_off_is_rising(console):
    client = console.client("viewer")
    console.store.feed(
        *(dated(f"{n}", f"Lovely weather on day {n}", -n / 10 - 2) for n in range(40))
    )
    console.store.feed(*thread("a"), *(DEMO_POSTS[0] | {"id": f"copy{n}"} for n in range(30)))
    found = client.get(f"/api/claims/{console.store.claims()['ac1']['claim_id']}").json()
    assert sum(found["spread"]["counts"]["asserts"]) + found["spread"]["outside"] == 31
    assert sum(map(sum, found["crowd"]["counts"].values())) + found["crowd"]["outside"] == 7
    rising = {term["name"] for term in client.get("/api/trends").json()["rising_terms"]}
    assert ("varrow" in rising, "weather" in rising) == (True, False)


@given(st.lists(st.none() | st.integers(0, 14), max_size=12), st.none() | st.integers(0, 11))
def test_a_tree_holds_each_post_once_whatever_its_parents(parents, root):
    rows = [
        (n, str(n), None if parent is None else str(parent)) for n, parent in enumerate(parents)
    ]
    order = in_tree_order(rows, root)
    assert sorted(number for number, _ in order) == list(range(len(rows)))
    for place, (number, depth) in enumerate(order):
        if depth > 1:
            assert next(n for n, d in reversed(order[:place]) if d == depth - 1) == parents[number]


@given(st.lists(st.tuples(st.integers(-(10**7), 10**7), st.integers(1, 500)), min_size=1))
def test_a_series_loses_no_count_and_shows_most(points):
    counts = [(NOON + timedelta(minutes=minutes), "a", count) for minutes, count in points]
    found, total = series(counts, ["a"], bulk_of(counts)), sum(count for _, count in points)
    assert sum(found.counts["a"]) + found.outside == total
    assert found.outside <= 0.06 * total
    assert len(found.counts["a"]) <= 61
