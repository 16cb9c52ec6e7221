"""Results and models that the first release pickled open whole."""

import io
import json
import lzma
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import manifoldstein as ms

FOLDER = Path(__file__).parent / "format_1"
FIELDS = json.loads((FOLDER / "fields.json").read_text())


def opened(name, folder):
    (folder / name).write_bytes(lzma.decompress((FOLDER / f"{name}.pickle.xz").read_bytes()))
    return ms.load(folder / name)


def holds(old, new):
    if isinstance(old, dict):
        return all(holds(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(holds, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("name", [name for name in FIELDS if " " not in name])
def test_fields_are_kept_and_pickle_again(name, tmp_path):
    value = pickle.loads(pickle.dumps(opened(name, tmp_path)))
    fields = value.parameters if isinstance(value, ms.Model) else value.to_dict()
    assert holds(FIELDS[name], json.loads(json.dumps(fields))) and repr(value)


@pytest.mark.parametrize("name", ["fssd", "me"])
def test_maps_show_what_they_showed(name, tmp_path):
    result, then = opened(name, tmp_path), FIELDS[f"{name} map"]
    (panel,) = result.maps.misfit
    assert panel.nodes[panel.values.argmax()] == pytest.approx(then["peak"], abs=0.15)
    assert panel.values.max() == pytest.approx(then["z"], rel=0.25)
    for kind in ("misfit", "criterion", "null"):
        result.plot(kind=kind).figure.savefig(io.BytesIO(), dpi=20)
    plt.close("all")


@pytest.mark.parametrize("name", ["mixture", "minimum_ksd"])
def test_a_stored_fit_is_still_allowed_for(name, tmp_path):
    x = ms.VonMises(0, 2).sample(50, rng=0)
    assert "fitted to other data" in ms.ksd_test(x, opened(name, tmp_path), rng=0).calibration


def test_a_location_result_is_small():
    model = ms.VonMisesFisher([0, 0, 1], 5)
    assert len(pickle.dumps(ms.fssd_test(model.sample(60, rng=0), model, rng=0))) < 80_000
