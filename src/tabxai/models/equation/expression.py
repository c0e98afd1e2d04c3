"""The arithmetic of an equation: from text to a tree, and back. The text is never executed."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from tabxai.core.digits import significant
from tabxai.core.errors import InputError, unknown

NUMBER, TEXT, NAME, MISSING = "number", "text", "name", "missing"

# Each with the number of values that it takes. None stands for two or more.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "log": (np.log, 1),
    "ln": (np.log, 1),
    "log2": (np.log2, 1),
    "log10": (np.log10, 1),
    "exp": (np.exp, 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "logit": (logit, 1),
    "expit": (expit, 1),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "clip": (np.clip, 3),
}
COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

_SPELLINGS = {"^": "**", "−": "-", "–": "-", "×": "*", "≤": "<=", "≥": ">=", "&": "and", "|": "or"}
_PLAIN_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<text>"(?:[^"\\\n]|\\.)*"|'[^'\n]*')
    |(?P<sign>(?:and|or)(?![\w.])|\*\*|[=!<>]=|[-+*/<>(),^−–×≤≥&|])
    |(?P<name>{_PLAIN_NAME}|`(?:[^`]|``)+`))""",
    re.VERBOSE,
)
_BINDING = {"or": 0, "and": 1, **dict.fromkeys(COMPARISONS, 2), "+": 3, "*": 4, "/": 4, "-": 5, "**": 6}
_TIGHTEST = 7
_MOST_DEPTH = 40
_ALLOWED = (
    "Write only numbers, columns, + - * / **, comparisons such as == and functions such as log(). "
    "Put a level in quotes, and a name with spaces or signs in `backticks`."
)


class Node(NamedTuple):
    """`op` is a sign, a function, or the kind of a leaf. "+" takes any number of values, and "-" negates one."""

    op: str
    args: tuple[Any, ...]


def call(op: str, *args: Node | float) -> Node:
    return Node(op, tuple(arg if isinstance(arg, Node) else Node(NUMBER, (float(arg),)) for arg in args))


def named(name: str) -> Node:
    return Node(NAME, (name,))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        if isinstance(arg, Node):
            yield from walk(arg)


def parse(text: str) -> Node:
    return _Parser(text).whole()


def written(node: Node, binding: int = 0, signs: Mapping[str, str] | None = None) -> str:
    """Text that `parse` reads back, unless it has other `signs`. It is bracketed if it binds less tightly than `binding`."""
    (op, args), signs = node, signs or {}
    precedence, minus, inner = _BINDING.get(op, _TIGHTEST), signs.get("-", "-"), partial(written, signs=signs)
    if op == NUMBER:
        text, precedence = (
            significant(args[0], 12).replace("-", minus),
            _BINDING["-"] if args[0] < 0 else precedence,
        )
    elif op == TEXT:
        text = json.dumps(args[0], ensure_ascii=False)
    elif op == NAME:
        is_plain = re.fullmatch(_PLAIN_NAME, args[0]) and args[0] not in _BINDING
        text = args[0] if is_plain else f"`{args[0].replace('`', '``')}`"
    elif op == "-":
        text = minus + inner(args[0], precedence + 1)
    elif op == "+":
        rest = (inner(arg, precedence + 1) for arg in args[1:])
        signed = (f"{minus} {part[1:]}" if part.startswith(minus) else f"+ {part}" for part in rest)
        text = " ".join([inner(args[0], precedence + 1), *signed])
    elif op in _BINDING:
        left, sign = inner(args[0], precedence if op in ("*", "/") else precedence + 1), signs.get(op, op)
        text = (sign if op == "**" else f" {sign} ").join([left, inner(args[1], precedence + 1)])
    else:
        text = f"{op}({', '.join(map(inner, args))})"
    return f"({text})" if precedence < binding else text


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Parser:
    """Recursive descent, with a method for each level of binding."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._depth = text.rstrip(), 0, 0
        self._tokens: list[_Token] = []
        end = 0
        while end < len(self._text):
            if (match := _TOKEN.match(self._text, end)) is None:
                raise self._error(end)
            kind, end = str(match.lastgroup), match.end()
            self._tokens.append(_Token(kind, _SPELLINGS.get(match[kind], match[kind]), match.start(kind)))
        self._tokens.append(_Token("end", "", end))

    def whole(self) -> Node:
        node = self._either()
        if self._tokens[self._at].kind != "end":
            raise self._error(self._tokens[self._at].start)
        return node

    def _error(self, start: int) -> InputError:
        if rest := " ".join(self._text[start:].split()):
            return InputError(f"It cannot be read from {rest[:30]!r} on. {_ALLOWED}")
        return InputError("It ends too early. Check its brackets and its last term.")

    def _take(self, *signs: str) -> str:
        token = self._tokens[self._at]
        if token.kind != "sign" or token.text not in signs:
            return ""
        self._at += 1
        return token.text

    def _chain(self, operand: Callable[[], Node], *signs: str) -> Node:
        node, depth = operand(), self._depth
        while sign := self._take(*signs):
            self._deeper()
            node = call(sign, node, operand())
        self._depth = depth
        return node

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise InputError(f"It is nested more than {_MOST_DEPTH} deep. Move parts to [definitions].")

    def _either(self) -> Node:
        return self._chain(lambda: self._chain(self._comparison, "and"), "or")

    def _comparison(self) -> Node:
        node = left = self._sum()
        if sign := self._take(*COMPARISONS):
            node = call(sign, left, left := self._sum())
        if sign := self._take(*COMPARISONS):  # as in 20 < size <= 50
            node = call("and", node, call(sign, left, self._sum()))
        return node

    def _sum(self) -> Node:
        terms = [self._chain(self._signed, "*", "/")]
        while sign := self._take("+", "-"):
            term = self._chain(self._signed, "*", "/")
            terms.append(call("-", term) if sign == "-" else term)
        return call("+", *terms) if terms[1:] else terms[0]

    def _signed(self) -> Node:
        self._deeper()
        if sign := self._take("+", "-"):
            node = call("-", self._signed()) if sign == "-" else self._signed()
        else:
            node = self._value()
            node = call("**", node, self._signed()) if self._take("**") else node
        self._depth -= 1
        return node

    def _value(self) -> Node:
        if self._take("("):
            return self._closed(self._either())
        kind, text, start = self._tokens[self._at]
        if kind not in (NUMBER, TEXT, NAME):
            raise self._error(start)
        self._at += 1
        if kind == NUMBER:
            return Node(NUMBER, (float(text),))
        if kind == TEXT:
            try:
                return Node(TEXT, (json.loads(text) if text.startswith('"') else text[1:-1],))
            except ValueError:
                raise self._error(start) from None
        if self._take("("):
            return self._call(text)
        return named(text[1:-1].replace("``", "`") if text.startswith("`") else text)

    def _call(self, function: str) -> Node:
        if function not in (*FUNCTIONS, MISSING):
            raise unknown("function", function, (*FUNCTIONS, MISSING))
        args = [self._either()]
        while self._take(","):
            args.append(self._either())
        node, count = (
            self._closed(call(function, *args)),
            1 if function == MISSING else FUNCTIONS[function][1],
        )
        if len(args) != (count or max(2, len(args))):
            raise InputError(
                f"{function}() takes {count or 'at least 2'}, and got {len(args)} values. A decimal mark must be a point."
            )
        if function == MISSING and args[0].op != NAME:
            raise InputError(f"missing() takes the name of a column; got {written(args[0])}.")
        return node

    def _closed(self, node: Node) -> Node:
        if not self._take(")"):
            raise self._error(self._tokens[self._at].start)
        return node
