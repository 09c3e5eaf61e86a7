"""`report.html`: one file that loads nothing else."""

from base64 import b64encode
from pathlib import Path

import jinja2

from recbole_asthn.experiments.reports.document import Document


def render(document: Document) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return template.render(document=document)
