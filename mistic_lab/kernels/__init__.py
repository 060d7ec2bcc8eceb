"""Kernels: values, gradients and the effect of leaving a group out."""

from mistic_lab import plugins
from mistic_lab.kernels.base import Kernel, KernelPlugin, Params, PluginKernel
from mistic_lab.kernels.cosine import Cosine
from mistic_lab.kernels.distance import Laplacian, Rbf
from mistic_lab.kernels.dot import Linear, Polynomial, Sigmoid
from mistic_lab.kernels.summed import LinearRbf

__all__ = ["Kernel", "KernelPlugin", "Params", "get_kernel"]

for _kernel in (Rbf(), Linear(), LinearRbf(), Polynomial(), Sigmoid(), Laplacian(), Cosine()):
    plugins.register("kernel", _kernel.name, _kernel)
plugins.register("kernel", "poly", Polynomial())


def get_kernel(kernel: str | KernelPlugin) -> Kernel:
    """Return the engine's kernel for a registered name or a plugin object."""
    found = plugins.get("kernel", kernel)
    if isinstance(found, Kernel):
        return found
    plugin = found() if isinstance(found, type) else found
    return PluginKernel(kernel if isinstance(kernel, str) else type(plugin).__name__, plugin)
