"""The rules file, its reloading, budgets, shadow rules and backtests."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DEMO_POSTS, INSULTS, RUMOR, dated, eventually, thread

from rumorwatch.alerts.backtest import admit, firings
from rumorwatch.alerts.cases import within_budget
from rumorwatch.alerts.rulebook import Rulebook
from rumorwatch.alerts.rulefile import DEFAULTS, parse_rules
from rumorwatch.errors import UserError
from rumorwatch.settings import Settings
from rumorwatch.store import facts

OWN = '[rules.own]\nkind = "rumor"\non = "claim"\n'


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f'{OWN}when = "claim.post > 1"', 4, "Did you mean claim.posts?"),
        (f"{OWN}when = '''\nclaim.posts > 1\n&& claim.rumor > 1\n&& true'''", 6, "write 1.0 for 1"),
        (f'{OWN}when = "claim.posts > 1 and true"', 4, "joined by &&"),
        (f'{OWN}when = "claim.posts"', 4, "true or false"),
        (f'{OWN}when = "post.abuse > 0.5"', 4, "a rule on a claim has no"),
        (f"""{OWN}when = 'false && claim.text.matches("[a")'""", 4, "regular expression"),
        (f'{OWN}when = "true"\nsays = "It says {{claim.text}}"', 5, "cannot be shown"),
        (f'{OWN}when = "true"\nsays = "{{claim.posts:%}}"', 5, "% is for a fraction"),
        (f'{OWN}when = "true"\n\nmode = "quiet"', 6, "live, shadow, off"),
        (f'{OWN}wen = "true"', 4, "no 'wen'"),
        (f"# Ours\n{OWN}", 2, "needs when"),
        (f'{OWN}when = "true', 4, "not valid TOML"),
        (OWN.replace("rumor", "rumour") + 'when = "true"', 2, "[budgets]"),
        ("[budgets]\nrumor = 5\nabuse = 0", 3, "rumor = 200"),
        ('\n[rule.own]\nkind = "rumor"', 2, "no 'rule'"),
        ('[rules.refuted]\non = "post"', 1, "a rule on a post has no"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_fault_is_named_with_its_line(text, line, cause, ending):
    with pytest.raises(UserError, match=f"^own.toml, line {line}: ") as refusal:
        parse_rules(text.replace("\n", ending).encode("utf-8-sig"), "own.toml")
    assert cause in str(refusal.value)


@given(st.integers(0, len(DEFAULTS)), st.integers(0, 30), st.text("\"'[]{}=.\n a1#\\", max_size=4))
def test_any_slip_gives_rules_or_a_line(start, length, typed):
    try:
        outcome = len(
            parse_rules((DEFAULTS[:start] + typed + DEFAULTS[start + length :]).encode()).by_name
        )
    except UserError as error:
        outcome = int(str(error).partition("line ")[2].partition(":")[0])
    assert 0 < outcome <= DEFAULTS.count("\n") + 5


def test_a_file_adds_to_the_defaults_and_changes_them_by_name():
    rules = parse_rules(
        f'[budgets]\nabuse = 7\n[rules.refuted]\nmode = "off"\n{OWN}when = "true"'.encode()
    )
    assert [rule.name for rule in rules.on("claim")] == ["disputed-rumor", "spreading-rumor", "own"]
    assert (rules.budgets["abuse"], rules.budgets["rumor"]) == (7, 200)


def test_an_edit_is_followed_and_a_broken_one_changes_nothing_even_after_a_restart(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("rumorwatch.alerts.rulebook._LOOK_SECONDS", 0)
    settings, file = Settings(home=tmp_path), tmp_path / "rules.toml"
    file.write_text("[oops")
    with pytest.raises(UserError, match="line 1"):
        Rulebook(settings)
    file.unlink()
    book, idle = Rulebook(settings), Rulebook(settings)
    file.write_text(f'{OWN}when = "true"')
    eventually(lambda: "own" in book().by_name)
    file.write_text(f'{OWN}when = "tru"')
    for each in (book, idle, Rulebook(settings)):
        assert each().by_name["own"].when.source == "true"
        assert f"{file}, line 4" in each.problem


@pytest.mark.parametrize("budget", [1, 10, 200])
def test_a_budget_passes_a_few_and_holds_a_firehose_to_its_best(budget):
    chance, raised = random.Random(budget), []
    offered = [chance.random() for _ in range(30_000)]
    for score in offered:
        if within_budget(score, raised, budget):
            raised.append(score)
    assert raised[:budget] == offered[:budget]
    assert len(raised) <= 2 * budget + 15
    assert max(raised) == max(offered)


def test_a_spent_budget_lets_a_claim_in_once_it_has_grown_and_the_next_day_is_new(store):
    store.use_rules("[budgets]\nrumor = 1")
    small = [post for post in DEMO_POSTS if post["id"].startswith("c3")]
    assert len(store.feed(*thread("a")).alerts) == 1
    assert store.feed(*small[:3]).alerts == []
    copies = (small[0] | {"id": f"copy{n}", "author": str(n)} for n in range(40))
    assert len(store.feed(*copies).alerts) == 1
    later = [
        p | {"created_at": "2026-05-09T08:00:00Z"} for p in DEMO_POSTS if p["id"].startswith("c6")
    ]
    assert len(store.feed(*later[:2], later[2]).alerts) == 1


def test_a_shadow_rule_is_noted_and_tells_nobody(store):
    store.use_rules("""[rules.bread]\nkind = "abuse"\non = "post"\nmode = "shadow"
                       when = 'post.text.lowerAscii().contains("sourdough") && post.abuse < 0.5'""")
    store.feed(*(post for post in DEMO_POSTS if post["id"].startswith("c2")))
    (noted,) = store.rows("SELECT * FROM shadow_alerts")
    assert noted["reason"].startswith("The post matches the rule bread, with abuse 0.")
    assert store.rows("SELECT * FROM store.cases") == store.queued() == []


def test_a_rule_that_takes_too_many_steps_stops_nothing(store, caplog):
    words = "post.text.split(' ')"
    when = f"{words}.exists(a, {words}.exists(b, a + b == 'c'))"
    store.use_rules(f'{OWN.replace("claim", "post")}when = "{when}"')
    assert store.feed(dated("a", "a " * 900)).new == 1
    assert "The rule own fails on post 1" in caplog.text


def test_a_rule_that_fails_on_a_subject_stops_nothing(store, caplog):
    store.use_rules(f'{OWN}when = "claim.posts / claim.replies > 100"')
    assert store.feed(dated("a", RUMOR)).new == 1
    assert "The rule own fails on claim 1: divide by zero" in caplog.text


def test_a_backtest_sees_each_claim_as_it_was_when_each_post_came(store):
    posts = [
        dated(str(n), RUMOR, hours, author=str(n % 3))
        for n, hours in enumerate([0, 0.2, 0.5, 1, 9])
    ]
    posts += [
        dated(f"r{n}", text, 0.6, parent_id="1") for n, text in enumerate(["Source?", INSULTS[0]])
    ]
    live = []
    for post in sorted(posts, key=lambda post: post["created_at"]):
        store.feed(post)
        live += store.do(facts.current, "claim", [1])
    past = [
        sight for sight in store.do(lambda db: list(facts.history(db, "claim"))) if sight.ref == 1
    ]
    for then, now in zip(past, live, strict=True):
        assert then.facts == pytest.approx(now.facts, abs=0.06)
    rules = parse_rules(f'{OWN}when = "claim.speed >= 3"'.encode())
    (raised,), held = admit(rules, firings([rules.by_name["own"]], past))
    assert (f"{raised.at:%H:%M}", held, live[-1].facts["claim.speed"]) == ("12:30", 0, 1)


def test_the_backtest_command_finds_what_the_rules_raised_and_changes_nothing(store, home):
    store.feed(
        *DEMO_POSTS,
        *(dated(f"i{n}", text, parent_id="c2", platform="demo") for n, text in enumerate(INSULTS)),
    )
    home.environment["RUMORWATCH_POSTGRES_URL"], before = store.url, store.row_versions()
    found = home.json("rules", "backtest", "--json", "disputed-rumor", "pile-on")
    assert sorted(row["kind"] for row in found) == ["abuse", "rumor", "rumor", "rumor"]
    assert {row["case"] for row in found} == {"open"}
    assert store.row_versions() == before
    home.path.mkdir()
    (home.path / "rules.toml").write_text(OWN)
    assert "rules.toml, line 1" in home.run("rules", "check", status=1).stderr
