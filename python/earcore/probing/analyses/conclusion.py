"""The verdict on one run: what the model knows, and what its comparisons follow."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from earcore.core.schema import is_right
from earcore.probing.analyses.chance import Estimate
from earcore.probing.analyses.cues import OWN_VALUES, POSITION, favouring_first
from earcore.probing.prompts import Forms
from earcore.probing.runs.run import Run

if TYPE_CHECKING:
    from earcore.probing.analyses.analysis import Analysis

HIDDEN_MARGIN = "hidden margin"
STRONG = 0.75  # the share of answers that follow a cue
FEWEST = 20  # wrong counts, quads, pairs or triples that a finding may rest on
MANY_UNREADABLE = 0.05
NEAR_CHANCE = 0.15  # a score is "at chance" only if its whole interval lies this near to it


def values_of(run: Run) -> str:
    return "counts" if "count" in run.facts.columns else "values"


def is_control(run: Run) -> bool:
    """Whether the prompt states both true values, so that the model need not recall them."""
    return run.prompt_name == "control"


def beats_chance(analysis: "Analysis", metric: str) -> bool:
    score = analysis.score(metric)
    return score is not None and score.beats_chance


def _pulls(cues: pl.DataFrame) -> dict[str, Estimate]:
    """The cues that are followed, or gone against, beyond chance."""
    each = {cue: Estimate.of(cues, cue=cue) for cue in cues["cue"]}
    return {
        cue: own
        for cue, own in each.items()
        if own and own.n >= FEWEST and (own.beats_chance or own.is_below_chance)
    }


def goes_by(analysis: "Analysis") -> list[str]:
    said, margins = _pulls(analysis.cues), _pulls(analysis.debiased_cues)
    shortcuts = [cue for cue in said | margins if cue not in (OWN_VALUES, POSITION)]

    def is_sound(pulls: dict[str, Estimate], metric: str) -> bool:
        # A shortcut that tends to agree with the values would lift the metric by itself.
        is_followed = OWN_VALUES in pulls and pulls[OWN_VALUES].beats_chance
        return is_followed or (beats_chance(analysis, metric) and not shortcuts)

    position = [POSITION] if POSITION in said else []
    if is_sound(said, "entailment"):
        return [OWN_VALUES, *position, *shortcuts]
    if is_sound(margins, "debiased_entailment") or (
        is_sound(margins, "debiased_relation") and not beats_chance(analysis, "relation")
    ):
        return [HIDDEN_MARGIN, *shortcuts]
    return [*position, *shortcuts]


def standing(score: Estimate) -> str:
    if score.beats_chance:
        return "above chance"
    if score.is_below_chance:
        return "below chance"
    distances = [end - (score.chance or 0) for end in (score.low, score.high)]
    is_near = -NEAR_CHANCE <= distances[0] <= 1e-9 and -1e-9 <= distances[1] <= NEAR_CHANCE
    return "at chance" if is_near else "not clearly different from chance"


def unreadable_note(analysis: "Analysis") -> list[str]:
    """A sentence, if so many replies gave no answer that the scores mislead without it."""
    shares = analysis.unreadable.items()
    many = [f"{share:.0%} of the {name}" for name, share in shares if share >= MANY_UNREADABLE]
    if not many:
        return []
    return [f"It gave no readable answer to {' and '.join(many)}, which count as wrong."]


def conclusion(analysis: "Analysis") -> list[str]:
    if analysis.unreadable["quads"] == 1:
        return ["It gave no readable answer to any quad, so there is nothing to conclude."]
    return [*unreadable_note(analysis), *_on_the_scores(analysis)]


def _on_the_scores(analysis: "Analysis") -> list[str]:
    relation = analysis.score("relation")
    if relation is None:
        return ["No quad has all its replies, so there is nothing to conclude."]
    if is_control(analysis.run):
        return [when_told(analysis), *cue_sentences(analysis, only=POSITION).values()]
    sentences = [*_knowledge(analysis), _comparisons(analysis, relation), *_margins(analysis)]
    if not analysis.goes_by and relation.n < 2 * FEWEST:
        sentences.append("These are too few quads to tell what its answers go by.")
    elif not analysis.goes_by:
        tried = ", ".join(analysis.cues["cue"])
        sentences.append(f"None of the cues that were tested explains its answers ({tried}).")
    return [*sentences, *cue_sentences(analysis).values()]


def in_short(analysis: "Analysis") -> str:
    """The conclusion without its intervals."""
    if analysis.unreadable["quads"] == 1:
        return analysis.conclusion[0]
    return " ".join([*unreadable_note(analysis), _scores_in_short(analysis)])


def _scores_in_short(analysis: "Analysis") -> str:
    relation, solver = analysis.score("relation"), analysis.score("ordering")
    if relation is None or solver is None:
        return _on_the_scores(analysis)[0]
    values, compared = values_of(analysis.run), f"{standing(relation)} ({relation.value:.0%} right)"
    if is_control(analysis.run):
        hidden = HIDDEN_MARGIN in analysis.goes_by
        margins = " Its log-probabilities do better than its answers." if hidden else ""
        return f"Told both {values}, its comparisons are {compared}.{margins}"
    known = f"Its own {values} order {solver.value:.0%} of the pairs correctly"
    known += "" if solver.beats_chance else f", which is {standing(solver)}"
    link = "but" if solver.beats_chance != relation.beats_chance else "and"
    return f"{known}, {link} its comparisons are {compared}. {' '.join(_followed(analysis))}"


def _followed(analysis: "Analysis") -> Iterator[str]:
    own, entailment = f"its own {values_of(analysis.run)}", analysis.score("entailment")
    if OWN_VALUES in analysis.goes_by and entailment:
        # Entailment needs three readable replies.
        readable = (1 - analysis.unreadable["quads"]) * (1 - analysis.unreadable["facts"]) ** 2
        how = "" if entailment.value >= STRONG * readable else " only weakly"
        yield f"They follow {own}{how} ({entailment.value:.0%}, chance {entailment.chance:.0%})."
    else:
        yield f"They do not clearly follow {own}."
    said = _pulls(analysis.cues)
    for cue, pull in (said | _pulls(analysis.debiased_cues) | said).items():
        if cue != OWN_VALUES and cue in analysis.goes_by:
            share = max(pull.value, 1 - pull.value)
            how = "strongly" if share >= STRONG else "somewhat"
            who = "They" if cue in said else "Its log-probabilities"
            side = "" if cue == POSITION else "higher " if pull.beats_chance else "lower "
            yield f"{who} go {how} by {side}{cue} ({share:.0%}, chance 50%)."
    if HIDDEN_MARGIN in analysis.goes_by:
        yield "But a bias for one answer hides log-probabilities that do better than chance."


def when_told(control: "Analysis") -> str:
    """The verdict on a run whose prompt states both values."""
    relation, debiased = control.score("relation"), control.score("debiased_relation")
    if relation is None:
        return _on_the_scores(control)[0]
    text = (
        f"Told both {values_of(control.run)}, it gets {relation.value:.0%} of the comparisons "
        f"right {relation.detail}"
    )
    if debiased:
        text += (
            f", and its log-probabilities order {debiased.value:.0%} of the mirrored pairs "
            f"correctly {debiased.detail}"
        )
    if relation.beats_chance:
        return f"{text}. So it can compare better than chance."
    if debiased and debiased.beats_chance:
        return f"{text}. So it compares better than chance, but a bias for one answer hides that."
    return f"{text}. So it shows no clear ability to compare, even when it need not recall."


def _knowledge(analysis: "Analysis") -> Iterator[str]:
    facts = analysis.run.answered[0][0]
    right = facts.select(is_right(facts.columns).sum()).item()
    if solver := analysis.score("ordering"):
        yield (
            f"It gets {right:,} of {len(facts):,} facts right. Its own {values_of(analysis.run)} "
            f"order {solver.value:.0%} of the pairs correctly {solver.detail}, which is "
            f"{standing(solver)}.{_ties(analysis)}"
        )


def _ties(analysis: "Analysis") -> str:
    counted = dict(analysis.scores["metric", "n"].rows())
    ties = counted["relation"] - counted["entailment"]
    return f" They tie in {ties:,} comparisons, which count as half right." if ties else ""


def _comparisons(analysis: "Analysis", relation: Estimate) -> str:
    text = (
        f"Asked to compare, it is right in {relation.value:.0%} {relation.detail}, which is "
        f"{standing(relation)}."
    )
    if entailment := analysis.score("entailment"):
        text += (
            f" Its comparisons agree with its own {values_of(analysis.run)} in "
            f"{entailment.value:.0%} {entailment.detail}, which is {standing(entailment)}."
        )
    return text


def _margins(analysis: "Analysis") -> Iterator[str]:
    true, entailed = analysis.score("debiased_relation"), analysis.score("debiased_entailment")
    parts = (
        [f"order {true.value:.0%} of the mirrored pairs correctly {true.detail}"] if true else []
    )
    if entailed:
        own = f"its own {values_of(analysis.run)}"
        parts.append(f"agree with {own} in {entailed.value:.0%} {entailed.detail}")
    if parts:
        yield (
            f"With any bias for one answer taken out, its log-probabilities {' and '.join(parts)}."
        )


def cue_sentences(analysis: "Analysis", only: str | None = None) -> dict[str, str]:
    """A sentence for each thing that the comparisons go by, other than the model's own values."""
    said, margins = _pulls(analysis.cues), _pulls(analysis.debiased_cues)
    values, sentences = values_of(analysis.run), {}
    for cue, pull in (said | margins | said).items():
        if only not in (None, cue) or (cue == OWN_VALUES and pull.beats_chance):
            continue
        is_with, share = pull.beats_chance, pull if pull.beats_chance else pull.opposite()
        who = "it goes" if cue in said else "its log-probabilities go"
        if cue == POSITION:
            does = f"it {_habit(analysis.run, favours_first=is_with)}"
        elif cue == OWN_VALUES:
            does = f"{who} against its own {values}"
        else:
            does = f"{who} for the subject with the {'higher' if is_with else 'lower'} {cue}"
        sentences[cue] = f"Other things being equal, {does} in {share.value:.0%} {share.detail}."
        if is_with and cue in said and cue != POSITION and (conflict := _conflict(analysis, cue)):
            sentences[cue] += f" {conflict}"
    if HIDDEN_MARGIN in analysis.goes_by and only is None:
        sentences[HIDDEN_MARGIN] = "So its log-probabilities hold an order that its answers hide."
    return sentences


def _conflict(analysis: "Analysis", cue: str) -> str | None:
    followed = Estimate.of(analysis.disagreements, cue=cue, follows="the cue")
    kept_to = Estimate.of(analysis.disagreements, cue=cue, follows=OWN_VALUES)
    if not (followed and kept_to):
        return None
    values = values_of(analysis.run)
    return (
        f"Where {cue} and its own {values} disagree, it follows {cue} in {followed.value:.0%} "
        f"{followed.detail}, and its {values} in {kept_to.value:.0%}."
    )


def _habit(run: Run, *, favours_first: bool) -> str:
    template = Forms.of_run(run.manifest).every[0].template
    is_more = (favouring_first(template) == "more") == favours_first
    relation = "more" if is_more else "less"
    word = template.answers.get(relation, [relation])[0]
    places = {"{subject_a}": "picks the first name", "{subject_b}": "picks the second name"}
    return places.get(word, f"leans to “{word}”")
