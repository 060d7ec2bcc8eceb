"""Integrated gradients of any output, by quadrature that refines until they add up."""

import numpy as np
from scipy.special import roots_sh_legendre

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.explain.outputs import Output

# By what share of the output's size the attributions should add up, and by what share they must.
_TOLERANCE, _ACCEPTABLE = 1e-9, 1e-6
# That size is at least this share of the coefficients' sum, whose terms may cancel.
_LEAST_SIZE = 1e-4
# A shorter piece is allowed the error of one this long, or rounding would keep it rough.
_SHORTEST = 1e-3
# Past these a path counts as not converged, so that no row takes unbounded time.
_MAX_HALVINGS, _MAX_PIECES = 40, 512
# The most nodes on a piece between kinks, and on one that has been halved.
_KINKED_NODES, _HALVED_NODES = 4, 16


def integrate(output: Output, starts: FloatArray, ends: FloatArray, num_steps: int) -> FloatArray:
    """Return each column's integrated gradient along each path, or NaN if it does not converge.

    A piece of a path is halved until its attributions add up to its own change in output.
    """
    out = np.zeros(starts.shape)
    for rows in blocks(len(starts), max(_MAX_PIECES, output.machine.support.size), 1 << 19):
        out[rows] = _refine(output, starts[rows], ends[rows], num_steps)
    return out


def _refine(output: Output, starts: FloatArray, ends: FloatArray, nodes: int) -> FloatArray:
    paths, before, after = ends - starts, output(starts), output(ends)
    size = max(np.abs(machine.coef).sum() for machine in output.machines) * _LEAST_SIZE
    size = 1.0 if output.kind == "probability" else np.maximum(size, np.abs([before, after]).max(0))
    sizes = np.broadcast_to(size, len(starts))
    owners, left, right = _first_pieces(output, starts, paths)
    # A path that starts in many pieces shares its nodes among them.
    if not output.machine.kernel.smooth:
        nodes = min(nodes, _KINKED_NODES)
    totals = np.zeros(starts.shape)
    for depth in range(_MAX_HALVINGS + 1):
        shares, errors = _pieces(output, starts, paths, owners, left, right, nodes)
        rough = np.abs(errors) > _TOLERANCE * sizes[owners] * np.maximum(right - left, _SHORTEST)
        most = _MAX_PIECES if depth < _MAX_HALVINGS else 0
        rough &= np.bincount(owners, rough)[owners] <= most
        np.add.at(totals, owners[~rough], shares[~rough])
        if not rough.any():
            break
        owners, left, right = np.tile(owners[rough], 2), left[rough], right[rough]
        middle = (left + right) / 2
        left, right = np.concatenate([left, middle]), np.concatenate([middle, right])
        nodes = max(nodes, min(2 * nodes, _HALVED_NODES))
    totals[~(np.abs(totals.sum(axis=1) - (after - before)) <= _ACCEPTABLE * sizes)] = np.nan
    return totals


def _first_pieces(
    output: Output, starts: FloatArray, paths: FloatArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Cut paths wherever nodes could step over something: at kinks, and around narrow bumps."""
    cuts = [one.kernel.path_cuts(starts, paths, one.support, one.params) for one in output.machines]
    times = np.sort(np.hstack([np.tile([0.0, 1.0], (len(starts), 1)), *cuts]), axis=1)
    owners, at = np.nonzero(np.diff(times, axis=1))
    return owners, times[owners, at], times[owners, at + 1]


def _pieces(
    output: Output,
    starts: FloatArray,
    paths: FloatArray,
    owners: IntArray,
    left: FloatArray,
    right: FloatArray,
    nodes: int,
) -> tuple[FloatArray, FloatArray]:
    """Return each piece's attributions, and by how much they miss its change in output."""
    times, weights = roots_sh_legendre(nodes)
    shares, errors = np.empty((len(owners), starts.shape[1])), np.empty(len(owners))
    for some in blocks(len(owners), nodes * starts.shape[1]):
        path = paths[owners[some]]
        first = starts[owners[some]] + left[some, None] * path
        step = (right - left)[some, None] * path
        points = first[:, None] + times[:, None] * step[:, None]
        gradients = output.with_gradient(points.reshape(-1, path.shape[1]))[1]
        shares[some] = step * (weights @ gradients.reshape(points.shape))
        errors[some] = shares[some].sum(axis=1) - (output(first + step) - output(first))
    return shares, errors
