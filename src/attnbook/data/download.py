"""Find a corpus file on this machine, or fetch it once and check its hash."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests
from pooch.hashes import hash_matches

from attnbook.errors import AttnbookError, require

TIMEOUT_SECONDS = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteFile:
    path: str  # below the data folder
    hashes: dict[str, str]  # each address, in the order to try, and the hash of its file

    def matches(self, file: Path) -> bool:
        return any(hash_matches(str(file), known) for known in self.hashes.values())


def cache_folder() -> Path:
    return Path(os.environ.get("ATTNBOOK_CACHE") or pooch.os_cache("attnbook")).expanduser()


def local_copy(remote: RemoteFile) -> Path | None:
    """Look in `ATTNBOOK_DATA`, which is never written to, and then in the cache."""
    if folder := os.environ.get("ATTNBOOK_DATA"):
        own_copy = Path(folder).expanduser() / remote.path
        if own_copy.is_file():
            require(
                remote.matches(own_copy),
                f"{own_copy} has the wrong hash; replace it with {next(iter(remote.hashes))}",
            )
            return own_copy

    cached = cache_folder() / remote.path
    return cached if cached.is_file() and remote.matches(cached) else None


def fetch(remote: RemoteFile) -> Path:
    if found := local_copy(remote):
        return found
    cached, failures = cache_folder() / remote.path, []
    for url, known_hash in remote.hashes.items():
        failure = download(url, known_hash, cached)
        if failure is None:
            return cached
        failures.append(f"{url} ({failure})")
    damaged = " (the copy already there has the wrong hash)" if cached.is_file() else ""
    raise AttnbookError(
        f"could not download {' or '.join(failures)}. Get that file another way and save it as "
        f"{cached}{damaged}, or as {remote.path} in the folder that ATTNBOOK_DATA names"
    )


def download(url: str, known_hash: str, destination: Path) -> str | None:
    """Say what went wrong, if anything. Pooch moves a file into place only once it is checked."""
    logger.info("downloading %s", url)
    level = pooch.get_logger().level
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(url, known_hash, destination.name, destination.parent, None, downloader)
    except requests.HTTPError as error:
        return f"HTTP status {getattr(error.response, 'status_code', 'unknown')}"
    except requests.exceptions.ChunkedEncodingError:
        return "the transfer was cut"
    except requests.RequestException as error:
        # A stall in the middle of a transfer arrives as a ConnectionError, not as a Timeout.
        return "timed out" if "timed out" in str(error) else "no connection"
    except ValueError:
        return "wrong hash"
    except OSError as error:
        return f"cannot write to {destination.parent}: {error.strerror or error}"
    finally:
        pooch.get_logger().setLevel(level)
    return None
