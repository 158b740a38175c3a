"""Names that tell runs apart in one table or figure."""

from collections import defaultdict
from collections.abc import Sequence

from earcore.core.terminal import printable
from earcore.probing.runs.run import Run

LONGEST_SETTING = 24


def distinct_labels(runs: Sequence[Run]) -> list[str]:
    """Each run's label. Runs that share one get the settings in which they differ, or a number."""
    labels = [run.label for run in runs]
    for twins in _sharing(labels):
        settings = [_settings(runs[at]) for at in twins]
        keys = dict.fromkeys(key for own in settings for key in own)
        differing = [key for key in keys if len({own.get(key) for own in settings}) > 1]
        # Another base brings other settings with it.
        for at, own in zip(twins, settings, strict=True):
            shown = [
                own[key] for key in ["base"] * ("base" in differing) or differing if key in own
            ]
            labels[at] += printable(f" ({', '.join(shown[:3])})") if shown else ""
    for twins in _sharing(labels):
        for number, at in enumerate(twins, 1):
            labels[at] += f" #{number}"
    return labels


def _sharing(labels: list[str]) -> list[list[int]]:
    places = defaultdict(list)
    for at, label in enumerate(labels):
        places[label].append(at)
    return [twins for twins in places.values() if twins[1:]]


def _settings(run: Run) -> dict[str, str]:
    manifest = run.manifest
    recorded = {**manifest["model"], **manifest["design"], "repeats": manifest["repeats"]}
    return {"base": manifest["knowledge_base"]["name"]} | {
        key: f"{key.replace('_', ' ')} {str(value)[:LONGEST_SETTING]}"
        for key, value in recorded.items()
        if value is not None and not key.endswith("sha256")
    }
