"""Markdown tables, and their places in docs/performance.md."""

import re
from collections.abc import Sequence

from harness import ROOT

PAGE = ROOT / "docs" / "performance.md"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def times(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 0}f}×"


def share(figure: float) -> str:
    return f"{figure:.3f}"


def duration(micros: float) -> str:
    if micros < 10_000:
        return f"{micros:,.0f} µs"
    return f"{micros / 1e3:,.0f} ms" if micros < 1e6 else f"{micros / 1e6:.1f} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB"


def publish(name: str, text: str) -> None:
    """Puts `text` between the page's two markers of this name."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    page = PAGE.read_text(encoding="utf-8")
    page, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{text}\n{end}", page, flags=re.DOTALL)
    if count != 1:
        raise SystemExit(f"{PAGE} should have the markers {start} and {end} once")
    PAGE.write_text(page, encoding="utf-8")
