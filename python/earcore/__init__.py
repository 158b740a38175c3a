"""Does a language model reason with what it knows?

Data flows one way, in Polars frames:

    load_kb -> expand -> prompts -> model -> canonicalise -> score -> table

`probe` runs all of it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earcore.answers import canonicalise as canonicalise
    from earcore.errors import EarcoreError as EarcoreError
    from earcore.kb import KnowledgeBase as KnowledgeBase
    from earcore.kb import load_kb as load_kb
    from earcore.probing import estimate as estimate
    from earcore.probing import probe as probe
    from earcore.probing import probe_all as probe_all
    from earcore.prompts import with_prompts as with_prompts
    from earcore.replies import score_replies as score_replies
    from earcore.runs import Run as Run
    from earcore.runs import open_run as open_run
    from earcore.scoring import score as score
    from earcore.settings import Settings as Settings
    from earcore.space import Space as Space
    from earcore.space import expand as expand
    from earcore.summary import table as table

# Names load on first use, so that `earcore --help` and the torch code start without Polars.
_MODULES = {
    "EarcoreError": "errors",
    "KnowledgeBase": "kb",
    "Run": "runs",
    "Settings": "settings",
    "Space": "space",
    "canonicalise": "answers",
    "estimate": "probing",
    "expand": "space",
    "load_kb": "kb",
    "open_run": "runs",
    "probe": "probing",
    "probe_all": "probing",
    "score": "scoring",
    "score_replies": "replies",
    "table": "summary",
    "with_prompts": "prompts",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("earcore")
    if name not in _MODULES:
        raise AttributeError(f"module 'earcore' has no attribute {name!r}")
    return getattr(import_module(f"earcore.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
