"""CEL expressions over a subject's facts, and sentences with facts in them."""

import difflib
import re
from collections.abc import Mapping
from functools import cache

from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings

from rumorwatch.alerts.subjects import AUTHORED, FACTS, Fact, Subject

_TYPES = {str: cel.Type.STRING, int: cel.Type.INT, float: cel.Type.DOUBLE, bool: cel.Type.BOOL}
_FAULT = re.compile(r"<input>:(-?\d+):-?\d+: (.*)")
_PATTERN = re.compile(r"""matches\(\s*([rR]?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'))\s*\)""")
_FIELD = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")


class ExpressionError(Exception):
    def __init__(self, problem: str, line: int = 1) -> None:
        super().__init__(problem)
        # Within the expression.
        self.line = line


def _names(subject: Subject) -> dict[str, type]:
    return {f"{subject}.{name}": kind for name, kind in FACTS[subject].items()}


@cache
def _environment(subject: Subject) -> cel.Env:
    variables = {name: _TYPES[kind] for name, kind in _names(subject).items()}
    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath()]
    return cel.NewEnv(variables=variables, extensions=extensions)


def _unknown(subject: Subject, name: str) -> str:
    close = difflib.get_close_matches(name, _names(subject), 1, 0.75)
    hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(_names(subject))}."
    return f"a rule on a {subject} has no {name!r}. {hint}"


def _explained(subject: Subject, error: RuntimeError) -> ExpressionError:
    if not (found := _FAULT.search(str(error))):
        return ExpressionError(str(error).splitlines()[0])
    problem = found[2].removesuffix(" [INVALID_ARGUMENT]")
    if name := re.match(r"undeclared reference to '(.*?)'", problem):
        problem = _unknown(subject, name[1])
    elif "int" in problem and "double" in problem:
        problem += ". Counts and fractions do not mix: write 1.0 for 1, or double(claim.posts)."
    elif problem.startswith("Syntax"):
        problem += ". Conditions are joined by && and ||, and compared by ==."
    return ExpressionError(problem, max(1, int(found[1])))


class Expression:
    def __init__(self, subject: Subject, source: str, gives: type) -> None:
        self.source, environment = source, _environment(subject)
        try:
            self._compiled = environment.compile(source)
        except RuntimeError as error:
            raise _explained(subject, error) from None
        if self._compiled.return_type() != _TYPES[gives]:
            wanted = "true or false" if gives is bool else "a fraction, such as 0.5"
            raise ExpressionError(f"it must give {wanted}.")
        # CEL would find a bad regular expression only when a post reaches it.
        for literal in _PATTERN.findall(source):
            tried = environment.compile(f"''.matches({literal})").eval(data={})
            if tried.type() == cel.Type.ERROR:
                raise ExpressionError(f"{tried.value()}".removeprefix("INVALID_ARGUMENT: "))

    def __call__(self, facts: Mapping[str, Fact]) -> bool | float:
        try:
            value = self._compiled.eval(data=facts).value()
        except RuntimeError as error:  # Too many steps, as nested loops over a long post take.
            value = error
        if not isinstance(value, bool | float):
            raise ExpressionError(f"{value}".removeprefix("INVALID_ARGUMENT: "))
        return value


class Sentence:
    """{claim.posts} is a fact, {claim.rumor:%} a percentage, {claim.posts:post/posts} a count."""

    def __init__(self, subject: Subject, source: str) -> None:
        self._source, names = " ".join(source.split()), _names(subject)
        for name, form in _FIELD.findall(source):
            if name not in names:
                raise ExpressionError(_unknown(subject, name))
            if name.partition(".")[2] in AUTHORED:
                raise ExpressionError(f"{name} cannot be shown: messages hold no post's words.")
            if form and names[name] is not (float if form == "%" else int if "/" in form else None):
                raise ExpressionError(f"{name}:{form}: % is for a fraction, and one/many a count.")

    @classmethod
    def of_condition(cls, subject: Subject, rule: str, condition: str) -> "Sentence":
        """For a rule that has none: the numbers that it asks about."""
        numbers = (name for name, kind in FACTS[subject].items() if kind in (int, float))
        used = [name for name in numbers if re.search(rf"\b{subject}\.{name}\b", condition)]
        shown = ", ".join(f"{name} {{{subject}.{name}}}" for name in used)
        return cls(subject, f"The {subject} matches the rule {rule}{shown and ', with '}{shown}.")

    def __call__(self, facts: Mapping[str, Fact]) -> str:
        return _FIELD.sub(lambda field: _written(facts[field[1]], field[2]), self._source)


def _written(value: Fact, form: str | None) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if form == "%":
        return f"{value:.0%}"
    if form:
        one, _, many = form.partition("/")
        return f"{value:,} {one if value == 1 else many}"
    return f"{round(value, 2 if value < 1 else 1):,}"
