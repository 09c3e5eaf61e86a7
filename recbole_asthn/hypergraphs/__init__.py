"""A user's time-interval, spatial and hourly hypergraphs (ASTHN section 4.2), as a DGL heterograph."""

from recbole_asthn.hypergraphs.heterograph import VIEWS, build_hypergraphs, user_hypergraphs

__all__ = ["VIEWS", "build_hypergraphs", "user_hypergraphs"]
