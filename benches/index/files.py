"""episodb's files, which a run writes once and its measures share, and episodb as a contender."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import CORES, QUERIES, engine

from index.contender import Contender, Search, Timing, time_search
from index.sets import K, VectorSet

EPISODB, FROM_PYTHON = "episodb", "episodb from Python"


@dataclass
class Files:
    folder: Path
    # The sets that a measure of both runs on.
    sets: list[VectorSet]
    imports: dict[VectorSet, Any] = field(default_factory=dict)

    def indexed(self, vectors: VectorSet) -> Path:
        """The set as one commit leaves it. What that took is then in `imports`."""
        path = self.folder / f"{vectors.name}.epdb"
        if vectors not in self.imports:
            self.imports[vectors] = engine(
                "import", path, vectors.path, vectors.rows, program="heap", threads=CORES
            )
        return path


def search(
    file: Path,
    vectors: VectorSet,
    recall: float | str = "default",
    lots: int | None = None,
    queries: int = QUERIES,
) -> Any:
    return engine("index", "search", file, vectors.path, queries, recall, lots or "all")


def timing(run: Any) -> Timing:
    return Timing.of(run["micros"])


def timed(
    file: Path, vectors: VectorSet, recall: str, lots: int | None = None, queries: int = QUERIES
) -> Timing:
    return timing(search(file, vectors, recall, lots, queries))


def from_python(file: Path, **options: Any) -> Search:
    """It takes a matrix of one query, as the peers do."""
    import episodb

    snapshot = episodb.Database(file, "r", embedder=None).snapshot()
    return lambda queries: snapshot.search(queries[0], k=K, **options)


class Episodb(Contender):
    """Each step of the knob asks for a twelfth fewer misses, from a recall of 0.5 to one of 0.999."""

    highest = 72

    def __init__(self, file: Path, vectors: VectorSet) -> None:
        super().__init__(EPISODB, "", vectors)
        self.file = file

    @staticmethod
    def asked(knob: int) -> float:
        return 1 - 0.5 * (11 / 12) ** (knob - 1)

    def measure_recall(self, knob: int) -> float:
        return self.vectors.recall(search(self.file, self.vectors, self.asked(knob))["rows"])

    def timing(self, knob: int) -> Timing:
        return timing(search(self.file, self.vectors, self.asked(knob)))

    def setting(self, knob: int) -> str:
        return f"`recall({self.asked(knob):.3f})`"


class FromPython(Episodb):
    """The same searches, and so the same recalls, as `rust`."""

    def __init__(self, rust: Episodb) -> None:
        super().__init__(rust.file, rust.vectors)
        self.family, self._recalls = FROM_PYTHON, rust._recalls

    def timing(self, knob: int) -> Timing:
        search = from_python(self.file, recall=self.asked(knob))
        # This pass maps and checks the blocks that the timed one reads.
        time_search(search, self.vectors.queries)
        return time_search(search, self.vectors.queries)

    def setting(self, knob: int) -> str:
        return "The same"
