"""ASTHN's settings. `docs/asthn.md` says which come from the paper."""

from pydantic import Field

from recbole_asthn.settings.common import Clipping, DropoutRate, MaxHistory, Width, WindowSettings


class ASTHNSettings(WindowSettings):
    embedding_size: Width = Field(64, description="Of POIs")
    dropout_prob: DropoutRate = Field(0.3, description="After each convolution")
    gru_dropout_prob: DropoutRate = Field(0.2, description="On the GRU's output")
    temperature: float = Field(0.5, gt=0, description="It changes training, not the order of a ranking")
    use_time_geo: bool = Field(True, description='Off, the ablation "w/o out1"')
    use_hour_geo: bool = Field(True, description='Off, "w/o out2". With both off, the GRU reads plain embeddings')
    k: int = Field(5, ge=1, le=1024, description="Neighbours in eq. 5")
    reach_hours: float = Field(0.0, ge=0, description="The longest interval that eq. 4 joins. 0: any, as printed")
    n_layers: int = Field(2, ge=1, le=16, description="Convolutions for each view")
    hidden_size: Width = Field(64, description="Of the GRU")
    initializer_range: float = Field(0.03, gt=0, description="Standard deviation of the first embeddings")
    hour_weight_scale: float = Field(24.0, ge=0, description="Multiplies the hourly weights of eq. 3")
    log_intervals: bool = Field(True, description="Eq. 15 reads log(1 + hours) and log(1 + km)")
    skip_connections: bool = Field(False, description="Around each convolution and attention")
    add_initial: bool = Field(False, description="Add each POI's own embedding to the output of eq. 12")
    train_embeddings: bool = Field(True, description="Off, they stay random, as in the paper's ablation")
    windows_per_graph: int = Field(12, ge=1, description="Training windows that share one encoding of the graphs")
    max_history: MaxHistory = Field(1024, description="Check-ins that a user's graphs are made from")

    window_size: int = 24
    context_size: int = 8
    epochs: int = 30
    enough_steps: int = 1800
    enough_epochs: int = 13
    stopping_step: int = 6
    train_batch_size: int = 1024
    learning_rate: float = 0.002
    min_steps_per_epoch: int = 64
    weight_average: float = 0.99
    clip_grad_norm: Clipping | None = Clipping()
