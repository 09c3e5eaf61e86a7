"""Put RecBole's parts together for any model, ours or its own."""

from typing import Any

from recbole.data.transform import construct_transform
from recbole.data.utils import get_dataloader
from recbole.utils import init_seed

from recbole_asthn.checkins.protocols import Split
from recbole_asthn.plugin.config import CheckinConfig
from recbole_asthn.plugin.dataset import CheckinDataset
from recbole_asthn.plugin.negatives import NegativeSampler
from recbole_asthn.settings import Settings


def build_model(settings: Settings, split: Split) -> tuple[Any, CheckinDataset]:
    """An untrained model, and its training rows. `dataset.config` is RecBole's view of the settings."""
    config = CheckinConfig(config_dict=settings)
    construct_transform(config)  # BERT4Rec and SHAN read field names that this adds to the config
    dataset = CheckinDataset(config, split)
    init_seed(config["seed"], config["reproducibility"])
    return config.model_class(config, dataset).to(config["device"]), dataset


def training_loader(dataset: CheckinDataset) -> Any:
    """RecBole's loader, which adds negatives. Their popularity comes from training check-ins alone."""
    config, sampler = dataset.config, None
    negatives = config["train_neg_sample_args"]
    if negatives["distribution"] != "none":
        sampler = NegativeSampler("train", dataset, negatives["distribution"], negatives["alpha"]).set_phase("train")
    return get_dataloader(config, "train")(config, dataset, sampler, shuffle=len(dataset) > 0)
