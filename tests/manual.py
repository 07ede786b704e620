"""Reads the manual: its pages, their fenced blocks, and the commands in those."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}
# These are about the inside of the project, so they use names and options that are not public.
INTERNAL = {"architecture.md", "renderer.md", "model-card.md", "weights.md"}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    """Each block's language and text, in order."""
    found = FENCE.findall(PAGES[page].read_text("utf-8"))
    return [(language, text) for language, text in found if not languages or language in languages]


def prose(path):
    return FENCE.sub("", path.read_text("utf-8"))


def commands(script):
    """The words of each command, without its comment, its redirection or a `torchrun` before it."""
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"^torchrun .*? -m ", "", line)
        for command in re.split(r" (?:&&|\|) ", re.sub(r"(^|\s)# .*", "", line)):
            if words := [word for word in shlex.split(command) if not word.startswith(">")]:
                yield words
