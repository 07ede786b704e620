"""`gazesdk import`."""

from gazesdk.cli.conversion import conversion_command

command = conversion_command("import_onnx", "Make a verified engine from an ONNX file.")
