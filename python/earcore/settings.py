"""How models are run. Each field is a keyword of `probe` and an option of `earcore run`."""

import math
from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

from earcore.errors import InputError, require_choice, require_whole

MOST_CONCURRENCY = 4096


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords that say how a model is run. A back end reads those that concern it."""

    dtype: Annotated[
        str | None, "Local: float32, bfloat16 or float16. By default float32 on a CPU."
    ] = None
    device: Annotated[str | None, "Local: cpu, cuda, cuda:1, mps. By default a GPU if any."] = None
    base_url: Annotated[str | None, "Hosted: a compatible server, as http://HOST/v1."] = None
    api_key_env: Annotated[str | None, "Hosted: the variable that holds that server's key."] = None
    temperature: Annotated[float, "Hosted: the sampling temperature."] = 0
    max_tokens: Annotated[
        int | None, "The longest reply, reasoning included. Hosted: 3072 by default."
    ] = None
    concurrency: Annotated[int, "Hosted: the most requests in flight."] = 64
    requests_per_minute: Annotated[float | None, "Hosted: a limit to keep to."] = None
    tokens_per_minute: Annotated[float | None, "Hosted: a limit to keep to."] = None
    timeout: Annotated[float, "Hosted: seconds to wait for one reply."] = 300
    retries: Annotated[int, "Hosted: how often a failed request is sent again."] = 9
    batch: Annotated[bool, "Hosted: use the Batch API."] = False
    price: Annotated[
        tuple[float, float] | None, "Hosted: dollars for a million input and output tokens."
    ] = None
    max_cost: Annotated[float | None, "Dollars that the whole run may cost."] = None
    yes: Annotated[bool, "Start an expensive run without asking."] = False

    def __post_init__(self) -> None:
        require_choice("dtype", self.dtype, [None, "float32", "bfloat16", "float16"])
        require_whole("concurrency", self.concurrency, 1)
        if self.concurrency > MOST_CONCURRENCY:
            raise InputError(f"concurrency must be at most {MOST_CONCURRENCY}")
        require_whole("retries", self.retries, 0)
        if self.max_tokens is not None:
            require_whole("max_tokens", self.max_tokens, 1)
        require_amount("temperature", self.temperature, may_be_zero=True)
        require_amount("timeout", self.timeout)
        for name in ("requests_per_minute", "tokens_per_minute", "max_cost"):
            if getattr(self, name) is not None:
                require_amount(name, getattr(self, name), may_be_zero=name == "max_cost")
        if self.price is not None:
            if not isinstance(self.price, tuple | list) or len(self.price) != 2:
                raise InputError("price must be two numbers: input and output, a million tokens")
            for dollars in self.price:
                require_amount("price", dollars, may_be_zero=True)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for option in options.keys() - known:
            raise InputError(f"there is no option {option!r}; see help(earcore.Settings)")
        return cls(**options)


def require_amount(option: str, value: object, *, may_be_zero: bool = False) -> None:
    if not (isinstance(value, int | float) and 0 <= value < math.inf and (value or may_be_zero)):
        least = "of at least 0" if may_be_zero else "above 0"
        raise InputError(f"{option} must be a number {least}, not {value!r}")
