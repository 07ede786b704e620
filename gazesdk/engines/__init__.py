"""Engine files, and the back ends that run them."""

import os

from gazesdk.engines.offline_cores import hide_offline_cores

# ONNX Runtime's official builds report usage to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
hide_offline_cores()
