"""`graphsink compile`: builds straight into the output file."""

import os
import time
from argparse import Namespace

from graphsink.cli.display import byte_size, show
from graphsink.cli.models import check_output, progress_bar
from graphsink.cli.process import interruptible
from graphsink.options import Options


def main(arguments: Namespace) -> None:
    start, options = time.perf_counter(), Options.parse(arguments.options)
    check_output(arguments.output, arguments.model)
    with interruptible(), progress_bar() as report:
        from graphsink.compiler import compile_to_file  # takes a while, so the bar comes first

        compile_to_file(arguments.model, options, arguments.output, report)
    size = byte_size(os.path.getsize(arguments.output))
    show(f"wrote {arguments.output} ({size}) in {time.perf_counter() - start:.1f} s")
