"""Pictures of results. Only `plot_result` needs matplotlib, and only once it is called."""

from .picture import plot_result

__all__ = ["plot_result"]
