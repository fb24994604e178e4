"""What a coordinator's OpenAPI document and metrics offer, in a form that can be compared."""

from prometheus_client.parser import text_string_to_metric_families

from tests.compatibility.python_surface import Surface


def openapi(document):
    """The names of schemas are left out, since no request or answer shows them."""
    surface, schemas = Surface(), document["components"]["schemas"]

    def add_schema(place, schema, is_answer, within=()):
        if reference := schema.get("$ref"):
            if reference not in within:
                add_schema(place, schemas[reference.rpartition("/")[2]], is_answer, (*within, reference))
            return
        if "type" in schema:
            surface.offers.add(f"{place} may be {schema['type']}")
        for value in [*schema.get("enum", ()), *([schema["const"]] if "const" in schema else [])]:
            surface.offers.add(f"{place} may be {value!r}")
        for name, part in schema.get("properties", {}).items():
            required = name in schema.get("required", ())
            if is_answer:
                surface.offers.update([f"{place} has {name}", *([f"{place} always has {name}"] if required else [])])
            else:
                surface.takes(place, name, required)
            add_schema(f"{place}.{name}", part, is_answer, within)
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                add_schema(f"{place}[]", schema[key], is_answer, within)
        for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            for part in schema.get(key, ()):
                add_schema(place, part, is_answer, within)

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            surface.add_place(route := f"{method.upper()} {path}")
            surface.offers.add(f"{route} has the id {operation['operationId']}")
            for each in operation["parameters"]:
                surface.takes(route, name := f"{each['name']} in the {each['in']}", each.get("required"))
                add_schema(f"{route}, {name}", each["schema"], is_answer=False)
            for kind, content in operation.get("requestBody", {}).get("content", {}).items():
                surface.takes(route, f"a body of {kind}", operation["requestBody"].get("required"))
                add_schema(f"{route}, body", content["schema"], is_answer=False)
            for status, answer in operation["responses"].items():
                surface.offers.add(f"{route} answers {status}")
                for kind, content in answer.get("content", {}).items():
                    add_schema(f"{route}, answer {status} of {kind}", content["schema"], is_answer=True)
    return surface


def metrics(text):
    surface = Surface()
    for family in text_string_to_metric_families(text):
        surface.offers.add(f"{family.name} is a {family.type}")
        surface.offers.update(f"{each.name} has the label {label}" for each in family.samples for label in each.labels)
    return surface
