"""Imports trajectory files, with the embedding spread over the workers of a Ray cluster.

Each worker embeds a shard of the episodes into a database file of its own. The shards travel through Ray, so
the machines need no shared disk, and `merge` joins them without a model.
"""

import argparse
import os
import site
import stat
import tempfile
import uuid
from pathlib import Path

import episodb


def destination(path: Path, model: episodb.Model | None) -> episodb.Database:
    """The database as it is now, to read. It refuses a model that is not its own."""
    if not path.exists() or not path.stat().st_size:
        return episodb.Database(embedder=model or ...)
    return episodb.Database(path, "r", embedder=model or ...)


def check_merge(path: Path, model: episodb.Model) -> None:
    """Tries to merge an empty shard, since a name may have come to mean other vectors than the database's."""
    shard = episodb.Database(embedder=model)
    shard.insert(episodb.Episode(uuid.uuid4().hex))
    with episodb.Database(path, "r+") as database, database.write() as transaction:
        transaction.merge(shard)
        transaction.rollback()


def read_texts(files: list[Path], present: episodb.Database, folder: Path) -> tuple[bytes, int]:
    """The episodes that `present` lacks as a database with no embeddings, and their count."""
    # On top of the present episodes, each new one gets the id that a plain import would give it.
    both = episodb.Database(folder / "both.epdb", embedder=None, indexing=False)
    both.insert(*present)
    both.import_files(*files)
    with both, episodb.Database(folder / "texts.epdb", embedder=None, indexing=False) as texts:
        texts.insert(*(episode for episode in both if episode.id not in present))
        return (folder / "texts.epdb").read_bytes(), len(texts)


def embed_shard(texts: bytes, part: slice, model: str) -> bytes:
    """The file of one shard. It gets no index, since the merged file builds its own."""
    episodes = episodb.Database.from_bytes(texts, embedder=None).episodes()[part]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shard.epdb")
        with episodb.Database(path, embedder=episodb.Model(model), indexing=False) as shard:
            shard.insert(*episodes)
        return path.read_bytes()


def keep_ray_to_this_machine(home: Path) -> None:
    """Keeps a Ray that this process starts off the network. Ray reads some of this when it is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Despite its name, this makes Ray listen on loopback alone on any system.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Even with reports off, Ray asks the clouds' metadata addresses where it is, unless this file is in the
    # home folder. So it gets a home of its own, and the models and packages of the real one stay in reach.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    os.environ["HF_HOME"] = os.environ.get("HF_HOME") or str(cache / "huggingface")
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    for name in os.environ.keys() & {"HF_HOME", "HF_HUB_CACHE", "HF_TOKEN_PATH"}:
        os.environ[name] = os.path.expanduser(os.environ[name])
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)


def embed_and_merge(options: argparse.Namespace, texts: bytes, count: int, model: str) -> int:
    """Returns the number of shards."""
    import ray

    # Ray gives each task one CPU, so the model must not spread over the others.
    one_thread = {"env_vars": {"RAYON_NUM_THREADS": "1"}}
    # If Ray finds a TPU, it asks the cloud's metadata about that too.
    resources = {"TPU": 0.0} if options.address == "local" else None
    with ray.init(options.address, include_dashboard=False, runtime_env=one_thread, resources=resources):
        wanted = min(count, options.shards or int(ray.cluster_resources()["CPU"]))
        parts = [slice(count * number // wanted, count * (number + 1) // wanted) for number in range(wanted)]
        shared, task = ray.put(texts), ray.remote(embed_shard)
        shards = [task.remote(shared, part, model) for part in parts]

        # Only then is the write lock taken. The shards go in all together, or not at all.
        ray.wait(shards, num_returns=len(shards), fetch_local=False)
        with episodb.Database(options.database) as merged, merged.write() as transaction:
            for shard in shards:
                transaction.merge(episodb.Database.from_bytes(ray.get(shard)))
        return len(shards)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="the database to create or add to")
    parser.add_argument("files", type=Path, nargs="+", help="trajectory files or folders")
    parser.add_argument("--shards", type=int, help="how many to make (default: one for each CPU)")
    parser.add_argument("--model", help="a name, or a folder that every worker has (default: as for import)")
    parser.add_argument("--address", default="local", help="a running cluster (default: start one here)")
    options = parser.parse_args()
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be at least 1")

    model = episodb.Model(options.model) if options.model else None
    plan = destination(options.database, model).import_files(*options.files, dry_run=True)
    if plan.embedder is None or plan.episodes == 0:
        with episodb.Database(options.database) as database:
            count = database.import_files(*options.files).episodes
        print(f"Imported {count} episodes into {options.database}, with nothing to embed.")
        return

    name = options.model or plan.embedder
    with tempfile.TemporaryDirectory() as folder:
        model = model or episodb.Model(name)
        with destination(options.database, model) as present:
            if present.info().embedder:
                check_merge(options.database, model)
            texts, count = read_texts(options.files, present, Path(folder))
        # A first import is as private as the files that it reads, and a new database should be too.
        if not Path(folder, "both.epdb").stat().st_mode & stat.S_IROTH:
            os.umask(0o077)
        if options.address == "local":
            keep_ray_to_this_machine(Path(folder))
        shards = embed_and_merge(options, texts, count, name)
    print(f"Merged {count} episodes from {shards} shards into {options.database}.")


if __name__ == "__main__":
    try:
        main()
    except episodb.EpisodbError as error:
        raise SystemExit(f"error: {error}") from None
