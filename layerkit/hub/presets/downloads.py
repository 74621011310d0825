"""A repository on the Hugging Face Hub, through the cache that its other clients use.

The list of a commit's files is cached too, so a model that has loaded once asks the network
nothing. `huggingface_hub` is slow to import whole, so only its constants are needed until then.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from layerkit.checkpoint.io.atomic import write
from layerkit.core.errors import ArgumentError, DataFileError, LayerkitError, MissingFileError
from layerkit.core.optional import require

_WORD = r"\w[\w.-]*"
_ADDRESS = re.compile(rf"hf://({_WORD}(?:/{_WORD})?)/?(?:@({_WORD}(?:/{_WORD})*))?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_LISTING_SECONDS = 5  # how long a model that is already here may wait for the network


def _client(module: str = "") -> Any:
    return require(f"huggingface_hub{module}", "An hf:// preset")


class Snapshot:
    """One commit of a repository.

    Attributes:
        files: The names of its files.
        is_complete: False if the Hub cannot be reached, and `files` has only those that are here.
    """

    def __init__(self, address: str) -> None:
        if not (match := _ADDRESS.fullmatch(address)):
            raise ArgumentError(
                f"expected hf://OWNER/NAME or hf://OWNER/NAME@REVISION: {address!r}"
            )
        self.address, self.repository = address, match[1]
        constants, folder = _client(".constants"), self.repository.replace("/", "--")
        cache = Path(constants.HF_HUB_CACHE, f"models--{folder}")
        self.commit = self._commit(cache, match[2] or "main")
        self.folder = cache / "snapshots" / self.commit
        self.is_complete = True
        self.files = self._files(Path(constants.HF_ASSETS_CACHE, "layerkit", folder, self.commit))

    def _commit(self, cache: Path, revision: str) -> str:
        if _COMMIT.fullmatch(revision):
            return revision
        with contextlib.suppress(OSError, ValueError):
            if _COMMIT.fullmatch(commit := (cache / "refs" / revision).read_text("utf-8").strip()):
                return commit
        with self._explained():
            options = {"revision": revision, "allow_patterns": ["config.json"]}
            return Path(_client().snapshot_download(self.repository, **options)).name

    def _files(self, listing: Path) -> set[str]:
        with contextlib.suppress(OSError, TypeError, ValueError):
            return set(json.loads(listing.read_bytes()))
        here = [path for path in self.folder.rglob("*") if path.is_file()]
        try:
            with self._explained():
                timeout = _LISTING_SECONDS if here else None
                info = _client().model_info(self.repository, revision=self.commit, timeout=timeout)
        except DataFileError:
            if not here:
                raise
            self.is_complete = False
            return {path.relative_to(self.folder).as_posix() for path in here}
        files = [file.rfilename for file in info.siblings]
        with contextlib.suppress(OSError):  # the cache may be read-only
            listing.parent.mkdir(parents=True, exist_ok=True)
            write(listing, [json.dumps(files).encode()])
        return set(files)

    def fetch(self, name: str) -> Path:
        if (path := self.folder / name).is_file():
            return path
        with self._explained():
            return Path(_client().hf_hub_download(self.repository, name, revision=self.commit))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        errors = _client(".errors")
        try:
            yield
        except LayerkitError:
            raise
        except errors.GatedRepoError as error:
            raise DataFileError(
                f"{self.address} is gated. Accept its terms on its page on the Hub, and then set "
                "HF_TOKEN to your access token, or run `hf auth login`."
            ) from error
        except errors.RepositoryNotFoundError as error:
            raise MissingFileError(
                f"the Hub has no {self.address}. Check the spelling, or if it is private, set "
                "HF_TOKEN to your access token."
            ) from error
        except errors.RevisionNotFoundError as error:
            raise MissingFileError(f"the Hub has no such revision: {self.address}") from error
        except Exception as error:  # whose class depends on the client's library for HTTP
            raise DataFileError(
                f"{self.address} is not in the cache, and cannot be downloaded: "
                f"{error.__cause__ or error}"
            ) from error
