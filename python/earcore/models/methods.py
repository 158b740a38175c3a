"""How a model's answer is found, in the words of a manifest and of Table 1."""

OPTIONS_SCORED = "options scored"
SENTENCES_SCORED = "sentences scored"
MASK_FILLED = "mask filled"
TEXT_GENERATED = "text generated"
CLASSIFIED = "classified"
BASELINE = "baseline"

# These take a bare sentence with a mask, and no instruction.
FILLING = (SENTENCES_SCORED, MASK_FILLED)
# These give each option a log-probability.
RANKING = (OPTIONS_SCORED, SENTENCES_SCORED, MASK_FILLED)
# Under these the options compete with all else that the model could say, and so have a coverage.
COVERING = (OPTIONS_SCORED, MASK_FILLED)
