"""Claims against the library, on a real Postgres with the shipped verifier."""

import json
from datetime import date

import pytest
from support import dated, write_lines

from rumorwatch.store import checks
from rumorwatch_models.sets.written import Patterns

DEAD = "Actor Dara Quill has died."
SAYS, DENIES = (
    dated("says", "Dara Quill is dead"),
    dated("denies", "Dara Quill is not dead, it's a hoax"),
)


def factcheck(claim, rating="False", day="2026-03-11", url="https://checks.example/1", **fields):
    return {"claim": claim, "rating": rating, "date": day, "url": url} | fields


@pytest.fixture
def check(store, tmp_path):
    """Imports fact-checks, does the waiting work, and gives each post's claim."""

    def run(*factchecks):
        if factchecks:
            store.load(write_lines(tmp_path / "library.jsonl", *factchecks))
        store.checker().finish()
        return store.claims()

    return run


@pytest.fixture
def readings(store, monkeypatch):
    asked, verify = [], store.models.verify
    monkeypatch.setattr(store.models, "verify", lambda c, e: asked.extend(c) or verify(c, e))
    return asked


def test_a_false_rating_refutes_the_post_that_asserts_and_not_the_one_that_denies(store, check):
    store.feed(SAYS, DENIES)
    assert check()["says"]["verdict"] is None
    claims = check(factcheck(DEAD))
    assert (claims["says"]["post_verdict"], claims["denies"]["post_verdict"]) == (
        "refutes",
        "supports",
    )
    assert claims["says"]["risk_verdict"] == pytest.approx(0.3)
    (found,) = store.rows("SELECT * FROM claim_evidence")
    assert (found["text"], found["url"], found["verdict"]) == (
        DEAD,
        "https://checks.example/1",
        "refutes",
    )
    assert found["plain_supports"] != found["debiased_supports"] > 0.5
    assert 0 < found["claim_only"] < 1


@pytest.mark.parametrize("text", [DENIES["text"], "Dara Quill is not dead"])
def test_a_denial_that_stands_alone_is_not_refuted(store, check, text):
    store.feed(dated("denies", text))
    claim = check(factcheck(DEAD))["denies"]
    assert (claim["post_verdict"], claim["risk_verdict"]) == ("supports", 0)


@pytest.mark.parametrize(
    ("text", "evidence", "reason"),
    [
        ("Dara Quill is dead", factcheck(DEAD, day="2019-05-01"), "another_time"),
        ("Dara Quill is dead", factcheck("Dara Quill died in 2019.", day=""), "another_time"),
        (
            "12 dead in Lyon factory fire",
            factcheck("2 dead in Lyon factory fire"),
            "another_number",
        ),
        (
            "12 dead in Lyon factory fire",
            factcheck("2 dead in Lyon factory fire", "True"),
            "another_number",
        ),
        (
            "A chemical plant exploded in Lyon",
            factcheck("A chemical plant exploded in Lille."),
            "another_place",
        ),
        (
            "The actor Dara Quill has died",
            factcheck("The actor Dara Moss has died."),
            "another_subject",
        ),
        ("Dara Quill is dead", factcheck(DEAD, "Four and a half stars"), "unrated"),
        ("Wind farms prevent cancer", factcheck("Wind farms cause cancer."), "undecided"),
        (
            "Wind farms cause cancer",
            factcheck('The mayor said "wind farms cause cancer".', "True"),
            "undecided",
        ),
    ],
)
def test_evidence_about_something_else_is_shown_and_gives_no_verdict(
    store, check, text, evidence, reason
):
    store.feed(dated("post", text))
    assert check(evidence)["post"]["verdict"] is None
    assert store.rows("SELECT related_only FROM claim_evidence") == [{"related_only": reason}]


def test_an_old_factcheck_still_refutes_a_lasting_claim_and_no_other(store, check):
    store.feed(
        dated("old", "Wind farms cause cancer, share this"),
        dated("other", "The senate cut taxes by 4 percent"),
    )
    claims = check(factcheck("Wind farms cause cancer.", day="2015-01-01"))
    assert (claims["old"]["verdict"], claims["other"]["verdict"]) == ("refutes", None)
    assert len(store.rows("SELECT * FROM claim_evidence")) == 1


@pytest.mark.parametrize("rating", ["True", "Unproven"])
def test_conflicting_evidence_gives_not_enough_info(store, check, rating):
    store.feed(SAYS)
    second = factcheck(DEAD, rating, url="https://others.example/9")
    assert check(factcheck(DEAD), second)["says"]["verdict"] == "not_enough_info"


