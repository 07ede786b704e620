import re

import pytest

from manual import PAGES, ROOT, prose


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
        file, _, anchor = link.partition("#")
        yield link, (path.parent / file).resolve() if file else path, anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        link
        for link, target, anchor in links(PAGES[page])
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target.name for _, target, _ in links(PAGES["README.md"])}
    assert set(PAGES) - listed == {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_every_script_that_is_named_exists(page):
    named = re.findall(r"\b(?:benchmarks|deploy|examples|tests)/[\w/]+\.\w+", PAGES[page].read_text("utf-8"))
    assert [name for name in named if not (ROOT / name).is_file()] == []
