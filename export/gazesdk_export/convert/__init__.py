"""From PyTorch to engine files."""
