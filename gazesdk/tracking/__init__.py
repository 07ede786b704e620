"""Follows people from frame to frame: tracks, association, detection and its schedule."""
