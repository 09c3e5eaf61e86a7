"""What a report says, and in which order."""

from itertools import count

from recbole_asthn.checkins.table import USER
from recbole_asthn.experiments.comparisons import Section
from recbole_asthn.experiments.outcomes import Outcome
from recbole_asthn.experiments.reports import plots, tables
from recbole_asthn.experiments.reports.cells import metric_name
from recbole_asthn.experiments.reports.document import Chapter, Document, Picture, Table
from recbole_asthn.experiments.reports.maps import case_maps
from recbole_asthn.experiments.significance import LEVEL, RESAMPLES, paired_tests
from recbole_asthn.experiments.specification import Experiment
from recbole_asthn.experiments.store import slug

LEGEND = [
    "Figures are on the test part unless marked Valid: mean ± standard deviation over seeds. "
    "The best in a column is bold and the second is underlined.",
    f"Paired tests average each target over seeds and resample users {RESAMPLES:,} times. An interval is for its "
    "comparison alone; p-values are adjusted by Holm's method over all the rows and metrics of a table, and a "
    f"difference is within noise unless its adjusted p is below {LEVEL}.",
]
PLOTS = {"main": plots.accuracy_against_time, "ablation": plots.ablation_bars, "sweep": plots.sweep_curves}


def compose(experiment: Experiment, sections: list[Section]) -> Document:
    taken: set[str] = set()
    chapters = [_chapter(experiment, section, taken) for section in sections]
    outcomes = [outcome for section in sections for outcome in section.outcomes]
    return Document(experiment.title, LEGEND + _hardware(outcomes), chapters)


def _chapter(experiment: Experiment, section: Section, taken: set[str]) -> Chapter:
    pictures, notes = [], []

    def add_picture(title: str, content: bytes) -> None:
        name = slug(section.dataset, section.protocol, "query-time" if section.use_query_time else "", title).lower()
        name = next(free for number in count(1) if (free := name + (f"-{number}" if number > 1 else "")) not in taken)
        taken.add(name)
        pictures.append(Picture(f"{title}: {section.title}", f"plots/{name}.png", content))

    for comparison in section.comparisons:
        if len(comparison.finished) > 1:
            title = "Accuracy against training time" if comparison.kind == "main" else tables.study_title(comparison)
            add_picture(title, plots.png(PLOTS[comparison.kind], title, section.title, experiment, comparison))
    for outcome in section.outcomes:
        if outcome.row.kind == "main" and outcome.results:
            drawn, reasons = case_maps(next(iter(outcome.results)), experiment.models[outcome.row.name].maps)
            notes += reasons
            for case, content in drawn.items():
                add_picture(f"{outcome.row.name}, {case} case", content)
    return Chapter(section.title, _summary(experiment, section), _tables(experiment, section), pictures, notes)


def _tables(experiment: Experiment, section: Section) -> list[Table]:
    found = []
    for comparison in section.comparisons:
        if comparison.kind != "main":
            found.append(tables.study_table(experiment, comparison))
            continue
        accuracy = tables.accuracy_table(experiment, section, comparison)
        # A lone model is the first row of its ablation already.
        if len(accuracy.rows) > 1 or all(other.kind != "ablation" for other in section.comparisons):
            found += [accuracy, tables.paired_table(experiment, comparison)]
    detailed = [outcome for outcome in section.outcomes if outcome.results and outcome.row.kind != "sweep"]
    return [table for table in (*found, tables.details_table(experiment, detailed)) if table.rows]


def _summary(experiment: Experiment, section: Section) -> str:
    finished = [outcome for outcome in section.outcomes if outcome.results]
    if not finished:
        return "No run has finished."
    best = max(finished, key=lambda outcome: outcome.mean("test", experiment.headline))
    users, revisits = best.ranks[0][USER], best.mean("test", "revisit", "targets")
    summary = f"{len(users):,} test targets from {users.nunique():,} users; {revisits / len(users):.0%} are revisits."
    if users.nunique() > 1:
        [alone] = paired_tests([best.per_target(experiment.headline)], users)
        margin = (alone.high - alone.low) / 2
        summary += f" With so many, the best {metric_name(experiment.headline)} is known to ±{margin:.3f} (95%)."
    return summary


def _hardware(outcomes: list[Outcome]) -> list[str]:
    machines = {f"{m['device']}, threads: {m['threads']}" for outcome in outcomes for m in outcome.values("machine")}
    versions = {
        ", ".join(f"{name} {found[name]}" for name in ("recbole-asthn", "recbole", "torch") if name in found)
        for outcome in outcomes
        for found in outcome.values("versions")
    }
    return [f"Measured on {'; '.join(sorted(machines))}; with {'; '.join(sorted(versions))}."] if machines else []
