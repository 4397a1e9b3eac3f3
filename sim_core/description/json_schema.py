"""Prints the JSON Schema of world files, as docs/world.schema.json holds it."""

import json

from .world.keys import WorldKeys


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **WorldKeys.model_json_schema()}
    return json.dumps(schema | {"title": "Grouser world"}, indent=2)


if __name__ == "__main__":
    print(json_schema())
