"""Real modules and wheels in milliseconds: the SDK describes them in this process, and no backend builds them."""

import sys
import textwrap
import types
from unittest.mock import patch

from spider_sdk.contracts.manifest import Manifest
from spider_sdk.contracts.wheels import MANIFEST_FILE, metadata_files, read_wheel, write_wheel
from spider_sdk.worker.discovery import LoadedModule

HEADER = """
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID
from pydantic import UUID4, AfterValidator, BaseModel, ConfigDict, Field, Json, SecretStr
from pydantic.dataclasses import dataclass
from typing_extensions import TypedDict
from spider_sdk import *
"""


def source_of(code, module='Module(sdk=">=1.0,<2")'):
    return f"{HEADER}module = {module}\n{textwrap.dedent(code)}"


def describe(code, name="shop", **options):
    namespace = types.ModuleType(f"described_{name}")
    with patch.dict(sys.modules, {namespace.__name__: namespace}):
        exec(source_of(code, **options), vars(namespace))
        return LoadedModule(name, namespace.module).describe()


def wheel(folder, name, version, code, **options):
    package = f"spider_module_{name}"
    path = folder / f"{package}-{version}-py3-none-any.whl"
    info, files = metadata_files(package, version, name, f"{package}:module")
    files[f"{package}.py"] = source_of(code, **options).encode()
    write_wheel(path, info, files)
    more = {"version": version, "wheel": path.name, "code_digest": read_wheel(path).code_digest}
    manifest = Manifest(**dict(describe(code, name, **options)), **more)
    write_wheel(path, info, files | {f"{info}/{MANIFEST_FILE}": manifest.model_dump_json().encode()})
    return path
