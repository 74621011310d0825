"""Progress on a terminal, in a notebook and in a log, under a clock that the tests move."""

import io
import logging
import sys

import numpy as np
import pytest
from tqdm.utils import disp_len

import layerkit as lk
from layerkit.console import output, progress_bar
from layerkit.console.progress_bar import ProgressBar, track
from tests.training.helpers import column, echo

VALUES = {"loss": 0.25, **{f"metric_{index}": 0.5 for index in range(12)}}


class Log(io.TextIOWrapper):
    def __init__(self, encoding="utf-8"):
        super().__init__(io.BytesIO(), encoding, newline="", write_through=True)

    def text(self):
        return self.buffer.getvalue().decode(self.encoding)

    def lines(self):
        """What stays on the screen."""
        return [line.rpartition("\r")[2] for line in self.text().split("\n")[:-1]]


class Terminal(Log):
    def isatty(self):
        return True


Notebook = type("OutStream", (Log,), {"__module__": "ipykernel.iostream"})


class Clock:
    now = 0.0

    def wait(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(progress_bar, "perf_counter", lambda: clock.now)
    return clock


@pytest.fixture
def show_on(monkeypatch, capsys):
    def show_on(screen, columns=200):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr(sys, "stdout", screen)
        return screen

    yield show_on
    assert not capsys.readouterr().err


@pytest.mark.parametrize("total", [300, None])
@pytest.mark.parametrize("columns", [5, 20, 40, 60, 80, 120, 400])
def test_a_bar_fits_the_terminal_and_cuts_no_number(columns, total, show_on, clock):
    screen = show_on(Terminal(), columns)
    bar = ProgressBar("Epoch 1/5 訓練", total)
    for step in (1, 150, 300, 301):
        clock.wait(2)
        bar.update(step, lambda: VALUES)
    drawings = screen.text().split("\r")[1:]
    bar.clear()
    assert len(drawings) == 4 and max(map(disp_len, drawings)) < columns
    assert ("loss: 0.2500" in drawings[1]) == (columns >= 40)
    assert ("150/" in drawings[1]) and ("|" in drawings[1]) == (bool(total) and columns >= 80)
    assert drawings[1].count("metric_") == drawings[1].count(": 0.5000")


@pytest.mark.parametrize("columns", [24, 80])
def test_the_last_line_has_every_value_and_breaks_between_them(columns, show_on):
    screen = show_on(Terminal(), columns)
    ProgressBar("Epoch 1/5", 3).finish(VALUES)
    assert max(map(len, screen.lines())) < columns
    assert all(f"{name}: {value:.4f}" in screen.text() for name, value in VALUES.items())


@pytest.mark.parametrize("kind", [Terminal, Notebook, Log])
@pytest.mark.parametrize(("seconds", "visible"), [(0.1, True), (100, False)])
def test_short_or_silenced_work_prints_nothing(kind, seconds, visible, show_on, clock):
    screen = show_on(kind())
    for _ in track(range(5), "Reading", 5, visible=visible):
        clock.wait(seconds)
    assert not screen.text()


def test_a_night_of_work_leaves_a_page_of_plain_lines_in_a_log(show_on, clock):
    screen = show_on(Log())
    for _ in track(range(3600), "Reading", 3600, "file"):
        clock.wait(10)
    lines = screen.lines()
    assert "\r" not in screen.text() and 20 < len(lines) < 60
    assert lines[0] == "Reading - 3/3600 - 9:59:30 left"
    assert lines[-1] == "Reading - 3600/3600 - 10:00:00 - 10.0 s/file"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437", "utf-8"])
def test_a_title_is_only_text_in_any_encoding(encoding, show_on, clock):
    screen = show_on(Terminal(encoding))
    with ProgressBar("{日本}\x1b[2J\n.zip", 4_000_000, "B") as bar:
        clock.wait(2)
        bar.advance(3_000_000)
    assert "\x1b" not in screen.text() and "{" in screen.text()
    (line,) = screen.lines()
    assert line.endswith(".zip - 3.0/4.0 MB - 2.0 s - 1.5 MB/s")


def test_work_that_fails_leaves_a_clean_line_for_the_error(show_on, clock):
    screen = show_on(Terminal())
    with pytest.raises(KeyError), ProgressBar("Reading", 2) as bar:
        clock.wait(2)
        bar.advance()
        raise KeyError
    assert "1/2" in screen.text() and screen.text().endswith(" \r") and not screen.lines()


@pytest.mark.parametrize(
    ("kind", "verbose"), [(Terminal, 1), (Terminal, 2), (Notebook, 1), (Log, 1)]
)
def test_fit_redraws_only_on_a_screen(kind, verbose, show_on, clock):
    screen = show_on(kind())
    model, x, y = echo((1,), "mae"), column(1, 1, 1, 1, 6), np.zeros(5)
    slow = lk.callbacks.LambdaCallback(
        on_batch_end=lambda *_: clock.wait(1), on_test_begin=lambda _: clock.wait(1)
    )
    model.fit(x, y, 1, 2, verbose, [slow], validation_data=(x, y))
    redraws = kind is not Log and verbose == 1
    assert ("\r" in screen.text()) == ("validating: step" in screen.text()) == redraws
    assert screen.lines() == [
        f"Epoch {epoch}/2 - 5/5 - 6.0 s - 1.2 s/step - loss: 2.0000 - val_loss: 2.0000"
        for epoch in (1, 2)
    ]


@pytest.mark.parametrize(
    ("seconds", "verbose", "lines"), [(0, 1, 0), (0, 2, 1), (2, 1, 1), (2, 0, 0)]
)
def test_only_a_long_prediction_is_shown(seconds, verbose, lines, show_on, clock):
    screen = show_on(Terminal())
    slow = lk.callbacks.LambdaCallback(on_predict_batch_end=lambda *_: clock.wait(seconds))
    echo((1,), "mae").predict(column(1, 2, 3), 1, verbose, callbacks=[slow])
    assert [line[:13] for line in screen.lines()] == ["Predict - 3/3"] * lines


def test_without_interactive_logging_lines_go_to_a_logger(show_on, caplog):
    screen = show_on(Terminal())
    output.disable_interactive_logging()
    try:
        with caplog.at_level(logging.INFO, "layerkit"):
            echo((1,), "mae").fit(column(1, 3), np.zeros(2))
    finally:
        output.enable_interactive_logging()
    assert not screen.text() and caplog.messages[0].endswith("loss: 2.0000")
