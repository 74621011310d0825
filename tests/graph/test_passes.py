import numpy as np
import pytest

import layerkit as lk
from layerkit import ops

X = lk.tensor(np.linspace(-1, 1, 12, dtype="float32").reshape(3, 4))
KERNEL, BIAS = lk.Variable(np.ones((4, 4), "float32"), name="kernel"), lk.Variable(ops.ones((4,)))


def op_names(body, *disabled):
    lk.config.disable_graph_passes(*disabled)
    try:
        return [node.op.name for node in lk.function(body).graph(X).nodes if node.op.name != "read"]
    finally:
        lk.config.disable_graph_passes()


@pytest.mark.parametrize(
    ("name", "body", "with_it", "without_it"),
    [
        ("dead_nodes", lambda x: (ops.sum(x), ops.max(x))[0], ["sum"], ["sum", "max"]),
        (
            "constants",
            lambda x: x @ ops.exp(ops.convert_to_tensor(np.eye(4), "float32")),
            ["matmul"],
            ["exp", "matmul"],
        ),
        ("common_subexpressions", lambda x: [ops.sum(x), ops.sum(x)], ["sum"], ["sum", "sum"]),
        (
            "fusion",
            lambda x: ops.relu(x @ KERNEL + BIAS),
            ["fused_matmul"],
            ["matmul", "elementwise"],
        ),
        ("chains", lambda x: ops.exp(x * x), ["elementwise"], ["multiply", "exp"]),
    ],
)
def test_each_pass_acts_and_can_be_switched_off(name, body, with_it, without_it):
    assert op_names(body) == with_it
    assert op_names(body, name) == without_it


def test_an_unknown_pass_is_refused():
    with pytest.raises(ValueError, match=r"no pass 'fuse'.*fusion"):
        lk.config.disable_graph_passes("fuse")


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop", "adam"])
def test_an_optimizer_updates_all_its_variables_in_one_node(optimizer):
    variables, optimizer = [lk.Variable(X) for _ in range(5)], lk.optimizers.get(optimizer)
    graph = lk.function(lambda x: optimizer.apply([x] * 5, variables)).graph(X)
    writers = [n for n in graph.nodes if n.op.writes and {*n.variables} & {*variables}]
    assert len(writers) == 1


def test_a_graph_reads_well():
    graph = lk.function(lambda x: ops.tanh(x @ KERNEL) * 2).graph(X)
    assert str(graph).splitlines() == [
        "graph(%0: float32[3, 4]):",
        "  %1: float32[4, 4] = read(@kernel)",
        "  %2: float32[3, 4] = fused_matmul(%0, %1, epilogue=tanh)",
        "  %3: float32[3, 4] = multiply(%2, 2.)",
        "  return %3",
    ]
