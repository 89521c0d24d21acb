"""Plain BM25F (Robertson, Zaragoza and Taylor, 2004): the baseline that search has to beat.

It reads the same fields as the command, with the same weights. It splits identifiers and drops
the `s` of a plural, and knows nothing else of English or of HTTP.
"""

import math
import re
from collections import Counter, defaultdict

WEIGHTS = {"name": 2, "summary": 3, "path": 2, "tags": 1, "description": 0.5, "parameters": 0.6}
K1 = 1.2
B = 0.75
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def words(text: str) -> list[str]:
    lower = (word.lower() for word in WORD.findall(text))
    return [re.sub(r"(?<=[^s])s$", "", re.sub(r"ies$", "y", word)) for word in lower]


class Index:
    def __init__(self, operations: list[dict[str, str]]) -> None:
        """Each operation has a text for each of the `WEIGHTS`."""
        self._size = len(operations)
        self._counts: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for field, weight in WEIGHTS.items():
            texts = [words(operation[field]) for operation in operations]
            average = sum(map(len, texts)) / len(texts)
            for position, text in enumerate(texts):
                for word, uses in Counter(text).items():
                    count = weight * uses / (1 - B + B * len(text) / average)
                    self._counts[word][position] = self._counts[word].get(position, 0) + count

    def search(self, query: str) -> list[int]:
        """The positions of the operations that share a word with the query, best first."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word in dict.fromkeys(words(query)):
            counts = self._counts[word]
            rarity = math.log(1 + (self._size - len(counts) + 0.5) / (len(counts) + 0.5))
            for position, count in counts.items():
                scores[position] += rarity * count / (K1 + count)
        return sorted(scores, key=lambda position: (-scores[position], position))
