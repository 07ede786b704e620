"""Compares the monitor's alerts with labels that say what happened, for `gazesdk score`."""
