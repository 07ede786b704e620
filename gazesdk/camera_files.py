"""Reads the camera calibration files that OpenCV's and ROS's tools, and users of NumPy, write."""

import re
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from gazesdk.errors import InputError
from gazesdk.files import SMALL_FILE_MB, read_text

# Each field's names, in lower case with no underscores: the tools', then those of ROS's CameraInfo message.
MATRIX = ("cameramatrix", "k", "mtx")
DISTORTION = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
WIDTH, HEIGHT = ("imagewidth", "width"), ("imageheight", "height")
SIZE = ("cameraresolution", "imagesize", "resolution")
MOST_NUMBERS = 100
IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}


def read_camera_file(path: Path) -> dict[str, Any]:
    """The arguments of `Camera`."""
    text = read_text(path, SMALL_FILE_MB)
    try:
        parsed = _parsed(text, path.suffix.lower() == ".xml")
    except (yaml.YAMLError, ElementTree.ParseError, RecursionError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is not an OpenCV or ROS camera file: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(parsed, dict):
        raise InputError(f"{path} is not an OpenCV or ROS camera file: it has no named fields")
    fields = {name.lower().replace("_", ""): value for name, value in parsed.items()}

    def numbers(names: tuple[str, ...], what: str, *counts: int) -> list[float]:
        value = next((fields[name] for name in names if name in fields), None)
        if value is None:
            raise InputError(f"{path} has no {what}")
        try:
            data = value["data"] if isinstance(value, dict) else value
            rows = data.split() if isinstance(data, str) else data
            # YAML's aliases let a small file hold a vast table.
            nested = (row if isinstance(row, list) else [row] for row in rows)
            found = list(map(float, islice(chain.from_iterable(nested), MOST_NUMBERS)))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{what} in {path} is not a list of numbers") from error
        if len(found) not in counts:
            raise InputError(
                f"{what} in {path} has {len(found)} numbers, not {' or '.join(map(str, counts))}"
            )
        return found

    fx, _, cx, _, fy, cy, *last_row = numbers(MATRIX, "camera_matrix", 9)
    if last_row != [0, 0, 1]:
        raise InputError(f"the last row of camera_matrix in {path} must be 0, 0, 1: is it transposed?")
    distortion = numbers(DISTORTION, "distortion_coefficients", 0, 4, 5, 8, 12, 14)
    if any(distortion[8:]):
        raise InputError(f"{path} has thin-prism or tilt terms: calibrate again without them")
    model = fields.get("distortionmodel", "plumb_bob")
    if not isinstance(model, str) or model.lower() not in IS_FISHEYE:
        raise InputError(f"distortion_model in {path} must be one of {', '.join(IS_FISHEYE)}")
    has_sides = bool(fields.keys() & {*WIDTH, *HEIGHT})
    size_is_assumed = not (has_sides or fields.keys() & SIZE)
    if has_sides:
        [width], [height] = numbers(WIDTH, "image_width", 1), numbers(HEIGHT, "image_height", 1)
    elif size_is_assumed:
        width, height = ((2 * centre + 1) // 1 for centre in (cx, cy))
    else:
        width, height = numbers(SIZE, "cameraResolution", 2)
    fisheye = IS_FISHEYE[model.lower()] or fields.get("fisheyemodel") == "1"
    size = {
        name: int(side) if side.is_integer() else side
        for name, side in (("width", width), ("height", height))
    }
    lens = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion[:8], "fisheye": fisheye}
    return size | lens | {"size_is_assumed": size_is_assumed}


def _parsed(text: str, is_xml: bool) -> Any:
    if is_xml:
        return {field.tag: field.findtext("data", field.text) for field in ElementTree.fromstring(text)}
    # Neither OpenCV's first line nor an editor's tabs are valid YAML.
    # BaseLoader reads JSON too, ignores tags, and builds only strings.
    return next(yaml.load_all(re.sub(r"^%YAML.*", "", text.expandtabs()), yaml.BaseLoader), None)
