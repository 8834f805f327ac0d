from datetime import date

from handspan_evals.gate.decide import decide
from handspan_evals.settings import parse_settings

TODAY = date(2026, 3, 9)


def judge(toml, sessions, **options):
    return decide(sessions, parse_settings(toml), today=TODAY, **options)


def check_named(verdict, name):
    (check,) = (check for check in verdict.checks if check.name == name)
    return check
