"""Driver monitoring. The rules need only the tracker's results; each output is imported from its own file."""

from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.settings import Settings, load_settings
from gazesdk.driver.state import Alert, AlertKind, Cause, DriverState, Level, Status, Zone

__all__ = [
    "Alert",
    "AlertKind",
    "Cause",
    "DriverMonitor",
    "DriverState",
    "Level",
    "Settings",
    "Status",
    "Zone",
    "load_settings",
]
