"""The GPU's code, on torch's CPU device."""

import numpy as np
import pytest

from oncoloom.errors import InputError
from oncoloom.networks.lioness import Background
from oncoloom.networks.settings import Settings

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("side", [4096, 25])
@pytest.mark.parametrize(("precision", "limit"), [("float64", 1e-6), ("mixed", 1e-4)])
def test_batches_and_tiles_give_the_cpu_s_networks(
    make_inputs, deviation_error, monkeypatch, side, precision, limit
):
    monkeypatch.setattr("oncoloom.networks.torch_engine._SIDE", side)
    inputs = make_inputs(6, 60, 70)
    inputs.expression[:, 3] = 1
    found = Background.fit(inputs, Settings(device="torch-cpu", precision=precision))
    expected = Background.fit(inputs, Settings(precision="float64"))
    assert found.steps == expected.steps
    networks = found.member_networks(), expected.member_networks()
    assert deviation_error(networks[0], found.aggregate, networks[1], expected.aggregate) < limit
    mixed = [2, inputs.expression[0] * 2]
    alone = [expected.networks([sample], 1)[0] for sample in mixed]
    np.testing.assert_allclose(found.networks(mixed, 1), alone, atol=1e-3)


def test_reduced_precision_is_refused(make_inputs):
    with torch.autocast("cpu", torch.bfloat16), pytest.raises(InputError, match="reduced"):
        Background.fit(make_inputs(), Settings(device="torch-cpu"))


def test_a_missing_card_is_named(make_inputs):
    with pytest.raises(InputError, match="CUDA devices"):
        Background.fit(make_inputs(), Settings(device="cuda:99"))
