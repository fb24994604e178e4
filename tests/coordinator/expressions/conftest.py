from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pytest

from spider_coordinator.language.expressions import Budget, parse_template


@pytest.fixture(scope="session")
def render() -> Callable[..., Any]:
    """Evaluate a template with the variables given by name."""

    def render(text: str, /, budget: Budget | None = None, **variables: Any) -> Any:
        return parse_template(text).evaluate(variables, budget or Budget(), datetime(2024, 3, 15, 23, 30, tzinfo=UTC))

    return render
