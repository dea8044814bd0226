"""Rounds and versions, with the shipped models and a real Postgres."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from stores import RECOUNT, RECOUNT_CLAIMS
from support import INSULTS, conversations, dated, opinions, thread

from rumorwatch.adaptation import gathering, noticing, switching
from rumorwatch.adaptation.label_files import Example
from rumorwatch.adaptation.studying import Candidate
from rumorwatch.errors import NotFoundError, UserError
from rumorwatch.inference.active import pin
from rumorwatch.pipeline.relabelling import relabel_posts
from rumorwatch.store import examples, lessons, rounds, versions
from rumorwatch.store import targets as target_rows
from rumorwatch.store.pages import models as model_pages
from rumorwatch.store.pages.trends import trends
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.sets.written import Patterns

FERRY = "the ferry"
RECOUNT_TARGETS = """
    SELECT t.target FROM targets t JOIN store.targets n ON n.name = t.target
    WHERE (t.favor, t.against, t.waiting) <> (
        SELECT sum(favor), sum(against), sum(unread) FROM store.target_counts
        WHERE target = n.id)"""


def active(store):
    return store.do(pin, store.models)


def outcomes(store):
    return [row["outcome"] for row in store.rows("SELECT * FROM adaptation_rounds ORDER BY id")]


def pending(store):
    found = store.do(lambda db: list(noticing.pending(db, pin(db, store.models))))
    return {work.subject.name: work.why for work in found}


def add_file(store, *texts, name="file"):
    rows = [Example("abuse", None, text, "", "yes" if text in INSULTS else "no") for text in texts]
    store.do(examples.replace_file, name, rows)


def promote(store, **biases):
    """A version that adds to the logits of some subjects, whatever the post."""
    shifts, base, was = {}, store.models.folder.version, active(store).versions.labels
    for name, bias in biases.items():
        evidence = np.zeros((1, len(bias) * (1 + (name == "ferry"))), "f4")
        rows = Rows(
            np.array([""]), np.zeros((1, store.models.folder.vector_size)), evidence, len(bias)
        )
        shifts[shift_name := f"target {FERRY}" if name == "ferry" else name] = Shift.zero(rows)
        shifts[shift_name].bias[:] = bias
    adaptation = Adaptation(base, shifts)
    store.do(versions.lock, base)
    store.do(versions.add, adaptation, was, {})
    store.do(versions.switch, base, was, versions.Active(adaptation.version, False))
    return adaptation.version


def test_a_target_is_learned_once_it_has_enough_posts_and_again_from_its_queue(store):
    posts = opinions(FERRY, 120)
    store.watch(FERRY)
    store.feed(*posts[:30])
    assert store.adapt().outcome is None
    store.feed(*posts[30:])
    (report,) = store.adapt().reports
    assert (report.subject, report.why, report.passed) == (f"target {FERRY}", "a new target", True)
    assert sum(source.weight or 0 for source in report.sources) == pytest.approx(1)
    first = active(store).versions.labels
    assert store.rows("SELECT DISTINCT model_version FROM target_stances") == [
        {"model_version": first}
    ]
    assert store.adapt().outcome is None

    for _ in range(5):
        for post in store.do(model_pages.worth_labelling, 1):
            store.correct(post.id, "target", post.id.split()[0], 1)
    (report,) = store.adapt().reports
    assert (report.why, report.sources[0].use, report.sources[0].rows) == ("new labels", "own", 50)
    assert outcomes(store) == ["promoted"] * 2
    unseen = opinions(FERRY, 90, seed=1)
    store.feed(*unseen)
    store.rereader().finish()
    stored, before = store.posts(), store.label(unseen, [FERRY])
    right = sum(stored[post["id"]]["targets"][FERRY] == post["id"].split()[0] for post in unseen)
    assert right > sum(each.targets[FERRY] == each.post.id.split()[0] for each in before)
    assert store.rows(RECOUNT_TARGETS) == []

    good = active(store).versions.labels
    for post in unseen:
        wrong = {"favor": "against", "against": "favor", "none": "none"}[post["id"].split()[0]]
        store.correct(post["id"], "target", wrong, 1, "vandal")
    (report,) = store.adapt().reports
    assert [source.use for source in report.sources[:2]] == ["own", "contrary"]
    assert active(store).versions.labels == good

    store.do(target_rows.remove, FERRY)
    assert store.adapt().outcome == "promoted"
    assert active(store).versions.labels == store.models.folder.version


def test_neither_a_lone_label_nor_a_flood_decides_a_target(store):
    store.watch(FERRY)
    store.feed(first := opinions(FERRY, 2)[1])
    store.correct(first["id"], "target", "against", 1)
    assert store.adapt().outcome == "unchanged"
    store.feed(*opinions(FERRY, 70, seed=1))
    assert store.adapt().outcome == "promoted"
    learned, queue = active(store).versions.labels, store.rows("TABLE store.label_queue")
    store.feed(*({"id": f"copy{n}", "text": "I hate the ferry"} for n in range(150)))
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(lessons, "_REACH", 0.1)
        assert store.adapt().outcome == "unchanged"
    assert (store.rows("TABLE store.label_queue"), pending(store)) == (queue, {})
    store.feed(*opinions(FERRY, 70, seed=2))
    store.rereader().finish()
    assert f"target {FERRY}" in pending(store)

    store.do(target_rows.remove, FERRY)
    store.adapt()
    assert store.do(switching.roll_back, "admin", store.models.folder.version).version == learned


def test_one_subject_that_fails_costs_no_other(store, monkeypatch):
    add_file(store, *INSULTS, "Good morning")
    store.feed(*thread("a"))
    store.correct("ac1", "rumor", "no")
    monkeypatch.delitem(gathering._KINDS, "rumor")
    reports = {report.subject: report.passed for report in store.adapt().reports}
    assert (reports, outcomes(store)) == ({"rumor": False, "abuse": True}, ["promoted"])


def test_drift_is_noticed_and_more_of_the_same_or_a_flood_is_not(store):
    chance = random.Random(0)

    def stream(name, texts):
        written = (" ".join(chance.sample(texts, 2)) for _ in range(560))
        store.feed(*(dated(f"{name}{n}", text, len(name)) for n, text in enumerate(written)))

    chat, reports = (Patterns("everyday").write(kind, 400) for kind in ("chat", "report"))
    stream("a", chat)
    assert pending(store) == {"topics": "a new stream", "rumor": "a new stream"}
    assert [report.passed for report in store.adapt().reports] == [True, True]
    store.feed(*({"id": f"copy{n}", "text": reports[0]} for n in range(600)))
    store.feed(
        *({"id": f"bot{n}", "text": f"{reports[1]} {n}", "author": "bot"} for n in range(600))
    )
    assert pending(store) == {}
    store.rows("UPDATE store.posts SET created_at = '2020-01-01' WHERE created_at IS NULL")
    stream("bbb", reports)
    assert pending(store)["topics"].startswith("the stream has drifted")
    assert store.adapt().reports[0].passed

    mixed = store.do(trends, "", "")
    assert mixed.mixed
    assert not any(topic.rising for topic in mixed.topics)
    relabel_posts(store.pipeline)
    assert any(topic.rising for topic in store.do(trends, "", "").topics)


def test_decisions_teach_only_what_a_moderator_saw_and_still_holds(store):
    store.feed(*thread("a"), {"id": "insult", "text": INSULTS[0]})
    store.decide("true", "subject = 'claim'")
    store.decide("abusive", "subject = 'post'")
    store.feed(*thread("late"))
    store.correct("ac1-1", "stance", "deny")

    def taught(subject):
        return [(each.post[1], each.value) for each in store.do(lessons.taught, subject, 99)]

    assert [taught(each) for each in ("rumor", "abuse")] == [[("ac1", "no")], [("insult", "yes")]]
    store.correct("ac1", "rumor", "yes")
    assert taught("rumor") == [("ac1", "yes")]
    assert {report.subject for report in store.adapt().reports} == {"rumor", "abuse", "stance"}
    store.decide("investigating", "subject = 'post'")
    assert pending(store) == {"abuse": "new labels"}
    store.adapt()
    assert "abuse" not in active(store).adaptation.shifts


@pytest.mark.parametrize(
    ("error", "outcome"), [(KeyError("a post"), "failed"), (KeyboardInterrupt, "interrupted")]
)
def test_a_round_that_breaks_changes_nothing_and_is_done_again(store, monkeypatch, error, outcome):
    add_file(store, *INSULTS, "Good morning")

    def fail(*_):
        raise error

    with monkeypatch.context() as patched:
        patched.setattr(versions, "switch", fail)
        with pytest.raises((KeyError, KeyboardInterrupt)):
            store.adapt()
    assert store.rows("SELECT * FROM model_versions") == []
    assert "a post" not in str(store.rows("SELECT error FROM adaptation_rounds"))
    store.adapt()
    assert outcomes(store) == [outcome, "promoted"]


def test_two_workers_do_one_round(store):
    add_file(store, *INSULTS, "Good morning")
    with ThreadPoolExecutor(2) as threads:
        endings = [threads.submit(store.adapt) for _ in range(2)]
    assert {ending.result().outcome for ending in endings} == {"promoted", None}
    assert outcomes(store) == ["promoted"]


@pytest.mark.parametrize("meanwhile", ["overtaken", "interrupted"])
def test_a_round_yields_to_a_pin_and_to_a_worker_that_took_its_turn(store, monkeypatch, meanwhile):
    add_file(store, *INSULTS, "Good morning")
    study, base = Candidate.study, store.models.folder.version

    def disturbed(*arguments):
        report = study(*arguments)
        if meanwhile == "overtaken":
            store.do(switching.set_pin, "admin", base, True)
        else:
            store.rows("""SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_database d
                          ON d.oid = database AND datname = current_database()
                          WHERE locktype = 'advisory'""")
            assert store.do(rounds.take_turn)
        return report

    monkeypatch.setattr(Candidate, "study", disturbed)
    assert store.adapt().outcome == meanwhile
    assert (outcomes(store), active(store).versions.labels) == ([meanwhile], base)
    assert pending(store) == {"abuse": "new labels"}


def test_old_versions_are_pruned_and_a_rollback_walks_those_that_are_left(store):
    base = store.models.folder.version
    made = [promote(store, abuse=[0, n]) for n in range(1, 8)]
    assert [each.version for each in store.do(model_pages.usable, base)] == [*made[:1:-1], base]
    with pytest.raises(NotFoundError, match="pruned"):
        store.do(switching.set_pin, "admin", base, True, made[0])
    walked = [store.do(switching.roll_back, "admin", base).version for _ in range(5)]
    assert walked == [*made[5:1:-1], base]
    with pytest.raises(UserError, match="nothing before it"):
        store.do(switching.roll_back, "admin", base)
    with pytest.raises(NotFoundError, match="another base"):
        store.do(switching.roll_back, "admin", "an upgrade", made[-1])


def test_relabelling_gives_the_active_labels_and_keeps_what_moderators_did(store):
    posts = [*conversations(25), *opinions(FERRY, 9)]
    insults = [
        {"id": f"i{n}", "parent_id": "ac1", "text": text, "author": str(n), "platform": "demo"}
        for n, text in enumerate(INSULTS)
    ]
    store.watch(FERRY)
    store.feed(*posts, *thread("a"), *insults)
    store.rereader().finish()
    store.decide("harmless", "subject = 'conversation'")
    store.correct("against 0 1", "target", "against", 1)
    store.correct("ac1-1", "stance", "support")
    before, covered = store.posts(), store.covered()

    version = promote(store, abuse=[20, 0], stance=[0, 20, 0, 0], rumor=[0, 20], ferry=[20, 0, 0])
    store.rereader().finish()
    assert store.rows("SELECT favor, against FROM targets")[0]["against"] == 1
    assert relabel_posts(store.pipeline) == (version, len(before))
    after = store.posts()
    assert {row["model_version"] for row in after.values()} == {version}
    replies = {
        name: row["stance"] for name, row in after.items() if row["stance"] and not row["is_root"]
    }
    assert (replies.pop("ac1-1"), set(replies.values())) == ("support", {"deny"})
    assert {row["rumor"] for row in after.values()} == {None, 1}
    assert store.rows("SELECT * FROM store.insults") == []
    assert store.covered() == covered != {}
    assert store.rows(RECOUNT) == store.rows(RECOUNT_CLAIMS) == store.rows(RECOUNT_TARGETS) == []
    assert relabel_posts(store.pipeline) == (version, 0)

    store.rows("UPDATE store.target_stances SET base = 'an older release' WHERE id % 2 = 0")
    store.do(switching.roll_back, "admin", store.models.folder.version)
    relabel_posts(store.pipeline)
    store.rereader().finish()
    for name, row in store.posts().items():
        for field in ("stance", "abuse", "rumor", "targets", "model_version"):
            assert row[field] == pytest.approx(before[name][field], abs=0.002), (name, field)
    assert store.rows(RECOUNT_TARGETS) == []
