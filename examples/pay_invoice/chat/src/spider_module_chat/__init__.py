"""Stands in for a chat service. It only logs what a real module would post."""

from spider_sdk import Context, Module

module = Module(title="Chat", icon="💬", categories=["Examples"], sdk=">=1.0,<2")


@module.activity(title="Post a line")
def post(ctx: Context, text: str) -> None:
    """Post a line to the managers' channel."""
    ctx.log.info(f"Posted: {text}")
