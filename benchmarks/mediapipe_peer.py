"""Times MediaPipe Face Mesh for speed.py, in MediaPipe's own environment: its protobuf clashes with onnx's.

Each line on standard input asks for that many more frames; the answer is a line of JSON.
"""

import json
import sys
import time

import cv2
import mediapipe


def main() -> None:
    video = cv2.VideoCapture(sys.argv[1])
    mesh = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    cv2.setNumThreads(1)
    for request in sys.stdin:
        timings = []
        for frame in [video.read()[1] for _ in range(int(request))]:
            started = time.perf_counter()
            result = mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
            timings.append((time.perf_counter() - started, bool(result.multi_face_landmarks)))
        print(json.dumps(timings), flush=True)


if __name__ == "__main__":
    main()
