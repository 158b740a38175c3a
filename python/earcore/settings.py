"""What is asked, and how models are run. Each field is a keyword and a command-line option."""

import math
import re
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, Self

from earcore.errors import InputError, require_choice, require_whole

MOST_CONCURRENCY = 4096


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The keywords that choose a part of the space."""

    sample: Annotated[int | None, "Take only so many quads, and the facts that they use."] = None
    seed: Annotated[int, "For the sample."] = 0
    stratify: Annotated[
        Literal["relation", "zeros", "subject"] | None, "Sample each of these groups equally."
    ] = None
    all_facts: Annotated[bool, "Take every fact even so, which makes their metrics exact."] = False
    shard: Annotated[str | None, "I/N: take only part I of N, counted from 0."] = None

    def __post_init__(self) -> None:
        require_whole("seed", self.seed, 0)
        if self.sample is not None:
            require_whole("sample", self.sample, 1)
        elif self.stratify is not None:
            raise InputError("stratify needs sample, the number of quads")
        if self.shard is not None and not re.fullmatch(r"\d{1,18}/\d{1,18}", str(self.shard)):
            raise InputError(f"shard must be like '0/8', the first of eight, not {self.shard!r}")

    @property
    def shard_numbers(self) -> tuple[int, int]:
        index, count = (self.shard or "0/1").split("/")
        return int(index), int(count)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords that say how a model is run. A back end reads those that concern it."""

    dtype: Annotated[
        str | None, "Local: float32, bfloat16 or float16. By default float32 on a CPU."
    ] = None
    device: Annotated[str | None, "Local: cpu, cuda, cuda:1, mps. By default a GPU if any."] = None
    generate: Annotated[bool, "Local: let the model write its reply, as in the paper."] = False
    trust_remote_code: Annotated[bool, "Local: run the code in the model's repository."] = False
    ray: Annotated[bool, "Local: spread the work over Ray, at RAY_ADDRESS or on this machine."] = (
        False
    )
    workers: Annotated[int | None, "Ray: copies of the model. By default one a GPU, or a node."] = (
        None
    )
    base_url: Annotated[str | None, "Hosted: a compatible server, as http://HOST/v1."] = None
    api_key_env: Annotated[str | None, "Hosted: the variable that holds that server's key."] = None
    temperature: Annotated[float, "Hosted: the sampling temperature."] = 0
    max_tokens: Annotated[
        int | None, "The longest reply, reasoning included. By default 3072 hosted, and 48 local."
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
    yes: Annotated[bool, "Start an expensive or very large run without asking."] = False

    def __post_init__(self) -> None:
        require_choice("dtype", self.dtype, [None, "float32", "bfloat16", "float16"])
        require_whole("concurrency", self.concurrency, 1)
        if self.concurrency > MOST_CONCURRENCY:
            raise InputError(f"concurrency must be at most {MOST_CONCURRENCY}")
        require_whole("retries", self.retries, 0)
        for name in ("max_tokens", "workers"):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name), 1)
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


@dataclass(frozen=True)
class Recipe:
    """How a classifier is fine-tuned. The defaults are the paper's."""

    epochs: Annotated[int, "Passes over the training pairs."] = 2
    batch_size: Annotated[int, "Pairs in a step, over all GPUs."] = 8
    learning_rate: Annotated[float, "The first step's. It falls to zero."] = 2e-5
    seed: Annotated[int, "For the order of the pairs, dropout and a new head."] = 0

    def __post_init__(self) -> None:
        require_whole("epochs", self.epochs, 1)
        require_whole("batch_size", self.batch_size, 1)
        require_amount("learning_rate", self.learning_rate)
        require_whole("seed", self.seed, 0)


@dataclass(frozen=True)
class Sizes:
    """Of a fine-tuning set. The defaults are the paper's."""

    train: Annotated[int, "Rows of a mix to train on."] = 6000
    validation: Annotated[int, "Rows of a mix to validate on."] = 600


def require_amount(option: str, value: object, *, may_be_zero: bool = False) -> None:
    if not (isinstance(value, int | float) and 0 <= value < math.inf and (value or may_be_zero)):
        least = "of at least 0" if may_be_zero else "above 0"
        raise InputError(f"{option} must be a number {least}, not {value!r}")
