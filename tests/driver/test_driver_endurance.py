import pickle

import gazesdk
from gazesdk.driver.history import MAX_SLICES, History


def test_eight_hours_leave_memory_flat(make_face):
    """Two frames a second keep this short; the benchmark runs 30. Every id is new, as are most glances."""
    monitor, history, sizes = gazesdk.DriverMonitor("centre"), History(0.6), []
    for frame in range(8 * 7200):
        gaze = (frame * 37 % 90 - 45, frame * 11 % 30 - 20) if frame % 3 == 0 else (0, 0)
        driver = make_face(gaze=gaze, eyes=0.9 * (frame % 10 > 0))
        passenger = make_face.__wrapped__(at=(80, 240), id=frame + 1) if frame % 20 == 0 else None
        faces = (driver, passenger) if passenger else (driver,)
        history.add(monitor.update(gazesdk.Result(faces, driver, frame / 2, 0, (640, 480))))
        if (frame + 1) % 7200 == 0:
            sizes.append(len(pickle.dumps(monitor)))
    assert max(sizes) < 1.05 * sizes[0]
    assert MAX_SLICES / 2 <= len(history.series["yaw"]) <= MAX_SLICES
