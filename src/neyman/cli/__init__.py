"""The command line. A command's module is imported only when it is run, so that `--help` is quick."""

import gc
import os
import sys
from contextlib import suppress
from importlib.metadata import version
from pkgutil import resolve_name
from threading import Timer

from cyclopts import App, CycloptsError

from neyman.errors import GateError, InputError
from neyman.runtime import telemetry

EXIT_SECONDS = 30
COMMANDS = {
    "run": ("analyse:run", "Run an analysis, from a file or from flags."),
    "check": ("prepare:check", "Validate an analysis and its data, without fitting."),
    "init": ("prepare:init", "Write an analysis file from a data file's columns."),
    "example": ("example:example", "Copy an example, with its data, into a folder."),
    "predict": ("predict:predict", "Predict effects for new rows with a saved causal forest."),
    "simulate": ("analyse:simulate", "Run a Monte Carlo study of estimators."),
    "runs": ("history:runs", "List past runs."),
    "show": ("history:show", "Show a past run."),
    "compare": ("history:compare", "Say what differs between two runs."),
    "trend": ("trend:trend", "Show an analysis's estimate over its runs."),
    "rerun": ("analyse:rerun", "Recompute a past run, and compare."),
    "export": ("history:export", "Pack a run and its data into a replication archive."),
    "delete": ("history:delete", "Delete runs, with their data."),
    "schedule": ("schedule:app", "Run an analysis on a schedule; list, pause, resume or remove schedules."),
    "serve": ("schedule:serve", "Run the scheduled analyses, in the foreground."),
    "cache": ("cache:app", "Inspect or prune the fold cache."),
    "ui": ("services:ui", "Open the Prefect and MLflow interfaces."),
    "sync": ("services:sync", "Send every unsent run record to MLflow, and wait."),
    "stop": ("services:stop", "Stop the local Prefect server."),
}

app = App(
    name="neyman",
    help="Causal inference with machine learning, as cached and tracked Prefect flows.",
    help_format="plaintext",
    help_epilogue="Start with: neyman example pension && neyman run pension.yaml",
    version=lambda: version("neyman"),
    result_action="return_value",
)
for position, (name, (target, summary)) in enumerate(COMMANDS.items()):
    app.command(f"{__name__}.{target}", name=name, help=summary, sort_key=position)


def main() -> None:
    os.environ.update(telemetry.OFF)
    tokens = sys.argv[1:]
    command = next((token for token in tokens if not token.startswith("-")), None)
    try:
        if command in ("run", "check"):
            from neyman.cli.flags import add_key_flags

            add_key_flags(resolve_name(f"{__name__}.{COMMANDS[command][0]}"), tokens)
        app(tokens, exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except GateError as error:
        print(error, file=sys.stderr)
        sys.exit(3)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        from neyman.options import without_credentials

        sys.exit(f"Error: {without_credentials(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)


def console() -> None:
    """`main`, in a process of its own. At exit Prefect retries each unsent event, for minutes if its server is gone."""
    sys.dont_write_bytecode = False  # uv installs none, and without it every command takes twice as long
    gc.set_threshold(200_000)  # imports make millions of objects and almost no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status: str | int | None = 1
    try:
        main()
        status = 0
    except SystemExit as exit:
        status = exit.code
        raise
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        deadline = Timer(EXIT_SECONDS, os._exit, [status if isinstance(status, int) else 1])
        deadline.daemon = True
        deadline.start()
        gc.freeze()  # the system frees it all faster
