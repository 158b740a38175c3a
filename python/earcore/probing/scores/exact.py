"""Scores over a whole space that follow from the facts alone, without visiting its quads."""

from collections.abc import Sequence

from earcore.core.manifests import DesignRecord
from earcore.probing.scores.of_comparisons import ComparisonJudge


class ExactScores:
    """Counts over all the quads that some answered facts make."""

    def __init__(self, judge: ComparisonJudge, design: DesignRecord) -> None:
        self._quads, self._solved = judge.exact_tally(design)
        self.size = self.count()

    def count(self, zeros: int | None = None, first: int = 0, second: int = 0) -> int:
        """Quads with so many zeros. With 1 for `first` or `second`, that fact must be right."""
        patterns = self._quads if zeros is None else [self._quads[zeros]]
        return sum(sum(row[second:]) for pattern in patterns for row in pattern[first:])

    def values(self) -> dict[str, float | None]:
        hits = {
            "fact_1": self.count(first=1),
            "fact_2": self.count(second=1),
            "both_facts": self.count(first=1, second=1),
            "solver": self._solved,
        }
        return {metric: n / self.size if self.size else None for metric, n in hits.items()}


def baseline_scores(
    baseline: str, whole: ExactScores, relations: Sequence[int]
) -> dict[str, float]:
    """The expected values of the metrics that depend on a baseline's guessed relations."""
    size, both = whole.size, whole.count(first=1, second=1)
    if baseline == "majority":
        # Its two counts are equal, so that only `same` can follow or be true beside them.
        says_same = relations.index(max(relations)) == 1
        hits: list[float] = [max(relations), both * says_same, size * says_same]
    else:
        guessed = 0 if baseline == "presence" else None
        right = size - 2 / 3 * whole.count(guessed)
        hits = [right, both - 2 / 3 * whole.count(guessed, first=1, second=1), right]
    return {m: n / size for m, n in zip(["relation", "all_facts", "entailment"], hits, strict=True)}
