"""Where an experiment writes."""

from pathlib import Path


def output_folders(default_name: str, output_dir: str | Path | None, runs_dir: str | Path | None) -> tuple[Path, Path]:
    """The folder of reports and the folder of runs. Experiments that name neither share `results/runs`."""
    reports = Path(output_dir).expanduser() if output_dir else Path("results", default_name)
    runs = Path(runs_dir).expanduser() if runs_dir else (reports if output_dir else reports.parent) / "runs"
    return reports, runs
