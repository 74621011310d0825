import layerkit as lk
from layerkit import utils


def test_progbar_writes_one_line_to_a_log(capsys):
    bar = utils.Progbar(4, stateful_metrics=["rate"])
    bar.add(3, [("loss", lk.tensor(1.0)), ("rate", 0.5)])
    bar.update(4, [("loss", 5.0), ("rate", 0.25)])
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("4/4 - ") and line.endswith("loss: 2.0000 - rate: 0.2500")
