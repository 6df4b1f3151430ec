"""What drove a score."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from ._base import Floats

Parts = list[tuple[str, float]]


@dataclass(frozen=True, eq=False)
class Explanation:
    """What drove one item's score: ``bias`` + the weights of ``parts`` + ``rest`` = ``score``.

    Attributes
    ----------
    prediction
        What ``predict`` gives.
    score : float
        A regressor's value, or what ``decision_function`` gives. With more than two classes, the
        winner's margin over the ``runner_up``.
    bias : float
        What every item gets.
    parts : list of (str, float)
        What adds or takes away most: k-mers, tree fragments, an atom's neighbourhood. Unless
        ``by_fragments``, they are training items, named by their id or their position from 1.
    rest : float
        What all other parts add.
    nodes : ndarray or None
        A weight per position or node, in post-order for a tree.
    """

    prediction: Any
    score: float
    bias: float
    parts: Parts
    rest: float
    runner_up: Any
    by_fragments: bool
    nodes: Floats | None = field(repr=False)

    def __str__(self) -> str:
        rival = "" if self.runner_up is None else f" over {self.runner_up}"
        rows = [*self.parts, ("(the rest)", self.rest), ("(bias)", self.bias)]
        lines = [f"{weight:+10.4g}  {fragment}" for fragment, weight in rows]
        return "\n".join([f"{self.prediction}{rival}, score {self.score:+.4g}", *lines])

    def _negated(self) -> Self:
        sums: dict[str, Any] = {it: -getattr(self, it) for it in ("score", "bias", "rest")}
        nodes = None if self.nodes is None else -self.nodes
        return replace(self, parts=negated(self.parts), nodes=nodes, **sums)


def negated(parts: Parts) -> Parts:
    return [(fragment, -weight) for fragment, weight in parts]
