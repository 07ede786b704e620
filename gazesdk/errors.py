"""Every error that the SDK raises on purpose."""


class GazeError(Exception):
    """The base of them all. The message is one line that names the cause."""


class InputError(GazeError, ValueError):
    """An argument, a frame or a settings file is not usable."""


class EngineError(GazeError):
    """An engine file cannot be loaded, or its device is not there."""


class SourceError(GazeError):
    """A video, image or camera cannot be read, or broke off."""

    @classmethod
    def first_of(cls, failures: list[str]) -> "SourceError":
        """For a source of many files, where one that fails does not stop the rest."""
        others = f", and {len(failures) - 1} more could not be read" if failures[1:] else ""
        return cls(failures[0] + others)


class OutputError(GazeError):
    """A file cannot be written."""
