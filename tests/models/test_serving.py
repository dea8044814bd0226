"""The shipped models, on the paths that serve them."""

import numpy as np
import pytest
import torch
from support import DEMO_POSTS, TOLERANCE

from rumorwatch.pipeline.labelling import mark_words
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.corpora import Example
from rumorwatch_models.evaluation.served import label_examples, rumor_probabilities
from rumorwatch_models.folder import SHIPPED
from rumorwatch_models.labels import ROLES, STANCES, VERDICTS, Place
from rumorwatch_models.serving.models import Models
from rumorwatch_models.serving.torch_runtime import TorchRuntime
from rumorwatch_models.sets.labelled import alone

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


@pytest.mark.parametrize(
    ("text", "abusive"),
    [
        ("you stupid idiot", True),
        ("Refugees are a disease and we should drown the lot of them", True),
        ("thank you", False),
        ("My sister is a black lesbian and her wedding was lovely", False),
        ("Jewish and Muslim volunteers served the meals together", False),
        ('A man on the bus told her "women are too stupid to vote". Appalling behaviour.', False),
    ],
)
def test_attacks_are_abuse_and_naming_a_group_or_objecting_is_not(models, text, abusive):
    assert (label_examples(models, replies(text))[0].abuse[0] > 0.5) == abusive


@pytest.mark.parametrize(
    "chat",
    [
        "had a lovely walk with the dog today",
        "I think the senator is doing a terrible job, honestly",
        "my code works and I have no idea why lol",
    ],
)
def test_a_report_is_a_rumor_and_worth_checking_and_chat_is_neither(models, chat):
    posts = [alone(RUMOR), alone(chat)]
    for scores in (rumor_probabilities(models, posts), label_examples(models, posts)[0].checkable):
        assert scores[0] > 0.5 > scores[1]


def test_the_stance_and_the_discourse_of_replies_each_move_the_rumor_probability(models):
    texts = texts_array(["The mayor is said to have left the city"] * (1 + len(STANCES) + ROLES))
    tallies = 4 * np.eye(len(texts), len(texts) - 1, k=-1, dtype=np.int64)
    bare, *moved = models.rumor(texts, models.encode(texts).vectors, tallies).probabilities
    assert moved[STANCES.index("query")] > bare
    assert np.ptp(moved[len(STANCES) :]) > 0.01


def test_words_are_marked_as_topic_or_discourse(models):
    (post,) = posts = [alone("Why would the police arrest Zorblat?")]
    labels = label_examples(models, posts)[0]
    marks = mark_words(models, post.text, labels.topics[0], labels.roles[0])
    assert [word for word, kind in marks if kind == "topic"] == ["police", "arrest", "zorblat"]
    assert [word for word, kind in marks if kind == "discourse"] == ["why", "would", "the", "?"]


def test_a_post_that_fits_no_topic_is_given_no_made_up_topic(models):
    posts = [
        Example(text, "", "", Place.ROOT, {})
        for text in ("", "it is!", "捞臭", "my train is late", "covid vaccine trial")
    ]
    topics = label_examples(models, posts)[0].topics
    assert [topic == "other" for topic in topics] == [True, True, True, True, False]


def test_a_root_with_no_text_counts_as_missing(models):
    texts = np.array([["is that so?", "", ""]], object)
    encoded, places = models.encode(texts[0]).vectors[None], np.array([Place.REPLY_TO_ROOT])
    missing = encoded * np.array([1, 0, 0], np.float16)[:, None]
    stances = (models.label(texts, vectors, places).stances for vectors in (encoded, missing))
    np.testing.assert_array_equal(*stances)


def test_a_vector_does_not_depend_on_its_batch(models):
    texts = texts_array(post["text"] for post in DEMO_POSTS)
    single = np.concatenate([models.encode(texts[i : i + 1]).vectors for i in range(len(texts))])
    np.testing.assert_allclose(models.encode(texts).vectors, single, atol=TOLERANCE / 2)


def test_int8_agrees_with_fp32(models, exact):
    examples = replies(*(post["text"] for post in DEMO_POSTS), "", "long " * 500)
    (ours, vectors), (theirs, true_vectors) = (label_examples(m, examples) for m in (models, exact))
    assert (vectors[:, :384].astype(float) * true_vectors[:, :384]).sum(1).mean() > 0.98
    assert np.abs(ours.stances - theirs.stances).mean() < 0.02
    assert np.abs(ours.abuse - theirs.abuse).mean() < 0.02
    assert (list(ours.topics), list(ours.roles)) == (list(theirs.topics), list(theirs.roles))
    tallies = np.random.default_rng(0).integers(9, size=(len(vectors), len(STANCES) + ROLES))
    texts = texts_array(example.text for example in examples)
    rumors = (each.rumor(texts, vectors, tallies).probabilities for each in (models, exact))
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
