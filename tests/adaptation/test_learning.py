"""The parts of adaptation, on made-up domains whose right answers are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rumorwatch_models.adaptation import ctda, selection
from rumorwatch_models.adaptation.domains import Domain, distinct, load_domains, save_domains
from rumorwatch_models.adaptation.judging import learn
from rumorwatch_models.adaptation.lines import Costs
from rumorwatch_models.adaptation.queue import worth_labelling
from rumorwatch_models.adaptation.reports import Report
from rumorwatch_models.adaptation.rows import Rows
from rumorwatch_models.adaptation.shift import Shift, shifted
from rumorwatch_models.adaptation.teaching import PARTS, Lesson, choose_sources
from rumorwatch_models.adaptation.topics import picker_of, refit_topics
from rumorwatch_models.adaptation.version import Adaptation
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.encoder.vectors import TRAITS
from rumorwatch_models.topics.lexicon import Lexicon
from rumorwatch_models.topics.network import TopicDiscourse

SIZE = 48


def domain(subject, count=200, seed=0, bias=0.0, skill=3.0):
    """The label shows on axis 0, and the subject on its own. The base model leans by `bias`."""
    chance = np.random.default_rng([subject, seed])
    labels = chance.integers(2, size=count)
    meaning = chance.normal(0, 0.1, (count, SIZE))
    meaning[:, 0] += 0.4 * (labels - 0.5)
    meaning[:, subject] += 0.7
    margin = skill * (meaning[:, 0] / 0.2 + chance.normal(0, 0.3, count)) + bias
    meaning /= np.linalg.norm(meaning, axis=1, keepdims=True)
    vectors = np.pad(meaning, ((0, 0), (0, TRAITS))).astype("f4")
    texts = texts_array(f"post {subject} {seed} {n}" for n in range(count))
    rows = Rows(texts, vectors, np.stack([-margin, margin], 1).astype("f4") / 2, 2)
    return Domain(f"{subject} {seed}", rows, labels)


def flipped(some):
    return replace(some, name="flipped", labels=1 - some.labels)


def accuracy(shift, some):
    return np.mean(shifted(shift, some.rows).argmax(1) == some.labels)


def random_shift(rows, seed):
    chance = np.random.default_rng(seed)
    terms = np.union1d([0], chance.choice(rows.terms.ravel(), 20)).astype("i4")
    lexical = chance.normal(size=(len(terms), 2)) * (terms > 0)[:, None]
    return Shift(
        chance.normal(size=(rows.inputs.shape[1], 2)), chance.normal(size=2), terms, lexical
    )


@given(st.integers(0, 999), st.floats(-2, 2))
def test_shifts_add_scale_and_are_packed_without_changing_an_answer(seed, share):
    rows = domain(1, 30).rows
    one, other = random_shift(rows, seed), random_shift(rows, seed + 1)
    both = one + other * share
    expected = one.logits(rows) + share * (other.logits(rows) - rows.logits)
    np.testing.assert_allclose(both.logits(rows), expected, atol=1e-4)
    np.testing.assert_allclose(both.logits(rows[3:4]), expected[3:4], atol=1e-4)
    version = Adaptation("base", {"rumor": both, "target é.x": one})
    again = Adaptation.unpack(version.packed)
    assert (again.version, again.base, again.digests) == (version.version, "base", version.digests)
    assert np.array_equal(again.shifts["rumor"].logits(rows), both.logits(rows))
    assert Adaptation("base", {"rumor": both}).version != version.version


@given(st.lists(st.floats(0, 2), min_size=1, max_size=20), st.sampled_from(["weighted", "nearest"]))
def test_a_nearer_source_never_weighs_less(distances, branch):
    distances = np.array(distances)
    shares = selection.select(distances, branch)[1]
    assert shares.sum() == pytest.approx(1)
    assert not ((distances[:, None] < distances) & (shares[:, None] < shares)).any()


def test_the_mixed_rule_keeps_three_in_ten_only_when_the_distances_vary_much():
    stream = domain(1, seed=9).rows
    alike = [domain(n) for n in range(2, 12)]
    branch, _, shares = choose_sources(alike, stream)
    assert (branch, np.count_nonzero(shares)) == ("weighted", 10)
    branch, listed, shares = choose_sources(
        [*(domain(1, seed=n) for n in range(3)), *alike[3:]], stream
    )
    assert (branch, [each.use for each in listed]) == ("nearest", ["chosen"] * 3 + ["too far"] * 7)
    assert listed[0].distance < 0.1 < 1.5 < listed[-1].distance


@pytest.mark.parametrize("skill", [0, 3])
def test_a_flipped_source_is_found_by_the_others_or_by_the_model(skill):
    sources = [domain(n, skill=skill) for n in range(1, 1 if skill else 4)]
    found = selection.contrary([*sources, flipped(domain(5, skill=skill))])
    assert found == [False] * len(sources) + [True]


def test_the_ensemble_learns_and_the_adaptor_brings_the_domains_together(monkeypatch):
    monkeypatch.setattr(ctda, "_ADAPTOR", 1)
    sources, target = [domain(n, 2_000, skill=0) for n in (1, 2)], domain(1, seed=1, skill=0)

    def fit(parts):
        torch.manual_seed(0)
        start = Shift.zero(target.rows)
        return ctda.fit_ensemble(sources, np.ones(2), target.rows, start, Costs(1), parts)

    plain, aligned = fit(frozenset()), fit(PARTS)
    assert min(accuracy(plain.shift, target), accuracy(aligned.shift, target)) > 0.9
    assert aligned.distances[1] < plain.distances[1]
    assert plain.distances[0] < plain.distances[1]
    assert plain.weights[0] > plain.weights[1]


def test_the_contrastive_loss_is_low_only_when_each_view_finds_its_twin():
    torch.manual_seed(0)
    views = torch.randn(2, 16, 8)
    assert (ctda.nt_xent(views, views) < ctda.nt_xent(views, views.roll(1, 1)) - 1).all()


def outcome(*own, bias=0.0):
    """What a lesson on subject 1 makes of these labels, and its accuracy there afterwards."""
    old, report = [domain(2), domain(3)], Report("")
    stream = domain(1, 400, seed=7, bias=bias).rows
    shift = learn(Lesson("abuse", stream, old, own, old), None, report)
    uses = [source.use for source in report.sources[: len(own)]]
    return uses, accuracy(shift, domain(1, 1_000, seed=8, bias=bias)), report


def test_true_labels_mend_a_leaning_model_and_a_flipped_colleague_costs_nothing():
    before, honest = accuracy(None, domain(1, 1_000, seed=8, bias=3)), domain(1, bias=3)
    uses, alone, _ = outcome(honest, bias=3)
    assert uses == ["own"]
    assert alone > before + 0.05
    assert outcome(honest, flipped(domain(1, 600, seed=1, bias=3)), bias=3)[:2] == (
        ["own", "contrary"],
        alone,
    )


def test_a_moderator_who_says_yes_to_everything_is_set_aside():
    some = domain(1, 1_500, seed=1)
    uses, after, report = outcome(domain(1), replace(some, labels=np.ones(len(some), int)))
    assert uses == ["own", "set aside"]
    assert after > accuracy(None, domain(1, 1_000, seed=8)) - 0.01
    assert any(not score.passed for score in report.scores)


def test_a_candidate_that_is_worse_than_the_active_model_on_old_domains_is_refused():
    old, report = [domain(2, bias=4), domain(3, bias=4)], Report("")
    mending = replace(Shift.zero(old[0].rows), bias=np.array([2, -2], "f4"))
    lesson = Lesson("abuse", domain(1, bias=4).rows, old, [domain(1, 3, bias=4)], old)
    assert learn(lesson, mending, report) is None
    assert not report.passed


@given(st.lists(st.integers(0, 29), min_size=1, max_size=80))
def test_copies_count_once(order):
    meanings = domain(1, 30).rows.meanings[order]
    assert [order[row] for row in distinct(meanings)] == list(dict.fromkeys(order))


def test_the_queue_covers_each_subject_and_skips_what_is_labelled():
    stream = Rows.joined([domain(n, 60).rows for n in (1, 2, 3)])
    labelled = np.arange(len(stream)) < 60
    assert {row // 60 for row in worth_labelling(stream, None, labelled & False)[:3]} == {0, 1, 2}
    queue = worth_labelling(stream, None, labelled)
    assert len(set(queue)) == 100
    assert min(queue) >= 60
    sureness = np.abs(stream.logits[:, 0])
    assert sureness[queue[:20]].mean() < sureness.mean() / 2


def test_saved_domains_keep_their_features_and_no_text(tmp_path):
    saved = domain(1)
    save_domains(tmp_path / "sources", {"abuse": [saved]})
    (loaded,) = load_domains(tmp_path / "sources")["abuse"]
    np.testing.assert_allclose(loaded.rows.vectors, saved.rows.vectors, atol=0.01)
    assert np.array_equal(loaded.labels, saved.labels)
    assert b"post 1" not in (tmp_path / "sources").read_bytes()


def test_served_topics_are_those_of_the_network():
    torch.manual_seed(0)
    words, names = ["", *(f"w{n}" for n in range(40))], list("abcdef")
    network, chance = TopicDiscourse(len(words), len(names), 3), np.random.default_rng(0)
    texts = texts_array(" ".join(chance.choice(words, 5)) for _ in range(90)).reshape(30, 3)
    paths = torch.tensor(Lexicon(words, [], [], []).bags(texts.flat)).view(30, -1)
    expected = [names[topic] for topic in network.topic_logits(paths).argmax(1)]
    assert list(picker_of(network, words, names).pick(texts)) == expected
    assert len(set(expected)) > 1


def test_a_refit_finds_a_new_subject_and_keeps_the_name_of_one_that_persists():
    chance, subjects = np.random.default_rng(0), np.arange(1_200) % 6
    shares = 1 / np.arange(1, 31) / (1 / np.arange(1, 31)).sum()
    posts = [" ".join(f"s{s}w{n}" for n in chance.choice(30, 8, p=shares)) for s in subjects]
    texts = np.array([(post, "", "") for post in posts], object)
    meanings = np.eye(SIZE)[subjects] + chance.normal(0, 0.05, (len(posts), SIZE))
    current = texts_array(["s0w2 s0w1 gone", "no such words", *["other"] * 4])[subjects]
    found = refit_topics(texts, meanings, current, Report("")).pick(texts)
    assert np.mean(found[subjects == 0] == "s0w2 s0w1 gone") > 0.95
    assert (
        np.mean([name.startswith(f"s{s}") for name, s in zip(found, subjects, strict=True)]) > 0.95
    )
    few = Report("")
    assert refit_topics(texts[:30], meanings[:30], current[:30], few) is None
    assert "too few words" in few.note


def test_a_moderator_who_only_mends_errors_is_not_taken_for_a_vandal():
    seen = domain(1, 1_500)
    errors = seen[seen.rows.logits.argmax(1) != seen.labels]
    assert selection.contrary([errors]) == [True]
    assert outcome(errors)[0] != ["contrary"]
