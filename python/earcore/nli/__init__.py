"""Natural language inference that knows nothing follows from a question, command or fragment.

detect -> audit, mix -> finetune -> predict -> evaluate -> experiment
"""

from functools import partial
from typing import TYPE_CHECKING

from earcore.lazy import load_name

if TYPE_CHECKING:
    from earcore.nli.auditing import audit as audit
    from earcore.nli.detecting import detect as detect
    from earcore.nli.detector_data import score_detector as score_detector
    from earcore.nli.detector_data import train_detector as train_detector
    from earcore.nli.evaluating import evaluate as evaluate
    from earcore.nli.experiments import experiment as experiment
    from earcore.nli.finetuning import finetune as finetune
    from earcore.nli.mixing import mix as mix
    from earcore.nli.mixing import mix_all as mix_all
    from earcore.nli.pairs import read_pairs as read_pairs
    from earcore.nli.predicting import predict as predict
    from earcore.nli.results import open_results as open_results

_MODULES = {
    "audit": "auditing",
    "detect": "detecting",
    "evaluate": "evaluating",
    "experiment": "experiments",
    "finetune": "finetuning",
    "mix": "mixing",
    "mix_all": "mixing",
    "open_results": "results",
    "predict": "predicting",
    "read_pairs": "pairs",
    "score_detector": "detector_data",
    "train_detector": "detector_data",
}
__all__ = list(_MODULES)
__getattr__ = partial(load_name, __name__, _MODULES)
__dir__ = __all__.copy
