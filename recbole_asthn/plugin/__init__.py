"""Every line that adapts RecBole or works around it. `docs/architecture.md` lists the traps."""

import recbole  # noqa: F401  Registration runs here, before any module below is half imported.
