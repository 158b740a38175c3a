"""All the diagnoses of one run, each a frame."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from earcore.core.files import FilePath
from earcore.core.intervals import over_facts
from earcore.core.schema import FACT_NAMES, QUAD_NAMES
from earcore.probing.analyses import facts, quads
from earcore.probing.analyses.findings import findings
from earcore.probing.runs.run import Run, as_run, mean_of_repeats
from earcore.probing.scores.judge import Judge

ATTRITION = ("fact_1", "both_facts", "all_facts")


class Analysis:
    """Made by `analyse`. docs/analyses.md explains each frame."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._facts = pl.concat(own for own, _ in run.answered)
        self._counts = facts.counts_in(self._facts)

    @cached_property
    def repeats(self) -> list[tuple[Judge, pl.DataFrame]]:
        """For each repeat its judge, and its quads without their text."""
        bulk = ["sentence", "reply", "logprobs"]
        return [(judge, scan.drop(bulk, strict=False).collect()) for judge, scan in self.run.judges]

    def _mean(self, of: Callable[[Judge, pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        each = [of(*repeat) for repeat in self.repeats]
        return mean_of_repeats(each, each[0].columns[:1])

    @cached_property
    def by_subject(self) -> pl.DataFrame:
        """The accuracy of each subject's facts."""
        return facts.accuracy(self._facts, pl.col("subject"))

    @cached_property
    def errors(self) -> pl.DataFrame:
        """Each measure's median error as a share of the true value, and each year's in years."""
        return facts.errors(self._facts)

    @cached_property
    def by_gap(self) -> pl.DataFrame:
        """The metrics by how far apart a quad's two true values are."""
        each = [over_facts(judge.shares(own, "gap")) for judge, own in self.repeats]
        return mean_of_repeats(each, ["gap", "metric"])

    @cached_property
    def predicted_counts(self) -> pl.DataFrame:
        """Each fact's true count beside the model's. Filter it for chosen subjects."""
        return self._counts.select(*FACT_NAMES, "repeat", "count", "answer")

    @cached_property
    def null_blindness(self) -> pl.DataFrame:
        """The accuracy on zeros, and on the other facts."""
        kind = pl.when(pl.col("count") == 0).then(pl.lit("zero")).otherwise(pl.lit("not zero"))
        return facts.accuracy(self._counts, kind.alias("count"))

    @cached_property
    def said_for_zero(self) -> pl.DataFrame:
        """The wrong answers to zeros, the commonest first. A null is an unreadable reply."""
        return facts.said_for_zero(self._counts)

    @cached_property
    def bias(self) -> pl.DataFrame:
        """How often two wrong counts of one subject, or element, agree, and how often others do."""
        return facts.bias(self._counts)

    @cached_property
    def subject_bias(self) -> pl.DataFrame:
        """Each subject's commonest wrong count, and its share there and among other subjects."""
        return facts.favourites(self._counts, "subject")

    @cached_property
    def element_bias(self) -> pl.DataFrame:
        """The same for each element."""
        return facts.favourites(self._counts, "element")

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """How many quads of each true relation got each answer, and their share of all."""
        return quads.confusion(pl.concat(own for _, own in self.repeats))

    @cached_property
    def answer_shares(self) -> pl.DataFrame:
        """How often each relation is said, and how often it is true."""
        said, true = (
            self.confusion.group_by(relation=column, maintain_order=True).agg(
                pl.col("share").sum().alias(name)
            )
            for column, name in (("answer", "said"), ("relation", "true"))
        )
        return said.join(true, on="relation", how="left", maintain_order="left")

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        """The replies that gave two incompatible values."""
        sources = {"fact": self.run.facts.lazy(), "quad": self.run.scan}
        return pl.concat(
            probes.filter(status="conflict").select(pl.lit(kind).alias("kind"), "sentence", "reply")
            for kind, probes in sources.items()
        ).collect()

    @cached_property
    def instability(self) -> pl.DataFrame:
        """The share of facts, and of quads, whose answer changed from one repeat to another."""
        rows = []
        every_quad = pl.concat(own for _, own in self.repeats)
        for kind, probes, names in (
            ("fact", self._facts, FACT_NAMES),
            ("quad", every_quad, QUAD_NAMES),
        ):
            repeated = probes if len(self.repeats) > 1 else probes.clear()
            answers = repeated.group_by(names).agg(pl.len(), kinds=pl.col("answer").n_unique())
            changed = answers.filter(pl.col("len") > 1)["kinds"] > 1
            rows.append((kind, changed.mean(), len(changed)))
        return pl.DataFrame(
            rows, pl.Schema({"kind": pl.String, "value": pl.Float64, "n": pl.Int64}), orient="row"
        )

    @cached_property
    def attrition(self) -> pl.DataFrame:
        """The share of quads with one fact right, with both, and with the relation too."""
        return self.run.scores.filter(pl.col("metric").is_in(ATTRITION))

    @cached_property
    def attribution(self) -> pl.DataFrame:
        """The share of quads that are right, lucky, or wrong for each of three causes."""
        return self._mean(quads.attribution)

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """Each quad with the `verdict` that `attribution` counts."""
        return pl.concat(own.with_columns(quads.verdicts(j, own)) for j, own in self.repeats)

    @cached_property
    def order_consistency(self) -> pl.DataFrame:
        """The share of readable pairs whose answers mirror each other. It needs `both_orders`."""
        return self._mean(quads.order_consistency)

    @cached_property
    def transitivity(self) -> pl.DataFrame:
        """The share of answered triples of facts that no counts at all could explain."""
        return self._mean(lambda _, own: quads.transitivity(own))

    @cached_property
    def findings(self) -> pl.DataFrame:
        """The faults that stand out: a `finding`'s name, and a `sentence` about it."""
        return pl.DataFrame(
            list(findings(self)), dict.fromkeys(["finding", "sentence"], pl.String), orient="row"
        )

    def __repr__(self) -> str:
        sentences = self.findings["sentence"].to_list() or ["No fault stands out."]
        return "\n".join([f"{self.run.label}:", *sentences])


def analyse(run: Run | FilePath) -> Analysis:
    """The diagnoses of a run, or of a run folder. Each is computed when it is first used."""
    return Analysis(as_run(run))
