"""Runs the benchmarks and prints Markdown tables. Peers take part if they are installed."""

import argparse

import layerkit as lk
from benchmarks import (
    checkpoints,
    data,
    distributed,
    full_size,
    hub,
    kernels,
    overhead,
    reading,
    steps,
)
from benchmarks.models import WORKLOADS

SECTIONS = {
    "race": (steps.race, ["names", "rounds"]),
    "odd": (steps.odd, ["names", "rounds"]),
    "devices": (steps.devices, ["names", "rounds"]),
    "inference": (full_size.inference, ["rounds"]),
    "training": (full_size.training, ["rounds"]),
    "reading": (reading.folders, ["rounds"]),
    "hub": (hub.published_models, []),
    "overhead": (overhead.fixed_costs, ["rounds"]),
    "products": (kernels.products, ["rounds"]),
    "shares": (kernels.shares, ["names"]),
    "growth": (steps.growth, ["names", "rounds"]),
    "circumstances": (steps.circumstances, ["names", "rounds"]),
    "pipelines": (data.pipelines, ["rounds"]),
    "memory": (data.memory, []),
    "checkpoints": (checkpoints.save_and_load, ["rounds"]),
    "ranks": (distributed.two_ranks, ["names", "rounds"]),
    "cluster": (distributed.cost_model, ["names", "rounds"]),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
parser.add_argument("--models", dest="names", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of this many")
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()!r}")

print(f"layerkit {lk.__version__} on {lk.config.isa()}, {lk.config.get_num_threads()} threads")
for section in options.sections or SECTIONS:
    run, wanted = SECTIONS[section]
    print(f"\n## {section}\n\n{run.__doc__}\n", flush=True)
    run(*[getattr(options, name) for name in wanted])
