"""Synthetic eyes and heads with exact gaze, head pose and lid opening. See docs/renderer.md."""
