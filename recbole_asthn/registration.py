"""Make RecBole's own entry points use our config, dataset and trainer for our models. Each loads on first use."""

from pathlib import Path
from types import ModuleType
from typing import Any

from wrapt import register_post_import_hook

from recbole_asthn.catalog import OUR_MODELS, model_names
from recbole_asthn.plugin import backports, patches
from recbole_asthn.settings import read_yaml
from recbole_asthn.settings.sources import ModelSource, find_model, installed_models


def register(_recbole: ModuleType) -> None:
    patches.restore_removed_names()
    for name in (*OUR_MODELS, *_installed()):
        patches.offer_model(name, lambda name=name: find_model(name).load())  # type: ignore[misc]
    hooks = {
        "recbole.config": lambda module: patches.substitute(module.Config, _config_for),
        "recbole.data.dataset": lambda module: patches.substitute(module.Dataset, _dataset_for),
        "recbole.trainer": lambda module: patches.substitute(module.Trainer, _trainer_for),
        "recbole.quick_start": lambda module: patches.intercept_loading(module.load_data_and_model, _load),
    }
    for name, hook in (hooks | backports.HOOKS).items():
        register_post_import_hook(hook, name)


def _installed() -> list[str]:
    taken = {name.lower() for name in model_names()}
    return [name for name in installed_models() if name.lower() not in taken]


def _config_for(model: Any = None, dataset: Any = None, config_file_list: Any = None, config_dict: Any = None) -> Any:
    """RecBole's own models, and classes that are not `NextPoiModel`s, stay stock."""
    model = model or (config_dict or {}).get("model")
    for path in reversed(config_file_list or ()):
        model = model or read_yaml(path).get("model")
    if not (hasattr(model, "Settings") or ":" in str(model) or model in (*OUR_MODELS, *_installed())):
        return None
    from recbole_asthn.plugin.config import CheckinConfig

    source: ModelSource = find_model(model)
    patches.offer_model(source.name, source.load)
    return CheckinConfig


def _dataset_for(config: Any, *_: Any, **__: Any) -> Any:
    from recbole_asthn.plugin.config import CheckinConfig
    from recbole_asthn.plugin.dataset import CheckinDataset

    return CheckinDataset if isinstance(config, CheckinConfig) else None


def _trainer_for(config: Any, *_: Any, **__: Any) -> Any:
    from recbole_asthn.plugin.config import CheckinConfig
    from recbole_asthn.training.trainer import CheckinTrainer

    return CheckinTrainer if isinstance(config, CheckinConfig) else None


def _load(model_file: Any) -> Any:
    """A run's folder, where RecBole expects a pickle."""
    if not (isinstance(model_file, str | Path) and Path(model_file).expanduser().is_dir()):
        return None
    from recbole_asthn.plugin.loading import load_data_and_model

    return load_data_and_model(model_file)
