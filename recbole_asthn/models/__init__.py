"""The models, each with its defaults beside it. `recbole_asthn.catalog` lists them."""

import recbole  # noqa: F401  Registration runs here, before any module below is half imported.
