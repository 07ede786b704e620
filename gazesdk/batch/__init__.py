"""Runs one piece of work on many recordings, on this machine or on a Ray cluster."""
