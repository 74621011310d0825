"""Settings of the whole process."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk
from layerkit import config


@pytest.fixture(autouse=True)
def usual_settings():
    yield
    config.enable_flash_attention()
    config.set_max_epochs(None)
    config.set_max_steps_per_epoch(None)


def test_attention_can_run_as_separate_ops():
    x = np.random.default_rng(0).normal(size=(2, 3, 4)).astype("float32")
    layer = lk.layers.MultiHeadAttention(2, 2)
    attend, results = lk.function(lambda x: layer(x, x, use_causal_mask=True)), []
    for switch in (config.enable_flash_attention, config.disable_flash_attention):
        switch()
        with lk.profile() as profile:
            results += [attend(x) for _ in range(3)]
        assert ("attention" in profile.by_op) == config.is_flash_attention_enabled()
    assert_allclose(results[0], results[-1], atol=1e-6)


def test_limits_cut_training_short():
    model, x = lk.Sequential([lk.layers.Dense(1)]), np.ones((10, 1))
    model.compile("sgd", "mse")
    config.set_max_epochs(2)
    config.set_max_steps_per_epoch(3)
    model.fit(x, x, batch_size=5, epochs=2, verbose=0)  # within them, and so with no warning
    with pytest.warns(UserWarning, match="cut short"):
        model.fit(x, x, batch_size=1, epochs=9, validation_data=(x, x), verbose=0)
    assert int(model.optimizer.iterations) == 2 * 2 + 2 * 3
    assert (config.max_epochs(), config.max_steps_per_epoch()) == (2, 3)
    with pytest.raises(ValueError, match="max_epochs"):
        config.set_max_epochs(-1)


def test_a_process_alone_is_a_job_of_one():
    lk.distribution.initialize(num_processes=1, process_id=0)
    assert lk.distribution.get_device_count("cpu") == 1 and not config.is_nnx_enabled()
    with pytest.raises(ValueError, match="mpiexec"):
        lk.distribution.initialize(num_processes=2)


def test_a_distribution_holds_for_its_scope():
    with (parallel := lk.distribution.DataParallel()).scope():
        assert lk.distribution.distribution() is parallel
    assert lk.distribution.distribution() is None
