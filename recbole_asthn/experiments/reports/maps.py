"""The case maps that an experiment asks for. Each is drawn once and kept with its run."""

from functools import cache

import recbole_asthn
from recbole_asthn.errors import UserError
from recbole_asthn.experiments.store import Run


def case_maps(run: Run, cases: list[str]) -> tuple[dict[str, bytes], list[str]]:
    """A PNG for each kind of case, and why any kind has none."""
    recommender = cache(lambda: recbole_asthn.load(run.folder))
    drawn, reasons = {}, []
    for case in cases:
        path = run.folder / f"case-{case}.png"
        try:
            if not path.exists():
                recommender().map(case=case, output=path)
            drawn[case] = path.read_bytes()
        except UserError as error:
            reasons.append(f"{run.settings['model']} has no map of the {case} case: {error}")
    return drawn, reasons
