"""Keras 2's Tokenizer, and its functions on words."""

import collections
import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import ArgumentError, DTypeError, StateError
from layerkit.core.pickling import pickled_as
from layerkit.core.validation import one_of, whole_number
from layerkit.ops.strings.string_tensor import StringTensor

_PUNCTUATION = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_OPTIONS = ("num_words", "filters", "lower", "split", "char_level", "oov_token", "document_count")
_TABLES = ("word_counts", "word_docs", "index_docs", "index_word", "word_index")

Analyzer = Callable[[str], list[str]]


def _as_str(text: Any) -> str:
    text = text.numpy() if isinstance(text, StringTensor) else text
    if not isinstance(text, str | bytes):
        raise DTypeError(
            f"expected a text, got the {type(text).__name__} {text!r:.40}. If it stands for a "
            'missing value, fill it first, as with series.fillna("").'
        )
    try:
        return text if isinstance(text, str) else text.decode()
    except UnicodeDecodeError as error:
        raise ArgumentError(f"a text is not UTF-8 ({error}): decode it first") from None


def text_to_word_sequence(
    input_text: str, filters: str = _PUNCTUATION, lower: bool = True, split: str = " "
) -> list[str]:
    """The words of `input_text`, which end at `split` or any of `filters`. `lower` folds case."""
    text = _as_str(input_text)
    gaps = dict.fromkeys(map(ord, filters), split)
    return list(filter(None, (text.lower() if lower else text).translate(gaps).split(split)))


def _md5(word: str) -> int:
    return int.from_bytes(hashlib.md5(word.encode(), usedforsecurity=False).digest(), "big")


def hashing_trick(
    text: str,
    n: int,
    hash_function: Callable[[str], int] | str | None = None,
    filters: str = _PUNCTUATION,
    lower: bool = True,
    split: str = " ",
    analyzer: Analyzer | None = None,
) -> list[int]:
    """A number from 1 to `n` - 1 for each word of `text`. Different words may share one.

    Args:
        hash_function: A function of a word, or "md5". That is the default, since unlike Python's
            `hash` it gives the same numbers in the process that later loads the model.
        filters, lower, split: As in `text_to_word_sequence`.
        analyzer: A function that gives a text's words, in place of that one.
    """
    if not callable(hash_function):
        one_of("hash_function", hash_function, (None, "md5"))
        hash_function = _md5
    buckets = whole_number("n", n, least=2) - 1
    words = analyzer(text) if analyzer else text_to_word_sequence(text, filters, lower, split)
    return [1 + hash_function(word) % buckets for word in words]


def one_hot(
    input_text: str,
    n: int,
    filters: str = _PUNCTUATION,
    lower: bool = True,
    split: str = " ",
    analyzer: Analyzer | None = None,
) -> list[int]:
    """`hashing_trick(input_text, n)`, with its `filters`, `lower`, `split` and `analyzer`."""
    return hashing_trick(input_text, n, None, filters, lower, split, analyzer)


