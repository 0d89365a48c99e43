"""The container's entry point. With arguments it is the CLI; with none, the Action."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from gate.cli import cli, invoke, prepare_process
from gate.cli.output import report_crash, show_outcome
from gate.commands.base_branch import BaseBranch
from gate.commands.options import Options
from gate.commands.outcome import Outcome, refused
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement
from gate.github import base
from gate.github.api import GitHub
from gate.github.context import Context, read_context
from gate.github.inputs import COMMANDS, Inputs, input_name
from gate.github.publish import Publisher
from gate.suite.config.overrides import Host
from gate.system.files import Files

_JUDGED_BY_A_BASELINE = ("run", "diff")


def cli_inputs() -> dict[str, click.Parameter]:
    return {input_name(p): p for name in COMMANDS for p in cli.commands[name].params}


def act() -> int:
    context, inputs = read_context(), Inputs()
    options = Options(out=inputs["out"] or None, host=Host(context.workspace))
    with closing(GitHub(context, inputs["github-token"])) as github:
        try:
            try:
                options = _options(inputs, context)
            except InvalidInput as error:
                outcome = refused(inputs["command"], options, *error.problems)
            else:
                outcome = _work(options, inputs, context, github)
        except InvalidInput as error:
            outcome = Outcome(Judgement(verdict="invalid", problems=error.problems))
        except Exception:
            report_crash()
            outcome = Outcome(Judgement(aborted="toolcall-gate crashed: see the job's log"))
        code = show_outcome(outcome, options)
        with suppress(KeyboardInterrupt):
            Publisher(context, inputs, github, click.echo).publish(outcome, options.out_dir)
    return code


def _options(inputs: Inputs, context: Context) -> Options:
    folder = Files(context.workspace).inside(Path(inputs["working-directory"]))
    if not folder.is_dir():
        advice = "correct `working-directory`, and run actions/checkout first"
        raise InvalidInput(Problem(f"there is no folder {folder}", advice))
    os.chdir(folder)
    if context.event == "pull_request_target" and inputs["allow-pull-request-target"] != "true":
        message = "under pull_request_target, a pull request's config could send your key anywhere"
        advice = "use the pull_request event, or accept that with `allow-pull-request-target: true`"
        raise InvalidInput(Problem(message, advice))
    command = cli.commands[inputs["command"]]
    parsed = click.Context(command)
    try:
        click.Command.parse_args(command, parsed, inputs.arguments(command, set(cli_inputs())))
    except click.UsageError as error:
        raise InvalidInput(Problem(error.format_message(), "mend that input")) from None
    host = Host(
        context.workspace,
        inputs["api-key"] or None,
        context.why_no_secrets,
        context.is_default_branch,
    )
    options = Options.from_flags(parsed.params, host)
    # A schedule is there to see what the provider does today.
    return replace(options, fresh=True) if context.is_nightly and not options.offline else options


def _work(options: Options, inputs: Inputs, context: Context, github: GitHub) -> Outcome:
    work: Callable[..., Outcome] = import_module(f"gate.cli.{inputs['command']}").work
    if inputs["command"] in _JUDGED_BY_A_BASELINE and base.has_base(context):
        fetch = base.BaseFiles(github, context, Path(inputs["working-directory"])).fetch
        judges = inputs["baseline-ref"] == "base" and not base.has_label(github, context)
        return work(options, BaseBranch(fetch, judges))
    return work(options)


if __name__ == "__main__":
    prepare_process()
    sys.exit(invoke() if sys.argv[1:] else act())
