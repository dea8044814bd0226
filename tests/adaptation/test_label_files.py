"""Labelled files as people save them."""

import json

import pytest

from rumorwatch.adaptation import label_files
from rumorwatch.adaptation.label_files import Example, read_examples
from rumorwatch.errors import UserError

FAVOR = Example("target the toll", "The Toll", "Yes, please", "", "favor")
ABUSE = Example("abuse", None, "You fool", "", "yes")
REPLY = Example("stance", None, "Not so", "It fell", "deny")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('text,target,stance\n"Yes, please",The Toll,favor\n', [FAVOR]),
        ("Our labels\n\nTweet;Target;Label\r\nYes, please; The Toll ;FAVOUR\r\n;;\r\n", [FAVOR]),
        ("text\tAbusive\nYou fool\tTRUE\n", [ABUSE]),
        ('{"text": "You fool", "label": "offensive"}\n\n', [ABUSE]),
        ('[{"text": "You fool", "labels": {"abuse": 1}}]', [ABUSE]),
        (
            '{"text": "You fool", "abuse": true, "rumor": 0}',
            [ABUSE._replace(subject="rumor", value="no"), ABUSE],
        ),
        ("text,root,stance\nNot so,It fell,Deny\n", [REPLY]),
        ("id,conversation_id,text,stance\n2,1,Not so,deny\n1,1,It fell,support\n", [REPLY]),
        (
            'text,label,target,value\n"Yes, please",target,The Toll,favor\nYou fool,abuse,,yes\n',
            [FAVOR, ABUSE],
        ),
    ],
)
def test_each_form_gives_the_same_labels(text, expected):
    assert read_examples("file", text) == (expected, [])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"text": "a", "label": 1}, "does not say what it is of"),
        ({"text": "a", "stance": "favor"}, "or give a target"),
        ({"text": "a", "stance": "deny"}, "needs its root"),
        ({"text": "a", "abuse": 0.7}, "'0.7' is not one of yes, no"),
        ({"text": "a", "abuse": -1}, "'-1' is not one of yes, no"),
        ({"text": "a", "abuse": ""}, "no label"),
        ({"text": " ", "abuse": "no"}, "no text"),
        ({"text": ["a"], "abuse": "no"}, "text is an array"),
        ({"text": "caf\udce9", "abuse": "no"}, "not UTF-8"),
        ({"text": "a", "target": "http://x", "stance": "none"}, "cannot be a target"),
        ([], "an array"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(row, reason):
    found, (letter,) = read_examples(
        "file", f'{{"text": "You fool", "abuse": "y"}}\n{json.dumps(row)}'
    )
    assert (found, letter.record.position) == ([ABUSE], 2)
    assert reason in letter.reason


def test_a_file_of_another_kind_or_over_the_limit_is_refused(monkeypatch):
    with pytest.raises(UserError, match="no table with a `text` column"):
        read_examples("file", "claim,rating\na,false\n")
    monkeypatch.setattr(label_files, "MOST_ROWS", 2)
    with pytest.raises(UserError, match="limit of 2 rows"):
        read_examples("file", "text,abuse\n" + "a,no\n" * 3)
