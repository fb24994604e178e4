"""Maintenance windows."""

from datetime import timedelta


def window_around(now, minutes_left=60):
    start, end = now - timedelta(hours=1), now + timedelta(minutes=minutes_left)
    return {"day": f"{start:%A}", "start": f"{start:%H:%M}", "end": f"{end:%H:%M}", "zone": "UTC"}
