"""songrig: hear each syllable, score it, and answer with light or sound."""

import os

__version__ = "0.3.0"

# ONNX Runtime reports to its maker unless it is told not to before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
