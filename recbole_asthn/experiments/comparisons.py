"""Which rows may share a table, and which row each is tested against."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from recbole_asthn.experiments.data import FILE_KEYS, SPLIT_KEYS, Data, values_of
from recbole_asthn.experiments.metrics import is_accuracy
from recbole_asthn.experiments.outcomes import Outcome
from recbole_asthn.experiments.significance import Difference, paired_tests
from recbole_asthn.experiments.specification import Experiment
from recbole_asthn.settings.common import SPLIT_RATIOS, Settings


@dataclass(frozen=True)
class Contrast:
    reference: Outcome
    difference: Difference
    gain: float | None
    """The difference as a share of the reference's figure, unless that is zero."""


@dataclass(frozen=True)
class Comparison:
    """One table: its rows, and the test of each row and metric that has one."""

    kind: Literal["main", "against", "ablation", "sweep"]
    outcomes: list[Outcome]
    tested: list[Outcome]
    references: list[Outcome]
    """In each metric, the best of these is the reference."""
    metrics: list[str]
    first_visits: bool = False

    @cached_property
    def contrasts(self) -> dict[tuple[Outcome, str], Contrast]:
        data = self.outcomes[0].data
        only = ~data.revisits | (not self.first_visits)
        best = {m: _best(self.references, partial(Outcome.score, metric=m, only=only)) for m in self.metrics}
        pairs = [
            (outcome, metric, reference)
            for outcome in self.tested
            for metric, reference in best.items()
            if reference and reference is not outcome and outcome.has(metric)
        ]
        differences = [(outcome.per_target(m) - reference.per_target(m))[only] for outcome, m, reference in pairs]
        return {
            (outcome, m): Contrast(reference, test, test.mean / base if (base := reference.score(m, only)) else None)
            for (outcome, m, reference), test in zip(pairs, paired_tests(differences, data.users[only]), strict=True)
        }


@dataclass(frozen=True)
class Section:
    """Rows with the same targets and the same knowledge of them. Only these are ever compared."""

    title: str
    outcomes: list[Outcome]
    comparisons: list[Comparison]
    further: list[Comparison]
    """More tests of the main table's rows: on first visits, and against the models that the experiment names."""

    @property
    def settings(self) -> Settings:
        """Those of the first row. All agree on the dataset, `use_query_time` and `SPLIT_KEYS`."""
        return self.outcomes[0].row.settings

    @property
    def data(self) -> Data:
        return self.outcomes[0].data

    @property
    def dataset_name(self) -> str:
        return _dataset_name(self.outcomes[0])


def sections_of(experiment: Experiment, outcomes: list[Outcome]) -> list[Section]:
    def apart(outcome: Outcome) -> Hashable:
        return outcome.data.digest, values_of(outcome.row.settings, SPLIT_KEYS)

    sections = []
    for alike in grouped(outcomes, lambda o: values_of(o.row.settings, ("dataset", "protocol", "use_query_time"))):
        groups = grouped(alike, apart)
        titles = [f"{_dataset_name(members[0])}, {conditions_of(members[0])}" for members in groups]
        for members, title in zip(groups, titles, strict=True):
            twins = [other[0].row.settings for other, its in zip(groups, titles, strict=True) if its == title]
            differing = (key for key in FILE_KEYS + SPLIT_KEYS if len({values_of(s, (key,)) for s in twins}) > 1)
            told = "".join(f", {key} {getattr(members[0].row.settings, key)}" for key in differing)
            comparisons = _comparisons(experiment, members)
            sections.append(Section(title + told, members, comparisons, _further(experiment, comparisons[0])))
    return sections


def _dataset_name(outcome: Outcome) -> str:
    return outcome.row.settings.dataset + " (synthetic)" * (outcome.data.frames is None)


def conditions_of(outcome: Outcome, counted: bool = True) -> str:
    settings, split = outcome.row.settings, outcome.data.split
    remarks = {
        f"protocol {settings.protocol}": True,
        f"split {':'.join(f'{100 * share:.4g}' for share in settings.split_ratios)}": (
            settings.split_ratios != SPLIT_RATIOS
        ),
        "with query time": settings.use_query_time,
        "first visits among unvisited POIs": settings.rank_among == "new",
        f"among {settings.rank_among} drawn negatives": isinstance(settings.rank_among, int),
        "with duplicate rows kept" + f" ({split.duplicates:,})" * counted: settings.keep_duplicates,
        "with training rows later than a target" + f" ({split.later_training:,})" * counted: split.later_training > 0,
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def _comparisons(experiment: Experiment, outcomes: list[Outcome]) -> list[Comparison]:
    metrics = [metric for metric in experiment.metrics if is_accuracy(metric)]
    main = [outcome for outcome in outcomes if outcome.row.kind == "main"]
    baselines = [outcome for outcome in main if outcome.row.name in experiment.baselines]
    contenders = [outcome for outcome in main if outcome not in baselines] or main
    comparisons = [Comparison("main", main, contenders, baselines, metrics)] if main else []

    for rows in grouped((o for o in outcomes if o.row.kind != "sweep"), lambda outcome: outcome.row.name):
        if any(outcome.row.kind == "variant" for outcome in rows):
            comparisons.append(Comparison("ablation", rows, rows, [o for o in rows if o in main], metrics))

    for rows in grouped((o for o in outcomes if o.row.kind == "sweep"), lambda o: (o.row.name, *o.row.point)):
        chosen = _best(rows, lambda outcome: outcome.valid_score)
        comparisons.append(Comparison("sweep", rows, rows, [chosen] if chosen else [], metrics))
    return comparisons


def _further(experiment: Experiment, main: Comparison) -> list[Comparison]:
    if main.kind != "main":
        return []
    named = (outcome for outcome in main.outcomes if outcome.row.name in experiment.against)
    against = [replace(main, kind="against", tested=main.outcomes, references=[outcome]) for outcome in named]
    revisits = main.outcomes[0].data.revisits
    has_both = revisits.any() and not revisits.all()
    return against + [replace(each, first_visits=True) for each in (main, *against) if has_both]


def _best(outcomes: list[Outcome], score: Callable[[Outcome], float]) -> Outcome | None:
    return max((outcome for outcome in outcomes if not math.isnan(score(outcome))), key=score, default=None)


def grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
