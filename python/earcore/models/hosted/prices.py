"""List prices, from the data that genai-prices ships. Nothing is fetched."""

from contextlib import suppress

from genai_prices import Usage, calc_price


def list_price(url: str, model: str, batch: bool) -> tuple[tuple[float, float] | None, str]:
    """Dollars for a million input and output tokens, and whose price that is."""
    thousand = Usage(input_tokens=1000, output_tokens=1000)
    # A server that the library does not know may be a gateway to the model's maker.
    for known_url in (url, None):
        with suppress(LookupError):
            found = calc_price(thousand, model, provider_api_url=known_url)
            is_halved = batch and found.provider.id == "openai"
            scale = 500 if is_halved else 1000
            source = f"{found.provider.name}'s {'batch' if is_halved else 'list'} price"
            return (float(found.input_price * scale), float(found.output_price * scale)), source
    return None, "unknown"
