"""The texts that are kept for testing. Sets overlap, so leaving out their files is not enough."""

from functools import cache

from rumorwatch_models.corpora import TEST_EVENTS, DataFolder
from rumorwatch_models.sets.labelled import text_key, unmarked
from rumorwatch_models.text import clean

_SETS = (
    *("rumoureval2019", "semeval2016-stance", "vast", "pstance", "mt-csd", "mastodon-acts"),
    *("tweeteval-offensive", "tweeteval-hate", "hatecheck", "liar", "claimbuster"),
    *("checkthat2020-worthiness", "checkthat2020-matching"),
)
# Anyone may write "thank you".
_SHORTEST = 20


def _key(text: str) -> str:
    return text_key(clean(unmarked(text)).replace("http", ""))


@cache
def _keys(data: DataFolder) -> frozenset[str]:
    rows = data.rows(*(f"{name}/test" for name in _SETS), *(f"pheme/{e}" for e in TEST_EVENTS))
    return frozenset(key for row in rows if len(key := _key(row["text"])) >= _SHORTEST)


def untested(data: DataFolder, text: str) -> bool:
    return _key(text) not in _keys(data)
