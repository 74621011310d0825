"""Writes the file called "checkpoint", in which `tf.train.latest_checkpoint` looks."""

import dataclasses
import os

from layerkit.checkpoint.io.atomic import write


@dataclasses.dataclass
class CheckpointState:
    """The paths of a folder's checkpoints, oldest first, and the times at which they were saved."""

    all_model_checkpoint_paths: list[str] = dataclasses.field(default_factory=list)
    all_model_checkpoint_timestamps: list[float] = dataclasses.field(default_factory=list)
    last_preserved_timestamp: float = 0.0

    @property
    def model_checkpoint_path(self) -> str:
        """The newest."""
        return self.all_model_checkpoint_paths[-1]


def _quoted(path: str) -> str:
    name = os.fsencode(os.path.basename(path))  # so that the folder can be moved
    return '"{}"'.format("".join(map(_escaped, name)))


def _escaped(byte: int) -> str:
    return chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"


def write_state(folder: str, state: CheckpointState) -> None:
    lines = [f"model_checkpoint_path: {_quoted(state.model_checkpoint_path)}"]
    lines += [f"all_model_checkpoint_paths: {_quoted(x)}" for x in state.all_model_checkpoint_paths]
    lines += [
        f"all_model_checkpoint_timestamps: {x}" for x in state.all_model_checkpoint_timestamps
    ]
    if state.last_preserved_timestamp:
        lines.append(f"last_preserved_timestamp: {state.last_preserved_timestamp}")
    write(os.path.join(folder, "checkpoint"), ["".join(f"{x}\n" for x in lines).encode()])


def list_as_latest(path: str) -> None:
    """It leaves alone whatever else has the list's name, which the checkpoint itself may have."""
    listing = os.path.join(folder := os.path.dirname(path), "checkpoint")
    if os.path.isdir(listing):
        return
    if os.path.exists(listing):
        with open(listing, "rb") as file:
            if not file.read(32).startswith(b"model_checkpoint_path:"):
                return
    write_state(folder, CheckpointState([path]))
