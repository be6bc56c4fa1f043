"""Builds every package, and uses each as a stranger would, outside the checkout.

It needs cargo with clippy, git and maturin on the PATH, and on Linux the Python package ziglang.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
TARGET = ROOT / "target" / "packages"
WHEELS = TARGET / "wheels"
PROGRAMS, SUFFIX = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")
NETWORK_CRATES = {"ureq", "rustls", "reqwest", "hyper", "tokio", "native-tls", "socket2"}
# The demo has no such text, but it has episodes of printing.
NEW_TEXT, EXPECTED_HIT = "A sheet of paper got stuck in the printer.", '1. task "print '
# What the demo works out by analogy: neither its episodes nor its questions say it.
EXPECTED_SUGGESTION = "1. open drawer 5"
UNOPTIMISED = ["profile.dev.opt-level=0", "profile.dev.package.tokenizers.opt-level=0"]


def run(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    words, start = [str(word) for word in command], time.monotonic()
    environment = os.environ | {"CARGO_TARGET_DIR": str(TARGET), "CARGO_TERM_QUIET": "true"} | variables
    output = subprocess.check_output(words, cwd=cwd, env=environment, encoding="utf-8")
    print(f"{time.monotonic() - start:4.0f} s: {' '.join(words)}", flush=True)
    return output


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


class Trial:
    def __init__(self, folder: Path, quick: bool) -> None:
        self.folder, self.quick = folder, quick
        self.profile = "dev" if quick else "release"
        self.options = ["--profile", self.profile]
        self.options += [word for setting in UNOPTIMISED if quick for word in ("--config", setting)]
        self.shipped = Path(shutil.copytree(ROOT / "examples" / "shipped", folder / "shipped"))

    def repository(self) -> str:
        """The URL of a repository of the present files, which need be neither committed nor a full clone."""
        folder = self.folder / "episodb.git"
        run("git", "init", "--quiet", "--bare", folder)
        git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=CI", "-c", "user.email="]
        run(*git, "add", "--all")
        run(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "The present files")
        return folder.as_uri()

    def package(self) -> tuple[Path, Path]:
        """The library's crate and the command's, unpacked."""
        run("cargo", "package", "--locked", "--allow-dirty", *["--no-verify"] * self.quick)
        version = run("cargo", "pkgid", "episodb").strip().rpartition("@")[2].rpartition("#")[2]
        library, command = f"episodb-{version}", f"episodb-cli-{version}"
        for name in (library, command):
            with tarfile.open(TARGET / "package" / f"{name}.crate") as crate:
                crate.extractall(self.folder, filter="data")
            require((self.folder / name / "LICENSE-MIT").is_file(), f"{name} has no licence")
        # The library is on no registry, so its package stands in for the published one.
        (self.folder / ".cargo").mkdir()
        (self.folder / ".cargo" / "config.toml").write_text(f'patch.crates-io.episodb.path = "{library}"')
        return self.folder / library, self.folder / command

    def install(self, name: str, *source: object) -> Path:
        run("cargo", "install", "--locked", "--root", name, *self.options, *source, cwd=self.folder)
        return self.folder / name / "bin" / f"episodb{SUFFIX}"

    def fetch_model(self, episodb: Path) -> None:
        run(episodb, "model", "fetch", self.shipped / "model")
        if self.quick:
            path = self.shipped / "model" / "config.json"
            path.write_text(json.dumps(json.loads(path.read_text()) | {"num_hidden_layers": 1}))

    def demo(self, episodb: Path, *database: Path) -> None:
        # The database that is kept goes into the example, with the model that was fetched for it.
        model = ["--model", self.shipped / "model"] if database else []
        printed = run(episodb, "demo", *database, *model, cwd=self.folder)
        require(EXPECTED_SUGGESTION in printed, f"the demo printed:\n{printed}")

    def ship(self, library: Path) -> None:
        """Builds the example that holds a database and a model, and runs it with nothing around it."""
        shutil.copy(library / "Cargo.lock", self.shipped)
        run("cargo", "build", *self.options, cwd=self.shipped, RUSTC_WORKSPACE_WRAPPER="clippy-driver")
        crates = run("cargo", "tree", "--prefix=none", "--edges=normal", cwd=self.shipped).split()
        require("tokenizers" in crates and NETWORK_CRATES.isdisjoint(crates), f"it links {crates}")
        shutil.rmtree(self.shipped)

        home = self.folder / "home"
        home.mkdir()
        program = TARGET / ("debug" if self.quick else "release") / f"shipped{SUFFIX}"
        bare = {"HOME": str(home), "USERPROFILE": str(home), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
        printed = subprocess.check_output([program, NEW_TEXT], cwd=home, env=bare, encoding="utf-8")
        require(printed.startswith(EXPECTED_HIT), f"the shipped program printed:\n{printed}")
        require(not any(home.iterdir()), "the shipped program wrote to its home folder")

    def wheel(self) -> None:
        shutil.rmtree(WHEELS, ignore_errors=True)
        # The Python tests embed thousands of texts with this wheel, so its library is always optimised.
        options = [*self.options, "--config", "profile.dev.package.episodb.opt-level=2"]
        if sys.platform == "linux" and not self.quick:
            options += ["--zig", "--compatibility", "manylinux2014"]
        run("maturin", "build", "--quiet", "--locked", "--out", WHEELS, *options, cwd=ROOT / "python")
        run(sys.executable, "-m", "venv", self.folder / "venv")
        python = self.folder / "venv" / PROGRAMS / "python"
        run(python, "-m", "pip", "install", "--quiet", *WHEELS.glob("*.whl"))
        manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
        printed = run(python, "-c", manual.split("```python\n")[1].split("```")[0], cwd=self.folder)
        require("fill kettle" in printed, f"the manual's example printed:\n{printed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick",
        action="store_true",
        help="do not optimise, run only the model's first layer, and do not verify the packages",
    )
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), parser.parse_args().quick)
        # Cargo takes any earlier build of a git checkout for a fresh one.
        run("cargo", "clean", "--package=episodb", "--package=episodb-cli", "--profile", trial.profile)
        from_git = trial.install("from-git", "--git", trial.repository(), "episodb-cli")
        trial.fetch_model(from_git)
        trial.demo(from_git)

        library, command = trial.package()
        run("cargo", "update", "episodb", cwd=command)
        trial.demo(trial.install("from-package", "--path", command), trial.shipped / "memory.epdb")
        trial.ship(library)
        trial.wheel()


if __name__ == "__main__":
    main()
