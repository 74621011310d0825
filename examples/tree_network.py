"""A recursive network that learns to evaluate logical formulas. Each example has its own shape.

The network follows the formula's tree by plain recursion, and the tape records whatever ran. A
graph would suit only one tree, so the model stays eager.
"""

import argparse
import random

import layerkit as lk
from layerkit import layers, ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
args = parser.parse_args()

WIDTH, BATCH_SIZE = 16, 8
OPERATORS = {"and": all, "or": any, "not": lambda values: not values[0]}


def random_formula(depth):
    """True, False, or a tuple such as ("and", True, ("not", False))."""
    if depth == 0 or random.random() < 0.1:
        return random.random() < 0.5
    operator = random.choice(list(OPERATORS))
    return operator, *(random_formula(depth - 1) for _ in range(1 if operator == "not" else 2))


def truth(formula):
    if isinstance(formula, bool):
        return formula
    operator, *operands = formula
    return OPERATORS[operator]([truth(operand) for operand in operands])


class TreeNetwork(lk.Trackable):
    """Gives each subtree a vector, made from its children's by its operator's layer."""

    def __init__(self):
        super().__init__()
        self.leaves = lk.Variable(lk.random.normal((2, 1, WIDTH)))
        self.branches = {operator: layers.Dense(WIDTH, "tanh") for operator in OPERATORS}
        self.head = layers.Dense(1)

    def encode(self, formula):
        if isinstance(formula, bool):
            return self.leaves[int(formula)]
        operator, *operands = formula
        children = ops.concatenate([self.encode(operand) for operand in operands], axis=1)
        return self.branches[operator](children)

    def logits(self, formulas):
        return self.head(ops.concatenate([self.encode(formula) for formula in formulas]))


lk.utils.set_random_seed(0)
network = TreeNetwork()
crossentropy = lk.losses.BinaryCrossentropy(from_logits=True)
optimizer = lk.optimizers.Adam(0.01)

for step in range(1, 151 if args.quick else 501):
    formulas = [random_formula(depth=random.randint(1, 3)) for _ in range(BATCH_SIZE)]
    with lk.GradientTape() as tape:
        loss = crossentropy([truth(formula) for formula in formulas], network.logits(formulas))
    variables = tape.watched_variables()  # a batch need not use every operator
    optimizer.apply(tape.gradient(loss, variables), variables)
    if step % 50 == 0:
        print(f"Step {step}: loss {float(loss):.4f}")

formulas = [random_formula(depth=5) for _ in range(200)]
metric = lk.metrics.BinaryAccuracy(threshold=0.0)
accuracy = float(metric([truth(formula) for formula in formulas], network.logits(formulas)))
print(f"Accuracy on formulas deeper than any in training: {accuracy:.1%}")
