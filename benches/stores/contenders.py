"""Each store, as its manual has it used. A step is stored with its texts, and found by its observation.

Imports are made late, so that a process pays only for the store that it measures.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

K = 10
# An episode's id, its task, and each step's observation and action.
Episode = tuple[str, str, Sequence[tuple[str, str]]]
# The score and the action of each hit.
Hits = list[tuple[float, str]]
Ask = Callable[[str], Hits]


class Store(Protocol):
    def load(self, folder: Path, episodes: Sequence[Episode]) -> None: ...

    def open(self, folder: Path) -> Ask: ...


class Episodb:
    """It embeds the tasks and the actions too."""

    def load(self, folder: Path, episodes: Sequence[Episode]) -> None:
        from episodb import Database, Episode, Step

        with Database(folder / "steps.epdb") as database:
            database.insert(
                *(Episode(id, task, [Step(*step) for step in steps]) for id, task, steps in episodes)
            )

    def open(self, folder: Path) -> Ask:
        from episodb import Database

        database = Database(folder / "steps.epdb", "r")
        return lambda text: [
            (hit.score, hit.step.action or "") for hit in database.search(text, k=K) if hit.step
        ]


def rows_of(episodes: Sequence[Episode]) -> list[dict[str, Any]]:
    """A row for each step. Each distinct observation is embedded once, on every core."""
    import os

    from onnx_embedder import OnnxEmbedder

    texts = list({observation: None for _, _, steps in episodes for observation, _ in steps})
    vectors = dict(zip(texts, OnnxEmbedder(os.cpu_count() or 1, batch_size=8).embed(texts), strict=True))
    return [
        {"id": f"{id}/{step}", "task": task, "observation": seen, "action": action, "vector": vectors[seen]}
        for id, task, steps in episodes
        for step, (seen, action) in enumerate(steps)
    ]


def query_embedder() -> Callable[[str], Any]:
    from onnx_embedder import OnnxEmbedder

    embedder = OnnxEmbedder()
    return lambda text: embedder.embed([text])[0]


class LanceDb:
    """With no index, which its manual advises below 100,000 rows."""

    def load(self, folder: Path, episodes: Sequence[Episode]) -> None:
        import lancedb

        lancedb.connect(folder).create_table("steps", rows_of(episodes))

    def open(self, folder: Path) -> Ask:
        import lancedb

        table, embed = lancedb.connect(folder).open_table("steps"), query_embedder()

        def ask(text: str) -> Hits:
            query = table.search(embed(text)).distance_type("dot").select(["action", "_distance"])
            return [(1 - row["_distance"], row["action"]) for row in query.limit(K).to_list()]

        return ask


class Chroma:
    @staticmethod
    def client(folder: Path) -> Any:
        import chromadb

        return chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))

    def load(self, folder: Path, episodes: Sequence[Episode]) -> None:
        client, rows = self.client(folder), rows_of(episodes)
        steps = client.create_collection(
            "steps", configuration={"hnsw": {"space": "ip"}}, embedding_function=None
        )
        size = client.get_max_batch_size()
        for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
            steps.add(
                ids=[row["id"] for row in batch],
                embeddings=[row["vector"] for row in batch],
                documents=[row["observation"] for row in batch],
                metadatas=[{"task": row["task"], "action": row["action"]} for row in batch],
            )

    def open(self, folder: Path) -> Ask:
        steps, embed = self.client(folder).get_collection("steps", embedding_function=None), query_embedder()

        def ask(text: str) -> Hits:
            found = steps.query([embed(text)], n_results=K, include=["distances", "metadatas"])
            pairs = zip(found["distances"][0], found["metadatas"][0], strict=True)
            return [(1 - distance, metadata["action"]) for distance, metadata in pairs]

        return ask


class SqliteVec:
    @staticmethod
    def connect(folder: Path) -> Any:
        import pysqlite3
        import sqlite_vec

        database = pysqlite3.connect(folder / "steps.db")
        database.enable_load_extension(True)
        sqlite_vec.load(database)
        database.execute("pragma mmap_size=1000000000")
        return database

    def load(self, folder: Path, episodes: Sequence[Episode]) -> None:
        database = self.connect(folder)
        columns = "vector float[384], +id text, +task text, +observation text, +action text"
        database.execute(f"create virtual table steps using vec0({columns})")
        values = "(vector, id, task, observation, action) values (:vector, :id, :task, :observation, :action)"
        database.executemany(f"insert into steps {values}", rows_of(episodes))
        database.commit()
        database.close()

    def open(self, folder: Path) -> Ask:
        database, embed = self.connect(folder), query_embedder()
        query = f"select distance, action from steps where vector match ? and k = {K}"
        return lambda text: [
            (1 - far**2 / 2, action) for far, action in database.execute(query, [embed(text)])
        ]


STORES: dict[str, Store] = {
    "episodb": Episodb(),
    "LanceDB": LanceDb(),
    "Chroma": Chroma(),
    "sqlite-vec": SqliteVec(),
}
