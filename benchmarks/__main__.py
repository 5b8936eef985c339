"""Every benchmark on a dataset folder: `python -m benchmarks FOLDER`. Each gets a process, for its peak memory."""

import subprocess
import sys

if len(sys.argv) != 2:
    sys.exit("Name a dataset folder with embeddings, train and test: make bench DATA=FOLDER")
folder = sys.argv[1]
for name, *arguments in (
    ("engine", folder),
    ("alike", folder),
    ("lifting", folder),
    ("er", folder),
    ("boost", folder),
    ("merit", folder, "planted", "fixes", "speed"),
    ("live", folder),
    ("logs",),
    ("favouring", folder),
    ("explorer",),
    ("explorer", folder),
    ("simulation",),
    ("million", folder),
    ("serving", folder),
    ("relevance", folder),
    ("peers", folder),
    ("two_sided", "movies", "decade"),
    ("dashboard",),
    ("dashboard", folder),
    ("optimum",),
    ("classroom",),
    *(("scale", times) for times in ("1", "3", "10")),
):
    print("\n#", name, *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
