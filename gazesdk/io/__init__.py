"""Sources, writers and drawing. This is the part of the SDK that needs OpenCV."""

from gazesdk.io.drawing import draw
from gazesdk.io.source import Frame, Source
from gazesdk.io.sources import open_source

__all__ = ["Frame", "Source", "draw", "open_source"]
