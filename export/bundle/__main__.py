"""Writes Google's networks into a folder: `python -m bundle OUT [--wheel FILE]`."""

import argparse
from pathlib import Path

import onnx

from bundle.models import MODELS, converted
from bundle.wheel import mediapipe_wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--wheel", default="", help="a local copy of Google's wheel; downloaded if empty")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with mediapipe_wheel(arguments.wheel) as wheel:
        for name, model in MODELS.items():
            onnx.save(converted(model, wheel), arguments.out / f"{name}.onnx")


if __name__ == "__main__":
    main()
