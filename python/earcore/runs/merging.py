"""Putting a run's shards together."""

from collections.abc import Iterable

import polars as pl

from earcore.errors import InputError
from earcore.files import FilePath
from earcore.runs.folders import KINDS, Manifest
from earcore.runs.run import Run, as_run
from earcore.schema import FACT_NAMES


def merge(shards: Iterable[Run | FilePath], out: FilePath | None = None) -> Run:
    """The run that all the shards of one make, saved in `out` if that is given."""
    runs = [as_run(shard) for shard in shards]
    if not runs or not all("shard" in run.manifest["design"] for run in runs):
        raise InputError("only runs that were made with --shard can be merged")
    runs.sort(key=lambda run: run.manifest["design"]["shard"])
    manifests = [_unsharded(run.manifest) for run in runs]
    for key in KINDS["run"][1]:
        if any(manifest[key] != manifests[0][key] for manifest in manifests):
            raise InputError(f"these shards differ in their {key.replace('_', ' ')}")
    given = [tuple(run.manifest["design"]["shard"]) for run in runs]
    count = given[0][1]
    if len(set(given)) < len(given) or any(n != count for _, n in given):
        raise InputError("each shard must be given once, and all be of the same number of shards")
    if len(given) < count:
        absent = next(i for i in range(count) if (i, count) not in set(given))
        raise InputError(
            f"{count - len(given):,} of the shards are missing, first {absent}/{count}"
        )
    # Shards share facts, and a reply that arrived in any of them will do.
    facts = pl.concat(run.facts for run in runs).sort(
        pl.col("status") == "error", maintain_order=True
    )
    facts = facts.unique([*FACT_NAMES, "repeat"], keep="first").sort("repeat", *FACT_NAMES)
    manifest = manifests[0] | {"usage": _total([run.manifest["usage"] for run in runs])}
    merged = Run(manifest, facts, pl.concat(run.scan for run in runs))
    if out is not None:
        merged.save(out)
    return merged


def _unsharded(manifest: Manifest) -> Manifest:
    return manifest | {"design": {k: v for k, v in manifest["design"].items() if k != "shard"}}


def _total(usages: list[Manifest]) -> Manifest | None:
    if not usages[0]:
        return None
    total = usages[0] | {"failure": next((u["failure"] for u in usages if u["failure"]), None)}
    for key in ("replies", "input_tokens", "output_tokens", "cost"):
        amounts = [usage[key] for usage in usages]
        total[key] = None if None in amounts else sum(amounts)
    for key in ("served_by", "adapted"):
        total[key] = sorted({text for usage in usages for text in usage[key]})
    return total
