"""Every benchmark, in one run of about 40 minutes: python -m benchmarks"""

import subprocess
import sys

for name in ("release", "ksd", "locations", "models", "reading", "cluster", "sweep"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
