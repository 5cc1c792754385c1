"""The HTML report: one file that runs no script and asks nothing of the network."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from logstore.formats.answers import Page, Tables, masked
from logstore.formats.spark import report_app
from logstore.report import charts, wording
from logstore.report.overview import store_page


def write_report(tables: Tables, app: str | None, file: Path) -> None:
    page = store_page(tables) if app is None else report_app.page(tables, app)
    file.write_text(render(page), encoding="utf-8")


def render(page: Page) -> str:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        shown=wording.shown, svg=charts.draw, legend=charts.legend, form=lambda part: type(part).__name__
    )
    return templates.get_template("page.html").render(page=masked(page))
