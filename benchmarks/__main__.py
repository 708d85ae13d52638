"""Every benchmark, one after another, or those named: `python -m benchmarks [accuracy device ...]`."""

import subprocess
import sys

ALL = (
    "accuracy",
    "intervals",
    "learning",
    "band",
    "harm",
    "enose",
    "device",
    "host",
    "commands",
    "methods",
    "estimators",
    "boards",
    "reading",
    "live",
)

failed = []
for name in sys.argv[1:] or ALL:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
