"""Whether one model can take another's place without breaking its callers."""

from automl_elm.runtime.metadata import ModelInfo

_ANY_WORDS = {"boolean", "category", "text"}  # kinds that accept the same cells


def breaking_changes(old: ModelInfo, new: ModelInfo) -> list[str]:
    """What a caller of `old` would stumble over, each as the end of "It ..."."""
    if (old.task, old.target) != (new.task, new.target):
        return [f"does {new.task} of {new.target!r}, not {old.task} of {old.target!r}"]
    before, after = ({c.name: c.kind for c in info.schema.columns} for info in (old, new))
    changes = [f"needs a new column {name!r}" for name in after if name not in before]
    changes += [
        f"lacks the input {name!r}, and ONNX Runtime refuses a call that passes it"
        for name in before
        if name not in after
    ]
    changes += [
        f"takes {name!r} as {kind}, not as {before[name]}"
        for name, kind in after.items()
        if before.get(name, kind) != kind and not {kind, before[name]} <= _ANY_WORDS
    ]
    scales = {c.name: c.percent for c in (*old.schema.columns, old.schema.target)}
    changes += [
        f"has {c.name!r} on another scale, as 0.51 is to 51"
        for c in (*new.schema.columns, new.schema.target)
        if not new.classes or c is not new.schema.target
        if {c.percent, scales.get(c.name)} == {"fraction", "points"}
    ]
    classes = [f"has a new class {label!r}" for label in new.classes if label not in old.classes]
    classes += [f"lacks the class {label!r}" for label in old.classes if label not in new.classes]
    if not classes and (old.classes, old.integer_labels) != (new.classes, new.integer_labels):
        classes = ["gives its classes in another order or type"]
    return changes + classes
