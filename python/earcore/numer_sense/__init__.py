"""The NumerSense benchmark. The folder's name differs from the function `earcore.numersense`."""
