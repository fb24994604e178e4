"""The coordinator's settings. Each can also be given as a variable: `SPIDER_` and its name in capitals."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import (
    AnyUrl,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    UrlConstraints,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from spider_coordinator.expressions import DEFAULT_MEMORY_BYTES, DEFAULT_WORK, Budget
from spider_sdk.contracts.model import otherwise
from spider_sdk.contracts.values import ValueLimits
from spider_sdk.contracts.wire import HEARTBEAT_SECONDS

_VALUES = ValueLimits()
Size = Annotated[PositiveInt, BeforeValidator(lambda size: int(TypeAdapter(ByteSize).validate_python(size)))]


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPIDER_", frozen=True)

    process_bytes: Size = 2 << 20
    process_nodes: PositiveInt = 5000
    # The upper bounds keep recursion within Python's and pydantic's own limits.
    process_nesting: PositiveInt = Field(default=32, le=48)
    value_nesting: PositiveInt = Field(default=_VALUES.value_nesting, le=128)
    expression_characters: PositiveInt = 2000
    expression_work: PositiveInt = DEFAULT_WORK
    expression_memory_bytes: Size = DEFAULT_MEMORY_BYTES
    value_bytes: Size = _VALUES.value_bytes
    file_bytes: Size = _VALUES.file_bytes
    module_bytes: Size = 512 << 20
    loop_rounds: PositiveInt = 100_000
    loop_parallel: PositiveInt = 1000
    nodes_in_a_row: PositiveInt = 10_000
    run_depth: PositiveInt = 100
    run_family: PositiveInt = 100_000
    failed_sign_ins: PositiveInt = 5
    webhook_bytes: Size = 32 << 20
    webhook_calls: PositiveInt = 600
    request_idle_seconds: PositiveFloat = 60
    log_line_bytes: Size = _VALUES.log_line_bytes
    log_attempt_bytes: Size = _VALUES.log_attempt_bytes

    @cached_property
    def values(self) -> ValueLimits:
        return ValueLimits(**{name: getattr(self, name) for name in ValueLimits.model_fields})

    @cached_property
    def message_bytes(self) -> int:
        """For a request's body or an agent's message: a node's values, and a batch of log lines."""
        return self.values.node_bytes + 8 * self.log_line_bytes + (4 << 20)

    def budget(self) -> Budget:
        return Budget(work=self.expression_work, memory_bytes=self.expression_memory_bytes)


class CoordinatorSettings(Limits):
    data: Path = Field(default_factory=lambda: platformdirs.user_data_path("spider", appauthor=False) / "coordinator")
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65535)
    database: str | None = None
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    ca_file: Annotated[Path | None, BeforeValidator(lambda path: path or None)] = None
    behind_proxy: bool = False
    secret_key_file: Path | None = None
    fire_triggers: bool = True
    restart_grace_seconds: PositiveFloat = 120
    confirm_seconds: PositiveFloat = 120
    heartbeat_seconds: PositiveFloat = HEARTBEAT_SECONDS
    session_seconds: PositiveFloat = 12 * 3600
    smtp_url: (
        Annotated[
            AnyUrl,
            UrlConstraints(allowed_schemes=["smtp", "smtp+starttls", "smtps"], host_required=True),
            otherwise("write smtp://HOST, smtp+starttls://HOST or smtps://HOST"),
        ]
        | None
    ) = None
    mail_from: str = "spider@localhost"
    robot_url: str | None = None
    robot_method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH"], BeforeValidator(lambda method: str(method).upper())
    ] = "POST"
    robot_headers: dict[str, SecretStr] = {}
    robot_body: str | None = None
