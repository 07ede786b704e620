"""A window for pictures. It uses Tk, since the headless build of OpenCV has none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2

from gazesdk.arrays import Pixels
from gazesdk.errors import OutputError


@contextmanager
def open_window(title: str, on_close: Callable[[], object]) -> Iterator[Callable[[Pixels], None]]:
    """Yields a function that shows a BGR picture. Q, Escape and the close button call `on_close`."""
    try:
        import tkinter
    except ImportError as error:
        raise OutputError("a window needs Python's tkinter (on Debian, python3-tk)") from error
    try:
        root = tkinter.Tk()
    except tkinter.TclError as error:
        raise OutputError(f"cannot open a window: {error}") from error
    root.title(title)
    root.protocol("WM_DELETE_WINDOW", on_close)
    for key in ("q", "<Escape>"):
        root.bind(key, lambda _: on_close())
    photo = tkinter.PhotoImage(master=root)
    tkinter.Label(root, image=photo, borderwidth=0).pack()

    def show(picture: Pixels) -> None:
        photo.configure(data=cv2.imencode(".ppm", picture)[1].tobytes())
        root.update()

    try:
        yield show
    finally:
        root.destroy()
