"""A claim and its evidence, or a question and a post, as a pair model's token ids."""

import re
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from rumorwatch_models.targets.names import addressed, question

_CLAIM_TOKENS = 192
_WINDOW_TOKENS = 256
_OVERLAP = 64

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}", "COLON": ":"}
_BRACKET = re.compile(f"-({'|'.join(_BRACKETS)})-")
_STRAY_SPACE = re.compile(r" (?=[,.;:!?)\]](?: |$)|'s\b|n't\b)|(?<=[(\[]) ")


def untokenize(text: str) -> str:
    """Undoes Treebank tokenisation, so that a sentence reads the same however it was saved."""
    text = _BRACKET.sub(lambda match: _BRACKETS[match[1]], " ".join(text.split()))
    return _STRAY_SPACE.sub("", text)


class PairTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._start, self._separator = self._tokenizer.encode("").ids

    def __call__(self, claims: Sequence[str], evidence: Sequence[str]) -> list[list[list[int]]]:
        """For each pair, one input for each overlapping window of its evidence."""
        start, separator = self._start, self._separator
        return [
            [
                [
                    start,
                    *text[at : at + _WINDOW_TOKENS],
                    separator,
                    *claim[:_CLAIM_TOKENS],
                    separator,
                ]
                for at in range(0, max(1, len(text) - _OVERLAP), _WINDOW_TOKENS - _OVERLAP)
            ]
            for claim, text in zip(self._ids(claims), self._ids(evidence), strict=True)
        ]

    def toward(self, pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
        """One input for each post and target."""
        questions = [question(target) for _, target in pairs]
        return [windows[0] for windows in self(questions, [addressed(*pair) for pair in pairs])]

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        plain = list(map(untokenize, texts))
        return [text.ids for text in self._tokenizer.encode_batch_fast(plain, False, False)]
