"""Does a language model reason with what it knows?

Data flows one way, in Polars frames:

    load_kb -> expand -> prompts -> model -> canonicalise -> score -> table

`probe` runs all of it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from earcore.lazy import load_name

if TYPE_CHECKING:
    from earcore import nli as nli
    from earcore.analyses.analysis import analyse as analyse
    from earcore.analyses.comparing import compare as compare
    from earcore.analyses.comparing import recall_or_comparison as recall_or_comparison
    from earcore.answers import canonicalise as canonicalise
    from earcore.errors import EarcoreError as EarcoreError
    from earcore.kb.base import KnowledgeBase as KnowledgeBase
    from earcore.kb.loading import load_kb as load_kb
    from earcore.prompts import with_prompts as with_prompts
    from earcore.reporting.figures import save_figure as save_figure
    from earcore.reporting.page import figures as figures
    from earcore.reporting.page import report as report
    from earcore.runs.merging import merge as merge
    from earcore.runs.numersense import numersense as numersense
    from earcore.runs.probing import estimate as estimate
    from earcore.runs.probing import probe as probe
    from earcore.runs.probing import probe_all as probe_all
    from earcore.runs.replies import score_replies as score_replies
    from earcore.runs.run import Run as Run
    from earcore.runs.run import open_run as open_run
    from earcore.runs.table import table as table
    from earcore.scores.scoring import score as score
    from earcore.scores.scoring import score_space as score_space
    from earcore.settings import Scope as Scope
    from earcore.settings import Settings as Settings
    from earcore.space.quads import Space as Space
    from earcore.space.quads import expand as expand
    from earcore.tables.writing import write_table as write_table

_MODULES = {
    "EarcoreError": "errors",
    "KnowledgeBase": "kb.base",
    "Run": "runs.run",
    "Scope": "settings",
    "Settings": "settings",
    "Space": "space.quads",
    "analyse": "analyses.analysis",
    "canonicalise": "answers",
    "compare": "analyses.comparing",
    "estimate": "runs.probing",
    "expand": "space.quads",
    "figures": "reporting.page",
    "load_kb": "kb.loading",
    "merge": "runs.merging",
    "nli": "nli",
    "numersense": "runs.numersense",
    "open_run": "runs.run",
    "probe": "runs.probing",
    "probe_all": "runs.probing",
    "recall_or_comparison": "analyses.comparing",
    "report": "reporting.page",
    "save_figure": "reporting.figures",
    "score": "scores.scoring",
    "score_replies": "runs.replies",
    "score_space": "scores.scoring",
    "table": "runs.table",
    "with_prompts": "prompts",
    "write_table": "tables.writing",
}
__all__ = list(_MODULES)
__dir__ = __all__.copy


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("earcore")
    return load_name(__name__, _MODULES, name)
