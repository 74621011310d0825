import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import layerkit as lk
from layerkit import summary
from layerkit.errors import ArgumentError, StateError

AWKWARD = "été/<b>100%</b> $x$"


@pytest.fixture
def writer(tmp_path):
    with summary.create_file_writer(tmp_path).as_default() as writer:
        yield writer
    writer.close()


def test_scalars_and_text(writer, tmp_path, read):
    for step, value in enumerate([1, 0.5, lk.tensor([2.0]), lk.Variable(3.0), np.float64(4)]):
        assert summary.scalar(AWKWARD, value, step)
    summary.text("note", AWKWARD, 2**40)
    summary.text("table", [["a", "b"]], 0)
    assert read(tmp_path) == {AWKWARD: list(enumerate([1, 0.5, 2, 3, 4]))}
    assert read(tmp_path, "text") == {
        "note": [(2**40, AWKWARD.encode())],
        "table": [(0, [[b"a", b"b"]])],
    }


@pytest.mark.parametrize(
    ("values", "counts"),
    [([0, 1, 1, 4, np.nan, np.inf], [3, 1]), ([7, 7], [2]), ([], [])],
)
def test_histograms_count_the_finite_values(writer, tmp_path, read, values, counts):
    summary.histogram("h", np.array(values, "float32"), 0, buckets=2)
    ((_, buckets),) = read(tmp_path, "histograms")["h"]
    assert [count for _, _, count in buckets if count] == counts


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_images(writer, tmp_path, read, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 4, 5, channels), "uint8")
    summary.image("i", pixels, 0, max_outputs=2)
    summary.image("i", pixels / 255, 1, max_outputs=2)
    first, second = read(tmp_path, "images")["i"]
    for _, (width, height, *files) in (first, second):
        assert (width, height) == (b"5", b"4")
        assert_array_equal([np.atleast_3d(Image.open(io.BytesIO(x))) for x in files], pixels[:2])


def test_a_function_writes_at_each_call(writer, tmp_path, read):
    step = lk.Variable(0, dtype="int64")

    @lk.function
    def work(x):
        step.assign_add(1)
        summary.scalar("sum", lk.ops.sum(x), step)
        with summary.record_if(step % 2 == 0):
            summary.histogram("h", x, step)
            summary.image("i", x, step)
            summary.text("t", "even", step)

    for number in range(4):
        work(lk.ops.full((1, 1, 2, 1), float(number)))
    assert work.trace_count == 1
    assert read(tmp_path) == {"sum": [(1, 0), (2, 2), (3, 4), (4, 6)]}
    for plugin in ("histograms", "images", "text"):
        (events,) = read(tmp_path, plugin).values()
        assert [step for step, _ in events] == [2, 4]


def test_a_function_follows_the_default_writer_unless_it_sets_its_own(tmp_path, read):
    a, b, own = (summary.create_file_writer(tmp_path / name) for name in ("a", "b", "own"))

    @lk.function
    def work(x):
        with own.as_default(7):
            summary.scalar("x", x)
        return summary.scalar("x", x)

    assert not work(lk.tensor(0.0))
    for step, writer in enumerate([a, b], 1):
        with writer.as_default(step):
            assert work(lk.tensor(float(step)))
    assert [read(tmp_path / name)["x"] for name in "ab"] == [[(1, 1)], [(2, 2)]]
    assert read(tmp_path / "own")["x"] == [(7, 0), (7, 1), (7, 2)]


def test_a_summary_does_not_disturb_a_gradient(writer, tmp_path, read):
    w = lk.Variable(3.0)

    @lk.function
    def slope():
        with lk.GradientTape() as tape:
            summary.scalar("square", square := w * w, 0)
        return tape.gradient(square, w)

    assert [float(slope()) for _ in range(2)] == [6, 6]
    assert read(tmp_path)["square"] == [(0, 9)] * 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: summary.scalar("x", 1.0), "needs a step"),
        (lambda: summary.scalar("x", 1.0, 0.5), "whole number"),
        (lambda: summary.scalar(1.0, 1.0, 0), "name"),
        (lambda: summary.scalar("x", [1.0, 2.0], 0), "reduce it"),
        (lambda: summary.image("x", np.zeros((2, 2, 3)), 0), "images, height"),
        (lambda: summary.text("x", 1.5, 0), "expected text"),
    ],
)
def test_bad_input(writer, call, cause):
    with pytest.raises(ArgumentError, match=cause):
        call()


def test_a_closed_writer_refuses(writer):
    writer.close()
    with pytest.raises(StateError, match="closed"):
        summary.scalar("x", 1.0, 0)


def test_only_rank_0_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(summary.writers, "is_chief", lambda: False)
    with summary.create_file_writer(tmp_path / "logs").as_default():
        assert not summary.scalar("x", 1.0, 0)
    assert list(tmp_path.iterdir()) == []


def test_a_url_is_no_folder_for_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="local folder"):
        lk.summary.create_file_writer("mock://bucket/logs")
    assert not list(tmp_path.iterdir())