def test_a_claim_is_verified_once_and_again_only_when_its_evidence_changes(store, check, readings):
    check(factcheck(DEAD))
    store.feed(*(SAYS | {"id": str(number)} for number in range(20)))
    assert check()["0"]["verdict"] == "refutes"
    store.feed(SAYS, DENIES)
    check(factcheck(DEAD), factcheck("Bananas are radioactive.", url="https://checks.example/2"))
    assert len(readings) == 1
    assert check(factcheck(DEAD, "True"))["0"]["verdict"] == "supports"
    assert len(readings) == 2
    assert len(store.rows("SELECT * FROM evidence")) == 2


def test_one_new_factcheck_finds_its_claim_among_many_and_queues_few_others(store, check, tmp_path):
    texts = Patterns("everyday").write("report", 150)
    store.feed(SAYS, *(dated(str(number), text) for number, text in enumerate(texts)))
    check()
    store.load(write_lines(tmp_path / "one.jsonl", factcheck(DEAD)))
    store.checker()._announce()
    assert 0 < len(store.rows("SELECT * FROM claims WHERE waiting")) < 10
    assert check()["says"]["verdict"] == "refutes"


def test_a_trusted_document_decides_by_its_passages_until_it_is_replaced(store, check, tmp_path):
    document = tmp_path / "bridge.md"
    text = "# Kessock Bridge\n\nIt was opened by the queen. The Kessock Bridge is {} metres long.\n"
    document.write_text(text.format(300) + "\n# Parking\n\nParking is free on Sundays.")
    store.load(document, link="https://city.example/bridge", published=date(2020, 1, 1))
    store.feed(dated("post", "The Kessock Bridge is 900 metres long"))
    assert check()["post"]["verdict"] == "refutes"
    assert store.rows("SELECT url FROM claim_evidence") == [{"url": "https://city.example/bridge"}]
    document.write_text(text.format(900))
    store.load(document)
    assert store.claims()["post"]["verdict"] is None
    assert check()["post"]["verdict"] == "supports"
    assert len(store.rows("SELECT * FROM evidence")) == 1


def test_a_passage_with_an_earlier_toll_does_not_refute_a_later_one(store, check, tmp_path):
    (tmp_path / "police.txt").write_text("2 people are dead after the factory fire in Lyon.")
    store.load(tmp_path / "police.txt", published=date(2026, 3, 10))
    store.feed(dated("post", "12 dead in Lyon factory fire", 3))
    assert check()["post"]["verdict"] is None
    assert store.rows("SELECT related_only FROM claim_evidence") == [
        {"related_only": "another_number"}
    ]


def test_the_most_widespread_claim_is_leased_first_and_labelling_asks_no_verifier(
    store, tmp_path, readings
):
    store.load(write_lines(tmp_path / "library.jsonl", factcheck(DEAD)))
    store.feed(dated("rare", "The senate cut taxes by 4 percent"), SAYS)
    store.feed(SAYS | {"id": "again"})
    with store.connection().transaction() as db:
        first, second, third = (list(checks.lease(db, 1, 99)) for _ in range(3))
    claims = store.claims()
    assert (first, second, third) == (
        [claims["says"]["claim_id"]],
        [claims["rare"]["claim_id"]],
        [],
    )
    assert readings == []


def test_an_answer_on_words_that_were_edited_meanwhile_is_dropped(store, check, monkeypatch):
    store.feed(SAYS)
    verify = store.models.verify

    def edit_and_verify(*texts):
        store.feed(SAYS | {"text": "Dara Quill is not dead", "edited_at": "2026-03-11"})
        return verify(*texts)

    monkeypatch.setattr(store.models, "verify", edit_and_verify)
    assert check(factcheck(DEAD))["says"]["post_verdict"] == "supports"


def test_match_links_what_the_stream_links(store, check, home, tmp_path):
    texts = Patterns("everyday").write("fact", 140)
    library = [factcheck(text, url=None, id=number) for number, text in enumerate(texts[:110])]
    posts = [dated(str(number), text) for number, text in enumerate(texts[80:])]
    store.feed(*posts)
    check(*library)
    best = """SELECT DISTINCT ON (claim_id) c.first_post_id, e.id FROM claim_evidence e
              JOIN claims c USING (claim_id)
              WHERE c.posts = 1
                AND coalesce(related_only, 'undecided') = 'undecided'
              ORDER BY claim_id, score DESC, evidence_id"""
    linked = {row["first_post_id"]: json.loads(row["id"]) for row in store.rows(best)}
    file = write_lines(tmp_path / "posts.jsonl", *posts)
    matched = home.json("match", file, "--factchecks", tmp_path / "library.jsonl")
    assert len(linked) > 10
    assert {row["id"]: row["linked"] for row in matched if row["id"] in linked} == linked
    assert {len(row["matches"]) for row in matched} == {5}
