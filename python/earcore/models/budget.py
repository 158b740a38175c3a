"""What requests cost, and the cap on a whole run."""

import math
from dataclasses import dataclass

from earcore.core.errors import BudgetError

# Tokens that a chat format adds to a prompt: usually, and with a long default system message.
USUAL_OVERHEAD, MOST_OVERHEAD = 8, 100


def likely_tokens(prompt: str) -> int:
    return len(prompt.encode()) // 4 + USUAL_OVERHEAD


@dataclass(frozen=True)
class Pricing:
    price: tuple[float, float] | None
    """Dollars for a million input tokens and a million output tokens, if known."""
    source: str
    max_tokens: int
    needs_key: bool
    """The service takes a key, so it probably charges even if its price is unknown."""
    extra_bytes: int = 0
    """What each request holds beside its prompt that may be billed as input."""

    def cost(self, input_tokens: float, output_tokens: float) -> float | None:
        if self.price is None:
            return None
        return (input_tokens * self.price[0] + output_tokens * self.price[1]) / 1e6

    def most(self, prompt: str) -> float:
        """What a request costs at worst: no token is shorter than a byte."""
        input_tokens = len(prompt.encode()) + self.extra_bytes + MOST_OVERHEAD
        return self.cost(input_tokens, self.max_tokens) or 0


class Budget:
    """Dollars spent or reserved, across all the models of one command."""

    def __init__(self, cap: float | None = None) -> None:
        self._cap = math.inf if cap is None else cap
        self.committed = 0.0

    def reserve(self, dollars: float) -> bool:
        fits = self.committed + dollars <= self._cap
        self.committed += dollars * fits
        return fits

    def exhausted(self, needed: float) -> BudgetError:
        return BudgetError(
            f"stopped at the cap of ${self._cap:,.2f}: the run has used ${self.committed:,.2f}, "
            f"stored replies included, and the next request could cost ${needed:,.4f}. Replies so "
            "far are kept; raise --max-cost to go on"
        )
