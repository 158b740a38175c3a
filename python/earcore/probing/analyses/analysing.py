"""Opening the analysis that suits a run's question."""

from earcore.core.files import FilePath
from earcore.probing.analyses.analysis import Analysis
from earcore.probing.analyses.of_comparisons import ComparisonAnalysis
from earcore.probing.analyses.of_tuples import TupleAnalysis
from earcore.probing.questions.registry import COMPARE
from earcore.probing.runs.run import Run, as_run


def analyse(run: Run | FilePath) -> Analysis:
    """The diagnoses of a run, or of a run folder. Each is computed when it is first used."""
    opened = as_run(run)
    return ComparisonAnalysis(opened) if opened.question is COMPARE else TupleAnalysis(opened)
