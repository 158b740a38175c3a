"""NLI inference beside the Transformers pipeline, and fine-tuning beside Trainer."""

import os
import tempfile
from pathlib import Path

import transformers
from devices import DEVICE, sized, waited
from harness import SHARED, finish, race, require, target

from earcore import nli
from earcore.core.options import with_defaults
from earcore.models.local.classifier import PairClassifier
from earcore.nli.training.loop import Examples, Training
from earcore.nli.training.options import Recipe

NAME = "cross-encoder/nli-MiniLM2-L6-H768"


def drawn(file, rows):
    return nli.read_pairs(SHARED / "nli" / file).sample(rows, shuffle=True, seed=0)


def compare_inference():
    pairs = drawn("mnli_validation_matched.csv", sized(256, 9815))
    inputs = [{"text": p, "text_pair": h} for p, h in pairs["premise", "hypothesis"].rows()]
    pipeline = transformers.pipeline("text-classification", NAME, dtype="float32", device=DEVICE)
    labels = {}

    def ours(rows):
        with tempfile.TemporaryDirectory() as os.environ["EARCORE_CACHE"]:
            found = nli.predict(rows, f"hf:{NAME}", gate=False, dtype="float32", quiet=True)
        labels["earcore"] = found["label"].to_list()

    def theirs(size):
        labels[size] = [row["label"] for row in pipeline(inputs, batch_size=size)]

    ours(pairs.head(2))
    contestants = {"earcore": lambda: ours(pairs)}
    for size in sized((1, 2, 4, 8), (32, 64, 128, 256)):
        contestants[f"pipeline, batches of {size}"] = lambda size=size: theirs(size)
    target(race("NLI inference", len(pairs), contestants, rounds=sized(1, 2), streak=1), 1.7)
    require("equal labels", all(own == labels["earcore"] for own in labels.values()))


def compare_training(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    models = [load(NAME).to(DEVICE) for _ in range(2)]
    classifier = PairClassifier(models[0], tokenizer)

    def examples(pairs):
        names = models[0].config.id2label
        labels = [tuple(float(names[i] == label) for i in range(3)) for label in pairs["label"]]
        return Examples(classifier.encode(pairs["premise", "hypothesis"].rows()), labels)

    train, validation = (
        examples(drawn("published/3_ec1_n3.csv", sized(160, 6000))),
        examples(drawn("published/3_ec1_n3_valid.csv", 200)),
    )
    training = Training(classifier, with_defaults(Recipe, {"epochs": 1}), Path(folder, "state"))
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=8,
        learning_rate=2e-5,
        num_train_epochs=1,
        save_strategy="no",
        disable_tqdm=True,
        bf16=DEVICE == "cuda",
    )
    rows = [row | {"labels": label} for row, label in zip(train.rows, train.labels, strict=True)]
    trainer = transformers.Trainer(
        models[1], arguments, train_dataset=rows, processing_class=tokenizer
    )
    contestants = {
        "earcore": waited(lambda: training.run(train, None, lambda _: None)),
        "Trainer": waited(trainer.train),
    }
    target(race("fine-tuning", len(rows), contestants, rounds=1, streak=1), 1.5)
    ours, theirs = (
        sum(map(int.__eq__, own.labels(validation.rows), validation.labels)) / len(validation.rows)
        for own in (classifier, PairClassifier(models[1].eval(), tokenizer))
    )
    require(f"validation accuracy {ours:.3f} against {theirs:.3f}", ours >= theirs - 0.02)


if __name__ == "__main__":
    compare_inference()
    with tempfile.TemporaryDirectory() as scratch:
        compare_training(scratch)
    finish()
