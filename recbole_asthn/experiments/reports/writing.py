"""The files of a benchmark's output folder."""

from pathlib import Path

import pandas as pd

from recbole_asthn.experiments.comparisons import sections_of
from recbole_asthn.experiments.outcomes import Outcome
from recbole_asthn.experiments.reports import frames, latex, markdown, page
from recbole_asthn.experiments.reports.compose import compose
from recbole_asthn.experiments.specification import Experiment
from recbole_asthn.experiments.store import write_frame, write_text
from recbole_asthn.files import staged

MARKDOWN, PAGE = "report.md", "report.html"


def write_reports(folder: Path, experiment: Experiment, outcomes: list[Outcome]) -> pd.DataFrame:
    """Write every report, and return the content of `results.csv`."""
    sections = sections_of(experiment, outcomes)
    results = frames.results_frame(sections)
    write_frame(folder / "results.csv", results)
    write_frame(folder / "runs.csv", frames.runs_frame(sections))
    write_frame(folder / "comparisons.csv", frames.comparisons_frame(sections))
    document = compose(experiment, sections)
    for picture in (picture for chapter in document.chapters for picture in chapter.pictures):
        with staged(folder / picture.path) as fresh:
            fresh.write_bytes(picture.png)
    for name, render in {MARKDOWN: markdown.render, "table.tex": latex.render, PAGE: page.render}.items():
        write_text(folder / name, render(document))
    return results
