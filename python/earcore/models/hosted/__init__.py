"""Calling a service that speaks OpenAI's API, live or in batches."""
