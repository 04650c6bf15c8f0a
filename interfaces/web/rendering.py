"""Renders the templates, in which every value is escaped, and the reports that stand alone."""

import base64
from importlib.resources import files
from urllib.parse import parse_qsl

import jinja2
from markupsafe import Markup

from matlore.agent.plots import plot_image
from matlore.agent.result import Result
from matlore.interfaces.cli.options import printable
from matlore.interfaces.web import drawings
from matlore.interfaces.web.wording import duration, for_reading, without_flags
from matlore.memory.ledger.runs import LIVE
from matlore.memory.records import is_unverified, topic_of
from matlore.records import headline
from matlore.sharing.past_runs import PastRun


def _as_shown(value: object) -> object:
    """Reword all that a template prints. What a user may edit or copy is marked with the filter `e`, and stays."""
    if isinstance(value, Markup | int | float):
        return value
    return for_reading(str(value))


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_as_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"drawings": drawings, "headline": headline, "LIVE": LIVE}
TEMPLATES.globals |= {"is_unverified": is_unverified, "topic_of": topic_of}
TEMPLATES.filters |= {"without_flags": without_flags, "duration": duration, "query_items": parse_qsl}


def render(name: str, /, **values: object) -> str:
    """Render the template of this name."""
    return printable(TEMPLATES.get_template(f"{name}.html").render(values))


def inline_plot(result: Result) -> str | None:
    """Return the run's plot as an address that holds the picture itself."""
    image = plot_image(result)
    return f"data:image/png;base64,{base64.b64encode(image).decode()}" if image else None


def report_of(past: PastRun) -> str:
    """Render a run as one HTML file that needs no other."""
    style = files(__package__).joinpath("static/style.css").read_text(encoding="utf-8")
    return render("report", run=past.result, past=past, plot=inline_plot(past.result), style=style)
