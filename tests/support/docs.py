"""Reading the manual's code blocks and tables, so that tests can hold it to the product."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def code_blocks(page):
    """Each block's language, file name (or "") and text."""
    return _BLOCK.findall((ROOT / page).read_text())


def table_under(page, heading):
    """The body of the first table after a heading, as rows of cells without their markup."""
    text = (ROOT / page).read_text().split(f"# {heading}\n", 1)[1]
    lines = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    return [[cell.strip(" `*") for cell in line.strip("|").split("|")] for line in lines[2:]]
