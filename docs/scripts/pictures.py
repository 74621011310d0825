"""Makes the manual's pictures from real runs: `python -m docs.scripts.pictures`."""

import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import layerkit as lk
from layerkit import layers

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs" / "images"


def training_curves():
    """The README's model."""
    (x, y), validation = lk.datasets.digits.load_data()
    model = lk.Sequential(
        [
            lk.Input((8, 8)),
            layers.Rescaling(1 / 16),
            layers.Flatten(),
            layers.Dense(128, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    history = model.fit(x, y, epochs=20, validation_data=validation, verbose=0)
    history.plot().savefig(IMAGES / "training-curves.png", dpi=100)


def model_diagram():
    """The model of docs/models.md that has two inputs."""
    tower = lk.Sequential([lk.Input((4,)), layers.Dense(8, "relu"), layers.Dense(3)])
    inputs = {"left": lk.Input((4,)), "right": lk.Input((4,))}
    gap = lk.ops.abs(tower(inputs["left"]) - tower(inputs["right"]))
    pairs = lk.Model(inputs, layers.Dense(1, "sigmoid")(gap))
    lk.utils.plot_model(
        pairs, IMAGES / "model-diagram.png", show_shapes=True, rankdir="LR", dpi=100
    )


def gan_samples():
    with tempfile.TemporaryDirectory() as folder:
        sys.argv[1:] = ["--folder", folder]
        picture = runpy.run_path(str(ROOT / "examples" / "gan.py"), run_name="__main__")["picture"]
        shutil.copyfile(picture, IMAGES / "gan-samples.png")


def leads():
    """Drawn from the tables of docs/performance.md, so that the two agree."""
    page = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    sections = {part.partition("\n")[0]: part for part in page.split("\n## ")}
    titles = ("Training steps", "Inference", "Reading images")
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(titles)), titles):
        rows = re.findall(r"^\| (.+?) \|.* \| \**([\d.]+)x\** \| \d+% \|$", sections[title], re.M)
        names, ratios = zip(*[(name, float(ratio)) for name, ratio in rows])
        axes.barh(names, ratios, color="lightsteelblue")
        for place, ratio in enumerate(ratios):
            axes.annotate(f" {ratio:g}x", (0, place), va="center")
        axes.axvline(1, color="black", linewidth=1)
        most = min(1.05 * max(ratios), 5)  # a longer bar runs off the edge
        axes.set(title=title, xlim=(0, most), xlabel="speed over the best peer's")
        axes.invert_yaxis()
    figure.savefig(IMAGES / "leads.png", dpi=100)


if __name__ == "__main__":
    for draw in (training_curves, model_diagram, gan_samples, leads):
        lk.utils.set_random_seed(0)
        draw()
