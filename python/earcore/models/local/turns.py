"""Threads take turns to load and run local models.

Loading a model changes torch's default dtype for the whole process, and neither a tokenizer nor
the skipping of idle tokens can serve two threads. One call already uses every core.
"""

from threading import RLock

turn = RLock()
