"""The small pictures of the sensors' pages."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

PICTURES = Path(__file__).parents[2] / "docs/images/sensors"


def new_figure(height: float = 3.4) -> Figure:
    return Figure(figsize=(8.0, height), layout="constrained")


def save(figure: Figure, name: str) -> None:
    figure.savefig(file := PICTURES / f"{name}.png", dpi=100)
    Image.open(file).convert("RGB").quantize(96).save(file, optimize=True)
