"""A pytest plugin that says what was not tested, and with `--no-skips` fails it."""

import re
from collections import Counter

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def _reason(report):
    return report.longrepr[2].removeprefix("Skipped: ")


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"--no-skips: {_reason(report)}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _functions_in(report, config):
    """A file that is skipped whole has one report for all of its tests."""
    if report.when != "collect":
        return {report.nodeid.partition("[")[0]}
    place = config.rootpath / report.nodeid
    files = place.rglob("test_*.py") if place.is_dir() else [place]
    return {(file, name) for file in files for name in re.findall(r"^def (test_\w+)", file.read_text("utf-8"), re.M)}


def pytest_terminal_summary(terminalreporter, config):
    causes = {
        function: "../shared is missing" if "../shared" in _reason(report) else _reason(report)
        for report in terminalreporter.stats.get("skipped", ())
        for function in _functions_in(report, config)
    }
    if causes:
        reasons = "; ".join(f"{count} as {cause}" for cause, count in Counter(causes.values()).most_common())
        line = f"NOT TESTED: {len(causes)} test functions were skipped ({reasons}). --no-skips fails them."
        terminalreporter.write_line(line, red=True, bold=True)
