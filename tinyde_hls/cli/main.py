"""Runs a command, shows its result, and turns errors into an exit status."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import tinyde_hls
from tinyde_hls.cli.failures import memory_error
from tinyde_hls.cli.parser import build_parser
from tinyde_hls.errors import InputError, LossError, ToolError

if TYPE_CHECKING:
    from tinyde_hls.commands.generated import Generated
    from tinyde_hls.verification.outcome import Verification

SUCCESS, CHECK_FAILED, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 0, 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the terminal lacks
    log, handler = logging.getLogger("tinyde_hls"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # A CI job is cancelled with SIGTERM, which must clean up as Ctrl-C does.
    on_term = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = vars(build_parser().parse_args(argv))
        return _run(arguments.pop("command"), arguments)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except Exception as error:
        if cause := memory_error(error):
            detail = f" ({str(cause).splitlines()[0]})" if str(cause) else ""
            remedy = "Use less data, a smaller model or a lower --M."
            return _fail(f"error: Out of memory{detail}. {remedy}", BAD_INPUT)
        if not isinstance(error, InputError | LossError | ToolError):
            raise
        return _fail(
            f"error: {error}", BAD_INPUT if isinstance(error, InputError) else CHECK_FAILED
        )
    finally:
        log.removeHandler(handler)
        signal.signal(signal.SIGTERM, on_term)
        _release_streams()


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print(message, file=sys.stderr)
    return status


def _release_streams() -> None:
    """Python flushes both again as it exits, and would complain of one that is closed or full."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(command: str, arguments: dict[str, Any]) -> int:
    _bundle(arguments, "options", tinyde_hls.ModelOptions)
    if command == "predict":
        _bundle(arguments, "crossbar", tinyde_hls.Crossbar)
    result = getattr(tinyde_hls, command.replace("-", "_"))(**arguments)
    try:
        passed = _show_result(command, arguments, result)
        print(end="", flush=True)
    except BrokenPipeError:  # as after `| head`; the files are written by now
        return CLOSED_PIPE
    except OSError as error:
        raise InputError(f"Cannot print the result: {error.strerror}.") from error
    return SUCCESS if passed else CHECK_FAILED


def _show_result(command: str, arguments: dict[str, Any], result: Any) -> bool:
    """Whether every check passed."""
    match command:
        case "generate":
            _show_design(result)
        case "prune":
            _show(result.table())
            print(f"{result.summary()} Wrote {result.path} and {result.page}.")
        case "retune":
            print(result.summary())
        case "predict":
            is_table = arguments["output"].lower().endswith(".csv")
            names = "a line for each sample" if is_table else ", ".join(result)
            print(f"Wrote {arguments['output']}: {names}.")
            if "latency_cycles" in result:
                cycles = "Measured latency {latency_cycles} cycles, interval {interval_cycles}."
                print(cycles.format(**result))
        case "verify":
            return _show_verification(result)
        case "report":
            _show(result.table())
            print(f"Wrote report.html and report.json in {arguments['folder']}.")
        case "compare":
            _show(result.table())
            for regression in result.regressions:
                print(f"FAIL {regression}")
            print(f"Wrote {result.page}.")
            return bool(result.ok)
        case "search-bits":
            _show(result.table())
            print(result.summary())
        case "synth" | "explore" | "bitstream":
            _show(result.table())
            print(result.summary())
            return bool(result.ok)
        case "export":
            print(f"Wrote {result}.")
        case "demo":
            _show_design(result.design)
            _show(result.report.table())
            return _show_verification(result.verification)
        case "doctor":
            _show(result.table())
            return bool(result.ok)
    return True


def _bundle(arguments: dict[str, Any], name: str, record: type) -> None:
    """Replaces the arguments that are fields of ``record``, if any, with one ``record``."""
    if given := [field.name for field in fields(record) if field.name in arguments]:
        arguments[name] = record(**{key: arguments.pop(key) for key in given})


def _show(table: object) -> None:
    from rich.console import Console  # not needed for --help

    console = Console()
    with console.capture() as captured:  # on a closed pipe, rich itself would exit with 1
        console.print(table)
    print(captured.get(), end="")


def _show_design(design: "Generated") -> None:
    _show(design.table())
    print(design.summary())


def _show_verification(verification: "Verification") -> bool:
    _show(verification.table())
    for check in verification.checks:
        if check.failure:
            print(f"FAIL {check.backend}: {check.name}: {check.failure}")
    if verification.waveform:
        print(f"The waveform is {verification.waveform}.")
    elif not verification.ok:
        print("Add --waves for a waveform.")
    has_cpp = any(check.backend == "cpp" for check in verification.checks)
    verdict = "The C++ and the Verilog equal" if has_cpp else "The Verilog equals"
    failed = [check.name for check in verification.checks if check.failure]
    if failed == ["no deadlock"]:
        verdict = "The C++ fails once its processes run concurrently. The Verilog equals"
    elif failed:
        verdict = "The design does not match"
    print(f"{verdict} the golden model. Wrote {verification.junit}.")
    return verification.ok


if __name__ == "__main__":
    sys.exit(main())
