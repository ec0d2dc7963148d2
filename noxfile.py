"""`nox` runs what a change must pass; `nox -l` lists the rest."""

import os
import shutil
import tempfile
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.reuse_venv = "yes"

ROOT = Path(__file__).parent.resolve()
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
VERSION = PROJECT["project"]["version"]
MEMBERS = [
    *sorted(ROOT.glob("packages/ge-*")),
    ROOT / "plugins/ge-engine-cpu",
    ROOT / "plugins/ge-cpu-kernels",
    ROOT / "plugins/ge-onnx-contrib",
    ROOT / "plugins/ge-onnx-ascend",
    ROOT / "plugins/ge-ais-bench",
    ROOT / "plugins/ge-ort",
    ROOT / "plugins/ge-tensorflow",
]
ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "CI": "true"}


def develop(session: nox.Session, *groups: str, extra: tuple[str, ...] = ()) -> None:
    """Install the members in place, with these dependency groups."""
    editable = (f"--editable={member}" for member in (*MEMBERS, *extra))
    tools = nox.project.dependency_groups(PROJECT, *groups)
    session.install("--no-compile", "hatchling", "editables", *tools)
    session.install("--no-compile", "--no-build-isolation", *editable)
    session.env.update(ENVIRONMENT)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, mypy on the source, and the table of who may import whom."""
    develop(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy", "--exclude=plugins/ge-(torch|ray)")  # `models` and `ray` check those
    extras = os.pathsep.join(["plugins/ge-torch/src", "plugins/ge-ray/src"])  # read, never imported
    session.run("lint-imports", env={"PYTHONPATH": extras})


@nox.session
def tests(session: nox.Session) -> None:
    """Every test that needs no download."""
    develop(session, "test")
    session.env["OPENBLAS_NUM_THREADS"] = "1"  # the workers have the cores already
    session.run("pytest", *(session.posargs or ["-n", "auto"]))
    if not session.posargs:  # each of these is a project of its own, with its own fixtures
        session.run("pytest", "examples/fusion_pass", "-n", "auto")
        session.run("pytest", "plugins/ge-passes-myteam")


@nox.session
def docs(session: nox.Session) -> None:
    """The manual as a site, in build/site. A warning fails it."""
    develop(session, "docs")
    session.run("mkdocs", "build")


@nox.session(reuse_venv=False)
@nox.parametrize("source", ["wheels", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install as a user would, and run the main job outside the checkout."""
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        if source == "git":
            if not (ROOT / ".git").exists():
                session.skip("this is not a git checkout")
            session.install(f"git+{ROOT.as_uri()}")
        else:
            session.install("build", "hatchling")
            for project in (ROOT, *MEMBERS):
                session.run("python", "-m", "build", "-wn", "-o", "dist", project, silent=True)
            _try_each_package_alone(session)
            session.install("--find-links=dist", f"ge-suite=={VERSION}")
        session.run("python", shutil.copy(ROOT / "examples/quickstart.py", folder))
        session.run("atc", "--help", silent=True)
        session.run("ge", "plugins", silent=True)
        session.run("python", "-m", "ais_bench", "--help", silent=True)


def _try_each_package_alone(session: nox.Session) -> None:
    """The one that brings further libraries comes last, so that none hides another's lack."""
    packages = ["ge-core", "ge-es", "ge-passes", "ge-runtime", "ge-onnx-plugin"]
    for package in packages:
        session.install("--find-links=dist", f"{package}=={VERSION}")
        session.run("python", ROOT / "tests/project/alone.py", package)
        session.run("python", "-m", "pip", "uninstall", "--yes", *packages, silent=True)


@nox.session(default=False)
def models(session: nox.Session) -> None:
    """ResNet-50 and MiniLM through atc, and the PyTorch backend. Downloads the models."""
    develop(session, "test", "lint", "models", extra=(str(ROOT / "plugins/ge-torch"),))
    session.run("mypy", "plugins/ge-torch")
    session.run("pytest", "-m", "models", *(session.posargs or ["--ignore=tests/zoo"]))


@nox.session(default=False)
def ray(session: nox.Session) -> None:
    """ge-ray on a cluster of two nodes; or `-- bench` for its benchmark. Needs Linux and `ip`."""
    benchmark = session.posargs[:1] == ["bench"]
    groups = ["test", "models"] if benchmark else ["test", "lint"]
    develop(session, *groups, extra=(str(ROOT / "plugins/ge-ray"),))
    if benchmark:  # the download needs the network
        session.install("psutil")
        session.run("python", "-c", "from tests.models import sources; sources.minilm()")
        command = ["python", "-m", "tests.benchmarks.batch", *session.posargs[1:]]
    else:
        session.run("mypy", "plugins/ge-ray")
        command = ["pytest", "plugins/ge-ray", *session.posargs]
    # Ray listens on every interface, so it gets a network that has only loopback.
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && "$@"', "-"]
    session.run(*isolated, *command, env={"RAY_USAGE_STATS_ENABLED": "0"}, external=True)


@nox.session(default=False)
def zoo(session: nox.Session) -> None:
    """Real exports of many kinds against ONNX Runtime. Downloads the models."""
    develop(session, "test", "models")
    session.run("pytest", "-m", "models", "tests/zoo", *session.posargs)


@nox.session(default=False)
def tensorflow_corpus(session: nox.Session) -> None:
    """Frozen graphs against their recorded outputs: `-- FOLDER`. See docs/tensorflow.md."""
    develop(session)
    session.run("python", "-m", "tests.tensorflow_plugin.corpus", *session.posargs)


@nox.session(default=False)
def tensorflow(session: nox.Session) -> None:
    """Operators and Keras models against TensorFlow; or `-- bench` for their speed."""
    develop(session, "test", "tensorflow")
    if session.posargs[:1] == ["bench"]:
        session.install(*nox.project.dependency_groups(PROJECT, "bench"))
        session.run("python", "-m", "tests.benchmarks.tensorflow_models", *session.posargs[1:])
    else:
        session.run("pytest", "tests/tensorflow_plugin/oracle.py", *session.posargs)


@nox.session(default=False)
def differential(session: nox.Session) -> None:
    """Random graphs against ONNX Runtime: `-- --count=N --seed=FIRST --targets=avx2,sse2`."""
    develop(session, "test")
    session.run("python", "-m", "tests.differential", *session.posargs)


@nox.session(default=False)
def wine(session: nox.Session) -> None:
    """The quickstart and the kernel tests on Windows CPython. Needs `wine` and `micromamba`."""
    session.install("hatchling")
    session.run("python", "-m", "tests.project.wine", *session.posargs, env=ENVIRONMENT)


@nox.session(default=False)
def conformance(session: nox.Session) -> None:
    """ONNX's node tests, imported and exported; rewrites docs/onnx-operators.md."""
    develop(session, "test")
    session.install("pillow")  # for the cases that decode images
    session.run("python", "-m", "tests.onnx.conformance", "--write=docs/onnx-operators.md")
    session.run("python", "-m", "tests.onnx.round_trip")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Latency beside ONNX Runtime and OpenVINO; or `-- NAME` for another of tests/benchmarks."""
    develop(session, "test", "models", "bench", extra=(str(ROOT / "plugins/ge-torch"),))
    name, arguments = "inference", session.posargs
    if arguments and (ROOT / f"tests/benchmarks/{arguments[0]}.py").exists():
        name, *arguments = arguments
    session.run("python", "-m", f"tests.benchmarks.{name}", *arguments)
