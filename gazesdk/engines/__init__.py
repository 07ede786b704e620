"""Engine files, and the back ends that run them."""

import os

# ONNX Runtime's official builds report usage to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
