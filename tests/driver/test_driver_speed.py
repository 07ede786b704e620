import pytest

import gazesdk
from gazesdk.driver.speed import read_speed


@pytest.mark.parametrize(("given", "speed"), [(None, None), (80, 80), ("0", 0), ("72.5", 72.5)])
def test_a_constant_holds_throughout(given, speed):
    assert [read_speed(given).at(time) for time in (-1, 0, 1.8e9)] == [speed] * 3


@pytest.mark.parametrize(
    "text",
    ["time,speed\n1,0\n2.5,80\n4,\n5,30\n", "\ufeffSpeed KMH;Timestamp\r\n0;1\r\n80;2,5\r\n;4\r\n30;5"],
)
def test_each_row_holds_until_the_next(tmp_path, text):
    (path := tmp_path / "speed.csv").write_bytes(text.encode())
    assert [read_speed(str(path)).at(time) for time in (0, 1, 2.4, 2.5, 4.5, 99)] == [
        None,
        0,
        0,
        80,
        None,
        30,
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,speed\n0,fast", "line 2: speed must be a number"),
        ("time,speed\n5,0\n4,0", "line 3: the time goes back"),
        ("time,speed_mph\n0,50", "speed or speed_kmh"),
        ("time,speed\n", "no rows"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, words):
    (path := tmp_path / "speed.csv").write_text(text)
    with pytest.raises(gazesdk.InputError, match=words):
        read_speed(path)


@pytest.mark.parametrize(
    ("given", "words"), [("nan", "finite"), ("9000", "km/h"), ("fast", "cannot read fast")]
)
def test_a_bad_constant_is_named(given, words):
    with pytest.raises(gazesdk.InputError, match=words):
        read_speed(given)
