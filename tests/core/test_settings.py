import pytest

from matlore import MatloreError
from matlore.records import Quantity
from matlore.settings import load_settings


def test_flags_outrank_variables_which_outrank_the_file(home, monkeypatch):
    (home / "config.toml").write_bytes(b'\xef\xbb\xbfCORES = 7\r\nengine = "abacus"\r\nmax_attempts = 3\r\n')
    monkeypatch.setenv("MATLORE_CORES", "5")
    monkeypatch.setenv("MATLORE_ENGINE", "qe")
    settings = load_settings(engine="emt", sandbox=None)
    assert (settings.engine, settings.cores, settings.max_attempts, settings.home) == ("emt", 5, 3, home)


@pytest.mark.parametrize(
    ("config", "named"), [("core = 2", "Did you mean cores"), ("cores = 0", "cores cannot be 0"), ("cores 2", "line 1")]
)
def test_a_bad_setting_is_named(home, config, named):
    (home / "config.toml").write_text(config)
    with pytest.raises(MatloreError, match=named):
        load_settings()


@pytest.mark.parametrize(
    ("value", "uncertainty", "shown"),
    [(3.63412, 0.0031, "3.634 ± 0.004 Å"), (137.7, 12.2, "138 ± 13 Å"), (3.58991, 1e-9, "3.5899 ± 0.0001 Å")],
)
def test_a_printed_uncertainty_is_never_rounded_down(value, uncertainty, shown):
    assert str(Quantity(value=value, unit="Å", uncertainty=uncertainty)) == shown
