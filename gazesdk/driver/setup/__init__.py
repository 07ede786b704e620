"""Checks how a camera is mounted, and measures the cab for its settings file. It needs OpenCV."""
