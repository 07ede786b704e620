"""Tiny grey pictures, to tell whether a part of the frame has changed."""

from gazesdk import _core

SIDE = _core.THUMBNAIL_SIDE
thumbnail, face_thumbnail, correlation = _core.thumbnail, _core.face_thumbnail, _core.correlation
