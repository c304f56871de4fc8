"""Settings that must be in place before any test module is imported."""

import os

# Importing onnxruntime would start a thread that uploads usage data, and the tests send nothing
# anywhere. A child that is forked while such a thread allocates also hangs under AddressSanitizer.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
