"""Limits a gradient's norm in the middle of a computation, with `custom_gradient`.

An optimizer's `clipnorm` acts on the finished gradients. Here the gradient overflows on its way
back through a long recurrence, so it has to be clipped at each step.
"""

import argparse

import layerkit as lk
from layerkit import ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use a shorter recurrence")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

MAX_NORM = 1.0
STEPS = 300 if args.quick else 1000


@lk.custom_gradient
def clip_gradient(x):
    """Leaves x as it is, and shrinks the gradient that comes back through it."""

    def backward(upstream):
        return upstream * MAX_NORM / ops.maximum(ops.norm(upstream), MAX_NORM)

    return x, backward


lk.utils.set_random_seed(0)
kernel = lk.random.normal((64, 64), stddev=2.0)  # so large that the recurrence is chaotic
start = lk.Variable(lk.random.normal((64,)))


def loss_and_gradient(clip):
    with lk.GradientTape() as tape:
        state = start
        for _ in range(STEPS):
            state = ops.tanh((clip_gradient(state) if clip else state) @ kernel)
        loss = ops.sum(state**2)
    return loss, tape.gradient(loss, start)


if not args.eager:
    loss_and_gradient = lk.function(loss_and_gradient)  # one graph for each value of `clip`

plain_loss, plain = loss_and_gradient(clip=False)
clipped_loss, clipped = loss_and_gradient(clip=True)
print(f"Plain:   loss {float(plain_loss):.4f}, gradient norm {float(ops.norm(plain)):.3g}")
print(f"Clipped: loss {float(clipped_loss):.4f}, gradient norm {float(ops.norm(clipped)):.3g}")
