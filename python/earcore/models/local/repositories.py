"""The files of a checkpoint, in a folder or at one commit on the Hugging Face hub."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import huggingface_hub as hub
from huggingface_hub.errors import EntryNotFoundError, RepositoryNotFoundError

from earcore.core.errors import ModelError

_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@.+)?")


class Repository(NamedTuple):
    name: str
    commit: str | None
    """None for a folder."""
    is_adapter: bool

    @classmethod
    def named(cls, name: str) -> Self:
        """From a folder, `NAME` or `NAME@REVISION`."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            return cls(str(folder.resolve()), None, not (folder / _CONFIG).is_file())
        if not _HUB_NAME.fullmatch(name):
            raise ModelError(f"cannot load hf:{name}: there is no folder {folder.absolute()}")
        hub_name, _, revision = name.partition("@")
        try:
            config = _hub_config(hub_name, revision or None)
        except (EntryNotFoundError, RepositoryNotFoundError, OSError) as error:
            raise ModelError(
                f"cannot load hf:{name}: there is no folder {folder.absolute()}, and the hub gave "
                "no such model. Check the name, and for a hub model your access and connection"
            ) from error
        # The hub's cache names a snapshot's folder after its commit.
        return cls(hub_name, config.parent.name, config.name == _ADAPTER_CONFIG)

    @property
    def revision(self) -> str:
        """For a folder, a digest that changes whenever a file is saved again."""
        if self.commit:
            return self.commit
        files = sorted((p.name, p.stat()) for p in Path(self.name).iterdir() if p.is_file())
        stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]

    def file(self, name: str) -> Path | None:
        if self.commit:
            return _download(self.name, name, self.commit)
        return path if (path := Path(self.name, name)).is_file() else None

    def adapted_model(self) -> str | None:
        """For a PEFT adapter, the name of the model that it was trained on."""
        path = self.file(_ADAPTER_CONFIG) if self.is_adapter else None
        if path is None:
            return None
        config = json.loads(path.read_bytes())
        if not (name := config.get("base_model_name_or_path")):
            raise ModelError(f"{path} does not say which model it adapts (base_model_name_or_path)")
        return f"{name}@{config['revision']}" if config.get("revision") else str(name)

    def converted(self) -> str | None:
        """The revision at which the hub's own bot has converted this commit to safetensors."""
        if not self.commit:
            return None
        offers = hub.get_repo_discussions(
            self.name, author="SFconvertbot", discussion_type="pull_request"
        )
        for offer in offers:
            latest, parent, *_ = hub.list_repo_commits(self.name, revision=offer.git_reference)
            if parent.commit_id == self.commit:
                return str(latest.commit_id)
        return None


@cache
def _hub_config(name: str, revision: str | None) -> Path:
    """The hub is asked once in a program."""
    found = _download(name, _CONFIG, revision)
    return found or Path(str(hub.hf_hub_download(name, _ADAPTER_CONFIG, revision=revision)))


def _download(name: str, file: str, revision: str | None) -> Path | None:
    try:
        return Path(str(hub.hf_hub_download(name, file, revision=revision)))
    except EntryNotFoundError:
        return None
