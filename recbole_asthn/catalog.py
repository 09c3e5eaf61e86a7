"""Which models there are, and where each one's code and defaults live. Imports none of them."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).parent

# Class name -> module under `recbole_asthn.models`. Its defaults are `<class name>.yaml` in the same folder.
OUR_MODELS = {
    "Haunt": "haunt.model",
    "ASTHN": "asthn.model",
    "STT": "stt.model",
    "STAN": "baselines.stan",
    "GETNext": "baselines.getnext",
    "LSTPM": "baselines.lstpm",
    "DeepMove": "baselines.deepmove",
    "STGN": "baselines.stgn",
    "PRME": "baselines.prme",
    "UserFrequency": "counting.model",
    "UserRecency": "counting.model",
    "UserMarkov": "counting.model",
}

# RecBole's models that cannot keep the protocols' rules, and why.
UNSUPPORTED = {
    **dict.fromkeys(["DIN", "DIEN"], "it is made for sampled evaluation"),
    **dict.fromkeys(["GRU4RecKG", "KSR"], "it needs a knowledge graph"),
    **dict.fromkeys(["S3Rec", "RaCT", "RecVAE", "NCL"], "it needs a training loop of its own"),
    **dict.fromkeys(["Random", "ADMMSLIM"], "it adds random noise to its scores"),
    **dict.fromkeys(["GRU4RecCPR", "SASRecCPR"], "its scoring code asks for the target"),
    "FEARec": "it reads all prefixes at once",
}


def recbole_folder() -> Path:
    spec = find_spec("recbole")
    return Path(str(spec and spec.origin)).parent


@cache
def recbole_models() -> dict[str, Path]:
    """RecBole's general and sequential models that run under our protocols, with their files of defaults."""
    root = recbole_folder()
    modules = {path.stem for kind in ("general", "sequential") for path in root.glob(f"model/{kind}_recommender/*.py")}
    files = {path.stem: path for path in sorted(root.glob("properties/model/*.yaml"))}
    files.setdefault("Pop", root / "properties/model/Pop.yaml")
    return {name: path for name, path in files.items() if name.lower() in modules and name not in UNSUPPORTED}


def defaults_file(model: str) -> Path:
    if model in OUR_MODELS:
        return PACKAGE.joinpath("models", *OUR_MODELS[model].split(".")).with_name(f"{model}.yaml")
    return recbole_models()[model]


def model_names() -> list[str]:
    return [*OUR_MODELS, *recbole_models()]
