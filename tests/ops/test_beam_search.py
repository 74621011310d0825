"""CTC's beam search, against a sum over every alignment and against a search with dicts."""

import collections
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import layerkit as lk
from layerkit import ops


def by_enumeration(probabilities, blank):
    totals = collections.Counter()
    for path in itertools.product(range(probabilities.shape[1]), repeat=len(probabilities)):
        labels = tuple(label for label, _ in itertools.groupby(path) if label != blank)
        totals[labels] += np.prod(probabilities[np.arange(len(path)), list(path)])
    return totals.most_common()


def by_search(probabilities, width):
    beams = {(): np.array([1.0, 0.0])}  # ending in a blank, and in a label
    for step in probabilities:
        new = collections.defaultdict(lambda: np.zeros(2))
        for prefix, ends in beams.items():
            new[prefix] += ends.sum() * step[0], ends[1] * step[prefix[-1]] if prefix else 0
            for label in range(1, len(step)):
                before = ends[0] if prefix[-1:] == (label,) else ends.sum()
                new[(*prefix, label)][1] += before * step[label]
        beams = dict(sorted(new.items(), key=lambda item: -item[1].sum())[:width])
    return [(prefix, ends.sum()) for prefix, ends in beams.items()]


def assert_found(labels, scores, expected):
    assert [tuple(row[row >= 0]) for row in labels.numpy()] == [path for path, _ in expected]
    assert_allclose(np.exp(scores), [probability for _, probability in expected], rtol=1e-9)


@pytest.mark.parametrize("blank", [0, 1, None])
def test_a_wide_beam_finds_the_likeliest_sequences(blank):
    logits, lengths = np.random.default_rng(0).normal(size=(2, 5, 3)), [5, 3]
    labels, scores = ops.ctc_decode(logits, lengths, "beam_search", 64, 4, mask_index=blank)
    for row, length in enumerate(lengths):
        every = by_enumeration(softmax(logits[row, :length], -1), 2 if blank is None else blank)
        assert_found(labels[:, row], scores[row], every[:4])


def test_a_narrow_beam_merges_prefixes_that_left_it_and_came_back():
    logits = np.random.default_rng(1).normal(size=(20, 30, 3))
    labels, scores = ops.ctc_decode(logits, [30] * 20, "beam_search", 4, 4)
    for row, probabilities in enumerate(softmax(logits, -1)):
        assert_found(labels[:, row], scores[row], by_search(probabilities, 4))


def test_paths_that_do_not_exist_are_empty():
    labels, scores = ops.ctc_decode(np.zeros((1, 2, 2)), [0], "beam_search", 3, 3)
    assert (labels.numpy() == -1).all() and scores.tolist() == [[0, -np.inf, -np.inf]]
    with pytest.raises(ValueError, match="beam_width"):
        ops.ctc_decode(np.zeros((1, 2, 2)), [2], "beam_search", 3, 4)


def test_the_number_of_steps_may_be_unknown():
    lengths = lk.Input((), dtype="int32")
    labels, scores = ops.ctc_decode(lk.Input((None, 3)), lengths, "beam_search", top_paths=2)
    assert (labels.shape, scores.shape) == ((2, None, None), (None, 2))
