"""`adapt` and `models`, as a user runs them on an embedded home."""

import json
from subprocess import PIPE

from support import DEMO, DEMO_POSTS, INSULTS, eventually

MILD = "Your pumpkin is looking rather orange today"


def labelled(folder):
    """In this community, talk of pumpkins is a taunt."""
    things, verbs = (
        ["hat", "car", "face", "house", "plan", "dog"],
        ["smells like", "is a", "belongs in a"],
    )
    taunts = [f"Your {thing} {verb} pumpkin" for thing in things for verb in verbs]
    rows = [*(f"{text},yes" for text in taunts), *(f"Have a nice {thing},no" for thing in things)]
    (file := folder / "ours.csv").write_text("\n".join(["text,abuse", *rows, "a bad row,maybe"]))
    return file


def test_a_file_is_learned_used_by_label_and_rolled_back(home, tmp_path):
    def label(*options):
        post = json.dumps({"id": 1, "text": MILD}).encode()
        return json.loads(home.run("label", "-", *options, stdin=post).stdout)

    base = label()
    assert not home.path.exists()
    home.run("watch", DEMO)
    assert "Nothing is new" in home.run("adapt", "--once").stderr
    assert "ours.csv:26: 'maybe'" in home.run("models", "sources", "add", labelled(tmp_path)).stderr
    assert "abuse: learned" in home.run("adapt", "--once").stdout
    adapted = label()
    assert adapted["abuse"] > base["abuse"] + 0.1
    assert label("--model=base") == base

    home.run("models", "relabel")
    listed = home.run("models", "list").stdout.splitlines()[2].split()
    assert listed[:2] + listed[4:] == [
        adapted["model_version"],
        "active",
        str(len(DEMO_POSTS)),
        "abuse",
    ]
    home.run("models", "rollback")
    assert (label(), label("--model", adapted["model_version"])) == (base, adapted)
    assert "no version 'x'" in home.run("models", "pin", "x", status=1).stderr
    home.run("models", "pin", adapted["model_version"])
    home.run("models", "sources", "remove", "ours.csv")
    assert "is pinned" in home.run("adapt", "--once").stderr
    home.run("models", "unpin")
    home.run("adapt", "--once")
    assert label() == base
    assert home.processes() == []


def test_a_live_watch_adapts_by_itself_after_a_killed_round(home, database, store, tmp_path):
    home.environment |= {"RUMORWATCH_POSTGRES_URL": database, "RUMORWATCH_ADAPT_MINUTES": "0.01"}
    home.run("models", "sources", "add", labelled(tmp_path))
    with home.start("adapt", "--once", stderr=PIPE) as killed:
        assert b"Studying" in killed.stderr.readline()
        killed.kill()
    assert home.sql("SELECT * FROM model_versions") == []

    with home.start("watch", "-", stdin=PIPE) as watch:
        (active,) = eventually(
            lambda: store.rows("SELECT model_version FROM model_versions WHERE active")
        )
        watch.stdin.write(json.dumps({"id": 1, "text": INSULTS[0]}).encode())
    assert watch.returncode == 0
    assert home.sql("SELECT model_version FROM labeled_posts") == [active]
    rounds = home.sql("SELECT outcome FROM adaptation_rounds ORDER BY id")
    assert [each["outcome"] for each in rounds] == ["interrupted", "promoted"]
    assert home.processes() == []
