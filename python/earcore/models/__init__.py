"""Back ends. A new one extends `protocol.Model` and gets a line in BACK_ENDS."""

from importlib import import_module

from earcore.errors import InputError, needing_extra
from earcore.models.protocol import Model
from earcore.settings import Settings

# prefix: module, class
BACK_ENDS = {"hf": ("hf", "LocalModel"), "openai": ("openai", "HostedModel")}


def open_model(spec: str, settings: Settings) -> Model:
    """The model that `prefix:NAME` names."""
    prefix, _, name = spec.partition(":")
    if prefix not in BACK_ENDS or not name:
        forms = ", ".join(f"{prefix}:NAME" for prefix in [*BACK_ENDS, "baseline"])
        raise InputError(f"the model {spec!r} must be named as one of {forms}")
    module, class_name = BACK_ENDS[prefix]
    with needing_extra("local", spec):
        back_end = getattr(import_module(f"{__name__}.{module}"), class_name)
    model: Model = back_end(name, settings)
    model.name = spec
    return model
