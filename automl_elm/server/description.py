"""What the server says about its model: the reply of /schema, and the OpenAPI document."""

from typing import Any

from automl_elm.runtime.metadata import ModelInfo
from automl_elm.server.live import Served
from automl_elm.table.schema import Column

Json = dict[str, Any]

OPEN_PATHS = ("/health", "/ping")  # they need no key, and say nothing about the model
_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS: dict[str, Json] = {
    "number": {"type": ["number", "null"]},
    "date": {"type": ["string", "null"], "anyOf": [{"format": "date"}, {"format": "date-time"}]},
}
_ORIGIN = {"model_name": _TEXT, "model_version": _TEXT}


def describe_model(info: ModelInfo) -> Json:
    return {
        "task": info.task,
        "target": info.target,
        "classes": info.classes,
        "inputs": [{"name": column.name, "type": column.kind} for column in info.schema.columns],
        "outputs": list(_outputs(info)),
        "coverage": info.coverage,
        "family": info.family,
        "metric": info.metric,
        "score": info.score,
    }


def describe_api(served: Served, max_rows: int, needs_key: bool) -> Json:
    info = served.model.info
    health = _json(_object({"status": _TEXT, "stale": {"type": "boolean"}}))
    facts = _object({fact: {} for fact in describe_model(info)} | _ORIGIN)
    pages = {
        **dict.fromkeys(OPEN_PATHS, _operation("The server is up.", health) | {"security": []}),
        "/schema": _operation("The model's inputs and outputs.", _json(facts)),
        "/openapi.json": _operation("This document.", _json({"type": "object"})),
        "/metrics": _operation("Prometheus metrics.", {"text/plain": {"schema": _TEXT}}),
    }
    paths = {"/invocations": {"post": _invocations(info, max_rows)}}
    return {
        "openapi": "3.1.0",
        "info": {"title": served.name, "version": served.version},
        "paths": paths | {path: {"get": operation} for path, operation in pages.items()},
        "security": [{"key": []}] if needs_key else [],
        "components": {
            "schemas": {
                "Row": _object({column.name: _cell(column) for column in info.schema.columns}),
                "Prediction": _object(_outputs(info)),
                "Error": _object({"error_code": _TEXT, "message": _TEXT}),
            },
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _invocations(info: ModelInfo, max_rows: int) -> Json:
    columns = info.schema.columns
    names = [column.name for column in columns]
    records = _array(_named("Row"), max_rows)
    row = {"type": "array", "prefixItems": list(map(_cell, columns)), "items": False}
    split = {
        "columns": {"type": "array", "const": names},
        "data": _array(row | {"minItems": len(names)}, max_rows),
    }
    by_column = _object({column.name: _array(_cell(column), max_rows) for column in columns})
    layouts = {
        "dataframe_records": records,
        "dataframe_split": _object(split),
        "instances": records,
        "inputs": by_column | {"description": "All lists have the same length."},
    }
    body = _json({"oneOf": [_object({key: layout}) for key, layout in layouts.items()]})
    body["application/json"]["example"] = {"dataframe_records": [dict.fromkeys(names)]}
    body["text/csv"] = {"schema": _TEXT | {"description": "A header, then rows, with commas."}}
    reply = _object({"predictions": _array(_named("Prediction"), max_rows)} | _ORIGIN)
    reply["properties"]["warnings"] = {"type": "array", "items": _TEXT}
    operation = _operation("One prediction for each row, in order.", _json(reply))
    return operation | {"requestBody": {"required": True, "content": body}}


def _outputs(info: ModelInfo) -> Json:
    if not info.classes:
        return dict.fromkeys(("prediction", "lower", "upper"), _NUMBER)
    labels: Json = _TEXT | {"enum": info.classes}
    if info.integer_labels:
        labels = {"type": "integer", "enum": list(map(int, info.classes))}
    elif info.boolean_labels:
        labels = {"type": "boolean"}
    return {"prediction": labels} | {f"probability_{label}": _NUMBER for label in info.classes}


def _cell(column: Column) -> Json:
    return _CELLS.get(column.kind, _CELL)


def _operation(summary: str, content: Json) -> Json:
    answer = {"description": summary, "content": content}
    refusal = {"description": "Its message names the cause.", "content": _json(_named("Error"))}
    return {"summary": summary, "responses": {"200": answer, "4XX": refusal, "5XX": refusal}}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: Json, most: int) -> Json:
    return {"type": "array", "items": items, "maxItems": most}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
