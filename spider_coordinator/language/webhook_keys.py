"""What a trigger's `webhook` may hold: how its calls are verified, and how long they wait for an answer."""

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker, ResourceUse
from spider_coordinator.language.document import Scalar
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.signatures import SCHEMES, SECRET_KIND_NAME
from spider_sdk.contracts.resources import ResourceKind

CONNECTION = "connection"
CONNECTION_PATH = (plan.WEBHOOK, "verify", CONNECTION)
_LONGEST_RESPOND_MINUTES = 5
_VERIFY = keys.section(
    Key("scheme", keys.choice(*SCHEMES), "`github`, `stripe`, or `standard` for Standard Webhooks", required=True),
    Key(CONNECTION, keys.TEXT, f"A connection of the kind `{SECRET_KIND_NAME}`", required=True),
)
_OPTIONS = keys.section(
    Key("verify", _VERIFY, "Takes only [signed calls](#signed-calls)"),
    Key(
        "respond",
        keys.DURATION,
        f"How long a call waits for [the outputs](#answering-with-outputs); at most `{_LONGEST_RESPOND_MINUTES}m`",
    ),
)
WEBHOOK = keys.ValueType({"anyOf": [{"enum": [None, True]}, _OPTIONS.schema]}, _OPTIONS.read, _OPTIONS.keys)


def read_webhook(trigger: plan.Trigger, values: Values, parameters: Fields) -> None:
    if isinstance(tree := values.tree(plan.WEBHOOK), Scalar) and tree.text.lower() == "true":
        return
    options = values[plan.WEBHOOK]
    if "verify" in options:
        verify = options["verify"]
        scheme, connection = verify["scheme"], verify[CONNECTION]
        if connection and "${" in connection.text:
            verify.error(CONNECTION, "Write the connection's name here, not an expression.")
        elif scheme and connection:
            trigger.verify = plan.Verify(scheme, connection)
    trigger.respond_seconds = seconds = options["respond"]
    if seconds is not None and not 0 < seconds <= 60 * _LONGEST_RESPOND_MINUTES:
        options.error("respond", f"'respond' must be above zero, and at most {_LONGEST_RESPOND_MINUTES}m.")
    elif seconds and "send" in values:
        options.error("respond", "A trigger with 'send' starts no run, so it has no outputs for 'respond'.")


def check_verify(checker: Checker, node: plan.Node, verify: plan.Verify) -> None:
    checker.uses.append(ResourceUse(node, CONNECTION, ResourceKind.CONNECTION, verify.connection, [SECRET_KIND_NAME]))