class Tokenizer:
    """Numbers words from 1, the most frequent first, and turns texts into lists of those numbers.

    A text is a string, or a list of its words.

    Args:
        num_words: Only numbers below this are given out.
        filters, lower, split: As in `text_to_word_sequence`.
        char_level: Whether each character is a word.
        oov_token: If it is given, it has the number 1 and stands for any other word. Otherwise
            those are dropped.
        analyzer: A function that gives a text's words.
        document_count: How many texts have been seen.
        nb_words: Keras 1's name for `num_words`.

    Attributes:
        word_index, index_word: The number of each word, and the reverse.
        word_counts: How often each word has been seen.
        word_docs, index_docs: In how many texts, by word and by number.
    """

    analyzer: Analyzer | None = None  # which the pickles of older versions of Keras lack
    oov_token: str | None = None

    def __init__(
        self,
        num_words: int | None = None,
        filters: str = _PUNCTUATION,
        lower: bool = True,
        split: str = " ",
        char_level: bool = False,
        oov_token: str | None = None,
        analyzer: Analyzer | None = None,
        *,
        document_count: int = 0,
        nb_words: int | None = None,
    ) -> None:
        self.num_words = nb_words if num_words is None else num_words
        self.filters, self.lower, self.split, self.char_level = filters, lower, split, char_level
        self.oov_token, self.analyzer, self.document_count = oov_token, analyzer, document_count
        self.word_counts: dict[str, int] = collections.OrderedDict()
        self.word_docs: dict[str, int] = collections.defaultdict(int)
        self.index_docs: dict[int, int] = collections.defaultdict(int)
        self.word_index: dict[str, int] = {}
        self.index_word: dict[int, str] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return (*pickled_as(type(self)), vars(self))

    def fit_on_texts(self, texts: Iterable[Any]) -> None:
        """Counts the words of more `texts`, and numbers all the words anew."""
        counts, documents = collections.Counter[str](), collections.Counter[str]()
        seen = 0
        for words in (_words(self, text) for text in texts):  # a bad one then changes nothing
            counts.update(words)
            documents.update(dict.fromkeys(words, 1))
            seen += 1
        self.document_count += seen
        for table, more in ((self.word_counts, counts), (self.word_docs, documents)):
            table.update({word: table.get(word, 0) + count for word, count in more.items()})
        ranked = sorted(self.word_counts, key=self.word_counts.__getitem__, reverse=True)
        first = [] if self.oov_token is None else [self.oov_token]
        self.index_word = dict(enumerate(dict.fromkeys(first + ranked), 1))
        self.word_index = {word: number for number, word in self.index_word.items()}
        self.index_docs.update({self.word_index[word]: n for word, n in self.word_docs.items()})

    def fit_on_sequences(self, sequences: Iterable[Sequence[int]]) -> None:
        """Counts in how many `sequences` each number is, for the mode "tfidf"."""
        for sequence in sequences:
            self.document_count += 1
            for number in set(map(int, sequence)):
                self.index_docs[number] = self.index_docs.get(number, 0) + 1

    def texts_to_sequences(self, texts: Iterable[Any]) -> list[list[int]]:
        """The numbers of the words of each of the `texts`."""
        return list(self.texts_to_sequences_generator(texts))

    def texts_to_sequences_generator(self, texts: Iterable[Any]) -> Iterator[list[int]]:
        """The same, for `texts` one at a time."""
        if not self.word_index and not self.document_count:
            raise StateError("this Tokenizer knows no words yet: call fit_on_texts first")
        limit, unknown = self.num_words or math.inf, self.word_index.get(self.oov_token)  # type: ignore[arg-type]
        for text in texts:
            numbers = map(self.word_index.get, _words(self, text))
            kept = (unknown if number is None or number >= limit else number for number in numbers)
            yield [number for number in kept if number is not None]

    def sequences_to_texts(self, sequences: Iterable[Sequence[int]]) -> list[str]:
        """The words of each of the `sequences`, with spaces between them."""
        return list(self.sequences_to_texts_generator(sequences))

    def sequences_to_texts_generator(self, sequences: Iterable[Sequence[int]]) -> Iterator[str]:
        """The same, for `sequences` one at a time."""
        limit, unknown = self.num_words or math.inf, self.oov_token
        for sequence in sequences:
            numbers = map(int, sequence)
            words = (self.index_word.get(n, unknown) if n < limit else unknown for n in numbers)
            yield " ".join(word for word in words if word is not None)

    def texts_to_matrix(self, texts: Iterable[Any], mode: str = "binary") -> NDArray[Any]:
        """`sequences_to_matrix` of the `texts`, in that `mode`."""
        return self.sequences_to_matrix(self.texts_to_sequences(texts), mode)

    def sequences_to_matrix(
        self, sequences: Sequence[Sequence[int]], mode: str = "binary"
    ) -> NDArray[Any]:
        """A float64 array (sequences, words) that says what each of the `sequences` has.

        Args:
            mode: "binary" for 1, "count", "freq" for the count over the length, or "tfidf" for
                (1 + log(count)) * log(1 + texts / (1 + texts with the word)).
        """
        one_of("mode", mode, ("binary", "count", "freq", "tfidf"))
        if not (self.num_words or self.word_index) or (mode == "tfidf" and not self.document_count):
            raise StateError(f"for a {mode} matrix, fit this Tokenizer first")
        matrix = np.zeros((len(sequences), self.num_words or len(self.word_index) + 1))
        for row, sequence in zip(matrix, sequences):
            for number, count in collections.Counter(map(int, sequence)).items():
                if 0 <= number < len(row):
                    row[number] = _entry(self, mode, number, count, len(sequence))
        return matrix

    def get_config(self) -> dict[str, Any]:
        """The options, and each table as JSON. An `analyzer` is left out."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        return options | {name: json.dumps(getattr(self, name)) for name in _TABLES}

    def to_json(self, **kwargs: Any) -> str:
        """Text for `tokenizer_from_json`, here or in Keras. `kwargs` go to `json.dumps`."""
        if self.analyzer is not None:
            raise StateError("JSON cannot hold this Tokenizer's analyzer: use pickle")
        entry = {"class_name": type(self).__name__, "config": self.get_config()}
        return json.dumps(entry, **kwargs)


def _words(tokenizer: Tokenizer, text: Any) -> Sequence[str]:
    if isinstance(text, list | tuple | np.ndarray):
        return [_as_str(word).lower() for word in text] if tokenizer.lower else list(text)
    if tokenizer.char_level:
        return _as_str(text).lower() if tokenizer.lower else _as_str(text)
    if tokenizer.analyzer is not None:
        return tokenizer.analyzer(text)
    return text_to_word_sequence(text, tokenizer.filters, tokenizer.lower, tokenizer.split)


def _entry(tokenizer: Tokenizer, mode: str, number: int, count: int, length: int) -> float:
    if mode != "tfidf":
        return {"binary": 1, "count": count, "freq": count / length}[mode]
    rarity = tokenizer.document_count / (1 + tokenizer.index_docs.get(number, 0))
    return (1 + math.log(count)) * math.log(1 + rarity)


def tokenizer_from_json(json_string: str) -> Tokenizer:
    """The Tokenizer whose `to_json` gave `json_string`, here or in Keras."""
    try:
        config = json.loads(json_string)["config"]
        tables = {name: json.loads(config.pop(name)) for name in _TABLES}
        tokenizer = Tokenizer(**config)
        for name, table in tables.items():
            keys = map(int, table) if name.startswith("index") else table
            getattr(tokenizer, name).update(zip(keys, table.values()))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ArgumentError(
            f"expected the text that Tokenizer.to_json gives ({error!r}), got {json_string!r:.60}"
        ) from None
    return tokenizer
