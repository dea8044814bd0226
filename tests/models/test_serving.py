"""The shipped models, on the paths that serve them."""

import numpy as np
import pytest
import torch
from support import DEMO_POSTS, TOLERANCE

from rumorwatch_models.arrays import texts_array
from rumorwatch_models.corpora import Example
from rumorwatch_models.evaluation import label_examples
from rumorwatch_models.folder import SHIPPED
from rumorwatch_models.labels import STANCES, VERDICTS, Place
from rumorwatch_models.serving.models import Models
from rumorwatch_models.serving.torch_runtime import TorchRuntime

RUMOR = "Reports say the stadium roof has collapsed and dozens are trapped"
TOWER = "The Eiffel Tower is a wrought-iron tower in Paris, France. It was completed in 1889."
FILLER = "The weather in the region is mild, and many farmers there grow barley. " * 60
PAIRS = [
    ("The Eiffel Tower is in Paris.", TOWER, "supports"),
    ("The Eiffel Tower was completed in 1950.", TOWER, "refutes"),
    ("The Eiffel Tower is not made of wood.", TOWER, "supports"),
    ("Penguins have never lived in Peru.", TOWER, "not_enough_info"),
    ("The Eiffel Tower is not in Paris.", "", "not_enough_info"),
    ("The Eiffel Tower was completed in 1950.", FILLER + TOWER, "refutes"),
]


def replies(*texts):
    return [Example(text, "", RUMOR, Place.REPLY_TO_ROOT, {}) for text in texts]


def verify(models):
    claims, evidence, _ = zip(*PAIRS, strict=True)
    return models.verify(texts_array(claims), texts_array(evidence))


@pytest.fixture(scope="module")
def exact(models):
    """The GPU path's code, on torch's CPU device in fp32."""
    return Models(models.folder, TorchRuntime(models.folder, torch.device("cpu")))


def test_plain_replies_get_their_stance(models):
    examples = replies("Is there a source for this?", "This is false, stop lying", "So sad")
    stances = label_examples(models, examples)[0].stances.argmax(1)
    assert [STANCES[stance] for stance in stances] == ["query", "deny", "comment"]


def test_an_insult_is_abuse_and_thanks_are_not(models):
    insult, thanks = label_examples(models, replies("you stupid idiot", "thank you"))[0].abuse
    assert insult > 0.5 > thanks


def test_a_report_looks_like_a_rumor_and_chat_does_not(models):
    roots = models.encode(texts_array([RUMOR, "had a lovely walk with the dog today"])).vectors
    report, chat = models.rumor(roots, np.zeros((2, 4), np.int64)).probabilities
    assert report > 0.5 > chat


def test_a_post_with_no_known_word_is_given_no_made_up_topic(models):
    posts = [
        Example(text, "", "", Place.ROOT, {}) for text in ("", "it is!", "捞臭", "vaccine trial")
    ]
    topics = label_examples(models, posts)[0].topics
    assert [topic == "other" for topic in topics] == [True, True, True, False]


def test_a_root_with_no_text_counts_as_missing(models):
    texts = np.array([["is that so?", "", ""]], object)
    encoded, places = models.encode(texts[0]).vectors[None], np.array([Place.REPLY_TO_ROOT])
    missing = encoded * np.array([1, 0, 0], np.float16)[:, None]
    stances = (models.label(texts, vectors, places).stances for vectors in (encoded, missing))
    np.testing.assert_array_equal(*stances)


def test_a_vector_does_not_depend_on_its_batch(models):
    texts = texts_array(post["text"] for post in DEMO_POSTS)
    alone = np.concatenate([models.encode(texts[i : i + 1]).vectors for i in range(len(texts))])
    np.testing.assert_allclose(models.encode(texts).vectors, alone, atol=TOLERANCE / 2)


def test_int8_agrees_with_fp32(models, exact):
    examples = replies(*(post["text"] for post in DEMO_POSTS), "", "long " * 500)
    (ours, vectors), (theirs, true_vectors) = (label_examples(m, examples) for m in (models, exact))
    assert (vectors[:, :384].astype(float) * true_vectors[:, :384]).sum(1).mean() > 0.98
    assert np.abs(ours.stances - theirs.stances).mean() < 0.02
    assert np.abs(ours.abuse - theirs.abuse).mean() < 0.02
    assert (list(ours.topics), list(ours.roles)) == (list(theirs.topics), list(theirs.roles))
    tallies = np.arange(4 * len(vectors)).reshape(-1, 4)
    rumors = (each.rumor(vectors, tallies).probabilities for each in (models, exact))
    np.testing.assert_allclose(*rumors, atol=1e-4)


@pytest.mark.parametrize("path", ["models", "exact"])
def test_verdicts_follow_the_evidence(request, path):
    scores = verify(request.getfixturevalue(path)).debiased
    assert [VERDICTS[best] for best in scores.argmax(1)] == [verdict for _, _, verdict in PAIRS]
    np.testing.assert_allclose(scores.sum(1), 1, atol=1e-5)


def test_the_int8_verifier_agrees_with_fp32_on_unclear_pairs(models, exact):
    texts = texts_array(post["text"] for post in DEMO_POSTS[:25])
    ours, theirs = (each.verify(texts[1:], texts[:-1]).plain for each in (models, exact))
    assert np.abs(ours - theirs).mean() < 0.02


def test_the_shipped_weights_stay_small():
    assert 0 < sum(file.stat().st_size for file in SHIPPED.iterdir()) < 30_000_000
