"""`gazesdk export`."""

from gazesdk.cli.conversion import conversion_command

command = conversion_command("export_checkpoint", "Make a verified engine from a PyTorch checkpoint.")
