"""A post without its mere swearing. What the abuse head still finds in it is aimed at someone."""

import re

from rumorwatch_models.text import clean

_FUCK = r"f+[u*]+[c*]*k"
_SHIT = r"sh[i*]+t+"
_FLAGS = re.IGNORECASE | re.VERBOSE

# Each swear word or phrase, and what someone who does not swear would say. Earlier ones win.
_OATHS = {
    rf"the\s+(?:actual\s+)?(?:{_FUCK}|hell)|as\s+(?:{_FUCK}|hell|{_SHIT})|af": "",
    rf"(?:mother)?{_FUCK}in[g']?|fkn|fking|effing|frea?kin[g']?|frickin[g']?|bloody": "",
    r"(?:god\s?)?damn(?:ed)?": "",
    rf"{_FUCK}(?:ed|s)?\s+up|{_FUCK}ed|screwed(?:\s+up)?": "ruined",
    rf"(?:holy|oh|ah|aw)\s+(?:{_SHIT}|{_FUCK}|crap|hell)|(?:god\s?)?dam[mn]it|wtf|omfg|ffs": "wow",
    rf"for\s+{_FUCK}'?s?\s+sake|fml": "oh no",
    rf"give\s+(?:a|two)\s+(?:{_FUCK}|{_SHIT}|crap)s?": "care",
    rf"{_FUCK}\s+(?:this|it|that|me|my)": "enough of this",
    rf"{_FUCK}(?!er|wit|face|head|tard|boy)\w*|hell|bugger": "oh",
    rf"(?:bull|horse)(?:{_SHIT}|crap)|bollocks|bs": "nonsense",
    rf"{_SHIT}(?:y|ier|iest|e)|crappy|suck(?:s|ed)?\s+(?:ass|balls)|sucks|sucked": "bad",
    rf"{_SHIT}(?:\s?show|storm)|cluster{_FUCK}|(?:pieces?|loads?)\s+of\s+(?:{_SHIT}|crap)": "mess",
    rf"{_SHIT}(?:s|load|ton)?|crap": "stuff",
    r"piss(?:ed|es|ing)(?:\s+me)?(?:\s+off)?": "upset",
    r"(?:bad|kick)[\s-]?ass|lmf?ao": "great",
    r"ass|arse": "neck",
}
# These are mere swearing only when said of oneself or of a thing.
_NAMES = {
    rf"""(?:son\s+of\s+a\s+)?bitch|cunt|(?:mother)?{_FUCK}er|(?:ass|arse)hole|bastard|dick(?:head)?
         |prick|twat|wanker|pussy|idiot|moron|dumbass|loser""": "pain",
    r"stupid|dumb|idiotic": "odd",
}
_CURSE = rf"""
      (?:{_FUCK}|screw|damn)\s+(?:you|u|ya|y'?all|(?:yo)?ur(?:self|selves)?|him|his|her|them|'?em
                                 |all|those|these|the\s+\w+s)\b
    | (?:{_FUCK}|screw|damn)\s+(?:(?!\w+days?\b|yeah|yes\b)(?-i:@|[A-Z][a-z]))
    | (?:{_FUCK}|piss)\s+off | eat\s+{_SHIT} | get\s+{_FUCK}ed
    | (?:pieces?|sacks?|full)\s+of\s+(?:{_SHIT}|crap)
    | (?:you|u|(?:you'?re|you\s+are|s?he's|s?he\s+is)(?:\s+an?(?:\s+\w+)?)?)\s+
      (?:{_SHIT}|ass|arse|{_FUCK})(?=\s*(?:[.,!?]|$))
    | (?:dumb|stupid|fat|ugly|your|kiss\s+my)\s+(?:ass|arse|{_FUCK}s?)"""
_OTHERS = re.compile(
    r"""@ | (?<=[\w,]\s)(?-i:[A-Z][a-z]) | \b(?:you\w*|u|ur|ya|y'?all|s?he|him|his|her|they|them
          |their|people|person|guy|dude|man|woman|men|women|girl|boy|lady|wife|husband|ex|boss
          |neighbou?r|teacher|cop|who|shut|off)\b
          | (?:,|\bthis|\bthat|\bthese|\bthose)\s+(?:(?!an?\b|is\b|was\b)\w+\s+){0,3}
            (?:bitch|cunt|idiot|moron|asshole|bastard|prick|twat|loser|dumbass|fucker)s?\b(?!\s+of)""",
    _FLAGS,
)
_SELF_OR_THING = re.compile(r"\b(?:i|im|my|me|it|its|this|that|life|today|weather)\b", _FLAGS)


class _Speech:
    def __init__(self, milder: dict[str, str], kept: str = "(?!)") -> None:
        words = "|".join(f"({pattern})" for pattern in milder)
        self._pattern = re.compile(rf"\b(?:(?:{kept})|(?:{words})(?!\w))", _FLAGS)
        self._milder = list(milder.values())

    def soften(self, text: str) -> str:
        return self._pattern.sub(
            lambda found: self._milder[found.lastindex - 1] if found.lastindex else found[0], text
        )


_OF_OTHERS, _OF_NO_ONE = _Speech(_OATHS, _CURSE), _Speech(_NAMES | _OATHS)


def without_swearing(text: str) -> str:
    """The same text if it has none."""
    read = clean(text).replace("’", "'")
    of_no_one = _SELF_OR_THING.search(read) and not _OTHERS.search(read)
    milder = (_OF_NO_ONE if of_no_one else _OF_OTHERS).soften(read)
    return text if milder == read else milder
