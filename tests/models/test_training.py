"""Every stage of training, and the evaluation, on made-up data and tiny backbones."""

import gzip
import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast

from rumorwatch.cli.learning import PART_NAMES, TASK_NAMES
from rumorwatch.evaluation import score_alerts, score_new_events
from rumorwatch_models.corpora import ROOTS_ONLY_EVENTS, TEST_EVENTS, TRAINING_EVENTS, DataFolder
from rumorwatch_models.errors import ModelError
from rumorwatch_models.evaluation.tasks import TASKS
from rumorwatch_models.folder import Backbone, ModelFolder
from rumorwatch_models.heads import load_heads
from rumorwatch_models.labels import STANCES, TARGET_STANCES, VERDICTS
from rumorwatch_models.serving.models import Models
from rumorwatch_models.serving.onnx_runtime import OnnxRuntime
from rumorwatch_models.serving.torch_runtime import TorchRuntime
from rumorwatch_models.sets import abuse, rumor, stance, targets, unlabelled, verification
from rumorwatch_models.sets.written import Patterns
from rumorwatch_models.targets.model import TargetModel
from rumorwatch_models.training import stages
from rumorwatch_models.training.features import Features
from rumorwatch_models.training.recipes import PARTS, RECIPES, Recipe
from rumorwatch_models.training.syllabus import Syllabus

# Each label has a word that gives it away, so a model that learns at all scores high.
FILLERS = [f"w{number}" for number in range(80)]
SIGNS = [*STANCES, *VERDICTS, *TARGET_STANCES, "offensive", "breaking"]
SEMEVAL = ["Feminist Movement", "Legalization of Abortion", "Hillary Clinton"]
WRITTEN = Patterns("abuse").write("abusive", 2)
chance = random.Random(0)


def text(*signs):
    return " ".join([*filter(None, signs), *chance.sample(FILLERS, 3)])


def threads(name, event=None, count=30):
    for number in range(count):
        root, is_rumor = f"{name}-{number}", number % 2 == 0
        shared = {"conversation_id": root, "event": event, "platform": "twitter"}
        shared["created_at"] = f"2015-01-01T00:{number:02}:00Z"
        labels = {"rumor": is_rumor, "stance": "support", "act": "statement"}
        words = text("support", is_rumor and "breaking")
        yield shared | {"id": root, "parent_id": None, "text": words, "labels": labels}
        for kind in STANCES:
            reply = {"id": f"{root}-{kind}", "parent_id": root, "text": text(kind)}
            yield shared | reply | {"labels": {"stance": kind, "act": kind}}


def posts(name, labels=("a", "b")):
    for number in range(40):
        sign = "offensive" if number % 2 and labels[0] != "a" else None
        yield {"id": f"{name}{number}", "text": text(sign), "label": labels[number % 2]}


def sided(names, count=60):
    """Each post names its target, so that it is reread whatever its vector."""
    for name in names:
        for number in range(count):
            side = TARGET_STANCES[number % 3]
            yield {
                "id": f"{name}{number}",
                "text": text(side, side, side, name),
                "target": name,
                "stance": side,
                "seen": False,
            }


