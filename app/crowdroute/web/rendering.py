"""The templates, and how they write numbers, times and links."""

import json
from datetime import UTC, datetime
from typing import Any, get_args
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from crowdroute.files.csv import escaped
from crowdroute.schemas.webhooks import EventType
from crowdroute.web import charts

_WORDS = {  # for the codes that the API uses
    "answer_cap": "reached the answer cap",
    "nobody_left": "nobody left to ask",
    "inseparable": "nobody can tell its labels apart",
    "out_of_reach": "target out of reach",
    "not_worth_price": "not worth more money",
    "disputed_gold": "workers dispute this gold",
    "random_answers": "random answers to gold",
    "same_answer": "always the same answer",
    "by_admin": "by an admin",
    "review": "in review",
}


def link(path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return quote(path.rstrip("/")) + f"?{urlencode(given)}" * bool(given)


@pass_context
def to(context: Context, page: str, /, **query: Any) -> str:
    """A link to one of the project's pages."""
    return link(f"/admin/projects/{context['project_id']}/{page}", **query)


def plain(value: Any) -> Any:
    """A number as one would type it."""
    return f"{value:.9f}".rstrip("0").rstrip(".") if isinstance(value, float) else value


def counted(count: float, thing: str) -> str:
    return f"{count:,.0f} {thing}{'s' * (count != 1)}"


def money(amount: float) -> str:
    """With two decimals, and as many more as it has."""
    return f"{amount:,.6f}"[:-4] + f"{amount:.6f}"[-4:].rstrip("0")


def percent(share: float, decimals: int = 0) -> str:
    """Never rounded up to certainty."""
    return f"{min(share, 1 - 0.1 ** (decimals + 2)) if share < 1 else share:.{decimals}%}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{seconds < 10:d}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.0f} h"


def moment(time: datetime | float) -> str:
    time = time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def excerpt(data: Any, length: int = 90) -> str:
    values = data.values() if isinstance(data, dict) else [data] * (data is not None)
    text = " · ".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values)
    return text if len(text) <= length else text[: length - 1] + "…"


templates = Environment(
    loader=PackageLoader("crowdroute.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {"link": link, "to": to, "event_types": get_args(EventType), "charts": charts, "zip": zip}
templates.filters |= {each.__name__: each for each in (plain, counted, money, percent, duration, moment, excerpt)}
templates.filters |= {
    "n": "{:,.0f}".format,
    "round_money": lambda amount: money(round(amount, 2) if abs(amount) >= 1 else amount),
    "words": lambda code: _WORDS.get(code, code.replace("_", " ")),
    "pick": lambda thing, *names: [getattr(thing, name) for name in names],
    "renamed": lambda name, names: names.get(name, name),
    "cell": lambda text: escaped(" ".join(text.split())),  # to be pasted into a spreadsheet
    "json": lambda value: json.dumps(value, ensure_ascii=False),
}
