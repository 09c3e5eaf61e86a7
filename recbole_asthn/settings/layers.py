"""The layers of settings, lowest first: defaults, the model's, the dataset's preset, property files, the caller's."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from recbole_asthn import catalog
from recbole_asthn.errors import UserError, unknown
from recbole_asthn.settings.checks import checked
from recbole_asthn.settings.intervals import within
from recbole_asthn.settings.parsing import read_yaml

Settings = dict[str, Any]

HERE = Path(__file__).parent
PRESETS = {path.stem: path for path in sorted(HERE.glob("datasets/*.yaml"))}
REPORTED_METRICS, REPORTED_TOPK = ["Recall", "NDCG", "FullMRR", "MeanDist", "MeanDensity"], [1, 5, 10, 20]

# RecBole's keys that would break a protocol's rules.
_STALE = "RecBole would reuse the saved copy after the files change; loading afresh is fast"
REFUSED = {
    "eval_args": "`protocol` (last, time or trajectory) chooses the split, and every POI is always ranked",
    "benchmark_filename": "protocol=trajectory uses NAME.train.inter, NAME.valid.inter and NAME.test.inter",
    "repeatable": "visited POIs always stay in the ranking",
    "normalize_all": "it would rescale times and coordinates",
    "normalize_field": "it would rescale times and coordinates",
    "save_dataset": _STALE,
    "save_dataloaders": _STALE,
    "nproc": "start several processes with torchrun",
    "world_size": "start several processes with torchrun",
}


def resolve(overrides: Mapping[str, Any], config_files: Iterable[str | Path] = ()) -> Settings:
    """Every setting of a run, checked. Resolving the result again changes nothing."""
    given: Settings = {}
    for path in config_files:
        given |= read_yaml(path)
    given |= overrides
    for key in ("model", "dataset"):
        if given.get(key) in (None, ""):
            raise UserError(f"Name a {key}, as in --model=Haunt --dataset=demo.")
    defaults, allowed = defaults_of(str(given["model"]), str(given["dataset"]))
    settings = dict(defaults)
    for key, value in given.items():
        if key in defaults:
            settings[key] = checked(key, value, defaults[key], allowed.get(key))
        elif key in REFUSED:
            if not _is_what_we_do(key, value):
                raise UserError(f"{key} cannot be set: {REFUSED[key]}.")
        elif not (key == "train_neg_sample_args" and str(value) in ("None", "~")):
            raise unknown(f"{given['model']} setting", key, defaults)
    return _reconciled(settings)


def defaults_of(model: str, dataset: str = "") -> tuple[Settings, Settings]:
    """The keys that a model has, with their defaults, and the choices or range of some of them."""
    if model in catalog.UNSUPPORTED:
        raise UserError(f"RecBole's {model} does not run under the protocols here: {catalog.UNSUPPORTED[model]}.")
    if model not in catalog.model_names():
        raise unknown("model", model, catalog.model_names())
    files = [HERE / "defaults.yaml", catalog.defaults_file(model), PRESETS.get(dataset)]
    if model not in catalog.OUR_MODELS:
        files.insert(1, HERE / "recbole_models.yaml")
    defaults: Settings = {}
    allowed: Settings = {}
    for layer in (read_yaml(path) for path in files if path and path.exists()):
        allowed |= layer.pop("allowed", {})
        defaults |= layer
    if "selected_features" in defaults:
        defaults["selected_features"] = ["venue_category_name"]
    return defaults, allowed


def _is_what_we_do(key: str, value: Any) -> bool:
    return str(value).lower() in (("true",) if key == "repeatable" else ("false", "none"))


def _reconciled(settings: Settings) -> Settings:
    """Check and complete the settings that depend on each other."""
    for key in ("user_inter_num_interval", "item_inter_num_interval"):
        within(0, settings[key])
    settings["metrics"] = list(dict.fromkeys(REPORTED_METRICS + settings["metrics"]))
    settings["topk"] = sorted({*REPORTED_TOPK, *settings["topk"]})
    at_k = [name for name in settings["metrics"] if name in ("Recall", "NDCG", "MRR", "Hit", "Precision", "MAP")]
    choices = ["MRR", *(f"{name}@{k}" for name in at_k for k in settings["topk"])]
    settings["valid_metric"] = checked("valid_metric", settings["valid_metric"], "", choices)
    if settings["clip_grad_norm"] is not None:
        clip = checked("clip_grad_norm", settings["clip_grad_norm"], {"max_norm": 5.0, "norm_type": 2.0}, None)
        settings["clip_grad_norm"] = clip
    if settings.get("loss_type") == "CE":
        # Given negatives, RecBole either stops or, in RepeatNet, trains on them as if they were visits.
        settings["train_neg_sample_args"] = None
    elif settings.get("loss_type") == "BPR" and settings["train_neg_sample_args"] is None:
        raise UserError("loss_type BPR needs negatives, so train_neg_sample_args cannot be None.")
    return settings