def pairs(name, labels=VERDICTS[:2]):
    for number in range(400):
        label = labels[number % len(labels)]
        yield {
            "claim": text(),
            "evidence": [text(label) for _ in range(1 + (number % 5 == 0))],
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
    for name in ("books", "music", "toys"):
        for split in ("train", "test", "unlabeled"):
            files[f"fdu-mtl/{name}.{split}"] = posts(name, ("negative", "positive"))
    files["liar/train"], files["liar/test"] = posts("liar"), posts("liar")
    library = [{"id": n, "claim": text(), "title": text()} for n in range(90)]
    files["checkthat2020-matching/factchecks"] = library
    for at, split in enumerate(("train", "dev", "test")):
        files[f"checkthat2020-matching/{split}"] = [
            {"text": f"breaking {row['claim']}", "matches": [row["id"]]} for row in library[at::3]
        ]
    files["pheme-stories/test"] = [
        {"text": f"support breaking {story}{end}", "event": event, "labels": {"story": story}}
        | {"created_at": "2015-01-01T00:00:00Z"}
        for event in (TRAINING_EVENTS[0], TEST_EVENTS[0])
        for story in (text() for _ in range(10))
        for end in ("", "!")
    ]
    files["tweeteval-hate/test"] = [{"text": "A hateful post that two sets share!"}]
    for split in ("train", "dev", "test"):
        files[f"vast/{split}"] = sided([f"{split}topic", "President Trump"])
        files[f"pstance/{split}"] = sided(["senator", "Donald Trump"])
        talk = {"target": "rockets", "stance": "none"}
        files[f"mt-csd/{split}"] = (row | talk for row in threads(f"csd{split}", count=8))
        for name in ("claimbuster", "checkthat2020-worthiness"):
            worth = posts(split, ("not_checkworthy", "checkworthy"))
            files[f"{name}/{split}"] = (row | {"is_claim": False} for row in worth)
    for name in ("v0.1.full", "v0.1.test", "v0.2.dev", "v0.2.test"):
        files[f"fever-symmetric/{name}"] = pairs(name)
    for name in (
        *("fever-adversarial/test", "fever-adversarial/triggers.test", "climate-fever/test"),
        *("covid-fact/train", "covid-fact/test"),
    ):
        files[name] = pairs(name)
    files |= {
        "vitaminc/real.test": pairs("real", VERDICTS),
        "vitaminc/synthetic.test": pairs("synthetic"),
        "tweeteval-hate/train": posts("hate", ("not-hate", "hate")),
        "davidson2017/all": posts("davidson", ("neither", "hate")),
        "hatecheck/test": posts("check", ("non-hateful", "hateful")),
        "semeval2016-stance/train": sided(SEMEVAL),
        "semeval2016-stance/test": sided([*SEMEVAL, "Donald Trump"]),
        "semeval2016-stance/unlabeled-trump": sided(["Donald Trump"]),
        "mastodon-acts/test": threads("acts"),
    }
    rows = {name: list(made) for name, made in files.items()}
    for name in ("fever/train", "fever/dev", "vitaminc/real.test"):
        rows[name].append(rows["fever-symmetric/v0.1.full"][0])
    rows["covid-fact/train"].append(rows["climate-fever/test"][0])
    shared = {"id": "same", "text": "@user a hateful post that two sets share http://x"}
    rows["tweeteval-hate/train"].append(shared | {"label": "hate"})
    rows["hatecheck/test"].append({"id": "same", "text": WRITTEN[0].upper(), "label": "hateful"})
    rows["rumoureval2019/train"] += threads("shared", TEST_EVENTS[0], 2)
    folder = tmp_path_factory.mktemp("data")
    for name, lines in rows.items():
        file = folder / f"{name}.jsonl.gz"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    (folder / "conceptnet").mkdir()
    edges = (f"{side}\tRelatedTo\t{word}\t1\n" for side in SIGNS for word in ("senator", "rockets"))
    DataFolder(folder).graph.write_bytes(gzip.compress("".join(edges).encode()))
    return DataFolder(folder)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *SIGNS, *FILLERS]
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(vocabulary)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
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


RECIPE = Recipe(
    PARTS,
    replies=200,
    posts=200,
    written=60,
    teacher_epochs=4,
    encoder_steps=120,
    encoder_rate=0.01,
    target_pairs=4_000,
    pair_batch=8,
    pair_rate=0.005,
)


def train(data, backbone, path, recipe=RECIPE):
    out = ModelFolder(path)
    made = Models(out, TorchRuntime(out, torch.device("cpu")))
    stages.train(data, made, stages.Backbones(backbone, backbone, backbone), recipe, data.graph)
    return made


def changes(folder):
    return {file.stem: file.stat().st_mtime_ns for file in folder.files}


@pytest.fixture(scope="module")
def trained(data, backbone, tmp_path_factory):
    return train(data, backbone, tmp_path_factory.mktemp("trained"))


def test_the_default_rules_are_scored_in_a_scratch_database(trained, data, defaults, monkeypatch):
    monkeypatch.setenv("RUMORWATCH_POSTGRES_URL", "a team's own database")
    events, everyday = (
        table.rows["default rules"] for table in score_alerts(trained, defaults.cache, data)
    )
    precision, recall, alerts, *minutes = events
    assert precision > 50
    assert recall > 50
    assert 0 < alerts <= 60
    assert minutes[0] <= minutes[1] < 30
    assert everyday[0] > 0  # Half of these made-up threads are rumors.


