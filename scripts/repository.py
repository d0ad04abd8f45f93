"""The course's public address, which is set in one place: `repository` in _config.yml."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import yaml

from attnbook.errors import AttnbookError, require

GITHUB = re.compile(r"https?://(?:www\.)?github\.com/([^/]+/[^/]+?)(?:\.git)?", re.IGNORECASE)


class Repository(NamedTuple):
    url: str
    ref: str  # a branch, a tag or a commit
    folder: str = ""  # the project's place in the repository

    @property
    def requirement(self) -> str:
        """What to give to `pip install`."""
        folder = f"#subdirectory={self.folder}" if self.folder else ""
        return f"git+{self.url}@{quote(self.ref)}{folder}"

    def colab_link(self, notebook: str) -> str | None:
        """None unless the repository is on GitHub, the only host whose notebooks Colab opens."""
        if project := GITHUB.fullmatch(self.url):
            path = "/".join(part for part in (self.ref, self.folder, notebook) if part)
            return f"https://colab.research.google.com/github/{project[1]}/blob/{quote(path)}"
        return None


def read_repository(root: Path) -> Repository | None:
    """None if the project in `root` has no public address."""
    path = root / "_config.yml"
    if not path.exists():
        return None
    try:
        # BaseLoader reads only strings, so that a tag named 2026.10 keeps its last zero.
        config = yaml.load(path.read_text(encoding="utf-8-sig"), yaml.BaseLoader)
        settings = (config or {}).get("repository") or {}
        url, ref, folder = (
            settings.get(key, "").strip().strip("/") for key in ("url", "branch", "path_to_book")
        )
    except (yaml.YAMLError, ValueError, AttributeError) as error:
        reason = " ".join(str(error).split())
        raise AttnbookError(f"cannot read `repository` in {path}: {reason}") from error
    if url in ("", "null", "~"):
        return None
    require(
        re.fullmatch(r"(?:https?://[^/@]+|file://)/.+", url),
        f"repository.url in {path} must be https://HOST/PATH or file:///PATH, with no user name "
        "or password, because every lab will show it",
    )
    require(
        GITHUB.fullmatch(url) or not GITHUB.match(url),
        f"repository.url in {path} must end at the repository's name; a ref goes in `branch`",
    )
    return Repository(url, ref or "main", folder)
