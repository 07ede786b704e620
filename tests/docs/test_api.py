"""docs/api.md lists every name that the manual and the examples use, and nothing that is not there."""

import ast
import dis
import inspect
import re
from pkgutil import resolve_name

import pytest

import gazesdk
from manual import INTERNAL, PAGES, ROOT, blocks, prose

SOURCES = [*(page for page in PAGES if page not in INTERNAL), *sorted((ROOT / "examples").glob("*.py"))]
SOURCES.remove("CHANGELOG.md")  # it also names what is gone
# What the pages call the objects whose fields they describe.
VARIABLES = "alert", "face", "gaze", "monitor", "observer", "person", "result", "state", "target", "tracker"
NOTE_KEY = "gazesdk.export"  # of an engine's metadata; no Python name


def read_api():
    """Each full name, with its members."""
    listed = {}
    for section in prose(PAGES["api.md"]).split("\n## ")[1:]:
        package = section.split("`")[1]
        for names, members in re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", section, re.MULTILINE):
            for name in re.findall(r"`(.*?)`", names):
                listed[f"{package}.{name}"] = re.findall(r"`(.*?)`", members)
    return listed


API = read_api()
MEMBERS = {member for members in API.values() for member in members}


def members_of(thing):
    if not inspect.isclass(thing):
        return set()
    own = [kind for kind in thing.__mro__ if kind.__module__.startswith("gazesdk")]
    names = {name for kind in own for name in (*vars(kind), *inspect.get_annotations(kind))}
    if inspect.isfunction(thing.__init__):  # what it sets on each instance
        names |= {step.argval for step in dis.get_instructions(thing.__init__) if step.opname == "STORE_ATTR"}
    return names


@pytest.mark.parametrize("name", API)
def test_a_listed_name_exists_with_its_members(name):
    assert set(API[name]) <= members_of(resolve_name(name))


@pytest.mark.parametrize("package", ["gazesdk", "gazesdk.io", "gazesdk.scene", "gazesdk_export"])
def test_all_that_a_package_exports_is_listed(package):
    assert {f"{package}.{name}" for name in resolve_name(package).__all__} <= set(API)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: getattr(source, "name", source))
def test_every_name_that_is_used_is_listed(source):
    is_page = source in PAGES
    code = "\n".join(text for _, text in blocks(source, "python")) if is_page else source.read_text("utf-8")
    spans = re.findall(r"`([^`]+)`", prose(PAGES[source])) if is_page and source != "api.md" else []
    nodes = list(ast.walk(ast.parse(code)))

    used = {
        f"{node.module}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gazesdk")
        for alias in node.names
    }
    unimported = re.sub(r"(?m)^from .*", "", "\n".join([code, *spans]))
    used |= set(re.findall(r"\bgazesdk(?:_export)?(?:\.\w+)+", unimported)) - {NOTE_KEY}
    assert {name for name in used if name not in API and name.rpartition(".")[0] not in API} == set()

    ours = {member for name in API for member in members_of(resolve_name(name))}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)} & ours
    for span in spans:
        if chain := re.match(rf"(?:{'|'.join(VARIABLES)})?((?:\.\w+)+)(?:\(|$)", span):
            is_file = span.endswith((".onnx", ".engine")) or (span[0] == "." and span[1:] not in ours)
            attributes |= set() if is_file else set(chain[1][1:].split("."))
    assert attributes - MEMBERS == set()


def test_the_tracker_reference_has_every_option():
    table = prose(PAGES["tracker.md"]).split("## Options")[1].split("##")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)[1:]))
    assert set(listed) == set(inspect.signature(gazesdk.Tracker).parameters)
