"""Kernels as objects whose parameters ``GridSearchCV`` can reach.

There is a function here for every kernel that an expression can name; ``dir`` lists them, and
``help`` gives each one's parameters. ``lambda`` is spelled ``lambda_``.

>>> from xifold.kernels import normalize, sst
>>> kernel = normalize(sst(lambda_=0.4))
>>> print(kernel.set_params(sst__lambda_=0.1))
normalize(sst(lambda=0.1))
"""

import ast
import copy
import keyword
from collections.abc import Callable
from typing import Any, Self, overload

import numpy as np

from . import _xifold

_TABLE = {row[0]: row[1:] for row in _xifold.kernel_table()}


class Kernel:
    """The kernel ``name``, with the arguments that it takes in an expression.

    ``Kernel("sst", lambda_=0.4)`` is ``xifold.kernels.sst(lambda_=0.4)``. Kernels combine with
    ``+`` and ``*``. An inner kernel is a parameter under its own name, so that of
    ``SVC(normalize(sst()))`` is ``kernel__sst__lambda_``; two of one name are ``sst_1`` and
    ``sst_2``.
    """

    def __init__(self, name: str, /, *arguments: Any, **parameters: Any) -> None:
        if name not in _TABLE:
            _xifold.expand(name)
            raise ValueError(f"{name!r} is an expression, not the name of a kernel")
        self.name = name
        self._inner: list[KernelLike] = []
        self._values: dict[str, Any] = {}
        rest = list(arguments)
        for slot, _, _ in _TABLE[name][2]:
            while _takes_kernels(slot) and rest and isinstance(rest[0], Kernel | str):
                self._inner.append(copy.deepcopy(rest.pop(0)))
            if rest and not _takes_kernels(slot):
                self._values[slot] = rest.pop(0)
        if rest:
            raise TypeError(f"{name} has no place for the argument {rest[0]!r}")
        self.set_params(**parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its parameters and inner kernels and, if ``deep``, theirs."""
        found = {_keyword(name): value for name, value in self._defaults().items()}
        found |= {_keyword(name): value for name, value in self._values.items()}
        for key, inner in zip(self._keys(), self._inner, strict=True):
            found[key] = inner
            if deep and isinstance(inner, Kernel):
                found |= {f"{key}__{name}": it for name, it in inner.get_params().items()}
        return found

    def set_params(self, **parameters: Any) -> Self:
        """Change any of :meth:`get_params`."""
        keys = self._keys()
        # An inner kernel is replaced before its parameters are set.
        for path, value in sorted(parameters.items(), key=lambda it: "__" in it[0]):
            key, _, below = path.partition("__")
            inner = self._inner[keys.index(key)] if key in keys else None
            if isinstance(inner, Kernel) and below:
                inner.set_params(**{below: value})
            elif inner is not None and not below:
                self._inner[keys.index(key)] = copy.deepcopy(value)
            elif path.removesuffix("_") in self._defaults():
                self._values[path.removesuffix("_")] = value
            else:
                known = ", ".join(self.get_params()) or "none"
                raise ValueError(f"{self.name} has no parameter {path!r}; it has {known}")
        return self

    def _defaults(self) -> dict[str, Any]:
        slots = _TABLE[self.name][2]
        return {name: _value(default) for name, default, _ in slots if not _takes_kernels(name)}

    def _keys(self) -> list[str]:
        names = [str(inner).partition("(")[0].strip() for inner in self._inner]
        return [
            f"{name}_{names[: at + 1].count(name)}" if names.count(name) > 1 else name
            for at, name in enumerate(names)
        ]

    def _arguments(self, spell: Callable[[Any], str], key: Callable[[str], str]) -> str:
        parts: list[str] = []
        for name, default, _ in _TABLE[self.name][2]:
            if _takes_kernels(name):
                parts += map(repr if spell is repr else str, self._inner)
            elif (value := self._values.get(name)) is not None:
                parts.append(spell(value) if default is None else f"{key(name)}={spell(value)}")
        return ", ".join(parts)

    def __str__(self) -> str:
        """Its expression."""
        arguments = self._arguments(_spelled, str)
        return f"{self.name}({arguments})" if arguments else self.name

    def __repr__(self) -> str:
        return f"{self.name}({self._arguments(repr, _keyword)})"

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) if isinstance(other, Kernel) else NotImplemented

    def __add__(self, other: "KernelLike") -> "Kernel":
        return Kernel("sum", *self._terms("sum"), other)

    def __mul__(self, other: "KernelLike | float") -> "Kernel":
        if isinstance(other, Kernel | str):
            return Kernel("product", *self._terms("product"), other)
        return Kernel("scale", self, by=other)

    __radd__, __rmul__ = __add__, __mul__

    def _terms(self, operation: str) -> "list[KernelLike]":
        return self._inner if self.name == operation else [self]

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)


KernelLike = str | Kernel


@overload
def _text(kernel: KernelLike) -> str: ...
@overload
def _text(kernel: None) -> None: ...
def _text(kernel: KernelLike | None) -> str | None:
    if not isinstance(kernel, str | Kernel | None):
        raise TypeError(f"a kernel is an expression or a xifold.Kernel, not {kernel!r}")
    return None if kernel is None else str(kernel)


def _takes_kernels(parameter: str) -> bool:
    return parameter.isupper()


def _keyword(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _value(default: str | None) -> Any:
    words = {None: None, "auto": None, "true": True, "false": False}
    if default in words:
        return words[default]
    return default if default is None or default.isalpha() else ast.literal_eval(default)


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, set | frozenset):
        return "{" + ",".join(sorted(map(_spelled, value))) + "}"
    if isinstance(value, list | tuple | range | np.ndarray):
        return "[" + ",".join(map(_spelled, value)) + "]"
    return str(value).lower()


def __getattr__(name: str) -> Callable[..., Kernel]:
    if name not in _TABLE:
        raise AttributeError(f"there is no kernel {name!r}; there are {', '.join(_TABLE)}")

    def make(*arguments: Any, **parameters: Any) -> Kernel:
        return Kernel(name, *arguments, **parameters)

    on, summary, slots = _TABLE[name]
    lines = [f"On {on}: {summary}.", *["", "Parameters", "----------"] * bool(slots)]
    for slot, default, meaning in slots:
        lines += [_keyword(slot) + f" : default {default}" * bool(default), f"    {meaning}"]
    make.__name__ = make.__qualname__ = name
    make.__doc__ = "\n".join(lines)
    return make


def __dir__() -> list[str]:
    return ["Kernel", *_TABLE]
