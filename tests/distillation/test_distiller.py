import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import rel_entr, softmax

import layerkit as lk
from layerkit.distillation import Distiller, FeatureDistillation, LogitsDistillation

X = np.random.default_rng(0).normal(size=(16, 4)).astype("float32")
Y = np.ones((16, 3), "float32")


def network(name, outputs=3, **options):
    hidden = lk.layers.Dense(5, "tanh", name=f"{name}_hidden", **options)
    return lk.Sequential([lk.Input((4,)), hidden, lk.layers.Dense(outputs)], name=name)


def distiller_of(teacher, student):
    features = FeatureDistillation("mae", "teacher_hidden", "student_hidden")
    distiller = Distiller(teacher, student, [LogitsDistillation(2), features], [1, 0.5], 0.25)
    distiller.compile("adam", "mse")
    return distiller


def test_the_loss_is_the_weighted_sum_of_its_parts():
    teacher, student = network("teacher"), network("student", kernel_regularizer="l2")
    logs = distiller_of(teacher, student).evaluate(X, Y, 6, verbose=0, return_dict=True)
    softened = [softmax(model.predict(X) / 2, -1) for model in (teacher, student)]
    apart = np.abs(teacher.layers[0](X) - student.layers[0](X)).mean()
    soft = 4 * rel_entr(*softened).sum(-1).mean() + 0.5 * apart
    hard = np.square(student.predict(X) - Y).mean()
    total = 0.25 * hard + 0.75 * soft + float(student.losses[0])
    keys = ("student_loss", "distillation_loss", "total_loss", "loss")
    assert_allclose([logs[key] for key in keys], [hard, soft, total, total], rtol=1e-4)


def test_only_the_student_learns_and_needs_no_labels():
    teacher, student = network("teacher"), network("student")
    before = teacher.get_weights()
    distiller = Distiller(teacher, student, LogitsDistillation(), student_loss_weight=0)
    distiller.compile(lk.optimizers.Adam(0.05))
    losses = distiller.fit(X, epochs=40, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 10
    assert all(map(np.array_equal, before, teacher.get_weights()))
    assert_array_equal(distiller.predict(X), student.predict(X))


def test_a_saved_distiller_trains_on_alike(tmp_path):
    distiller = distiller_of(network("teacher"), network("student"))
    distiller.fit(X, Y, verbose=0)
    distiller.save(tmp_path / "distiller.keras")
    loaded = lk.models.load_model(tmp_path / "distiller.keras")
    for each in (distiller, loaded):
        each.fit(X, Y, 4, shuffle=False, verbose=0)
    assert_array_equal(loaded.predict(X), distiller.predict(X))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Distiller(network("a"), network("b", 2), LogitsDistillation()), "outputs"),
        (lambda: Distiller(network("a"), network("b"), None), "DistillationLoss"),
        (lambda: distiller_of(network("a"), network("b")), "no layer 'teacher_hidden'"),
        (lambda: Distiller(network("a"), network("b"), LogitsDistillation()).compile(), "loss"),
        (lambda: LogitsDistillation(0), "temperature"),
        (lambda: LogitsDistillation(loss="sparse_categorical_crossentropy"), "targets"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