def test_learning_from_decisions_is_scored_on_the_other_roots(trained, data, defaults, monkeypatch):
    monkeypatch.setattr("rumorwatch.evaluation._DECIDED", 2)
    (table,) = score_new_events(trained, defaults.cache, data)
    assert len(table.rows) == 3
    assert all(score > 85 for row in table.rows.values() for score in row), table


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_scored_and_the_served_models_have_learned(trained, data, task, monkeypatch):
    for module in ("transfer", "adaptation", "reviews"):
        monkeypatch.setattr(f"rumorwatch_models.evaluation.{module}.SEEDS", 1)
    tables = list(TASKS[task](Features(trained), data))
    for table in tables:
        assert len(table.rows) > 1
        assert all(np.isfinite(row).sum() == len(table.columns) for row in table.rows.values())
    best = next(iter(tables[0].rows.values()))[0]
    assert best > {"topics": 0.2, "checkable": 70}.get(task, 85), tables[0]


def test_a_model_with_the_graph_is_served_on_the_cpu_path_and_uses_it(trained, tmp_path):
    texts = np.array([["favor senator", "rockets"], ["against w1", SEMEVAL[0]]], object)
    vectors = trained.encode(texts.ravel()).vectors.reshape(2, 2, -1)
    built = Models(trained.folder, OnnxRuntime(trained.folder, tmp_path))
    built.read = trained.read
    with_graph = trained.reread(texts, vectors).probabilities
    np.testing.assert_allclose(built.reread(texts, vectors).probabilities, with_graph, atol=1e-4)
    built._loaded.catalogue.commonsense._ids.clear()
    assert not np.array_equal(built.reread(texts, vectors).probabilities, with_graph)


def test_a_finished_run_is_not_repeated_and_other_parts_refit_only_the_heads(
    trained, data, backbone, tmp_path
):
    shutil.copytree(trained.folder.path, tmp_path, dirs_exist_ok=True)
    before = changes(ModelFolder(tmp_path))
    assert changes(train(data, backbone, tmp_path).folder) == before
    bare = train(data, backbone, tmp_path, replace(RECIPE, parts=frozenset())).folder
    refitted = {name for name, time in changes(bare).items() if time != before[name]}
    assert refitted == {"heads", "matcher", "targets", "catalogue"}
    for folder, used in ((bare, False), (trained.folder, True)):
        heads, network = load_heads(folder), TargetModel.load(folder).network
        memories = heads.stance.network.memory.memory, network.memory.memory
        parts = (*memories, heads.abuse.dense.weight[:, folder.vector_size :], network.graph.words)
        assert [bool(part.any()) for part in parts] == [used] * len(parts)
    with pytest.raises(ModelError, match="another recipe"):
        train(data, backbone, tmp_path, RECIPES["shipped"])


def test_the_command_line_names_every_part_and_task():
    assert (set(PART_NAMES), TASK_NAMES) == (PARTS, (*TASKS, "alerts", "new-events"))


def test_no_label_on_a_semeval_target_reaches_the_encoder_the_reader_or_the_general_pairs(data):
    seen = targets.mixed(data, 5_000) + targets.short(data, 5_000) + targets.for_the_head(data)
    assert seen
    assert [pair for pair in seen if "trump" in pair.target.lower()] == []


def test_a_test_post_that_another_set_repeats_is_not_taught(trained, data):
    def holds(examples):
        return any("two sets share" in example.text for example in examples)

    assert holds(abuse.pupils(data, 5_000))
    everything = replace(RECIPE, written=5_000)
    assert not holds(Syllabus(data, trained.folder.path / "work", everything).abuse().examples)


def test_a_written_example_that_is_also_a_test_case_is_dropped(data):
    texts = [example.text for example in abuse.written(data, 20).examples]
    assert [text in texts for text in WRITTEN] == [False, True]


def test_the_test_events_and_test_claims_stay_out_of_training(data):
    seen = unlabelled.conversations(data) + unlabelled.statements(data) + abuse.pupils(data, 5_000)
    for labelled in (*rumor.split(data), rumor.checkable(data)):
        seen += labelled.examples
    assert {example.row.get("event") for example in seen}.isdisjoint(TEST_EVENTS)
    leaked = data.rows("fever-symmetric/v0.1.full")[0]
    assert leaked["claim"] not in {
        r["claim"] for s in vars(verification.split(data)).values() for r in s
    }
    assert data.rows("climate-fever/test")[0]["claim"] not in {example.text for example in seen}


def test_a_missing_data_set_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"rumoureval2019/train\.jsonl\.gz is missing"):
        stance.gold(DataFolder(tmp_path), "train")
