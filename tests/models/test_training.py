"""The distilled recipe and the evaluation, on made-up data and tiny backbones."""

import gzip
import json
import random
from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForSequenceClassification

from rumorwatch_models import post_sets
from rumorwatch_models.corpora import ROOTS_ONLY_EVENTS, TEST_EVENTS, TRAINING_EVENTS, DataFolder
from rumorwatch_models.errors import ModelError
from rumorwatch_models.evaluation import TASKS
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.labels import STANCES, VERDICTS
from rumorwatch_models.serving.models import Models
from rumorwatch_models.serving.torch_runtime import TorchRuntime
from rumorwatch_models.training import stages, teachers, verifier
from rumorwatch_models.training.recipes import RECIPES

# Each label has a word that gives it away, so a model that learns at all scores high.
FILLERS = [f"w{number}" for number in range(80)]
SIGNS = [*STANCES, *VERDICTS, "offensive", "breaking"]
chance = random.Random(0)


def text(*signs):
    return " ".join([*filter(None, signs), *chance.sample(FILLERS, 3)])


def threads(name, event=None, count=30):
    for number in range(count):
        root, is_rumor = f"{name}-{number}", number % 2 == 0
        shared = {"conversation_id": root, "event": event, "platform": "twitter"}
        labels = {"rumor": is_rumor, "stance": "support", "act": "statement"}
        words = text("support", is_rumor and "breaking")
        yield shared | {"id": root, "parent_id": None, "text": words, "labels": labels}
        for stance in STANCES:
            reply = {"id": f"{root}-{stance}", "parent_id": root, "text": text(stance)}
            yield shared | reply | {"labels": {"stance": stance, "act": stance}}


def posts(name, labels=("a", "b")):
    for number in range(40):
        sign = "offensive" if number % 2 and labels[0] != "a" else None
        yield {"id": f"{name}{number}", "text": text(sign), "label": labels[number % 2]}


def pairs(name, labels=VERDICTS[:2]):
    for number in range(400):
        label = labels[number % len(labels)]
        yield {
            "claim": text(),
            "evidence": [text(label)],
            "label": label,
            "page": f"{name}{number}",
        }


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    files = {f"pheme/{e}": threads(e, e) for e in (*TRAINING_EVENTS, *TEST_EVENTS)}
    files |= {f"pheme/{e}.roots-only": threads(e, e, 2) for e in ROOTS_ONLY_EVENTS}
    for split in ("train", "dev", "test"):
        files[f"rumoureval2019/{split}"] = threads(split)
        files[f"tweeteval-offensive/{split}"] = posts(split, ("not-offensive", "offensive"))
        files[f"fever/{split}"] = pairs(split)
    for name in ("semeval2016-stance", "pstance", "liar", "claimbuster", "checkthat2020-matching"):
        files[f"{name}/train"] = posts(name)
    for name in ("v0.1.full", "v0.1.test", "v0.2.dev", "v0.2.test"):
        files[f"fever-symmetric/{name}"] = pairs(name)
    for name in (
        *("fever-adversarial/test", "fever-adversarial/triggers.test", "climate-fever/test"),
        *("covid-fact/train", "covid-fact/test", "checkthat2020-matching/factchecks"),
    ):
        files[name] = pairs(name)
    files |= {
        "vitaminc/real.test": pairs("real", VERDICTS),
        "vitaminc/synthetic.test": pairs("synthetic"),
        "tweeteval-hate/train": posts("hate", ("not-hate", "hate")),
        "davidson2017/all": posts("davidson", ("neither", "hate")),
        "hatecheck/test": posts("check", ("non-hateful", "hateful")),
        "mt-csd/train": threads("csd"),
        "mastodon-acts/test": threads("acts"),
    }
    rows = {name: list(made) for name, made in files.items()}
    for name in ("fever/train", "fever/dev", "vitaminc/real.test"):
        rows[name].append(rows["fever-symmetric/v0.1.full"][0])
    rows["covid-fact/train"].append(rows["climate-fever/test"][0])
    rows["rumoureval2019/train"] += threads("shared", TEST_EVENTS[0], 2)
    folder = tmp_path_factory.mktemp("data")
    for name, lines in rows.items():
        file = folder / f"{name}.jsonl.gz"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    return DataFolder(folder)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *SIGNS, *FILLERS]
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(vocabulary)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.15,
        id2label=dict(enumerate(["entailment", "neutral", "contradiction"])),
        label2id={"entailment": 0, "neutral": 1, "contradiction": 2},
    )
    BertForSequenceClassification(config).save_pretrained(folder)
    return Backbone(str(folder))


def test_training_makes_a_folder_that_serves_and_has_learned(data, backbone, tmp_path):
    out = ModelFolder(tmp_path)
    recipe = replace(
        RECIPES["distilled"],
        teachers={"stance": 2, "abuse": 1, "rumor": 1},
        gold_epochs=25,
        unlabelled_batch=16,
        gold_weight=4,
        rate=0.01,
        pair_batch=8,
        pair_rate=0.01,
    )
    stages.train(data, out, backbone, backbone, recipe)
    served = Models(out, TorchRuntime(out, torch.device("cpu")))
    scores = {task: list(score(served, data)) for task, score in TASKS.items()}
    for task in ("stance", "rumor", "abuse", "verifier"):
        assert scores[task][0].served > 85, scores[task]

    written = [file.stat().st_mtime_ns for file in out.files]
    stages.train(data, out, backbone, backbone, recipe)
    assert [file.stat().st_mtime_ns for file in out.files] == written
    with pytest.raises(ModelError, match="another recipe"):
        stages.train(data, out, backbone, backbone, RECIPES["shipped"])


def test_the_test_events_and_test_claims_stay_out_of_training(data):
    seen = teachers.pupil_examples(data)
    seen += post_sets.rumor(data, "train").examples + post_sets.rumor(data, "dev").examples
    assert {example.row.get("event") for example in seen}.isdisjoint(TEST_EVENTS)
    leaked = data.rows("fever-symmetric/v0.1.full")[0]
    assert leaked["claim"] not in {
        r["claim"] for s in vars(verifier._load(data)).values() for r in s
    }
    assert data.rows("climate-fever/test")[0]["claim"] not in {example.text for example in seen}


def test_a_missing_data_set_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"rumoureval2019/train\.jsonl\.gz is missing"):
        post_sets.stance(DataFolder(tmp_path), "train")
