"""Haunt's settings. One set of defaults serves all cities."""

import hashlib
import os
from pathlib import Path

from pydantic import Field, field_validator, model_validator

from recbole_asthn.errors import UserError
from recbole_asthn.files import latest
from recbole_asthn.settings.common import (
    Clipping,
    DropoutRate,
    Learner,
    MaxHistory,
    ReadsMoment,
    RecencyPower,
    WindowSettings,
)

SHIPPED = Path(__file__).with_name("pretrained.safetensors")
# In place of the defaults, for a training that starts from pretrained weights.
FINE_TUNING = {"learning_rate": 0.003}
# And for the shipped ones: in a city that they have not seen, the usual `novelty` costs 1 to 2% of NDCG@10.
FROM_SHIPPED = {"novelty": 0.4}
SWITCH = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off", "none", ""], False)


class HauntSettings(WindowSettings):
    ranks_new_places = True

    pretrained: bool | str = Field(
        False, description="Start from the shipped weights (`true`), a run's, or a file that `pretrain` wrote"
    )
    hidden_size: int = Field(64, ge=2, le=1024, description="Of the context and the scorers")
    dropout_prob: DropoutRate = Field(0.3, description="On the categories")
    shortlist_size: int = Field(48, ge=1, le=1024, description="Unvisited POIs that are scored on their evidence")
    extra_shortlist: int = Field(144, ge=0, le=1024, description="More of them, picked after a request's filters")
    sample_size: int = Field(24, ge=1, le=1024, description="POIs that stand for all the others in training")
    novelty: float = Field(0.8, ge=0, description="How far a ranking favours new places. 0: the order by probability")
    recency_power: RecencyPower = 0.5
    max_history: MaxHistory = Field(2048, description="Check-ins remembered before a target's window")
    max_targets: int = Field(0, ge=0, description="Train on only so many targets, each user's latest. 0: on all")
    max_user_pairs: int = Field(
        2**20,
        ge=0,
        description="Train on a user's latest targets, until the own POIs scored for them add up to this. 0: on all",
    )
    cross_training: float = Field(
        0.25,
        ge=0,
        lt=1,
        description="The share of training targets that are shown their time or, under `use_query_time`, are not. "
        "0: the model answers one way only",
    )
    use_memory: bool = Field(True, description="Off, visited POIs are scored like any other")
    use_exploration: bool = Field(True, description="Off, there is no evidence, and new POIs follow by popularity")
    use_context: bool = Field(True, description="Off, the context vector is zero")
    use_categories: bool = Field(True, description="Data without categories needs no change")
    round_points: bool = Field(False, description="Round the evidence's coordinates to half a metre, as format 1 did")

    window_size: int = 16
    context_size: int = 4
    epochs: int = 6
    enough_steps: int = 360
    stopping_step: int = 2
    train_batch_size: int = 768
    learner: Learner = "muon"
    learning_rate: float = 0.008
    weight_decay: float = 0.2
    min_steps_per_epoch: int = 64
    weight_average: float = 0.99
    clip_grad_norm: Clipping | None = Clipping()

    @field_validator("pretrained", mode="plain")
    @classmethod
    def _read_switch_or_path(cls, value: object) -> bool | str:
        if not (value is None or isinstance(value, int | str | os.PathLike)):
            raise UserError(f"pretrained must be true, false, a run's folder or a file of weights, not {value!r}.")
        return SWITCH.get(str(value).lower(), str(value))

    @model_validator(mode="after")
    def _fine_tune(self) -> "HauntSettings":
        if self.pretrained:
            defaults = FINE_TUNING | (FROM_SHIPPED if self.pretrained is True else {})
            vars(self).update({key: value for key, value in defaults.items() if key not in self.model_fields_set})
        return self

    @property
    def reads_moment(self) -> ReadsMoment:
        return "optionally" if self.cross_training else super().reads_moment

    @property
    def pretrained_file(self) -> Path:
        """Of the starting weights. Only a training needs it."""
        path = SHIPPED if self.pretrained is True else Path(str(self.pretrained)).expanduser()
        for file in (path, path / "model" / "weights.safetensors", path / "weights.safetensors"):
            if latest(file).is_file():
                return file
        raise UserError(f"pretrained must be true, a run's folder or a file of weights, and {path} holds no weights.")

    @property
    def pretrained_digest(self) -> str:
        """A hash of the starting weights; empty without."""
        return hashlib.sha256(latest(self.pretrained_file).read_bytes()).hexdigest() if self.pretrained else ""
