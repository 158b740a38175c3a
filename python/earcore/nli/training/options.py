"""The options of fine-tuning. The defaults are the paper's."""

from typing import Annotated, TypedDict

from annotated_types import Ge, Gt

from earcore.core.options import Option

TRAIN_ROWS, VALIDATION_ROWS = 6000, 600


class Recipe(TypedDict, total=False):
    epochs: Annotated[int, Ge(1), Option("How many passes over the training pairs.", 2)]
    batch_size: Annotated[int, Ge(1), Option("Pairs in a step, over all GPUs.", 8)]
    learning_rate: Annotated[float, Gt(0), Option("The first step's. It falls linearly.", 2e-5)]
    seed: Annotated[int, Ge(0), Option("Seeds the pairs' order, dropout and a new head.", 0)]


class Sizes(TypedDict, total=False):
    train: Annotated[int, Option("Rows of a mix to train on.", TRAIN_ROWS)]
    validation: Annotated[int, Option("Rows of a mix to validate on.", VALIDATION_ROWS)]
