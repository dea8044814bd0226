"""Model-written and model-labelled examples of what the public sets lack.

Each file holds named lists of patterns. In a pattern, `[a|b]` is a choice, and `{name}` is any
pattern of that list or any text that the caller gives under that name.
"""

import random
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_NAME = re.compile(r"\{(\w+)\}")


class Patterns:
    def __init__(self, file: str, **given: Sequence[str]) -> None:
        self._lists: dict[str, list[str]] = tomllib.loads(
            (Path(__file__).parent / f"{file}.toml").read_text(encoding="utf-8")
        )
        self._given = given
        self._chance = random.Random(file)

    def write(self, name: str, count: int) -> list[str]:
        return [" ".join(self._fill(name).split()) for _ in range(count)]

    def _fill(self, name: str) -> str:
        choose = self._chance.choice
        if name in self._given:
            return choose(self._given[name])
        pattern, found = choose(self._lists[name]), 1
        while found:  # Innermost choices first.
            pattern, found = _CHOICE.subn(lambda match: choose(match[1].split("|")), pattern)
        return _NAME.sub(lambda match: self._fill(match[1]), pattern)
