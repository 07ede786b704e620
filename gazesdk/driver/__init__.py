"""Driver monitoring. The rules need only the tracker's results; each output is imported from its own file."""

from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.settings import Settings, load_settings
from gazesdk.driver.state import Alert, AlertKind, DriverState, Level, Zone

__all__ = ["Alert", "AlertKind", "DriverMonitor", "DriverState", "Level", "Settings", "Zone", "load_settings"]
