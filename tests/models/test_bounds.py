"""numba checks no index unless it is told to, and a wrong one overwrites memory in silence."""

import logging
import os
import subprocess
import sys

import numpy as np


def run_every_pass():
    import pytest

    from recbole_asthn.checkins.demo import demo_city
    from recbole_asthn.hypergraphs.incidence import spatial_pairs, time_interval_pairs
    from recbole_asthn.testing import frames_of, scores_of, untrained

    rng = np.random.default_rng(0)
    # Longer than every list that a pass reads only in part: 40 people who each roam 300 places from one hub.
    crowded = [
        (f"u{user}", f"p{poi * (hour % 2)}", 40 * hour)
        for user in range(40)
        for hour, poi in enumerate(rng.integers(300, size=200))
    ]
    lonely = [("only", "a", hour) for hour in range(4)] + [("once", "a", 0)]
    for frames in (demo_city(users=12), frames_of(crowded), frames_of(lonely)):
        for model, settings in [
            ("Haunt", {"use_query_time": True}),
            ("Haunt", {"use_exploration": False, "use_categories": False, "max_history": 3}),
            ("Haunt", {"use_memory": False, "shortlist_size": 1}),
            ("ASTHN", {}),
        ]:
            _, dataset = untrained(model, frames, **settings)
            dataset[np.arange(len(dataset))[-600:]]
            dataset.batch(dataset.split.checkins, dataset.split.targets(2))
        for scale in (0.02, 100):
            model, dataset = untrained("STT", frames, S0=scale)
            scores_of(model, dataset, dataset.targets[-600:])
    for wrong, arguments in [(time_interval_pairs, (np.zeros(2), np.zeros(2))), (spatial_pairs, (np.zeros((2, 3)), 1))]:
        with pytest.raises(IndexError):
            wrong(np.array([0, 3]), *arguments)


def test_the_compiled_passes_stay_within_their_arrays(tmp_path):
    # In a cache of their own: numba would load the unchecked code, or leave the checked code for other runs.
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Compiling for this machine") == 1
    compiled = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbi")}
    assert {"memory.remember", "exploration.explore", "incidence.spatial_pairs", "near._add"} <= compiled


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    run_every_pass()
