"""The largest inputs that are accepted. `docs/scaling.md` states them."""

from recbole_asthn.errors import UserError

MAX_FILE_BYTES = 16 * 2**30
MAX_CHECKINS = 200_000_000
MAX_POIS = 10_000_000


def check_limit(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` (a plural, such as "POIs in nyc.item") that is past `limit`."""
    if amount > limit:
        raise UserError(f"There are {amount:,} {what}; the limit is {limit:,}. Split the data by region or by period.")
