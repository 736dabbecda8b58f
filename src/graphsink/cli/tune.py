"""`graphsink tune`: measures alternatives, and stores the winners for later builds."""

from argparse import Namespace

from graphsink.cli.display import show
from graphsink.cli.models import open_source, progress_bar
from graphsink.cli.timing import seeded_feeds
from graphsink.errors import ModelError
from graphsink.options import Options
from graphsink.runtime.npz import read_arrays
from graphsink.runtime.om import is_compiled


def main(arguments: Namespace) -> None:
    if is_compiled(arguments.model):
        message = f"'{arguments.model}' is already compiled"
        raise ModelError(message, hint="tune the source model, then compile it again")
    given = None if arguments.input is None else read_arrays(arguments.input)
    with progress_bar() as report:
        from graphsink.build.tuner import Tuner

        source, options = open_source(arguments, given)
        tuner = Tuner(source, Options.parse(options), arguments.threads)
        outcome = tuner.tune(lambda model: given or seeded_feeds(model), arguments.seconds, report)
    skipped = ", ".join(outcome.choices.skipped) or "none"
    before, after = outcome.seconds_before * 1e3, outcome.seconds_after * 1e3
    show(
        f"kernels     {before:.3f} ms untuned, {after:.3f} tuned",
        f"winners     {len(outcome.choices.plans)} kernel plans; passes left out: {skipped}",
        *(f"bank        {bank.path}" for bank in outcome.written),
        *([] if outcome.complete else ["Not everything was tried; raise --seconds for the rest."]),
    )
