"""Datasets from folders of WAV files."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, DataFileError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.data.dataset import AUTOTUNE, Dataset
from layerkit.tf_ops.io.wav import read_wav
from layerkit.utils.directories import Listing

_SILENCE = 1024  # samples
_RATES = range(100, 1_000_001)  # a header with any other is damaged


def audio_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    batch_size: int | None = 32,
    sampling_rate: int | None = None,
    output_sequence_length: int | None = None,
    ragged: bool = False,
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    follow_links: bool = False,
    format: str = "tf",
    verbose: bool = True,
) -> Any:
    """A Dataset of (sounds, labels) from a folder that has a folder of .wav files for each class.

    Args:
        directory: The outer folder.
        labels: "inferred" from the folders, a list in the order of the sorted paths, or None.
        label_mode: "int", "categorical" for one-hot rows, "binary", or None for no labels.
        class_names: The folders to read, in the order of their labels. By default all, sorted.
        batch_size: None gives single sounds.
        sampling_rate: The samples a second to which each file is resampled. None keeps its own.
        output_sequence_length: The samples to which each sound is cut, or padded with silence. By
            default a batch is padded to its longest.
        ragged: Whether batches are RaggedTensors, with no padding.
        shuffle: Whether each pass has a new order.
        seed: Decides that order, and the split.
        validation_split: The share of the files that is set aside for validation.
        subset: With a split, "training", "validation", or "both" for a list of the two.
        follow_links: Whether links to folders are followed.
        format: "tf", the only choice.
        verbose: Whether to say how many files were found.

    Returns:
        A Dataset whose sounds are float32 (batch, samples, channels), from -1 to 1. It has the
        attributes `class_names` and `file_paths`.
    """
    one_of("format", format, ["tf"])
    rate = None if sampling_rate is None else whole_number("sampling_rate", sampling_rate)
    length = output_sequence_length
    if length is not None:
        length = whole_number("output_sequence_length", length)
        if ragged:
            raise ArgumentError("give `ragged` or `output_sequence_length`, not both")

    def load(path: str) -> Tensor:
        try:
            sound, own_rate = read_wav(Path(path).read_bytes())
        except ArgumentError as error:
            raise DataFileError(f"cannot read {path}: {error}") from None
        if rate is not None and rate != own_rate:
            if own_rate not in _RATES:
                raise DataFileError(
                    f"cannot resample {path}, which has {own_rate} samples a second"
                )
            sound = _resampled(sound, own_rate, rate)
        return sound if length is None else _with_length(sound, length)

    listing = Listing(directory, (".wav",), labels, label_mode, class_names, follow_links, verbose)
    batch = Dataset.ragged_batch if ragged else Dataset.padded_batch
    return listing.datasets(
        load, AUTOTUNE, batch_size, shuffle, seed, validation_split, subset, verbose, batch
    )


def _with_length(sound: Tensor, length: int) -> Tensor:
    return ops.pad(sound[:length], [(0, max(length - len(sound), 0)), (0, 0)])


def _resampled(sound: Tensor, old: int, new: int) -> Tensor:
    """Cuts or widens the spectrum, which drops the tones that the new rate cannot hold."""
    # Silence keeps the end from wrapping round to the start. Whole periods keep the pitch exact.
    period = old // math.gcd(old, new)
    padded = -(-(len(sound) + _SILENCE) // period) * period
    spectrum = ops.rfft(ops.transpose(sound), padded)
    result = ops.irfft(spectrum, padded * new // old) * (new / old)
    return ops.transpose(result)[: len(sound) * new // old]
