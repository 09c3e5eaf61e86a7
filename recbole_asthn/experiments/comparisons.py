"""Which rows may share a table, and which row each is tested against."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from recbole_asthn.checkins.table import USER
from recbole_asthn.experiments.data import FILTER_KEYS
from recbole_asthn.experiments.outcomes import Outcome
from recbole_asthn.experiments.significance import Difference, paired_tests
from recbole_asthn.experiments.specification import ACCURACY, Experiment


@dataclass(frozen=True)
class Contrast:
    reference: Outcome
    difference: Difference
    gain: float | None
    """The difference as a share of the reference's figure, unless that is zero."""


@dataclass(frozen=True)
class Comparison:
    """One table: its rows, and the test of each row and metric that has one."""

    kind: Literal["main", "ablation", "sweep"]
    outcomes: list[Outcome]
    contrasts: dict[tuple[Outcome, str], Contrast]

    @property
    def finished(self) -> list[Outcome]:
        return _finished(self.outcomes)


@dataclass(frozen=True)
class Section:
    """Rows with the same targets and the same knowledge of them. Only these are ever compared."""

    title: str
    dataset: str
    protocol: str
    use_query_time: bool
    outcomes: list[Outcome]
    comparisons: list[Comparison]


def sections_of(experiment: Experiment, outcomes: list[Outcome]) -> list[Section]:
    def named(outcome: Outcome) -> tuple[str, str, bool]:
        settings = outcome.row.settings
        return settings["dataset"], settings["protocol"], settings["use_query_time"]

    sections = []
    for alike in _grouped(outcomes, named):
        dataset, protocol, use_query_time = named(alike[0])
        splits = _grouped(alike, lambda outcome: outcome.runs[0].data.digest)
        for members in splits:
            title = f"{dataset}{' (synthetic)' if members[0].runs[0].data.frames is None else ''}, protocol {protocol}"
            title += ", with query time" if use_query_time else ""
            if len(splits) > 1:
                title += "".join(f", {key} {members[0].row.settings[key]}" for key in FILTER_KEYS)
            comparisons = _comparisons(experiment, members)
            sections.append(Section(title, dataset, protocol, use_query_time, members, comparisons))
    return sections


def _comparisons(experiment: Experiment, outcomes: list[Outcome]) -> list[Comparison]:
    metrics = [metric for metric in experiment.metrics if metric in ACCURACY]
    main = [outcome for outcome in outcomes if outcome.row.kind == "main"]
    baselines = [outcome for outcome in main if outcome.row.name in experiment.baselines]
    contenders = [outcome for outcome in main if outcome not in baselines] or main
    best = {metric: _best(baselines, lambda outcome, m=metric: outcome.mean("test", m)) for metric in metrics}
    comparisons = [Comparison("main", main, _contrasts(contenders, best))] if main else []

    for rows in _grouped((o for o in outcomes if o.row.kind != "sweep"), lambda outcome: outcome.row.name):
        if any(outcome.row.kind == "variant" for outcome in rows):
            full = rows[0] if rows[0].row.kind == "main" and rows[0].results else None
            comparisons.append(Comparison("ablation", rows, _contrasts(rows, dict.fromkeys(metrics, full))))

    for rows in _grouped((o for o in outcomes if o.row.kind == "sweep"), lambda o: (o.row.name, *o.row.point)):
        chosen = _best(rows, lambda outcome: outcome.valid_score)
        comparisons.append(Comparison("sweep", rows, _contrasts(rows, dict.fromkeys(metrics, chosen))))
    return comparisons


def _contrasts(outcomes: list[Outcome], references: dict[str, Outcome | None]) -> dict[tuple[Outcome, str], Contrast]:
    pairs = [
        (outcome, metric, reference)
        for outcome in _finished(outcomes)
        for metric, reference in references.items()
        if reference and reference is not outcome
    ]
    if not pairs:
        return {}
    differences = [outcome.per_target(metric) - reference.per_target(metric) for outcome, metric, reference in pairs]
    tests = paired_tests(differences, pairs[0][0].ranks[0][USER])
    return {
        (outcome, metric): Contrast(
            reference, test, test.mean / base if (base := reference.mean("test", metric)) else None
        )
        for (outcome, metric, reference), test in zip(pairs, tests, strict=True)
    }


def _best(outcomes: list[Outcome], score: Callable[..., float]) -> Outcome | None:
    return max(_finished(outcomes), key=score, default=None)


def _finished(outcomes: list[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.results]


def _grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Hashable]) -> list[list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return list(groups.values())
