"""Posts over HTTP, and the pages of those that have no text."""

import gzip

from payloads import status
from support import INSULTS, RUMOR

from rumorwatch.errors import UnavailableError


def test_a_batch_is_stored_before_the_answer_and_each_refusal_is_named(console, store):
    client = console.client("moderator")
    batch = [
        {"id": 1, "text": RUMOR},
        {"id": 2, "text": 5},
        status(3, INSULTS[0]),
        {"id": 1, "text": "Other words"},
        {"id": 5, "text": "secret", "visibility": "direct"},
        {"id": 6, "text": "", "repost_of": 1},
        {"id": 7, "text": ""},
    ]
    answer = client.post("/api/posts", json=batch).json()
    assert [(each["position"], each["id"]) for each in answer["refused"]] == [(2, "2"), (4, "1")]
    assert (answer["new"], answer["private"], store.posts().keys()) == (4, 1, set("1367"))
    rows = gzip.compress(b"id,platform,text,deleted\n3,mastodon,,TRUE\n8,,Hello,no")
    assert client.post("/api/posts?name=<b>", content=rows).json()["new"] == 1
    assert client.get("/api/imports").json() == ["<b>", "http"]

    for name, tag in {"3": "deleted", "6": "repost", "7": "unread"}.items():
        assert f">{tag}</span>" in client.get(f"/posts/{store.number(name)}").text
    for page in ("/?status=all&imported=http", "/topics", "/claims/1", "/conversations/1"):
        assert '<option value="<b>' not in client.get(page).raise_for_status().text


def test_a_batch_that_cannot_be_stored_is_an_error(console, store, monkeypatch):
    client, post = console.client("moderator"), {"id": 1, "text": "Hello"}
    assert client.post("/api/posts", json=[post] * 10_001).status_code == 413
    assert "ends too soon" in client.post("/api/posts", content='[{"id": 1').json()["error"]

    def down(*_):
        raise UnavailableError("Triton is down.")

    monkeypatch.setattr(type(store.models), "encode", down)
    assert (client.post("/api/posts", json=[post]).status_code, store.posts()) == (503, {})
