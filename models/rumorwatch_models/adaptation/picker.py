"""Topics that were refitted on a stream, as they are served."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumorwatch_models.adaptation.shift import term_values
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.topics.lexicon import NO_TOPIC, Lexicon


@dataclass(frozen=True, eq=False)
class TopicPicker:
    words: list[str]
    names: list[str]
    # f_e of TopicDiscourse, (words, hidden); then μ and f_θ as one layer.
    table: Array
    weights: Array
    bias: Array
    signs: Array

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words, [], self.names, [])

    @cached_property
    def _table(self) -> Array:
        return self.table.astype(np.float32)

    def pick(self, texts: Array) -> Array:
        """Texts (posts, 3) of post, parent and root give each post's topic by name."""
        read, places = np.unique(texts, return_inverse=True)
        bags, places = self._lexicon.bags(read), places.reshape(texts.shape)
        paths = bags[places].reshape(len(texts), -1)
        hidden = np.tanh(self._table[bags].sum(1)[places].sum(1) * term_values(paths))
        topics = (hidden @ self.weights + self.bias).argmax(1)
        fits = self.signs[topics[:, None], paths].sum(1) >= 1
        return np.asarray(texts_array([*self.names, NO_TOPIC])[np.where(fits, topics, -1)])
