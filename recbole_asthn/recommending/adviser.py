"""From a request in the user's own ids to a table. `docs/recommending.md` is the reference."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from recbole_asthn.checkins.table import USER, Ints
from recbole_asthn.errors import UnknownUser, UserError
from recbole_asthn.plugin.weights import SavedWeights
from recbole_asthn.recommending.arguments import as_ids, check_anonymous, check_k, some_of
from recbole_asthn.recommending.columns import Columns, as_frame
from recbole_asthn.recommending.filters import Filters, Selection, say_what_is_unknown
from recbole_asthn.recommending.histories import Source, histories_of, read_history
from recbole_asthn.recommending.live import Live, Site, View
from recbole_asthn.recommending.moments import read_moment
from recbole_asthn.recommending.privacy import public_pois
from recbole_asthn.recommending.queries import Queries
from recbole_asthn.recommending.questions import Question, Terms, rank_together
from recbole_asthn.recommending.results import columns_of
from recbole_asthn.recommending.updating import Updated, apply_update
from recbole_asthn.settings import Settings
from recbole_asthn.settings.common import PrivacySettings
from recbole_asthn.storage.updates import Updates

logger = logging.getLogger(__name__)

ROWS_PER_BATCH = 2**16


class Adviser:
    """A request never changes what it knows."""

    def __init__(self, weights: SavedWeights, updates: Updates, lag: float = 0) -> None:
        self.live, self.lag = Live(weights, updates), lag

    @property
    def weights(self) -> SavedWeights:
        return self.live.view.weights

    @property
    def settings(self) -> Settings:
        return self.weights.settings

    @property
    def title(self) -> str:
        settings = self.settings
        return f"{settings.source.name} on {settings.dataset}{', WITH QUERY TIME' * settings.use_query_time}"

    def recommend(self, users: object = None, **request: object) -> pd.DataFrame:
        """The likeliest next POIs of one user, several, or with None, everyone. See `recommend_batches`."""
        batches = list(self.recommend_batches(users, **request))  # type: ignore[arg-type]
        return batches[0] if len(batches) == 1 else pd.concat(batches, ignore_index=True)

    def recommend_batches(
        self, users: object = None, *, anonymous: bool = False, **request: object
    ) -> Iterator[pd.DataFrame]:
        """As `recommend`, in pieces of bounded size that each hold whole users. `terms` lists the keywords."""
        view = self.view()
        terms = self.terms(view, **request)  # type: ignore[arg-type]
        queries, size = self.queries(view, users, anonymous, terms), max(1, ROWS_PER_BATCH // terms.k)
        return (self._frame(view, queries[start : start + size], terms) for start in range(0, len(queries), size))

    def update(
        self,
        checkins: Source | None = None,
        *,
        places: Source | None = None,
        close: object = None,
        forget: object = None,
        **options: object,
    ) -> Updated:
        """Add check-ins, add or change `places`, `close` POIs and `forget` users. `options` are those of an import.

        A model that came from a folder writes the update there.
        """
        self.live.catch_up()
        updated = apply_update(self.live.view.holdings, checkins, places, close, forget, options)
        self.live.catch_up()
        return updated

    def is_timed(self, at: object) -> bool:
        """Whether a request with this `at` ranks for a visit at that moment."""
        return at is not None and self.settings.reads_moment != "never"

    def view(self) -> View:
        self.live.recount(self.lag)
        return self.live.view

    def terms(
        self,
        view: View,
        *,
        k: int = 10,
        history: Source | None = None,
        at: object = None,
        explain: bool = False,
        only: str | None = None,
        category: object = None,
        near: object = None,
        within: float | None = None,
        candidates: object = None,
        exclude: object = None,
        **options: object,
    ) -> Terms:
        """`options` say how to read `history` and `at`, as for an import, or replace the model's privacy settings."""
        check_k(k)
        if k > (pois := len(view.held.pois) - 1):
            logger.warning(f"k is {k:,}, but the model knows only {pois:,} POIs.")
        privacy = None
        if changed := {key: options.pop(key) for key in PrivacySettings.model_fields if key in options}:
            privacy = PrivacySettings.read(
                self.settings.model_dump(include=set(PrivacySettings.model_fields)) | changed
            )
        filters, moment = Filters.read(only, category, near, within, candidates, exclude), read_moment(at, options)
        say_what_is_unknown(filters, view.held)
        visits = None if history is None else read_history(view, history, options)
        return Terms(min(int(k), pois), moment, visits, filters, privacy, explain)

    def queries(self, view: View, users: object, anonymous: bool, terms: Terms) -> Queries:
        near, settings = terms.filters.near, view.weights.settings
        if anonymous:
            check_anonymous(near, users, terms.history)
            return Queries.as_of(view.held.checkins, np.zeros(1, np.int64), terms.moment, near)
        if settings.reads_moment == "necessarily" and terms.moment is None:
            raise UserError(
                "This model was trained with use_query_time, so it needs the moment of the visit: "
                'give --at, as in --at "2024-02-09 20:00" or --at now.'
            )
        if (ids := None if users is None else as_ids(users)) == []:
            raise UserError("users takes one id or a list of ids, or None for everyone.")
        checkins, asked, unknown = histories_of(view, ids, terms.history)
        if unknown:
            advice = "The history has no check-in of theirs at a POI that the model knows."
            advice = advice if terms.history else "Give a new user's check-ins with --history."
            if not len(asked):
                raise UnknownUser(f"Unknown user {some_of(unknown)}. {advice}")
            logger.warning(f"Left out unknown users ({len(unknown):,}): {some_of(unknown)}. {advice}")
        self._say_what_is_not_read(view, terms)
        queries = Queries.as_of(checkins, asked, terms.moment, near)
        if users is None and (blank := queries.start == queries.stop).any():
            if blank.all():
                raise UserError("No user has a check-in up to --at.")
            logger.warning(f"Left out {blank.sum():,} of {len(blank):,} users, who have no check-in up to --at.")
            queries = queries[np.flatnonzero(~blank)]
        if not len(queries):
            raise UserError("The model holds no check-ins.")
        return queries

    def question(self, view: View, site: Site, queries: Queries, terms: Terms, truth: Ints | int = 0) -> Question:
        public = public_pois(view.held.pois, site.city.crowd, terms.privacy) if terms.privacy else site.public
        selection = Selection(view.held, public, terms.filters)
        return Question(site, *queries.table(truth), terms, selection, self.is_timed(terms.moment))

    def questions(self, view: View, queries: Queries, terms: Terms) -> list[Question]:
        """One for each city that is needed: a local time is another moment in each time zone."""
        moments = queries.time if terms.moment and not terms.moment.is_now else np.full(len(queries), np.inf)
        if len(queries) == 1:
            return [self.question(view, view.as_of(moments[0]), queries, terms)]
        groups = pd.DataFrame({"moment": moments, "blank": queries.start == queries.stop}).groupby(["moment", "blank"])
        return [self.question(view, view.as_of(key[0]), queries[rows], terms) for key, rows in groups.indices.items()]

    def answer(self, questions: Sequence[Question]) -> list[Columns]:
        rankings = rank_together(questions)
        return [columns_of(one, ranking) for one, ranking in zip(questions, rankings, strict=True)]

    def _frame(self, view: View, queries: Queries, terms: Terms) -> pd.DataFrame:
        answers = self.answer(self.questions(view, queries, terms))
        frames = [as_frame(columns) for columns in answers]
        if len(frames) == 1:
            return frames[0]
        order = pd.Index(queries.source.user_ids[queries.user])
        return pd.concat(frames).sort_values(USER, key=order.get_indexer, kind="stable", ignore_index=True)

    def _say_what_is_not_read(self, view: View, terms: Terms) -> None:
        name = view.weights.settings.source.name
        if not view.now.network.dataset.is_sequential and (terms.history is not None or terms.moment is not None):
            logger.warning(
                f"{name} reads no history: --history and --at change only distances and reasons, "
                "and a new user gets the most popular POIs."
            )
        elif terms.moment is not None and view.weights.settings.reads_moment == "never":
            logger.info(f"{self.title} reads no time of the visit: --at only leaves out later check-ins.")
