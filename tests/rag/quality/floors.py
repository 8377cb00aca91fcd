"""What the ranking must reach. `python -m tests.rag.quality.report` prints today's figures.

Each bound leaves a few cases of room, for other versions of the scanned packages and for another
processor's arithmetic. Raise a floor when the ranking gets better; never lower one to pass.
"""

from typing import NamedTuple

ALL = "all"


class Figures(NamedTuple):
    cases: int
    first: float | None  # Of the cases that have a record: it is the first match,
    coverage: float | None  # and the verdict is "answered" too.
    precision: float | None  # Of the cases answered: the first match is right.
    false: float | None  # Of the cases without a record: it is answered all the same. A ceiling.


_ = None
# fmt: off
FLOORS = {
    #                                     cases  first  cover  prec.  false
    ALL:                          Figures( 900,  0.90,  0.75,  0.96,  0.04),
    "traceback":                  Figures(  50,  0.96,  0.94,  _,     _),
    "last line":                  Figures(  50,  0.96,  0.93,  _,     _),
    "chained":                    Figures(  50,  0.96,  0.94,  _,     _),
    "in a log":                   Figures(  50,  0.96,  0.94,  _,     _),
    "inside a wrapper":           Figures(  35,  0.94,  0.90,  _,     _),
    "without its class":          Figures(  40,  0.93,  0.86,  _,     _),
    "cut off":                    Figures(  30,  0.80,  0.77,  0.83,  _),
    "reworded line":              Figures(  45,  0.75,  0.33,  0.88,  _),
    "reworded traceback":         Figures(  45,  0.78,  0.38,  0.84,  _),
    "shared message":             Figures(  10,  0.90,  0.75,  _,     _),
    "no words of its own":        Figures(  35,  0.51,  0.51,  _,     _),
    "documented":                 Figures(  18,  0.91,  0.91,  _,     _),
    "code in a log":              Figures(  32,  0.93,  0.90,  _,     _),
    "question":                   Figures(  22,  0.90,  0.77,  _,     _),
    "question, undocumented":     Figures(  12,  0.80,  0.40,  _,     _),
    "question by meaning":        Figures(  40,  0.60,  _,     _,     _),
    "question with a guess":      Figures(  16,  0.83,  0.44,  _,     _),
    "question by keywords":       Figures(  12,  0.90,  0.80,  _,     _),
    "question by code":           Figures(  15,  0.90,  0.66,  _,     _),
    "traceback without a record": Figures(  80,  _,     _,     _,     0.08),
    "line without a record":      Figures(  75,  _,     _,     _,     0.06),
    "log without a record":       Figures(  75,  _,     _,     _,     0.03),
    "question without a record":  Figures(  15,  _,     _,     _,     0.07),
}
# fmt: on

# A part that is turned off must miss a bound by this many cases, so that it is no accident.
MARGIN = 3
