"""No password is shown, wherever it stands in an address and however that is mistyped."""

import pytest

import gazesdk
from gazesdk.io import open_source, sources
from gazesdk.passwords import redact

HOST = "127.0.0.1:8554"
STREAMS = [
    "rtsp://admin:S3cret@{}/x",
    "rtsp://admin:S3cret@S3cret/S3cret#?@{}/x",
    "rtsp://{}/user=admin_password=S3cret_channel=1",
    "http://{}/video?user=admin&pwd=a@S3cret",
    "http://{}/S3cret/live",
]
MISTYPED = [
    *("rtsp:/admin:S3cret@{}/x", "rtsp//admin:S3cret@{}", "rtsp:\\\\admin:S3cret@{}", " rtsp://a:S3cret@{}"),
    *(
        "admin:S3cret@{}/x",
        "{}/S3cret/live",
        "rtsp:{}/S3cret",
        "v4l2://admin:S3cret@{}",
        "rstp://a:S3cret@{}",
    ),
]


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    """Nothing is contacted: an address with a slip in it could name any host."""

    class Closed:
        def __init__(self, *arguments):
            self.get, self.isOpened = lambda _: 0, lambda: False

    monkeypatch.setattr("cv2.VideoCapture", Closed)


@pytest.mark.parametrize("address", STREAMS + MISTYPED)
def test_no_message_holds_it(cli, tmp_path, address):
    address = address.format(HOST)
    for source in (address, [address]):
        with pytest.raises(gazesdk.GazeError) as error:
            open_source(source)
        assert "S3cret" not in str(error.value)
    for arguments in (
        ["track", address],
        ["track", address, "--out-dir", tmp_path],
        ["track", "a.mp4", f"--camera={address}"],
        ["bench", "0", address],
        ["service", "--", "0", "--vehicle", address],
    ):
        status, out, err = cli(*arguments)
        assert (status != 0, "S3cret" in out + err) == (True, False), err


def test_the_host_is_kept_and_other_text_is_whole():
    assert redact("rtsp://admin:S3cret@cab.local:554/x?a=1") == "rtsp://cab.local/…"
    for text in ("csi://0?fps=30", "trips/12:30.mp4", "me@home.mp4", "gst://v4l2src device=/dev/video2"):
        assert redact(text) == text


@pytest.mark.parametrize("address", [*STREAMS, "gst://rtspsrc location=rtsp://{} user-pw=S3cret"])
def test_the_unit_takes_the_address_from_a_credential(cli, address):
    status, unit, err = cli("service", "--", address.format(HOST), "--alarm")
    assert (status, "S3cret" in unit + err, "/etc/gazesdk/source" in err) == (0, False, True)
    assert "\nLoadCredential=source:/etc/gazesdk/source\n" in unit
    assert " monitor credential://source --alarm\n" in unit


def test_the_credential_is_what_is_opened(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setattr(sources, "open_stream", lambda address: address)
    with pytest.raises(gazesdk.SourceError, match="LoadCredential"):
        open_source("credential://source")
    (tmp_path / "source").write_text("rtsp://admin:S3cret@127.0.0.1/x\r\n")
    assert open_source("credential://source") == "rtsp://admin:S3cret@127.0.0.1/x"


@pytest.mark.parametrize(("line", "is_loaded"), [("", True), ("password = 'S3cret'", False)])
def test_an_mqtt_password_is_a_credential_unless_the_settings_hold_it(cli, tmp_path, line, is_loaded):
    (settings := tmp_path / "cab.toml").write_text(f"[mqtt]\nhost = 'localhost'\nusername = 'cab'\n{line}")
    _, unit, _ = cli("service", "--", "0", "--settings", settings)
    assert ("LoadCredential=mqtt-password:" in unit, "S3cret" in unit) == (is_loaded, False)
