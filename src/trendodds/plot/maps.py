"""Maps of the result of a batch on a grid."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap, Normalize
from matplotlib.patches import Patch

from trendodds._arguments import check_choice
from trendodds.errors import InputError
from trendodds.plot import style


def grid(maps: Any, variable: str = "median", *, ax: Axes | None = None) -> Axes:
    """Plot one variable of a grid's results on its coordinates, without a projection.

    Parameters
    ----------
    maps : xarray.Dataset
        The result of `trendodds.batch`, or a selection of it with two dimensions.
    variable : str, default "median"
        A numeric variable, or "best". A cell without a result is white, and a crossing that is not reached is grey.
    ax : matplotlib.axes.Axes, optional
        The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the plot.
    """
    if "status" not in getattr(maps, "data_vars", ()):
        raise InputError("`maps` must be the result of batch on an xarray object.")
    choices = [name for name, each in maps.data_vars.items() if each.dtype.kind == "f" or name == "best"]
    field = maps[check_choice("`variable`", variable, choices)].squeeze()
    if field.ndim != 2:
        message = f"A map needs two dimensions, and '{variable}' has {field.ndim}. Select a part of `maps`."
        raise InputError(message, "unsuitable_data")
    if str(field.dims[0]).lower().startswith(("lon", "x")):
        field = field.T
    ax, values = style.prepare_axes(ax), field.to_numpy()
    y, x = (_get_positions(field[dimension]) for dimension in field.dims)
    options: dict[str, Any] = {"shading": "nearest", "rasterized": True}
    if variable == "best":
        names = [name for name in maps["model"].to_numpy().tolist() if (values == name).any()]
        colors = [style.get_model_color(name) for name in names]
        codes = np.select([values == name for name in [*names, ""]], [*range(len(names)), np.nan])
        ax.pcolormesh(
            x, y, codes, cmap=ListedColormap(colors or ["white"]), vmin=-0.5, vmax=len(names) - 0.5, **options
        )
        handles = [
            Patch(color=color, label=style.escape_label(name, 24)) for name, color in zip(names, colors, strict=True)
        ]
        style.add_legend(ax, handles=handles, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        is_probability = variable.startswith("probability")
        norm = Normalize(0, 1) if is_probability else CenteredNorm() if variable == "growth" else Normalize()
        colormap = colormaps["RdBu_r" if variable == "growth" else "viridis"]
        mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(values), cmap=colormap, norm=norm, **options)
        unit = field.attrs.get("units", "1")
        ax.figure.colorbar(mesh, ax=ax, label="" if unit == "1" else style.escape_label(unit))
        if np.isinf(values).any():
            not_reached = np.where(np.isinf(values), 1.0, np.nan)
            ax.pcolormesh(x, y, not_reached, cmap=ListedColormap([style.LIGHT_GREY]), **options)
    y_label, x_label = (style.append_unit(str(name), field[name].attrs.get("units", "")) for name in field.dims)
    return style.label_axes(ax, x_label, y_label, field.attrs.get("long_name", variable).partition(";")[0].capitalize())


def _get_positions(coordinate: Any) -> Any:
    """Return the values of a coordinate if they are monotonic numbers, and otherwise its indices."""
    values = coordinate.to_numpy()
    is_usable = values.dtype.kind in "fiu" and len(np.unique(np.sign(np.diff(values.astype(float))))) == 1
    return values if is_usable else np.arange(len(values))
