"""Posts as the encoder's token ids."""

from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer

from rumorwatch_models.text import clean

MAX_TOKENS = 128


class PostTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        # A post that spells out "[SEP]" is text, not structure.
        self._tokenizer.encode_special_tokens = True

    def __call__(self, texts: Iterable[str]) -> list[list[int]]:
        return [post.ids for post in self._tokenizer.encode_batch_fast(list(map(clean, texts)))]
