import io

import pytest
from service import completion

import earcore
from earcore.core.errors import BudgetError, InputError


def test_a_dry_run_prices_the_missing_calls_and_sends_nothing(ask, service, kb, cli):
    ask()
    earcore.load_kb(kb).listed.write_csv("kb.csv")
    models = ["-m", "openai:gpt-4", "-m", "openai:homemade"]
    result = cli("run", "kb.csv", *models, "--base-url", service.url, "--repeats", 3, "--dry-run")
    assert "openai:gpt-4: 52 calls needed, 26 replies stored" in result.stdout
    assert "at OpenAI's list price" in result.stdout
    assert "the price is unknown" in result.stdout
    assert len(service.bodies) == 26


def test_a_batch_costs_half_and_an_unknown_price_is_null(kb):
    live, unknown = earcore.estimate(kb, ["openai:gpt-4", "openai:homemade"]).rows(named=True)
    assert live["cost"] == pytest.approx(
        (30 * live["input_tokens"] + 60 * live["output_tokens"]) / 1e6
    )
    assert earcore.estimate(kb, ["openai:gpt-4"], batch=True)["cost"].item() == live["cost"] / 2
    assert unknown["cost"] is None


@pytest.mark.parametrize("batch", [False, True])
def test_the_cap_holds_across_models_and_reruns_when_replies_are_longest(service, kb, batch):
    served = []

    def longest(body):
        served.append(body)
        return completion("2", usage=(0, 100))

    service.fault, service.delay = longest, 0.01
    options = {"base_url": service.url, "price": (0, 10_000), "max_tokens": 100, "batch": batch}
    for _ in range(2):
        with pytest.raises(BudgetError, match=r"cap of \$30.50"):
            earcore.probe_all(kb, ["openai:a", "openai:b"], max_cost=30.5, **options)
        assert len(served) == 30
    earcore.probe_all(kb, ["openai:a", "openai:b"], max_cost=52, **options)
    assert len(served) == 52


@pytest.mark.parametrize("batch", [False, True])
def test_what_a_reply_did_not_use_is_free_again(ask, batch):
    assert ask(max_cost=1, batch=batch).missing == 0


def test_a_cap_needs_a_price(ask, service):
    with pytest.raises(InputError, match=r"price of openai:homemade is unknown"):
        ask("openai:homemade", max_cost=5)
    assert ask("openai:homemade").manifest["usage"]["cost"] is None


def test_a_dear_run_asks_first_in_a_terminal(ask, service, monkeypatch):
    monkeypatch.setattr("earcore.models.runner.is_interactive", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("\ny\n"))
    with pytest.raises(BudgetError, match="nothing was sent"):
        ask(price=(5000, 5000))
    assert not service.bodies
    assert ask(price=(5000, 5000)).missing == 0
    assert ask("openai:other", price=(5000, 5000), yes=True).missing == 0
    assert ask("openai:cheap", price=(1, 1)).missing == 0
