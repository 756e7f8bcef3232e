import pytest

import oncoloom


@pytest.fixture(scope="session")
def quick_study():
    """The keys of a study that takes a second or two, on tables instead of files."""

    def make(drawn=None, cohort=(), classify=(), **sections):
        drawn = drawn or oncoloom.simulate_cohort(60, 100, effect=1.2)
        tables = {"expression": drawn.counts, "samples": drawn.samples}
        return {
            "cohort": tables | {"label": "label", "positive": "tumor"} | dict(cohort),
            "classify": {"models": ["logistic"], "folds": 3} | dict(classify),
            **sections,
        }

    return make


@pytest.fixture
def run_quickly(tmp_path, monkeypatch):
    """Run a study without drawing its figures, which take most of a small study's time."""

    def touch(folder, plot):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{plot.name}.svg").touch()
        return (folder / f"{plot.name}.svg",)

    monkeypatch.setattr("oncoloom.study.runner.save_plot", touch)
    return lambda study, **options: oncoloom.run(
        study, **{"out": tmp_path / "out", "jobs": 1, "quiet": True} | options
    )
