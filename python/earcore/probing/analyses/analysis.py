"""All the diagnoses of one run, each a frame."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from earcore.core.files import FilePath
from earcore.core.intervals import clustered_share, with_intervals
from earcore.core.schema import FACT_NAMES, QUAD_NAMES
from earcore.core.terminal import printable
from earcore.probing.analyses import debiasing, facts, quads, regression
from earcore.probing.analyses.chance import Estimate, chance_levels, ordering
from earcore.probing.analyses.conclusion import conclusion, goes_by
from earcore.probing.analyses.cues import Cues, some_quads
from earcore.probing.analyses.findings import findings
from earcore.probing.runs.run import Run, as_run, mean_of_repeats
from earcore.probing.scores.judge import Judge

ATTRITION = ("fact_1", "both_facts", "all_facts")
_BULK = ("sentence", "reply", "logprobs")


class Analysis:
    """Made by `analyse`. docs/analyses.md explains each frame."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._facts = pl.concat(own for own, _ in run.answered)
        self._counts = facts.counts_in(self._facts)

    @cached_property
    def repeats(self) -> list[tuple[Judge, pl.DataFrame]]:
        """For each repeat its judge, and its quads without their text."""
        return [
            (judge, scan.drop(_BULK, strict=False).collect()) for judge, scan in self.run.judges
        ]

    def _mean(self, of: Callable[[Judge, pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        each = [of(*repeat) for repeat in self.repeats]
        return mean_of_repeats(each, each[0].columns[:1])

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The run's scores, `ordering` and the debiased ones, with their `chance` levels."""
        levels = mean_of_repeats([chance_levels(*own) for own in self.run.judges], ["metric"])
        pairs = zip(self.run.judges, self.leanings, strict=True)
        each = [debiasing.debiased_scores(judge, leaning) for (judge, _), leaning in pairs]
        ordered = mean_of_repeats([ordering(*own) for own in self.run.judges], ["metric"])
        plain = pl.concat([self.run.scores, ordered], how="diagonal").join(
            levels.select("metric", chance="value"), on="metric", how="left", maintain_order="left"
        )
        debiased = mean_of_repeats(each, ["metric"]).with_columns(chance=0.5)
        return pl.concat([plain, debiased], how="diagonal")

    def score(self, metric: str) -> Estimate | None:
        return Estimate.of(self.scores, metric=metric)

    @cached_property
    def leanings(self) -> list[pl.DataFrame]:
        """For each repeat, the mirrored quads and the way that their log-probabilities lean."""
        return [debiasing.leanings(scan) for _, scan in self.run.judges]

    @cached_property
    def _of_answers(self) -> Cues:
        some = some_quads(self.run.judges[0][1], self.run.size // len(self.run.judges))
        bare = some.drop(_BULK, strict=False).collect(engine="streaming")
        return Cues(self.run, bare, debiasing.sign_of("answer"))

    @cached_property
    def _of_margins(self) -> Cues:
        some = some_quads(self.leanings[0].lazy(), len(self.leanings[0]))
        return Cues(self.run, some.collect(), pl.col("leaning"))

    @cached_property
    def shortcuts(self) -> pl.DataFrame:
        """Each cue's `effect` on the answers in one regression, with its clustered interval."""
        return regression.shortcuts(self._of_answers)

    @cached_property
    def debiased_shortcuts(self) -> pl.DataFrame:
        """The same for the log-probabilities of mirrored pairs, in which position cancels."""
        return regression.shortcuts(self._of_margins).filter(pl.col("cue") != "position")

    @cached_property
    def cues(self) -> pl.DataFrame:
        """How often the answers follow each cue, with the other cues held equal."""
        return self._of_answers.followed()

    @cached_property
    def debiased_cues(self) -> pl.DataFrame:
        """The same for the log-probabilities of mirrored pairs."""
        return self._of_margins.followed().filter(pl.col("cue") != "position")

    @cached_property
    def disagreements(self) -> pl.DataFrame:
        """Where a cue and the model's own values disagree, how often it `follows` each."""
        return self._of_answers.disagreements()

    @cached_property
    def goes_by(self) -> list[str]:
        """The cues that the comparisons follow beyond chance, or `hidden margin`."""
        return goes_by(self)

    @cached_property
    def unreadable(self) -> dict[str, float]:
        """For `facts` and `quads`, the share of replies that gave no answer."""
        share = pl.col("answer").is_null().filter(pl.col("status") != "error").mean()
        return {
            name: probes.select(share).collect(engine="streaming").item() or 0
            for name, probes in (("facts", self.run.facts.lazy()), ("quads", self.run.scan))
        }

    @cached_property
    def conclusion(self) -> list[str]:
        """What the model knows and what its comparisons follow, in a few sentences."""
        return conclusion(self)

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
        each = [with_intervals(judge.shares(own, "gap")) for judge, own in self.repeats]
        return mean_of_repeats(each, ["gap", "metric"])

    @cached_property
    def predicted_counts(self) -> pl.DataFrame:
        """Each fact's true count beside the model's. Filter it for chosen subjects."""
        return self._counts.select(*FACT_NAMES, "repeat", "count", "answer")

    @cached_property
    def null_blindness(self) -> pl.DataFrame:
        """The accuracy on zeros, and on the other facts."""
        return facts.null_blindness(self._counts)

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
    def said(self) -> pl.DataFrame:
        """How often each relation is said, with its interval."""
        return self._mean(quads.said)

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
            changed = answers.filter(pl.col("len") > 1).sort(names)
            share = clustered_share(changed["kinds"] > 1, changed[names[0]])
            rows.append(share.select(pl.lit(kind).alias("kind"), "value", "n", "low", "high"))
        return pl.concat(rows)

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
        """The share of answered triples of facts that no values at all could explain."""
        return self._mean(lambda _, own: quads.transitivity(own))

    @cached_property
    def findings(self) -> pl.DataFrame:
        """The faults that stand out from chance: a `finding`'s name, and a `sentence` about it."""
        return pl.DataFrame(
            list(findings(self)), dict.fromkeys(["finding", "sentence"], pl.String), orient="row"
        )

    def __repr__(self) -> str:
        sentences = dict.fromkeys([*self.conclusion, *self.findings["sentence"]])
        return "\n".join([f"{self.run.label}:", *map(printable, sentences)])


def analyse(run: Run | FilePath) -> Analysis:
    """The diagnoses of a run, or of a run folder. Each is computed when it is first used."""
    return Analysis(as_run(run))
