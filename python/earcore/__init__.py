"""Does a language model reason with what it knows?

Data flows one way, in Polars frames:

    load_kb -> expand -> prompts -> model -> canonicalise -> score -> table

`probe` runs all of it.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that --help and the torch code need no Polars.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
