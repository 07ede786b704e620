"""What the pages share. They run no script and fetch nothing, and users' text in them stays text."""

from pathlib import Path


def render(template: str, **values: object) -> str:
    import jinja2  # a run without a report is spared its memory

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"clock": clock, "percent": "{:.0%}".format}
    return readable(environment.get_template(template).render(values))


def readable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()


def clock(seconds: float, digits: int = 0) -> str:
    """As 4:05 or 1:04:05, with `digits` decimals."""
    minutes, rest = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    return (
        f"{hours}:{minutes:02}" if hours else str(minutes)
    ) + f":{rest:0{2 + digits + bool(digits)}.{digits}f}"
