"""Public names that load on first use, so that --help and the torch code start without Polars."""

from importlib import import_module


def load_name(package: str, modules: dict[str, str], name: str) -> object:
    if name not in modules:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    module = import_module(f"{package}.{modules[name]}")
    return module if name == modules[name] else getattr(module, name)
