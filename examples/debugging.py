"""Hunts down a NaN, looks at the values inside a layer, and then finds where the time goes."""

import argparse
import cProfile
import pstats

import layerkit as lk
from layerkit import layers, ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="profile fewer steps")
args = parser.parse_args()


class Root(layers.Layer):
    """Has a bug unless `epsilon` is positive: a square root's slope is infinite at zero."""

    def __init__(self, epsilon, **kwargs):
        super().__init__(**kwargs)
        self.epsilon = epsilon
        self.talkative = False

    def call(self, x):
        if self.talkative:  # tensors hold real values here, so `breakpoint()` would work as well
            print(f"{self.name} got {x.shape}, of which {int(ops.sum(x == 0))} values are zero")
        return ops.sqrt(x * x + self.epsilon)


lk.utils.set_random_seed(0)
(images, labels), _ = lk.datasets.digits.load_data()
images, labels = images[:64].reshape(64, 64).astype("float32") / 16, labels[:64]

root = Root(epsilon=0.0, name="root")
model = lk.Sequential(
    [lk.Input((64,)), layers.Dense(256, "relu", name="hidden"), root, layers.Dense(10, name="head")]
)
crossentropy = lk.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = lk.optimizers.Adam()


def step(images, labels):
    with lk.GradientTape() as tape:
        loss = crossentropy(labels, model(images))
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


compiled_step = lk.function(step)

print("1. check_numerics stops at the first NaN, before it reaches the weights.")
lk.config.check_numerics(True)
try:
    compiled_step(images, labels)
except lk.errors.LayerkitError as error:
    print(error)
finally:
    lk.config.check_numerics(False)

print("\n2. Eager code can be looked into like any other Python.")
root.talkative = True
model(images)
root.talkative, root.epsilon = False, 1e-6

print("\n3. With the bug mended, this is the graph that a step runs.")
compiled_step(images, labels)
print(compiled_step.graph(images, labels))

print("\n4. lk.profile times each op and each layer, eager or compiled.")
steps = 10 if args.quick else 300
with lk.profile() as profile:
    for _ in range(steps):
        loss = compiled_step(images, labels)
print(profile)

print("\n5. Python's own profiler sees eager ops under their names.")
with cProfile.Profile() as python_profile:
    for _ in range(steps):
        loss = step(images, labels)
pstats.Stats(python_profile).strip_dirs().sort_stats("cumulative").print_stats(r"\((dense|sqrt)\)")
print(f"Final loss: {float(loss):.4f}")
