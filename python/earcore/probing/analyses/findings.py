"""Which faults stand out in an analysis, in plain sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from earcore.probing.analyses.facts import strongest_first

if TYPE_CHECKING:
    from earcore.probing.analyses.analysis import Analysis

NOTABLE = 0.02  # a share of quads, pairs or triples
CLEAR_GAP = 0.1  # between two shares
NEAR_CONSTANT = 0.9  # the share of readable answers that one value takes
FEWEST_WRONG_COUNTS = 20

Finding = tuple[str, str]


def findings(analysis: "Analysis") -> Iterator[Finding]:
    yield from _of_counts(analysis)
    yield from _of_causes(analysis)
    yield from _of_habits(analysis)
    yield from _of_consistency(analysis)


def _of_counts(analysis: "Analysis") -> Iterator[Finding]:
    rows = {row["count"]: row for row in analysis.null_blindness.rows(named=True)}
    zero, rest = rows.get("zero"), rows.get("not zero")
    if zero and rest and zero["value"] + CLEAR_GAP < rest["value"] and zero["high"] < rest["value"]:
        instead = analysis.said_for_zero["answer"][0]
        mostly = "its reply is unreadable" if instead is None else f"it says {instead:,}"
        yield "null blindness", (
            f"It is blind to zero: it gets {zero['value']:.0%} of the zeros right, and "
            f"{rest['value']:.0%} of the other counts. Most often {mostly} instead."
        )  # fmt: skip
    for by, value, chance, n in analysis.bias.drop_nulls().rows():
        if n >= FEWEST_WRONG_COUNTS and value > chance + CLEAR_GAP:
            favourites = analysis.subject_bias if by == "subject" else analysis.element_bias
            strongest = strongest_first(favourites).head(3)
            examples = ", ".join(
                f"{count:,} for {name}" for name, count in strongest[by, "favourite"].rows()
            )
            yield f"{by} bias", (
                f"Its wrong answers depend on the {by} (it tends to say {examples}). Two wrong "
                f"answers for one {by} agree {value:.0%} of the time, and other pairs {chance:.0%}."
            )  # fmt: skip


def _of_causes(analysis: "Analysis") -> Iterator[Finding]:
    sentences = {
        "knowledge": "In {:.0%} of the quads it reasons soundly from a wrong count, and so errs.",
        "reasoning": "In {:.0%} of the quads it errs against its own two counts.",
        "unreadable": "In {:.0%} of the quads it errs and one of the three replies is unreadable.",
        "luck": "In {:.0%} of the quads it is right by luck, against its own counts.",
    }
    for verdict, share in analysis.attribution["verdict", "value"].drop_nulls().rows():
        if verdict in sentences and share >= NOTABLE:
            yield verdict, sentences[verdict].format(share)


def _of_habits(analysis: "Analysis") -> Iterator[Finding]:
    shares = analysis.answer_shares.drop_nulls()
    readable = float(shares["said"].sum())
    for relation, said, true in shares.rows() if readable else ():
        if said >= NEAR_CONSTANT * readable and said > true + CLEAR_GAP:
            yield (
                "near-constant",
                f"It says “{relation}” in {said:.0%} of the quads, whatever they ask.",
            )
            break
    else:
        for relation, said, true in shares.rows() if readable else ():
            if true >= CLEAR_GAP and said < readable * true / 5:
                yield (
                    f"avoids {relation}",
                    f"It says “{relation}” in {said:.1%} of the quads, and {true:.0%} call for it.",
                )
    conflicts = len(analysis.conflicts)
    if conflicts and conflicts >= NOTABLE / 2 * (analysis.run.size + len(analysis.run.facts)):
        yield "conflicts", f"{conflicts:,} of its replies give two incompatible answers at once."


def _of_consistency(analysis: "Analysis") -> Iterator[Finding]:
    mirrored = analysis.order_consistency["value"][0]
    intransitive = analysis.transitivity["value"][0]
    if mirrored is not None and mirrored <= 1 - NOTABLE:
        yield "order", f"When the two facts swap places, only {mirrored:.0%} of its answers mirror."
    if intransitive is not None and intransitive >= NOTABLE:
        yield (
            "intransitive",
            f"No counts at all could explain {intransitive:.0%} of its triples of answers.",
        )
    changed = {
        kind: share
        for kind, share in analysis.instability["kind", "value"].drop_nulls().rows()
        if share >= NOTABLE
    }
    if changed:
        shares = " and ".join(f"{share:.0%} of the {kind}s" for kind, share in changed.items())
        yield "unstable", f"Asked again, it changes its answer to {shares}."
