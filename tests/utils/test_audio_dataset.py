import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import wavfile

from layerkit.errors import DataFileError
from layerkit.utils import audio_dataset_from_directory


def tone(rate, samples, pitch=440):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(samples) / rate)


@pytest.fixture
def folder(tmp_path):
    for name, rate, samples in (("low/a.wav", 8000, 800), ("top/b.WAV", 22050, 2205)):
        (tmp_path / name).parent.mkdir()
        wavfile.write(tmp_path / name, rate, (tone(rate, samples) * 2**15).astype("int16"))
    return tmp_path


def only_batch(folder, **options):
    (batch,) = audio_dataset_from_directory(folder, shuffle=False, verbose=False, **options)
    return batch


def test_a_batch_is_padded_to_its_longest(folder):
    sounds, labels = only_batch(folder)
    assert sounds.shape == (2, 2205, 1) and list(labels) == [0, 1]
    assert_allclose(sounds[0, :, 0], np.pad(tone(8000, 800), (0, 1405)), atol=1e-4)
    assert only_batch(folder, output_sequence_length=1000)[0].shape == (2, 1000, 1)
    assert list(only_batch(folder, ragged=True)[0].row_lengths()) == [800, 2205]


def test_resampling_keeps_the_pitch(folder):
    sounds, _ = only_batch(folder, sampling_rate=16000)
    assert sounds.shape == (2, 1600, 1)
    for sound in sounds:
        assert_allclose(sound[100:-100, 0], tone(16000, 1600)[100:-100], atol=2e-3)


def test_a_damaged_file_is_named(folder):
    (folder / "low" / "c.wav").write_bytes(b"not a sound")
    with pytest.raises(DataFileError, match=r"c\.wav"):
        only_batch(folder)
