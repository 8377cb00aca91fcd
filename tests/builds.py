"""Builds' logs: what real tools printed, and the markers that CI services put around it."""

from tests.support import ROOT

TOOLS = ROOT / "tests/fixtures/tools"
CURL = "curl: (7) Failed to connect to localhost port 9 after 0 ms: Connection refused"
PORT_IN_USE = "Error: listen EADDRINUSE: address already in use :::3000"


def printed(name):
    return (TOOLS / f"{name}.txt").read_text()


def chatter(count, word="Fetched"):
    return "".join(f"{word} module-{n} from the cache\n" for n in range(count))


def line_of(log, text):
    return next(n for n, line in enumerate(log.split("\n"), 1) if text in line)


def _stamped(log):
    return "".join(f"2026-03-01T10:00:00.1234567Z {line}\n" for line in log.split("\n"))


def github_step(command, output, failed=False):
    header = f"##[group]Run {command}\n\x1b[36;1m{command}\x1b[0m\nshell: /usr/bin/bash -e {{0}}\n"
    end = "##[error]Process completed with exit code 1.\n" * failed
    return f"{header}env:\n  ON_ERROR: fail\n##[endgroup]\n{output}{end}"


# Each takes what an earlier step, the failing `./check` and the cleanup print.
def github(before, output, after):
    steps = github_step("./setup", before) + github_step("./check", output, failed=True)
    return _stamped(f"{steps}Post job cleanup.\n{after}Cleaning up orphan processes")


def gitlab(before, output, after):
    def section(name, title, text):
        start = f"section_start:1772359200:{name}\r\x1b[0K\x1b[36;1m{title}\x1b[0;m\n"
        return f"{start}{text}section_end:1772359201:{name}\r\x1b[0K"

    script = f"\x1b[32;1m$ ./setup\x1b[0;m\n{before}\x1b[32;1m$ ./check\x1b[0;m\n{output}"
    return (
        "Running with gitlab-runner 17.5.0\n"
        + section("step_script", 'Executing "step_script" stage of the job script', script)
        + section("after_script", "Running after_script", f"$ ./tidy\n{after}")
        + "\x1b[31;1mERROR: Job failed: exit code 1\n"
    )


def jenkins(before, output, after):
    def stage(name, text):
        return (
            f"[Pipeline] stage\n[Pipeline] {{ ({name})\n{text}[Pipeline] }}\n[Pipeline] // stage\n"
        )

    return (
        stage("Set up", f"[Pipeline] sh\n+ ./setup\n{before}")
        + stage("Check", f"[Pipeline] sh\n+ ./check\n{output}")
        + stage("Deploy", 'Stage "Deploy" skipped due to earlier failure(s)\n')
        + stage("Declarative: Post Actions", f"[Pipeline] sh\n+ ./tidy\n{after}")
        + "[Pipeline] End of Pipeline\nERROR: script returned exit code 1\nFinished: FAILURE\n"
    )


def circleci(before, output, after):
    def step(command, text, status):
        failed = f"\nExited with code exit status {status}\n" * bool(status)
        return f"#!/bin/bash -eo pipefail\n{command}\n{text}{failed}CircleCI received exit code {status}\n"

    return step("./setup", before, 0) + step("./check", output, 1) + step("./tidy", after, 0)


def travis(before, output, after):
    def step(command, text, status=None):
        said = f'The command "{command}" exited with {status}.\n' * (status is not None)
        return f"travis_time:start:0a\r\x1b[0K$ {command}\n{text}travis_time:end:0a:start=1\r\x1b[0K\n{said}"

    return (
        step("./setup", before, 0)
        + step("./check", output, 1)
        + f"travis_fold:start:after_script\r\x1b[0K{step('./tidy', after)}"
        + "\nDone. Your build exited with 1.\n"
    )


def azure(before, output, after):
    def step(name, text):
        return f"##[section]Starting: {name}\n{text}##[section]Finishing: {name}\n"

    failed = f"##[command]./check\n{output}##[error]Bash exited with code '1'.\n"
    return _stamped(step("Set up", before) + step("Check", failed) + step("Finalize Job", after))


def buildkite(before, output, after):
    log = (
        f"~~~ Preparing working directory\n$ ./setup\n{before}~~~ Running commands\n$ ./check\n{output}"
        "^^^ +++\n\x1b[31m🚨 Error: The command exited with status 1\x1b[0m\n^^^ +++\n"
        f"user command error: exit status 1\n~~~ Running global pre-exit hook\n{after}"
    )
    return "".join(f"\x1b_bk;t=1772359200000\x07{line}\r\n" for line in log.split("\n"))


def buildkit(before, output, after):
    def lines(number, text):
        return "".join(f"#{number} 0.312 {line}\n" for line in text.splitlines())

    failed = 'process "/bin/sh -c ./check" did not complete successfully: exit code: 1'
    replay = "".join(f"0.312 {line}\n" for line in output.splitlines()[-10:])
    return (
        f"#5 [web 2/3] RUN ./setup\n{lines(5, before)}#5 DONE 0.4s\n\n"
        f"#6 [web 3/3] RUN ./check\n{lines(6, output)}#6 ...\n\n"
        f"#7 [docs 2/2] RUN ./tidy\n{lines(7, after)}#7 CANCELED\n\n#6 ERROR: {failed}\n"
        f"------\n > [web 3/3] RUN ./check:\n{replay}------\nERROR: failed to solve: {failed}\n"
    )


SERVICES = [github, gitlab, jenkins, circleci, travis, azure, buildkite, buildkit]
