"""The refusal of a model whose parts the plain trees of XGBoost and LightGBM cannot hold."""

from boostcore.model.display import feature_label
from boostcore.model.ensemble import Ensemble
from boostcore.model.extracted.calendars import Calendar
from boostcore.model.extracted.texts import LevelAmount


def refuse_composite(model: Ensemble, library: str) -> None:
    """Raise a ValueError that names each such part, and the switches that leave them all out."""
    if not model.is_composite:
        return
    parts: dict[str, str] = {}
    # Without these two, a fit that has lost another part may derive features in its place.
    switches, exports = ["combine_columns", "category_statistics"], "to_onnx or save"
    if model.derived is not None:
        name = feature_label(model.tree_schema(), model.derived.n_columns)
        parts["derived"] = f"derived features, such as this model's {name!r}"
    for extractor in model.extracted.extractors if model.extracted else ():
        name = extractor.labels(feature_label(model.schema, extractor.column))[0]
        source = "date" if isinstance(extractor, Calendar) else "text"
        parts.setdefault(source, f"numbers from {source}s, such as this model's {name!r}")
        switches.append(f"{source}_features")
        if not isinstance(extractor, Calendar | LevelAmount):
            exports = "save"
    for block in model.smooth:
        parts["smooth"] = "smooth terms"
        may_be_trend = len(block.columns) == 1 and not block.amplitudes.size
        switches += ["date_features"] * may_be_trend + ["smooth_members"]
    *others, last = (f"{it}=False" for it in dict.fromkeys(switches))
    raise ValueError(
        f"{library} cannot express {', nor '.join(parts.values())}. Use {exports}, or train with "
        f"{', '.join(others)} and {last}."
    )
