import layerkit as lk
from layerkit import layers


def lines_of(model, **options):
    lines = []
    model.summary(print_fn=lines.append, **options)
    return lines


def rows_of(model, **options):
    rows = [line.split("│")[1:-1] for line in lines_of(model, **options) if line[0] == "│"]
    return [[cell.strip() for cell in row] for row in rows[1:]]


def stack(name="stack"):
    inside = [layers.Dense(400, name="wide"), layers.BatchNormalization(name="norm")]
    return lk.Sequential([lk.Input((3,)), *inside], name=name)


def test_the_whole_table(capsys):
    stack().summary()
    assert capsys.readouterr().out.splitlines() == [
        'Model: "stack"',
        "┌───────────────────────────┬──────────────┬─────────┐",
        "│ Layer (type)              │ Output Shape │ Param # │",
        "├───────────────────────────┼──────────────┼─────────┤",
        "│ wide (Dense)              │ (None, 400)  │   1,600 │",
        "│ norm (BatchNormalization) │ (None, 400)  │   1,600 │",
        "└───────────────────────────┴──────────────┴─────────┘",
        " Total params: 3,200 (12.50 KB)",
        " Trainable params: 2,400 (9.38 KB)",
        " Non-trainable params: 800 (3.12 KB)",
    ]


def test_branches_show_connections_and_shared_weights_count_once():
    x, dense = lk.Input((2,), name="x"), layers.Dense(2, name="shared")
    model = lk.Model(x, dense(dense(x)) + x)
    connections = [row[3] for row in rows_of(model)]
    assert connections == ["-", "x[0][0]", "shared[0][0]", "shared[1][0]", "x[0][0]"]
    assert " Total params: 6 (24.00 B)" in lines_of(model)


def test_options():
    model = lk.Sequential([stack(), layers.Dense(1, name="head", trainable=False)])
    names = [row[0].split()[0] for row in rows_of(model, expand_nested=True)]
    assert names == ["stack", "wide", "norm", "head"]
    assert rows_of(model, show_trainable=True, layer_range=["head", "head"]) == [
        ["head (Dense)", "(None, 1)", "401", "N"]
    ]
    assert {len(line) for line in lines_of(model, line_length=40)[1:-3]} == {40}


def test_a_subclassed_model_before_and_after_its_first_call():
    class Net(lk.Model):
        def __init__(self):
            super().__init__()
            self.body, self.head = stack(), layers.Dense(1, name="head")

        def call(self, x):
            return self.head(self.body(x))

    model, body = Net(), ["stack (Sequential)", "(None, 400)", "3,200"]
    assert rows_of(model) == [body, ["head (Dense)", "?", "0 (unbuilt)"]]
    model(lk.ops.ones((5, 3)))
    assert rows_of(model) == [body, ["head (Dense)", "(5, 1)", "401"]]
