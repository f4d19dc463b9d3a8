"""Write the scripted chats that fill the demo's Fleet, Problems and Spend pages.

Usage: python scripts/make_demo_fleet.py [FILE]
"""

import gzip
import sys
from pathlib import Path

from samples.stories import returns_desk

FILE = Path(__file__).parents[1] / "rotscope" / "serving" / "returns-desk.pb.gz"


def main() -> None:
    path = Path(sys.argv[1]) if sys.argv[1:] else FILE
    # Protobuf messages that follow one another read as one.
    request = b"".join(recording.export() for recording in returns_desk.tell())
    path.write_bytes(gzip.compress(request, mtime=0))
    print(f"{path.name}: {path.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    main()
