"""A plugin, as pip would leave it."""

from pathlib import Path


def install(monkeypatch, source):
    """The processes that the test starts from now on find it."""
    site = Path("../site").resolve()
    (site / "example-1.dist-info").mkdir(parents=True)
    (site / "example-1.dist-info/METADATA").write_text("Name: example\nVersion: 1\n")
    points = "[gptcompact.plugins]\nexample = example:register\n"
    (site / "example-1.dist-info/entry_points.txt").write_text(points)
    (site / "example.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(site))
