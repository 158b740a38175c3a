"""Back ends. A new one extends `protocol.Model` and gets a line in BACK_ENDS."""

from importlib import import_module

from earcore.errors import InputError, needing_extra
from earcore.models.protocol import Model
from earcore.settings import Settings

# prefix: module, and what opens a model there
BACK_ENDS = {"hf": ("hf", "open_local"), "openai": ("openai", "HostedModel")}


def open_model(spec: str, settings: Settings) -> Model:
    """The model that `prefix:NAME` names."""
    prefix, _, name = str(spec).partition(":")
    if prefix not in BACK_ENDS or not name:
        forms = ", ".join(f"{prefix}:NAME" for prefix in [*BACK_ENDS, "baseline"])
        raise InputError(f"the model {spec!r} must be named as one of {forms}")
    module, opener = BACK_ENDS[prefix]
    with needing_extra("local", spec):
        back_end = getattr(import_module(f"{__name__}.{module}"), opener)
    model: Model = back_end(name, settings)
    model.name = spec
    if not settings.ray:
        return model
    with needing_extra("ray", "--ray"):
        from earcore.models.cluster import OnRay
    return OnRay(model, settings)
