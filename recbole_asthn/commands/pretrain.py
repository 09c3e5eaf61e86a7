"""`recbole-asthn pretrain`."""

import argparse
import logging
from pathlib import Path
from typing import cast

from recbole_asthn.errors import UserError

STEPS = 8000
# In place of Haunt's defaults.
PRETRAINING = {"cross_training": 0.5, "learner": "adamw", "learning_rate": 0.004, "weight_decay": 0.1}
PRETRAINING |= {"schedule": "linear", "train_batch_size": 512}
# Settings of a run, which would change nothing here.
OF_A_RUN = ("model", "dataset", "output_dir", "epochs", "max_seconds", "learner", "weight_average")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help="the cities to learn from")
    parser.add_argument(
        "--output", required=True, metavar="FILE", help="a new .safetensors file, for --pretrained=FILE"
    )
    parser.add_argument("--steps", type=int, default=STEPS, help=f"each of one batch (default: {STEPS})")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    parser.set_defaults(settings=[])
    parser.epilog = "Haunt's settings are --key=value, such as --data_path=dataset or --seed=1. See docs/pretrained.md."


def run(arguments: argparse.Namespace) -> None:
    from recbole_asthn.checkins.datasets import prepare_split
    from recbole_asthn.models.haunt.settings import HauntSettings
    from recbole_asthn.settings import parse_arguments, resolve

    output, given = Path(arguments.output).expanduser(), parse_arguments(arguments.settings)
    if arguments.steps < 1:
        raise UserError(f"--steps must be at least 1, not {arguments.steps}.")
    if unused := [key for key in OF_A_RUN if key in given]:
        raise UserError(
            f"pretrain takes no --{unused[0]}: it trains Haunt with AdamW for --steps, and writes --output."
        )
    if output.is_dir() or (output.exists() and not arguments.overwrite):
        raise UserError(f"{output} exists. Name a new file, or replace an old one with --overwrite.")
    each = {name: resolve(PRETRAINING | given | {"model": "Haunt", "dataset": name}) for name in arguments.datasets}
    splits = {name: prepare_split(settings) for name, settings in each.items()}
    for name, split in splits.items():
        if len(split.training) == len(set(split.training.user)):
            raise UserError(f"{name} has nothing to train on: no user has two check-ins in the training part.")
    output.parent.mkdir(parents=True, exist_ok=True)

    from recbole_asthn.training.pretraining import pretrain

    pretrain(cast(HauntSettings, each[arguments.datasets[0]]), splits, arguments.steps, output)
    logging.getLogger("recbole_asthn").info(f"Wrote {output}. Start from it with --pretrained={output}.")
