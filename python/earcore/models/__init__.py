"""Back ends. A new one implements `protocol.Model` and gets a line in BACK_ENDS."""

from importlib import import_module

from earcore.errors import InputError, ModelError
from earcore.models.protocol import Model, Settings

# prefix: module, class
BACK_ENDS = {"hf": ("hf", "LocalModel")}


def open_model(spec: str, settings: Settings) -> Model:
    """The model that `prefix:NAME` names."""
    prefix, _, name = spec.partition(":")
    if prefix not in BACK_ENDS or not name:
        forms = ", ".join(f"{prefix}:NAME" for prefix in [*BACK_ENDS, "baseline"])
        raise InputError(f"the model {spec!r} must be named as one of {forms}")
    module, class_name = BACK_ENDS[prefix]
    try:
        back_end = getattr(import_module(f"{__name__}.{module}"), class_name)
    except ModuleNotFoundError as error:
        raise ModelError(f'{spec} needs {error.name}: pip install "earcore[local]"') from error
    model: Model = back_end(name, settings)
    return model
