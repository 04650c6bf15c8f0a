"""Lets MkDocs build the manual from pages whose links also work in the repository."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
# The pages that lie outside this folder, by their names in the site.
OUTSIDE = {
    "index.md": DOCS.parent / "README.md",
    "changelog.md": DOCS.parent / "CHANGELOG.md",
    "contributing.md": DOCS.parent / "CONTRIBUTING.md",
}
LOCAL_LINK = re.compile(r"\[([^\]]*)\]\((?!http|#)([^)#]+)(#[^)]*)?\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README, the changelog and the guide for contributors."""
    for name, path in OUTSIDE.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point each link at its page in the site. One to a source file, which the site lacks, becomes that file's path."""
    source = OUTSIDE.get(page.file.src_uri, DOCS / page.file.src_uri)
    folder_in_site = (DOCS / page.file.src_uri).parent
    in_site = {path: DOCS / name for name, path in OUTSIDE.items()}

    def relinked(link: re.Match[str]) -> str:
        words, address, anchor = link.groups("")
        target = (source.parent / address).resolve()
        target = in_site.get(target, target)
        if target.is_relative_to(DOCS) and target.suffix != ".py":
            return f"[{words}]({os.path.relpath(target, folder_in_site)}{anchor})"
        path = str(target.relative_to(DOCS.parent))
        return words if path in words else f"{words} (`{path}`)"

    return LOCAL_LINK.sub(relinked, markdown)
