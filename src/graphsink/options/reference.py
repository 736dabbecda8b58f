"""The table of docs/options.md. `python -m graphsink.options.reference` prints it."""

from dataclasses import fields

from graphsink.options import Options


def table() -> str:
    rows = ["| Option | Meaning | Example | Default |", "|---|---|---|---|"]
    for option in fields(Options):
        about, example = option.metadata["about"], option.metadata["example"]
        default = "none" if option.default is None else f"`{option.default}`"
        cells = f"`{option.name}`", about.replace("~", r"\~"), f"`{example}`", default
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(table())
