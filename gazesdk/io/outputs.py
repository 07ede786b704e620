"""Keeps one output's failure from the others."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Generic, ParamSpec

from gazesdk.errors import OutputError

_Arguments = ParamSpec("_Arguments")


class Independent(Generic[_Arguments]):
    """Wraps a writer such as `open_log`'s. Once it is open, its error is kept in `failure` and not raised."""

    def __init__(self, output: AbstractContextManager[Callable[_Arguments, None]]) -> None:
        self._output = output
        self.failure: OutputError | None = None

    def __enter__(self) -> "Independent[_Arguments]":
        self._write = self._output.__enter__()
        return self

    def write(self, *arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> None:
        if self.failure:
            return
        try:
            self._write(*arguments, **keywords)
        except OutputError as error:
            self.__exit__(OutputError, error, None)  # now, so that the others get its room on the disk
            self.failure = error

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not self.failure:
            try:
                self._output.__exit__(kind, error, trace)
            except OutputError as own:
                self.failure = own
