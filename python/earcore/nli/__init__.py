"""Natural language inference that knows nothing follows from a question, command or fragment.

detect -> audit, mix -> finetune -> predict -> evaluate -> experiment
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
