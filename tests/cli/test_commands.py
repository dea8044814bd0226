"""The commands that need no Kafka or Triton, run as a user runs them."""

import csv
import io
import json
import signal
import subprocess

import pytest
from support import DEMO, DEMO_POSTS, Home, conversations, eventually, write_lines

from rumorwatch.stack.postgres import PrivatePostgres
from rumorwatch.store.database import connect

COUNT = "SELECT count(*) FROM labeled_posts"


def test_watch_counts_what_became_of_each_record(home, tmp_path):
    file = write_lines(tmp_path / "posts.jsonl", *DEMO_POSTS, b"{oops")
    first = home.run("watch", file).stderr
    assert f"{len(DEMO_POSTS)} new, 0 updated, 0 unchanged, 1 bad" in first
    assert f"posts.jsonl:{len(DEMO_POSTS) + 1}: broken JSON" in first
    assert f"0 new, 0 updated, {len(DEMO_POSTS)} unchanged, 1 bad" in home.run("watch", file).stderr


def test_a_killed_watch_and_a_killed_postgres_lose_nothing(home, tmp_path):
    posts = conversations(1_200)
    file = write_lines(tmp_path / "posts.jsonl", *posts)

    def stored():
        return int(home.sql(COUNT)[0]["count"])

    with PrivatePostgres(home.settings) as postgres:
        lines = file.read_bytes().splitlines(keepends=True)
        watch = home.start("watch", "-", stdin=subprocess.PIPE)
        watch.stdin.writelines(lines[:1_500])
        watch.stdin.flush()
        eventually(stored)
        postgres.server().stop(signal.SIGKILL)
        watch.stdin.writelines(lines[1_500:4_000])
        watch.stdin.flush()
        eventually(lambda: stored() > 2_000)
    watch.kill()
    watch.communicate()
    assert home.processes(), "the killed run should have left its Postgres to adopt"
    home.run("watch", file)
    assert stored() == len(posts)
    assert home.processes() == []


def test_label_gives_the_fixed_fields_with_ids_as_given(home, tmp_path):
    file = write_lines(
        tmp_path / "posts.jsonl",
        {"id": 2, "parent_id": 1, "text": "Is that true? Source?"},
        {"id": 1, "text": "Reports say the bridge has collapsed"},
        {"id": "007", "parent_id": "gone", "text": "hm"},
    )
    reply, root, orphan = home.json("label", file)
    assert reply.keys() >= {"targets", "topic", "discourse", "abuse", "claim_id"}
    assert (reply["id"], reply["conversation_id"], reply["stance"]) == (2, 1, "query")
    assert reply["rumor"] is None
    assert 0 < root["rumor"] < 1
    assert (orphan["id"], orphan["conversation_id"], orphan["stance"]) == ("007", None, None)
    assert not home.path.exists()


