"""A form, which is a node or a trigger."""

from functools import partial

from spider_coordinator.language import keys, plan
from spider_coordinator.language.checker import Checker
from spider_coordinator.language.document import Place
from spider_coordinator.language.expressions import Budget
from spider_coordinator.language.keys import Key, Values
from spider_coordinator.language.nodes.common import LOOP, NEXT, OUTPUTS, TIMEOUT, NodeKind
from spider_coordinator.model.accounts import Audience, role_names, user_names
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.schemas import Fields
from spider_coordinator.model.times import as_datetime, parse_due

_TEXT_FORMULA = keys.formula("string", "number", "boolean")
PUBLIC_FORM_KEYS = (
    Key(
        "fields",
        keys.fields("field"),
        "What it asks, written like `parameters`. `title` and `description` in a field's schema are shown with it",
    ),
    Key("title", _TEXT_FORMULA, "The heading that the person sees; by default the node's name"),
    Key("description", _TEXT_FORMULA, "Text for the person"),
)
_FORM = keys.section(
    *PUBLIC_FORM_KEYS,
    Key("show", keys.formula("object", "string"), "`label: value`. A file can be downloaded from the form"),
    Key(
        "users",
        keys.formula("array", "string"),
        "The names of those who may submit it, besides server administrators. With neither this nor `roles`, anyone "
        "with `Fill in forms`",
    ),
    Key("roles", keys.formula("array", "string"), "The roles whose members may submit it, as well as its `users`"),
    Key(
        "due",
        keys.formula("string"),
        "A duration from when it opens, or a time. Tasks sort by it, and are late after it. It ends nothing: "
        "`timeout` does",
    ),
)
_TEXT = {"type": "string"}
_USERS = {"anyOf": [{"type": "array", "items": _TEXT, "maxItems": 1000}, _TEXT]}
_ROLES = {"anyOf": [{"type": "array", "items": _TEXT, "maxItems": 100}, _TEXT]}
# The values other than `fields` must fit these once their expressions are evaluated.
_WORDS = {"title": _TEXT, "description": _TEXT, "show": {"type": "object"}}
PARTS = Fields({"properties": _WORDS | {"users": _USERS, "roles": _ROLES, "due": _TEXT}})


def read_form(form: Values) -> plan.FormStep:
    fields = form["fields"]
    if plan.SUBMITTED_BY in fields.names:
        form.error("fields", f"'{plan.SUBMITTED_BY}' is an output of every form. Rename the field.")
    parts = [name for name in form.entries.values if name in form.keys and name != "fields"]
    return plan.FormStep(fields, {name: form[name] for name in parts})


def constant_audience(form: plan.FormStep, limits: Limits) -> Audience:
    """Return the form's users and roles that are named in the file itself, rather than by an expression."""

    def names(key: str) -> list[str]:
        if key not in form.parts:
            return []
        given = form.parts[key].evaluate(None, Budget.within(limits), as_datetime(0), _USERS, PARTS.schema)
        return [name for name in (given[:1000] if isinstance(given, list) else [given]) if isinstance(name, str)]

    return Audience(tuple(user_names(names("users"))), tuple(role_names(names("roles")[:100])))


def check_form(checker: Checker, node: plan.Node, form: plan.FormStep) -> None:
    checker.fields(PARTS, "form", form.parts, {}, Place(1, 1))
    checker.time(form.parts.get("due"), partial(parse_due, now=0))
    if obstacles_of := checker.context.obstacles_of:
        users, roles = constant_audience(form, checker.limits)
        with checker.findings.about_installation():
            for why in obstacles_of(Audience(users=users)):
                checker.findings.warn(form.parts["users"].place, f"The form is for a user who cannot submit it. {why}")
            for why in obstacles_of(Audience(roles=roles)):
                checker.findings.warn(form.parts["roles"].place, f"The form is for a role that cannot submit it. {why}")
    checker.outputs(node, [*form.fields.names, plan.SUBMITTED_BY])


KIND = NodeKind(
    Key("form", _FORM, "[Asks a person](#forms)"),
    (NEXT, LOOP, OUTPUTS, TIMEOUT),
    lambda _, values: read_form(values["form"]),
    {plan.FormStep: check_form},
)
