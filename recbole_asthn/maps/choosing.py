"""Which step of which user a map shows."""

import logging
from dataclasses import replace

import numpy as np

from recbole_asthn.checkins.protocols import TEST, TRAIN
from recbole_asthn.checkins.table import Checkins, Ints
from recbole_asthn.errors import UserError
from recbole_asthn.maps.arguments import CASES
from recbole_asthn.maps.cases import TOP
from recbole_asthn.maps.drawing import Case
from recbole_asthn.plugin.weights import SavedWeights
from recbole_asthn.ranking.ranks import Ranking, Request, rank
from recbole_asthn.recommending.adviser import Adviser
from recbole_asthn.recommending.arguments import as_ids
from recbole_asthn.recommending.columns import as_frame
from recbole_asthn.recommending.live import Site, View
from recbole_asthn.recommending.moments import Moment
from recbole_asthn.recommending.queries import Queries
from recbole_asthn.recommending.questions import Terms, rank_together
from recbole_asthn.recommending.results import columns_of

logger = logging.getLogger(__name__)

WORKING_HOURS = (9, 17)
# Each try counts the city again, as it was before that target.
MOST_TRIES = 40
SEEN = "Training case: the model has seen the truth"


def case_of_user(adviser: Adviser, view: View, user: object, next_step: bool, terms: Terms) -> Case:
    split = view.weights.split
    if terms.history is None and terms.moment is None and not next_step:
        targets, [name] = split.targets(TEST), as_ids(user)
        own = targets[split.checkins.user_ids[split.checkins.user[targets]] == name]
        if len(own) and (case := _test_case(adviser, view, own[-1], "Last test case", terms)):
            return case
        if name in view.held.user_index:
            logger.warning(f"User {name!r} has no test case, so this is their next step, with no truth.")
    query = adviser.queries(view, [user], False, terms)
    source, stop = query.source, query.stop[0]
    if stop == query.start[0]:
        raise UserError(f"User {source.user_ids[query.user[0]]!r} has no check-in to draw, up to that moment.")
    goes_on = not next_step and stop < len(source) and source.user[stop] == query.user[0]
    origin = SEEN if goes_on and _was_trained_on(view.weights, source, stop) else "Next step"
    site = view.as_of(query.time[0] if terms.moment and not terms.moment.is_now else np.inf)
    return _case(
        adviser, view, site, query, source.poi[stop] if goes_on else 0, origin, terms, terms.moment is not None
    )


def case_of_kind(adviser: Adviser, view: View, kind: str, terms: Terms) -> Case:
    """Evaluation's ranking orders the candidates. The first that still fits on its own map is taken."""
    split = view.weights.split
    request = Request(split.checkins, split.targets(TEST), TOP)
    for target in best_cases(kind, split.checkins, request.targets, rank(view.weights, split.city, request))[
        :MOST_TRIES
    ]:
        case = _test_case(adviser, view, target, f"Test case, picked as {CASES[kind]}", terms)
        if case and case.truth in case.top[: 1 if kind == "hit" else TOP]:
            return case
    raise UserError(f"No test target can be {CASES[kind]}. Map one user with --user.")


def best_cases(kind: str, checkins: Checkins, targets: Ints, ranking: Ranking) -> Ints:
    """The targets that fit one of `CASES`, best first. As in the paper, all are successes, and none stays in place."""
    current, hour = checkins.poi[targets - 1], checkins.week_hour[targets]
    fits = (ranking.rank <= TOP) & (checkins.poi[targets] != current)
    if kind == "long":
        merit = checkins.hop[targets]
    elif kind == "dense":
        merit = checkins.pois.density[current]
    else:
        fits &= (ranking.rank == 1) & (hour < 5 * 24) & (hour % 24 >= WORKING_HOURS[0]) & (hour % 24 < WORKING_HOURS[1])
        merit = ranking.scores[:, 0] - ranking.scores[:, :2][:, -1]
    return targets[fits][np.argsort(-merit[fits], kind="stable")]


def _test_case(adviser: Adviser, view: View, target: int, origin: str, terms: Terms) -> Case | None:
    """None if the user has been forgotten."""
    saved, held = view.weights.split.checkins, view.held
    user, time = held.user_index.get(saved.user_ids[saved.user[target]], 0), saved.time[target]
    moment = Moment(np.nextafter(time, -np.inf))
    query = Queries.as_of(held.checkins, np.array([user]), moment)
    stop = query.stop + (saved.time[saved.first[target] : target] == time).sum()
    if not user or stop == query.start or stop >= len(held.checkins) or held.checkins.time[stop] != time:
        return None
    query = replace(query, stop=stop, time=saved.time[[target]], offset=saved.offset[[target]])
    settings = view.weights.settings
    terms = terms._replace(moment=moment if settings.use_query_time else None)  # as in evaluation
    truth, site = held.checkins.poi[stop[0]], view.as_of(moment.seconds)
    return _case(adviser, view, site, query, truth, SEEN if settings.refit else origin, terms, timed=True)


def _case(
    adviser: Adviser, view: View, site: Site, query: Queries, truth: int, origin: str, terms: Terms, timed: bool
) -> Case:
    question = adviser.question(view, site, query, terms._replace(k=max(terms.k, TOP), explain=True), truth)
    [shown] = rank_together([question])
    request = Request(question.checkins, question.targets, 1, timed=question.timed)
    return Case(
        model=adviser.title,
        origin=origin,
        checkins=replace(question.checkins, pois=question.pois),
        top=shown.top[shown.top > 0],
        background=np.flatnonzero(question.selection.public & ~view.held.closed),
        rank=int(rank(site.network, site.city, request).rank[0]) if truth else None,
        recommendations=as_frame(columns_of(question, shown)).head(terms.k),
        timed=timed,
    )


def _was_trained_on(weights: SavedWeights, checkins: Checkins, row: int) -> bool:
    split = weights.fitted_split
    saved = split.checkins
    then = np.flatnonzero((saved.time == checkins.time[row]) & (split.part == TRAIN))
    same = saved.user_ids[saved.user[then]] == checkins.user_ids[checkins.user[row]]
    return bool((same & (saved.pois.ids[saved.poi[then]] == checkins.pois.ids[checkins.poi[row]])).any())
