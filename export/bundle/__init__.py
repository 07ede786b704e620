"""The build's model converter. It runs before `_core` exists, so it imports neither package."""
