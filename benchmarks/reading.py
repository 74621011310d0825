"""Reading folders of JPEG files."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import trial

# A file's width and height, the side of the result, and the number of files.
_FOLDERS = [((32, 32), 32, 2048), ((500, 375), 224, 256), ((4000, 3000), 224, 32)]


def _fill(folder: Path, size: tuple[int, int], files: int) -> None:
    """Smooth noise, which compresses about as a photograph does."""
    from PIL import Image

    coarse = np.random.default_rng(0).integers(
        256, size=(size[1] // 8, size[0] // 8, 3), dtype="uint8"
    )
    folder.mkdir(parents=True)
    Image.fromarray(coarse).resize(size).save(folder / "0.jpg", quality=90)
    for number in range(1, files):
        shutil.copy(folder / "0.jpg", folder / f"{number}.jpg")


def read(framework: str, folder: str, side: int, files: int) -> dict[str, float]:
    batches = trial.keras_module(framework).utils.image_dataset_from_directory(
        folder, image_size=(side, side), batch_size=min(32, files // 4), verbose=False
    )
    return trial.fastest(lambda: sum(1 for _ in batches), warm_up=1, per=files)


def folders(rounds: int) -> None:
    """The time for each file through `image_dataset_from_directory`. Keras's is tf.data."""
    peers = [peer for peer in trial.installed_peers() if peer == "keras-tf"]
    with tempfile.TemporaryDirectory() as root:
        cases = {}
        for size, side, files in _FOLDERS:
            folder = Path(root, str(size[0]))
            _fill(folder / "class", size, files)
            cases[f"{size[0]} x {size[1]} to {side}"] = {
                "folder": str(folder),
                "side": side,
                "files": files,
            }
        trial.compare(read, cases, peers, rounds)
