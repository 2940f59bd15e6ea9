# mypy: allow-untyped-decorators, no-warn-return-any
"""The path that every question takes on a table of many rows, with no Python object made for any.

The compiled reader takes the stored text. Each law of the mixture is narrowed by the ballot and answers the
question, and the answers are averaged. Any other row goes to `conditioning`, which takes any model.
"""

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.models.reader._remainder import Remainder
from cython.cimports.pgpref.models.reader._stored_model import StoredModel

from pgpref import limits

# One for all questions, so that a prior which repeats from row to row is read once.
_model = cython.declare(StoredModel, StoredModel())
_law = cython.declare(Remainder, Remainder(_model))
_memory = cython.declare(Buffer, Buffer(True))


@cython.cclass
class StoredRow:
    """A subclass is a question, and has its own `answer_part`."""

    def __cinit__(self) -> None:
        self.model, self.law, self.memory = _model, _law, _memory

    def answer_part(self, part: cython.int, values: cython.p_double) -> float:
        """Set the values for `law`. Give the log-probability of the evidence that it has not taken in."""
        raise NotImplementedError

    def average(self, width: cython.Py_ssize_t) -> float:
        """Leave in `means` so many values, given the evidence of the model that has been read.

        Give the log of their total weight: each part's prior weight times its probability of the evidence.
        """
        model = self.model
        self.means = means = cython.cast(cython.p_double, self.memory.zeros(16 * width))
        values = means + width
        top, total = -INFINITY, 0.0  # the largest log-weight so far, and the total in units of it
        for part in range(model.part_count):
            if part:
                limits.checkpoint()
            prior = model.parts[part].weight
            log_weight = self.law.narrow(part) + (0 if prior == 1 else log(prior))
            if log_weight > -INFINITY:
                log_weight += self.answer_part(part, values)
            if log_weight == -INFINITY:
                continue
            if log_weight > top:
                total, top, weight = total and total * exp(top - log_weight), log_weight, 1.0
            else:
                weight = exp(log_weight - top)
            kept, share = total / (total + weight), weight / (total + weight)
            total += weight
            for i in range(width):
                means[i] = kept * means[i] + share * values[i]
        return top if total <= 1 else top + log(total)
