"""Tells a person from the wall behind them, with Google's selfie segmentation."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from gazesdk.arrays import Pixels, Tensor

MODEL, SIZE = "mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite", 256


class Matte:
    def __init__(self, wheel: Path) -> None:
        with zipfile.ZipFile(wheel) as archive:
            self._network = Interpreter(model_content=archive.read(MODEL), num_threads=1)
        self._network.allocate_tensors()

    def of(self, image: Pixels) -> Tensor:
        """The person's share of each pixel."""
        network = self._network
        rgb = cv2.resize(image, (SIZE, SIZE), interpolation=cv2.INTER_AREA)[None, ..., ::-1] / np.float32(255)
        network.set_tensor(network.get_input_details()[0]["index"], rgb)
        network.invoke()
        share = network.get_tensor(network.get_output_details()[0]["index"])[0]
        return np.asarray(cv2.resize(share, image.shape[1::-1]), np.float32)
