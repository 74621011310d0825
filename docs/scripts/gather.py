"""Gathers the site's pages in build/manual, for `make docs`.

The pages link to each other as files of the repository, so that they can be read there too. On the
site the README is the first page, each example is a page, and the reference is beside them.
"""

import re
import shutil
from pathlib import Path

from docs.scripts.reference import write_reference

ROOT = Path(__file__).parents[2]
PAGES, STUBS = ROOT / "build" / "manual", ROOT / "build" / "stubs"


def for_the_site(text):
    text = re.sub(r"\]\((\.\./|docs/)", "](", text)
    return re.sub(r"\]\((examples/\w+)\.py\)", r"](\1.md)", text).replace("(README.md", "(index.md")


def gather():
    for folder in (PAGES, STUBS):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES, ignore=shutil.ignore_patterns("scripts"))
    shutil.copy(ROOT / "README.md", PAGES / "index.md")
    shutil.copy(ROOT / "LICENSE", PAGES)
    for page in PAGES.glob("*.md"):
        page.write_text(for_the_site(page.read_text("utf-8")), "utf-8")
    (PAGES / "examples").mkdir()
    for example in (ROOT / "examples").glob("*.py"):
        text = f"# {example.name}\n\n````python\n{example.read_text('utf-8')}````\n"
        (PAGES / "examples" / f"{example.stem}.md").write_text(text, "utf-8")
    write_reference(PAGES / "reference", STUBS)


if __name__ == "__main__":
    gather()
