import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from torch import nn

from rumorwatch_models import adapters
from rumorwatch_models.evaluation.measures import b_cubed, calibration_error
from rumorwatch_models.evaluation.topics import npmi
from rumorwatch_models.lines import Line
from rumorwatch_models.pairs.tokens import untokenize
from rumorwatch_models.sets import written
from rumorwatch_models.stance.topic_memory import TopicMemory
from rumorwatch_models.text import clean, cues, words
from rumorwatch_models.training.fitting import fit_line
from rumorwatch_models.training.loop import optimise
from rumorwatch_models.verification.debiasing import debias
from rumorwatch_models.verification.relevance import discount


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("@a @b_c No way &amp; never https://t.co/x", "No way & never http"),
        ("ask @sam@town.example or mail a@b.org", "ask @ or mail a@b.org"),
        ("@only", ""),
    ],
)
def test_cleaning(text, read):
    assert clean(text) == read


def test_words_keep_punctuation_and_the_words_of_hashtags():
    assert words("Isn’t #Varrow flooded?") == ["isn't", "varrow", "flooded", "?"]


def test_tokenised_evidence_reads_like_prose():
    assert (
        untokenize("Oslo -LRB- Norway 's capital -RRB- is old .")
        == "Oslo (Norway's capital) is old."
    )


@given(st.lists(st.floats(0.001, 1), min_size=3, max_size=3), st.floats(-20, 20))
def test_debiasing_never_makes_a_verdict_of_irrelevant_evidence(weights, bias):
    plain = np.array([weights]) / sum(weights)
    debiased = debias(plain, np.array([bias]))
    assert debiased.sum() == pytest.approx(1)
    assert debiased[0, 2] == plain[0, 2]
    assert plain.argmax() != 2 or debiased.argmax() == 2


def test_debiasing_subtracts_what_the_claim_alone_suggests():
    # The claim's wording favours refutes 4 to 1, and the plain model only 2 to 1.
    debiased = debias(np.array([[0.3, 0.6, 0.1]]), np.array([-np.log(4)]))
    np.testing.assert_allclose(debiased, [[0.6, 0.3, 0.1]])


def test_the_memory_adds_the_topic_that_the_query_is_nearest():
    memory = TopicMemory(topics=2, topic_size=2, size=2, hops=1).requires_grad_(False)
    memory.memory.copy_(torch.tensor([[10.0, 0], [0, 10]]))
    for layer in (memory.w1, memory.w2, memory.narrow):
        layer.weight.copy_(torch.eye(2))
    memory.w2.bias.zero_()
    torch.testing.assert_close(memory(torch.tensor([[0.0, 3]])), torch.tensor([[0.0, 13]]))


def adapted():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 64))
    adapters.attach(model, rank=2)
    return model


def test_adapters_save_only_what_was_trained_and_merge_to_the_same_function(tmp_path):
    trained, fresh, x = adapted(), adapted(), torch.randn(3, 64)
    nn.init.normal_(trained[0].up)
    adapters.save(trained, tmp_path / "weights")
    adapters.load(fresh, tmp_path / "weights")
    adapters.merge(fresh)
    torch.testing.assert_close(fresh(x), trained(x), atol=0.01, rtol=0.01)
    assert (tmp_path / "weights").stat().st_size < 64 * 64


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("rumorwatch_models.training.loop._CHECKPOINT_SECONDS", -1)

    def train(checkpoint, stop_at=None):
        model, seen = adapted(), []

        def loss(step):
            if step == stop_at:
                raise KeyboardInterrupt
            seen.append(step)
            return model(torch.full([64], step / 10)).square().mean()

        optimise(model, loss, iter(range(10)), 10, 0.01, tmp_path / checkpoint)
        return model[0].merged().weight, seen

    with pytest.raises(KeyboardInterrupt):
        train("stopped.pt", stop_at=6)
    resumed, seen = train("stopped.pt")
    assert seen == [6, 7, 8, 9]
    torch.testing.assert_close(resumed, train("whole.pt")[0])


def test_cues_tell_how_a_post_opens_and_ends_whatever_link_follows():
    assert cues(words("@a Is it true? https://t.co/x")) == ["#first is", "#last ?", "#short"]


def test_a_fitted_line_is_the_logistic_regression_of_its_inputs_and_words():
    torch.manual_seed(0)
    inputs, ids = torch.randn(300, 2), torch.randint(6, (300, 4))
    labels = (inputs[:, 0] + (ids == 1).sum(1) + torch.randn(300) > 1).long()
    line = Line(2, 6, 1)
    fit_line(line, inputs, ids, nn.functional.one_hot(labels).float(), dense=2, lexical=2)
    counts = nn.functional.one_hot(ids).sum(1)[:, 1:]
    table = torch.cat([inputs, counts / counts.sum(1, keepdim=True).clamp_min(1).sqrt()], 1)
    expected = LogisticRegression(C=0.5).fit(table, labels).decision_function(table)
    np.testing.assert_allclose(line(inputs, ids).detach()[:, 0], expected, atol=0.02)


def test_calibration_error_is_the_mean_gap_within_bins():
    probabilities = np.array([0.25] * 4 + [1.0] * 4)
    assert calibration_error([1, 0, 0, 0, 1, 1, 0, 0], probabilities) == pytest.approx(0.25)


@pytest.mark.parametrize(("topic", "score"), [([0, 1], 1), ([0, 2], 0), ([0, 3], -1)])
def test_npmi_is_one_for_words_always_together_and_minus_one_for_never(topic, score):
    texts = sparse.csr_array([[1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1.0]])
    assert npmi(np.array([topic]), texts) == pytest.approx(score)


@pytest.mark.parametrize("file", Path(written.__file__).parent.glob("*.toml"), ids=lambda f: f.stem)
def test_every_written_pattern_is_filled_in_whole(file):
    patterns = written.Patterns(file.stem, claim=["a claim"], insult=["an insult"])
    for name in tomllib.loads(file.read_text()):
        assert [text for text in patterns.write(name, 300) if re.search(r"^$|[][{}|]", text)] == []


def test_evidence_with_no_word_of_the_claim_is_doubted_and_its_odds_are_kept():
    scores = np.array([[0.6, 0.3, 0.1]] * 2)
    unrelated, related = discount(scores, ["Oslo is a city"] * 2, ["It is a film", "Oslo's cities"])
    assert (unrelated.argmax(), unrelated[0] / unrelated[1]) == (2, pytest.approx(2))
    np.testing.assert_allclose(related, scores[1])


def test_b_cubed_on_a_case_worked_by_hand():
    assert b_cubed(list("aaab"), [1, 1, 2, 2])[:2] == pytest.approx((75, 100 * 2 / 3))
