"""Life on the device: diagnosis, timing and systemd."""
