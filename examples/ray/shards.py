"""Imports trajectory files, with the embedding spread over the workers of a Ray cluster.

Each worker embeds a shard of the episodes into a database file of its own. The shards travel through Ray, so
the machines need no shared disk, and `merge` joins them without a model.
"""

import argparse
import tempfile
from pathlib import Path

import episodb
import ray


def read_texts(files: list[Path]) -> tuple[bytes, int]:
    """The episodes as a database with no embeddings, and their count. One reader settles every id."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.epdb")
        with episodb.Database(path, embedder=None) as texts:
            count = texts.import_files(*files).episodes
        return path.read_bytes(), count


def embed_shard(texts: bytes, part: slice, model: str | None) -> bytes:
    """The file of one shard. It gets no index, since the merged file builds its own."""
    episodes = episodb.Database.from_bytes(texts, embedder=None).episodes()[part]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shard.epdb")
        with episodb.Database(path, embedder=episodb.Model(model), indexing=False) as shard:
            shard.insert(*episodes)
        return path.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="the database to create or add to")
    parser.add_argument("files", type=Path, nargs="+", help="trajectory files or folders")
    parser.add_argument("--shards", type=int, help="how many to make (default: one for each CPU)")
    parser.add_argument("--model", help="a model's name, or a folder that every worker has (default: MiniLM)")
    parser.add_argument("--address", default="local", help="a running cluster (default: start one here)")
    options = parser.parse_args()
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be at least 1")

    texts, count = read_texts(options.files)
    # Ray gives each task one CPU, so the model must not spread over the others.
    one_thread = {"env_vars": {"RAYON_NUM_THREADS": "1"}}
    ray.init(options.address, include_dashboard=False, runtime_env=one_thread)
    wanted = min(count, options.shards or int(ray.cluster_resources()["CPU"]))
    parts = [slice(count * number // wanted, count * (number + 1) // wanted) for number in range(wanted)]
    shared, task = ray.put(texts), ray.remote(embed_shard)
    shards = [task.remote(shared, part, options.model) for part in parts]

    # Only then is the write lock taken. The shards go in all together, or not at all.
    ray.wait(shards, num_returns=len(shards), fetch_local=False)
    with episodb.Database(options.database, embedder=None) as merged, merged.write() as transaction:
        for shard in shards:
            transaction.merge(episodb.Database.from_bytes(ray.get(shard), embedder=None))
    print(f"Merged {count} episodes from {len(shards)} shards into {options.database}.")


if __name__ == "__main__":
    main()
