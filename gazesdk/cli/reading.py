"""The options for reading recordings, which `track`, `monitor` and `score` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

PANEL = "Reading recordings"


@dataclass(frozen=True)
class Reading:
    join: Annotated[
        bool,
        Option("--join", help="The videos are segments of one trip, in this order.", rich_help_panel=PANEL),
    ] = False
    fps: Annotated[
        float | None,
        Option(help="The frame rate of a bare stream (.h264) or a folder of frames.", rich_help_panel=PANEL),
    ] = None
    bits: Annotated[
        int | None, Option(help="How many bits of a 16-bit picture are used.", rich_help_panel=PANEL)
    ] = None
    pixel_aspect: Annotated[
        float | None,
        Option(help="A pixel's width over its height, in place of the video's own.", rich_help_panel=PANEL),
    ] = None

    def trips(self, sources: list[str]) -> list[str | tuple[str, ...]]:
        """With --join, the sources become one."""
        return [tuple(sources)] if self.join and len(sources) > 1 else list(sources)

    @property
    def keywords(self) -> dict[str, Any]:
        """Those of `open_source` and `Feed` that were given."""
        return {name: value for name, value in vars(self).items() if name != "join" and value is not None}
