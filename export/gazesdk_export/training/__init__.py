"""Makes the bundled weights. Run `python -m gazesdk_export.training --help`."""
