import copy

import pytest

from layerkit.utils import Config


def test_settings_are_items_and_attributes():
    config = Config(rate=0.5)
    config.batch, config["depth"] = 8, 2
    assert (config.depth, config["batch"], list(config)) == (2, 8, ["batch", "depth", "rate"])
    assert config.pop("depth") == 2 and config.to_json() == '{"rate": 0.5, "batch": 8}'
    assert copy.deepcopy(config).as_dict() == {"rate": 0.5, "batch": 8}
    with pytest.raises(AttributeError, match="Did you mean 'rate'"):
        config.rates  # noqa: B018


def test_a_frozen_config_refuses_every_change():
    config = Config(rate=0.5)
    config.freeze()
    for change in (lambda: setattr(config, "rate", 1), lambda: config.update(a=1), config.clear):
        with pytest.raises(ValueError, match="frozen"):
            change()
    config.unfreeze()
    config.rate = 1
    assert not config.frozen and config.as_dict() == {"rate": 1}
