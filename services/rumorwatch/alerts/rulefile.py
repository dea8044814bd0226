"""Reading a rules file, which adds to the default rules and may change them."""

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, get_args

from rumorwatch.alerts.expressions import Expression, ExpressionError, Sentence
from rumorwatch.alerts.rules import Mode, Rule, Rules
from rumorwatch.alerts.subjects import FACTS
from rumorwatch.errors import UserError

DEFAULTS = Path(__file__).with_name("defaults.toml").read_text("utf-8")

_MOST_BYTES = 200_000
_KEYS = ("kind", "on", "when", "score", "says", "mode")
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_DEFAULT = tomllib.loads(DEFAULTS)


class _Fault(Exception):
    def __init__(self, keys: Sequence[str], problem: str, line: int = 1) -> None:
        super().__init__(problem)
        self.keys, self.line = keys, line


def _rule(name: str, own: dict[str, Any], kinds: Sequence[str]) -> Rule:
    @contextmanager
    def reading(key: str) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            keys = ("rules", name, key) if key in own else ("rules", name)
            raise _Fault(keys, f"{key}: {error}", error.line if key in own else 1) from None

    def choose(key: str, among: Sequence[str]) -> Any:
        if given[key] not in among:
            raise _Fault(("rules", name, key), f"{key} must be one of {', '.join(among)}.")
        return given[key]

    given = {"mode": "live"} | _DEFAULT["rules"].get(name, {}) | own
    if type(given.get("score")) in (int, float):
        given["score"] = f"{given['score']:f}"
    for key, value in given.items():
        if key not in _KEYS:
            raise _Fault(("rules", name, key), f"a rule has no {key!r}, only {', '.join(_KEYS)}.")
        if not isinstance(value, str):
            raise _Fault(("rules", name, key), f"{key} must be in quotes.")
    if missing := [key for key in _KEYS[:3] if key not in given]:
        raise _Fault(("rules", name), f"the rule {name} needs {' and '.join(missing)}.")
    if given["kind"] not in kinds:
        problem = f"the kinds are {', '.join(kinds)}. Give a new one a line under [budgets]."
        raise _Fault(("rules", name, "kind"), problem)
    subject, mode = choose("on", list(FACTS)), choose("mode", get_args(Mode))
    with reading("when"):
        when = Expression(subject, given["when"], bool)
    with reading("score"):
        usual = "claim.risk" if subject == "claim" else "0.35"
        score = Expression(subject, given.get("score", usual), float)
    with reading("says"):
        says = Sentence(subject, given["says"]) if given.get("says") else None
    says = says or Sentence.of_condition(subject, name, when.source)
    return Rule(name, given["kind"], subject, when, score, says, mode, is_default=not own)


def _section(values: dict[str, Any], key: str, fits: Callable[[Any], bool], form: str) -> Any:
    if not isinstance(section := values.get(key, {}), dict):
        raise _Fault((key,), f"write {form}.")
    for name, value in section.items():
        if not _NAME.fullmatch(name):
            raise _Fault((key, name), "a name has up to 40 small letters, digits, - and _.")
        if not fits(value):
            raise _Fault((key, name), f"write {form}.")
    return section


def _rules(values: dict[str, Any]) -> Rules:
    for key in values:
        if key not in _DEFAULT:
            raise _Fault((key,), f"the file has [budgets] and [rules.NAME], and no {key!r}.")
    budgets = _DEFAULT["budgets"] | _section(
        values, "budgets", lambda n: type(n) is int and n > 0, "each budget as rumor = 200"
    )
    own = _section(values, "rules", lambda r: isinstance(r, dict), "each rule under [rules.NAME]")
    names = dict.fromkeys([*_DEFAULT["rules"], *own])
    return Rules({name: _rule(name, own.get(name, {}), list(budgets)) for name in names}, budgets)


def _line_of(text: str, fault: _Fault) -> int:
    """TOML keeps no positions, so this looks for the shortest start of the file with the key."""
    lines, start = text.split("\n"), 0
    for end in range(1, len(lines) + 1):
        with suppress(tomllib.TOMLDecodeError):
            found: Any = tomllib.loads("\n".join([*lines[:end], ""]))
            for key in fault.keys:
                found = found.get(key) if isinstance(found, dict) else None
            if found is not None:
                # A line break straight after the opening quotes is not part of the value.
                opens = end - start > 1 and lines[start].rstrip().endswith(('"""', "'''"))
                return min(end, start + opens + fault.line)
            start = end
    return 1


def parse_rules(content: bytes, name: str = "the rules") -> Rules:
    if len(content) > _MOST_BYTES:
        raise UserError(f"{name} is over the limit of {_MOST_BYTES:,} bytes.")
    try:
        text = content.decode("utf-8-sig")
        return _rules(tomllib.loads(text))
    except UnicodeDecodeError as error:
        line, problem = content.count(b"\n", 0, error.start) + 1, "not UTF-8; save it as UTF-8."
    except RecursionError:
        raise UserError(f"{name} is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = int(place[1]) if place else len(text.splitlines())
        problem = f"not valid TOML: {str(error).partition(' (at ')[0]}."
    except _Fault as fault:
        line, problem = _line_of(text, fault), str(fault)
    raise UserError(f"{name}, line {line}: {problem}")


def read_bytes(path: Path) -> bytes:
    """No more than is needed to refuse a file that is too large."""
    with path.open("rb") as file:
        return file.read(_MOST_BYTES + 1)
