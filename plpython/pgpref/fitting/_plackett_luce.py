# mypy: allow-untyped-decorators, no-warn-return-any
"""The Plackett-Luce log-likelihood of rankings with ties, and its gradient in the log worths."""

import cython
from cython.cimports.libc.math import exp, expm1, log, sqrt

from pgpref import limits


@cython.cfunc
def _tie(
    size: cython.Py_ssize_t, ratios: cython.p_double, pulls: cython.p_double, scratch: cython.p_double
) -> cython.double:
    """The log of the chance that a whole tie comes before the rest; `pulls` gets its gradient.

    Let each item finish after an exponential time whose rate is its worth. With the rest's rate scaled to 1,
    the chance is the integral of exp(-t) times the product of 1 - exp(-ratio * t). In log t the integrand is
    smooth and log-concave, so the trapezoid rule is exact to rounding.
    """
    item: cython.Py_ssize_t
    step: cython.double = min(0.2, 0.5 / sqrt(size + 1.0))
    log_time: cython.double = log(size + 41 + 10 * sqrt(size))
    peak: cython.double = -1e308
    area: cython.double = 0
    for item in range(size):
        pulls[item] = 0
    while True:
        time: cython.double = exp(log_time)
        height: cython.double = log_time - time
        product: cython.double = 1
        for item in range(size):
            rate: cython.double = ratios[item] * time
            done: cython.double = -expm1(-rate)
            scratch[item] = rate * (1 - done) / done
            if product < 1e-20:
                height, product = height + log(product), 1
            product *= done
        height += log(product)
        if height > peak:
            shrink: cython.double = exp(peak - height)
            peak, area = height, area * shrink
            for item in range(size):
                pulls[item] *= shrink
        elif not height > peak - 37:
            break
        weight: cython.double = exp(height - peak)
        area += weight
        for item in range(size):
            pulls[item] += weight * scratch[item]
        log_time -= step
        if size > 100:
            limits.checkpoint()
    for item in range(size):
        pulls[item] /= area
    return peak + log(area * step)


def add_rankings(
    starts: cython.longlong[::1],
    members: cython.int[::1],
    below: cython.int[::1],
    voters: cython.double[::1],
    rest_is_last: cython.bint,
    logs: cython.double[::1],
    worths: cython.double[::1],
    slope: cython.double[::1],
    scratch: cython.double[:, ::1],
) -> float:
    """Return the weighted log-likelihood, and add its gradient to `slope`.

    `scratch` is five rows of zeros, with a column per item.
    """
    size: cython.Py_ssize_t = worths.shape[0]
    rates: cython.p_double = cython.address(scratch[0, 0])
    ratios: cython.p_double = cython.address(scratch[1, 0])
    pulls: cython.p_double = cython.address(scratch[2, 0])
    last_named_by: cython.p_double = cython.address(scratch[3, 0])
    row: cython.Py_ssize_t
    entry: cython.Py_ssize_t
    item: cython.Py_ssize_t
    everything: cython.double = 0
    for item in range(size):
        everything += worths[item]
    total: cython.double = 0
    common_rate: cython.double = 0  # charged to every item at the end, and refunded to the ranked ones
    work: cython.longlong = 0

    for row in range(voters.shape[0]):
        start: cython.Py_ssize_t = starts[row]
        stop: cython.Py_ssize_t = starts[row + 1]
        weight: cython.double = voters[row]
        has_rest: cython.bint = rest_is_last and stop - start < size
        by_item: cython.bint = False
        pool: cython.double = 0
        if has_rest:
            pool = everything
            for entry in range(start, stop):
                pool -= worths[members[entry]]
                last_named_by[members[entry]] = row + 1
            by_item = pool < 1e-3 * everything  # the subtraction would lose digits
            if by_item:
                pool, work = 0, work + size
                for item in range(size):
                    if last_named_by[item] != row + 1:
                        pool += worths[item]

        # From the bottom up. What comes after a tier loses its worth times the rate at the tier's last entry.
        value: cython.double = 0
        end: cython.Py_ssize_t = stop
        while end > start:
            begin: cython.Py_ssize_t = end - 1
            while begin > start and begin - 1 + below[begin - 1] == end:
                begin -= 1
                rates[begin - start] = 0
            rate: cython.double = 0
            if pool > 0 and end - begin == 1:
                item = members[begin]
                rate = 1 / (pool + worths[item])
                value += logs[item] + log(rate)
                slope[item] += weight * (pool * rate)
            elif pool > 0:
                for entry in range(begin, end):
                    ratios[entry - begin] = worths[members[entry]] / pool
                value += _tie(end - begin, ratios, pulls, cython.address(scratch[4, 0]))
                for entry in range(begin, end):
                    slope[members[entry]] += weight * pulls[entry - begin]
                    rate += pulls[entry - begin] / pool
                work += 100 * (end - begin)
            rates[end - 1 - start] = rate
            for entry in range(begin, end):
                pool += worths[members[entry]]
            end = begin
            work += 1
            if work > 200_000:
                work = 0
                limits.checkpoint()
        total += weight * value

        rate = 0
        for entry in range(start, stop):
            slope[members[entry]] -= weight * (rate * worths[members[entry]])
            rate += rates[entry - start]
        if by_item:
            for item in range(size):
                if last_named_by[item] != row + 1:
                    slope[item] -= weight * (rate * worths[item])
        elif has_rest:
            common_rate += weight * rate
            for entry in range(start, stop):
                slope[members[entry]] += weight * (rate * worths[members[entry]])
    for item in range(size):
        slope[item] -= common_rate * worths[item]
    return total