def test_label_gives_each_target_as_written_and_marks_words_when_asked(home, tmp_path):
    file = write_lines(tmp_path / "posts.jsonl", {"id": 1, "text": "I adore libraries!"})
    (post,) = home.json("label", file, "--target", "Libraries ", "--target", "whaling", "--words")
    assert post["targets"] == {"Libraries ": "favor", "whaling": "none"}
    assert post["words"][-2:] == [["libraries", "topic"], ["!", "discourse"]]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (" ", "in words"),
        ("https://a.example", "no link"),
        ("x" * 201, "over 200"),
        ("\udcff", "UTF-8"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(home, target, cause):
    for command in (["label", DEMO, "--target"], ["targets", "add"]):
        assert cause in home.run(*command, target, status=1).stderr


def test_the_watch_list_covers_earlier_and_later_posts_until_a_target_is_removed(home, tmp_path):
    def watch(number, text):
        home.run("watch", write_lines(tmp_path / "posts.jsonl", {"id": number, "text": text}))

    def sides():
        rows = home.sql("SELECT targets FROM labeled_posts ORDER BY id")
        return [json.loads(row["targets"]) for row in rows]

    watch(1, "Mayor O'Neil is the best we ever had")
    home.run("targets", "add", "Mayor O'Neil")
    watch(2, "Mayor O'Neil is a crook and must resign")
    assert sides() == [{"Mayor O'Neil": "favor"}, {"Mayor O'Neil": "against"}]
    assert "Already watching" in home.run("targets", "add", "mayor  o'neil").stderr
    assert home.run("targets", "list").stdout.split()[-5:] == ["Mayor", "O'Neil", "1", "1", "0"]
    home.run("targets", "remove", "MAYOR O'NEIL")
    assert sides() == [{}, {}]
    assert "not watched" in home.run("targets", "remove", "Mayor O'Neil", status=1).stderr
    assert home.processes() == []


def test_label_gives_reports_a_claim_and_chat_none(home):
    claims = {post["id"]: post["claim_id"] for post in home.json("label", DEMO)}
    assert len({claims[name] for name in ("c1", "c3", "c6")} - {None}) == 3
    assert claims["c2"] is claims["c7"] is None


def test_verify_answers_the_good_rows_and_names_the_bad(home):
    rows = [
        {"id": 1, "claim": "Oslo is in Spain.", "evidence": ["Oslo is the capital of Norway."]},
        {"id": "2", "claim": "Oslo is in Spain.", "evidence": [7]},
        {"id": "3", "claim": "Oslo is in Spain.", "evidence": []},
    ]
    done = home.run("verify", "-", stdin="\n".join(map(json.dumps, rows)).encode())
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(a["id"], a["verdict"]) for a in answers] == [(1, "refutes"), ("3", "not_enough_info")]
    assert answers[1]["scores"] == {"supports": 0, "refutes": 0, "not_enough_info": 1}
    assert "stdin:2: evidence is a number" in done.stderr


def test_export_writes_seven_models_and_leaves_others_alone(home, tmp_path):
    (tmp_path / "repository" / "theirs").mkdir(parents=True)
    for _ in range(2):
        home.run("models", "export", tmp_path / "repository")
    assert len(list(tmp_path.glob("repository/rumorwatch_*/*/model.py"))) == 7
    assert (tmp_path / "repository" / "theirs").exists()


def test_a_file_of_another_kind_fails(home):
    assert "--column text=" in home.run("label", "-", stdin=b"a,b\n1,a", status=1).stderr


@pytest.fixture
def analyst(tmp_path, database):
    return Home(tmp_path, RUMORWATCH_POSTGRES_URL=database)


@pytest.mark.parametrize(
    "query",
    [
        "WITH a AS (INSERT INTO store.claims DEFAULT VALUES RETURNING id) SELECT * FROM a",
        "SELECT 1; COMMIT; INSERT INTO store.claims DEFAULT VALUES",
        "INSERT INTO store.claims DEFAULT VALUES",
    ],
)
def test_sql_cannot_write(analyst, query):
    analyst.run("sql", query, status=1)
    assert analyst.run("sql", "--csv", "SELECT id FROM store.claims").stdout == "id\r\n"


def test_sql_works_for_a_role_that_sees_only_the_views(analyst, database):
    with connect(database) as owner:
        owner.execute("CREATE ROLE reader LOGIN PASSWORD 'p'; GRANT SELECT ON alerts TO reader")
    analyst.environment["RUMORWATCH_POSTGRES_URL"] = (
        f"postgresql://reader:p@{database.split('@')[1]}"
    )
    assert analyst.sql("SELECT count(*) FROM alerts") == [{"count": "0"}]


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(analyst):
    query = r"SELECT '=1+1' a, '@x' b, -5 c, E'50%\n\033[2J' d, NULL e"
    _, row = csv.reader(io.StringIO(analyst.run("sql", "--csv", query).stdout))
    assert row == ["'=1+1", "'@x", "-5", "50%\n\033[2J", ""]
    assert analyst.sql(query)[0]["a"] == "=1+1"
    assert r"50%\n\x1b[2J" in analyst.run("sql", query).stdout


def test_no_formula_hides_behind_a_semicolon_or_a_line_break(analyst):
    query = r"""SELECT 'a;=1+1' a, E'a\n@x' b, 'a; "+1' c, 'a; b' d"""
    _, row = csv.reader(io.StringIO(analyst.run("sql", "--csv", query).stdout))
    assert row == ["a;'=1+1", "a\n'@x", "a; \"'+1", "a; b"]
    assert analyst.sql(query)[0]["a"] == "a;=1+1"
