"""The entry point. The server's client starts without the grader, which needs Linux."""

import gc
import re
import sys
import threading

from warpgrade import client


def main() -> None:
    if client.handles(sys.argv[1:]):
        from warpgrade.client import arguments

        sys.exit(arguments.run(sys.argv[1:]))
    # Imports make no garbage, and searching them for it takes a quarter of the time to start.
    gc.disable()
    if sys.argv[1:2] == ["check"] and not re.search("cpu|--estimate", " ".join(sys.argv)):
        from warpgrade.backends.gpu.driver import start_driver

        threading.Thread(target=start_driver).start()  # It takes as long as the imports do.
    from warpgrade import cli

    cli.main()


if __name__ == "__main__":
    main()
