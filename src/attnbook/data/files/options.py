"""What a user can say about a file where its content leaves doubt. None means "work it out"."""

from dataclasses import dataclass

from attnbook.errors import AttnbookError, require, require_choice

BLANK_LINES = ("keep", "skip")


@dataclass(frozen=True, kw_only=True)
class Options:
    source: str | None = None
    target: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    blank_lines: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise AttnbookError(
                f"--encoding must be a name such as utf-8, cp1251 or gb18030; got {self.encoding!r}"
            ) from None
        require(
            self.delimiter is None or (self.delimiter and '"' not in self.delimiter),
            f"--delimiter must be tab, comma, semicolon or the mark itself; got {self.delimiter!r}",
        )
        require((self.skip_lines or 0) >= 0, "--skip-lines must not be negative")
        if self.blank_lines is not None:
            require_choice("--blank-lines", self.blank_lines, BLANK_LINES)
