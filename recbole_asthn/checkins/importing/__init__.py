"""From a user's file or DataFrame to `visits` and `pois`. `docs/data.md` describes what is accepted."""

from recbole_asthn.checkins.importing.dataset import Summary, import_checkins
from recbole_asthn.checkins.importing.reading import Imported, read_checkins
from recbole_asthn.checkins.importing.zones import local_offsets

__all__ = ["Imported", "Summary", "import_checkins", "local_offsets", "read_checkins"]
