"""Operators on strings, which are Python objects in arrays."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ge.graph import Array
from ge.onnx_plugin._kernels.common import Attributes, Kernel, choice, require_length, vector

# RE2's classes hold only ASCII, whatever the text is.
_RE2_CLASSES = {
    r"\d": "0-9",
    r"\s": r"\t\n\f\r ",
    r"\w": "0-9A-Za-z_",
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:ascii:]": r"\x00-\x7f",
    "[:blank:]": r"\t ",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\t\n\v\f\r ",
    "[:upper:]": "A-Z",
    "[:word:]": "0-9A-Za-z_",
    "[:xdigit:]": "0-9A-Fa-f",
}
_RE2_ESCAPES = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", r"\z": r"\Z"}
_SET_MEMBER = r"\[:\^?\w+:\]|\\.|[^\]]"


def string_concat(attrs: Attributes) -> Kernel:
    return lambda x, y: np.asarray(x + y, object)


def string_normalizer(attrs: Attributes) -> Kernel:
    actions = {"NONE": str, "LOWER": _by_letter(str.lower), "UPPER": _by_letter(str.upper)}
    change = actions[choice(attrs, "case_change_action", actions)]
    fold = actions["NONE" if attrs["is_case_sensitive"] else "LOWER"]
    stopwords = {fold(word) for word in attrs.get("stopwords", ())}

    def kernel(x: Array) -> Array:
        if not x.ndim or x.shape[:-1] not in ((), (1,)):
            raise ValueError(f"its input must have the shape [C] or [1, C], not {list(x.shape)}")
        words = [change(word) for word in x.flat if fold(word) not in stopwords]
        return np.array(words or [""], object).reshape(*x.shape[:-1], -1)

    return kernel


def _by_letter(change: Callable[[str], str]) -> Callable[[str], str]:
    """Change case as C's `towupper` does: no letter becomes two, or depends on its neighbours."""
    return lambda word: "".join(new if len(new := change(old)) == 1 else old for old in word)


def string_split(attrs: Attributes) -> Kernel:
    delimiter, most = attrs.get("delimiter"), attrs.get("maxsplit", -1)

    def split(text: str) -> list[str]:
        if not (text := text if delimiter else text.strip(" ")):
            return []
        pattern = re.escape(delimiter) if delimiter else " +"
        return re.split(pattern, text, maxsplit=max(most, 0)) if most else [text]

    def kernel(x: Array) -> tuple[Array, Array]:
        rows = [*map(split, x.flat)]
        width = max(map(len, rows), default=0)
        parts = np.array([row + [""] * (width - len(row)) for row in rows], object)
        counts = np.array([*map(len, rows)], np.int64)
        return parts.reshape(*x.shape, width), counts.reshape(x.shape)

    return kernel


def regex_full_match(attrs: Attributes) -> Kernel:
    source = attrs.get("pattern", "")
    try:
        pattern = re.compile(re.sub(rf"\\.|\[\^?\]?(?:{_SET_MEMBER})*\]", _from_re2, source))
    except re.error as error:
        raise NotImplementedError(f"Python's re cannot read {source!r}: {error.msg}") from None
    return lambda x: np.array([bool(pattern.fullmatch(s)) for s in x.flat], bool).reshape(x.shape)


def _from_re2(match: re.Match[str]) -> str:
    """An escape or a set of characters, in Python's syntax."""
    token = match[0]
    if token.lower() in _RE2_CLASSES and token.startswith("\\"):
        return f"[{'^' * token.isupper()}{_RE2_CLASSES[token.lower()]}]"
    if token.startswith("\\"):
        return _RE2_ESCAPES.get(token, token)
    return "[" + re.sub(_SET_MEMBER, _set_member, token[1:])


def _set_member(match: re.Match[str]) -> str:
    token = match[0]
    if token in _RE2_CLASSES:
        return _RE2_CLASSES[token]
    if (positive := token.replace("^", "").lower()) in _RE2_CLASSES:
        inside = re.compile(f"[{_RE2_CLASSES[positive]}]")
        others = (rf"\x{code:02x}" for code in range(128) if not inside.match(chr(code)))
        return "".join(others) + r"\x80-\U0010ffff"
    return re.escape(token) if token in "[&|~" else token


def tf_idf_vectorizer(attrs: Attributes) -> Kernel:
    mode = choice(attrs, "mode", ("TF", "IDF", "TFIDF"))
    shortest, longest = attrs["min_gram_length"], attrs["max_gram_length"]
    if not 1 <= shortest <= longest or attrs["max_skip_count"] < 0:
        raise ValueError("its lengths of n-grams, or its max_skip_count, are out of range")
    pool, starts = attrs.get("pool_strings") or attrs.get("pool_int64s", []), attrs["ngram_counts"]
    grams = [
        tuple(pool[start : start + length])
        for length, (first, end) in enumerate(zip(starts, [*starts[1:], len(pool)], strict=True), 1)
        for start in range(first, end, length)
    ]
    indexes = require_length("ngram_indexes", vector(attrs, "ngram_indexes", np.int64), len(grams))
    weights = require_length("weights", vector(attrs, "weights", np.float32), len(grams), 0)
    if not grams or indexes.min() < 0:
        raise ValueError("it has no n-grams, or a negative index")
    columns, width = dict(zip(grams, indexes.tolist(), strict=True)), indexes.max() + 1
    factors = np.ones(width, np.float32)
    factors[indexes] = weights if weights.size else 1

    def counted(row: list[Any]) -> Array:
        found = [
            columns.get(tuple(row[start : start + length * step : step]), width)
            for length in range(shortest, longest + 1)
            for step in range(1, min(attrs["max_skip_count"], len(row)) + 2 if length > 1 else 2)
            for start in range(len(row) - (length - 1) * step)
        ]
        return np.bincount(np.array(found, np.intp), minlength=width)[:width]

    def kernel(x: Array) -> Array:
        if x.ndim > 2:
            raise ValueError(f"its input must have rank 1 or 2, not {x.ndim}")
        counts = np.array([*map(counted, np.atleast_2d(x).tolist())], np.float32)
        counts = counts.reshape(*x.shape[:-1], width)
        counts = np.minimum(counts, 1) if mode == "IDF" else counts
        return counts if mode == "TF" else counts * factors

    return kernel
