"""`graphsink run`: from one `.npz` file to another."""

from argparse import Namespace

from graphsink.cli.models import check_output, obtain
from graphsink.cli.npz import read_arrays, write_arrays
from graphsink.cli.process import interruptible


def main(arguments: Namespace) -> None:
    check_output(arguments)
    feeds = {} if arguments.input is None else read_arrays(arguments.input)
    model = obtain(arguments, feeds)
    with interruptible():
        results = model.run(feeds)
    write_arrays(arguments.output, results)
