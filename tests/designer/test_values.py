"""The drawer's controls: what is typed is saved as what it means, or refused, and no choice loses a value."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.console.axe import serious_violations
from tests.console.control_cases import CASES
from tests.harness.tenants import organization
from tests.releases.modules import wheel

pytestmark = pytest.mark.full
POST = """
class Line(BaseModel):
    sku: str
    count: int = 1

@module.activity
def post(json: Any = None, note: str = "", day: date | None = None, lines: list[Line] = [], copies: int = 1,
         extras: list[Literal["signed", "insured"]] = []): ...
"""
NODE = """\
variables: {name: Ada, lines: [], lines_2: []}
nodes:
  - id: a
    activity: dispatch_desk/post@1
    inputs: {%s}
"""


@pytest.fixture(scope="module")
def api(shared_fleet, tmp_path_factory):
    api = organization(shared_fleet, "values")
    api.release(wheel(tmp_path_factory.mktemp("dispatch_desk"), "dispatch_desk", "1.0.0", POST))
    return api


def file_of(designer):
    return yaml.safe_load(designer.saved())


def inputs_of(designer):
    return file_of(designer)["nodes"][0].get("inputs", {})


def on_inputs(api, design, inputs=""):
    designer = design(api, NODE % inputs)
    designer.node("a").click()
    designer.tab("Inputs")
    return designer


@pytest.mark.parametrize(
    ("locale", "taken", "refused"),
    [("en-US", {".5": 0.5, " 1,000 ": 1000}, "0,21"), ("de-DE", {"0,21": 0.21, "1.000": 1000}, "1,2,3")],
)
def test_number_is_read_by_the_locale_or_refused_beside_its_box(api, design, locale, taken, refused):
    designer = design(api, "variables: {rate: ''}\nnodes: []\n", locale=locale)
    designer.click("Variables")
    designer.choose("Give rate as", "Number")
    assert file_of(designer)["variables"] == {"rate": None}
    for typed, number in taken.items():
        designer.fill("rate", typed)
        assert file_of(designer)["variables"] == {"rate": number}
    designer.fill("rate", refused)
    expect(designer.drawer.get_by_role("alert")).to_contain_text("Not saved. This is not a number.")
    expect(designer.control("rate")).to_have_value(refused)
    designer.tab("Process")
    expect(designer.page.get_by_text("rate was not saved. This is not a number.")).to_be_visible()
    assert file_of(designer)["variables"] == {"rate": 1000}


def test_fraction_for_a_whole_number_and_half_a_date_are_refused(api, design):
    designer = on_inputs(api, design, "day: 2030-01-31, copies: 2")
    designer.fill("Copies", "2.5")
    designer.control("Day").press("Backspace")
    designer.control("Day").blur()
    refusals = [
        "Not saved. The date needs a day, a month, and a year of four digits.",
        "Not saved. This is not a whole number.",
    ]
    expect(designer.drawer.get_by_role("alert")).to_have_text(refusals)
    assert "day: 2030-01-31, copies: 2" in designer.saved("Not all saved")
    designer.click("Publish")
    expect(designer.page.get_by_text("A box has text that is not saved.")).to_be_visible()
    designer.fill("Copies", "3")
    assert "copies: 3" in designer.saved("Not all saved")
    designer.fill("Day", "2030-02-01")
    assert "2030-02-01" in designer.saved()


def test_giving_a_value_in_another_way_keeps_it(api, design):
    designer = on_inputs(api, design, 'note: "Dear ${name}", json: "${lines}"')
    before = designer.saved()
    designer.choose("Give Note as", "Expression")
    expect(designer.control("Note")).to_have_value('"Dear " + str(name)')
    designer.choose("Give Note as", "Text")
    expect(designer.control("Note")).to_have_value("Dear ${name}")
    for mode in ("List", "Object", "Number", "Yes or no"):
        designer.choose("Give Json as", mode)
        expect(designer.drawer).to_contain_text("Until you fill this in, it stays ${lines}")
    assert designer.saved() == before
    designer.choose("Give Json as", "Nothing")
    assert inputs_of(designer)["json"] is None
    designer.choose("Give Json as", "Expression")
    expect(designer.control("Json")).to_have_value("lines")
    designer.choose("Give Json as", "List")
    designer.click("Add to Json")
    designer.fill("Json 1", "pen")
    assert inputs_of(designer) == {"note": "Dear ${name}", "json": ["pen"]}


def test_json_is_an_object_unless_text_was_asked_for(api, design):
    designer = on_inputs(api, design)
    designer.fill("Json", '{"sku": "A-1", "price": 3.10, "for": ${name}}')
    designer.fill("Note", '{"sku": "A-1"}')
    expect(designer.control("Give Json as")).to_have_value("json")
    assert inputs_of(designer) == {"json": {"sku": "A-1", "price": 3.1, "for": "${name}"}, "note": '{"sku": "A-1"}'}
    assert "3.10" in designer.saved()
    designer.choose("Give Json as", "Text")
    designer.fill("Json", '{"sku": "B-2"}')
    expect(designer.drawer).to_contain_text("This is text, not a list or an object.")
    assert inputs_of(designer)["json"] == '{"sku": "B-2"}'
    designer.choose("Give Json as", "JSON")
    designer.fill("Json", '{"sku": 1, "sku": 2}')
    expect(designer.drawer.get_by_role("alert")).to_contain_text("This is not JSON.")
    assert yaml.safe_load(designer.saved("Not all saved"))["nodes"][0]["inputs"]["json"] == {"sku": "B-2"}


def test_expression_can_be_read_whole_and_no_list_covers_the_next_field(api, design):
    designer = on_inputs(api, design, 'json: "${name}"')
    box = designer.control("Json")
    for finished in ("lines", "1 + 2", 'sorted(lines, key="sku")'):
        box.fill(finished)
        assert designer.drawer.get_by_role("listbox").count() == 0
    below = designer.control("Note").bounding_box()
    designer.page.mouse.click(below["x"] + 20, below["y"] + 10)
    expect(designer.control("Note")).to_be_focused()
    assert inputs_of(designer) == {"json": '${sorted(lines, key="sku")}'}
    box.fill("len(lines) + " * 12)
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight")
    box.press("Control+Space")
    expect(designer.drawer.get_by_role("listbox").locator("code")).to_have_text(["name", "lines", "lines_2"])


def test_choices_are_ticked_and_objects_fill_a_table(api, design):
    designer = on_inputs(api, design)
    for choice in ("signed", "insured"):
        designer.control(choice).check()
    designer.control("signed").uncheck()
    for row, sku in enumerate(["A-1", "${name}"], 1):
        designer.click("Add to Lines")
        designer.fill(f"Sku of Lines {row}", sku)
    designer.fill("Count of Lines 1", "1,000")
    assert inputs_of(designer) == {"extras": ["insured"], "lines": [{"sku": "A-1", "count": 1000}, {"sku": "${name}"}]}
    assert serious_violations(designer.page) == []


def test_default_outlasts_a_change_of_type_or_of_required(api, design):
    designer = design(api, "parameters:\n  size: {type: string, pattern: '^1', default: '12'}\nnodes: []\n")
    before = file_of(designer)
    designer.click("Parameters")
    designer.choose("Type", "Number")
    assert file_of(designer)["parameters"] == {"size": {"type": "number", "default": 12}}
    designer.control("Required").check()
    assert file_of(designer)["parameters"] == {"size": {"type": "number"}}
    designer.control("Required").uncheck()
    for kind in ("Yes or no", "File", "Table", "Text"):
        designer.choose("Type", kind)
    assert file_of(designer) == before


def test_parameters_are_declared_for_each_of_the_forms_controls(api, design):
    designer = design(api, "parameters: {a: {}, b: {}, c: {}, d: {}}\nnodes:\n  - {id: pause, wait: 1s}\n")
    designer.click("Parameters")
    groups = {name: designer.drawer.get_by_role("group", name=f"parameter {name}") for name in "abcd"}
    for name, kind in zip("abcd", ("Several lines", "Choice", "Several files", "Table"), strict=True):
        groups[name].get_by_label("Type").select_option(label=kind)
    designer.fill("Choices", " red \n\nblue\nred")
    groups["b"].get_by_label("Type").select_option(label="Several choices")
    designer.click("Add column")
    designer.fill("Name of column 2", " count ")
    designer.choose("Type of column 2", "Whole number")
    groups["d"].get_by_label("Required", exact=True).uncheck()
    designer.click("Add to Default")
    designer.fill("Name of Default 1", "pen")
    designer.fill("Name of column 1", "article")
    columns = {"article": {"type": "string"}, "count": {"type": "integer"}}
    row = {"type": "object", "properties": columns, "required": ["article"]}
    assert file_of(designer)["parameters"] == {
        "a": {"type": "string", "contentMediaType": "text/plain"},
        "b": {"type": "array", "items": {"type": "string", "enum": ["red", "blue"]}, "uniqueItems": True},
        "c": {"type": "array", "items": {"type": "file"}},
        "d": {"type": "array", "items": row, "default": [{"article": "pen"}]},
    }
    expect(designer.findings).to_have_text("The check finds nothing wrong")
    designer.click("Run draft")
    expect(designer.dialog.get_by_role("checkbox", name="blue")).to_be_visible()
    for control in ("textarea", "[type=file][multiple]", "[value=pen]"):
        expect(designer.dialog.locator(control).first).to_be_visible()


def test_default_is_shown_whatever_is_wrong_with_its_schema(api, design):
    schemas = [
        "type: object, properties: {a: , b: {}}, required: true, default: {a: 1}",
        "type: array, items: {properties: {a: 3}, required: 1}, default: [{a: 1}]",
        "anyOf: text, $ref: 4, enum: 5, default: 1",
        "type: {a: b}, title: [a], oneOf: [], default: 1",
        "type: objekt, default: ''",
    ]
    lines = "".join(f"  p{number}: {{{schema}}}\n" for number, schema in enumerate(schemas))
    designer = design(api, f"parameters:\n{lines}nodes: []\n")
    designer.click("Parameters")
    expect(designer.drawer.locator(".label", has_text="Default")).to_have_count(len(schemas))


def test_settings_of_a_node_outlast_being_switched_and_lose_stray_spaces(api, design):
    lines = "nodes:\n  - {id: a, activity: dispatch_desk/post@1, retry: {attempts: 7}, demands: {site: Rome}}\n"
    designer = design(api, lines)
    designer.node("a").click()
    designer.control("Retry after a failure").uncheck()
    designer.control("Retry after a failure").check()
    designer.fill("Delay grows by", "1,5")
    expect(designer.drawer.get_by_role("alert")).to_contain_text("This is not a number.")
    designer.fill("Display Name", " Post it ")
    designer.tab("Demands")
    designer.choose("Test", "is not")
    node = file_of(designer)["nodes"][0]
    assert (node["name"], node["retry"], node["demands"]) == ("Post it", {"attempts": 7}, {"site": {"not": "Rome"}})


def designers_modes(schema, control):
    """The designer's counterparts of a console's control. Files come from variables, and times may have a zone."""
    if control == "table":
        return {"table" if "properties" in schema["items"] else "array"}
    if control in ("select", "checkbox"):
        return {"boolean" if schema.get("type") == "boolean" else "choice"}
    others = {"file": {"expression"}, "files": {"array"}, "checkboxes": {"ticks"}, "group": {"object"}}
    others |= {"json": {"array", "object"}} | {each: {"string"} for each in ("text", "area", "time", "moment")}
    return others.get(control, {control})


def test_designer_chooses_the_controls_that_the_consoles_forms_do(api, design):
    modes = design(api).page.evaluate(
        """async (cases) => {
        const load = (each) => import(`/console/static/designer/${each}.js`);
        const [{ modeOf, modesOf }, { treeOf }] = await Promise.all(["shapes", "tree"].map(load));
        return cases.map(([schema, value]) => modeOf(modesOf(schema, {}), treeOf(value ?? ""), {}));
    }""",
        [list(case) for case in CASES],
    )
    pairs = zip(CASES, modes, strict=True)
    assert [
        (schema, mode) for (schema, _, control), mode in pairs if mode not in designers_modes(schema, control)
    ] == []


def test_any_value_survives_being_shown_as_json(api, design):
    failures = design(api).page.evaluate(
        r"""async () => {
        const load = (each) => import(`/console/static/designer/${each}.js`);
        const [{ readJson, writeJson }, { same }] = await Promise.all(["json_text", "tree"].map(load));
        let seed = 11;
        const pick = (all) => all[(seed = (seed * 48271) % 2147483647) % all.length];
        const words = () => pick(["", "2", "1", "a b", '"', "\\", "]", "${x}", "${'}'}", "a\n: ,", "null", "é"]);
        const plain = () => ({ plain: pick(["3.10", "-1e5", "12345678901234567890", "true", "null"]) });
        const some = (make) => Array.from({ length: pick([0, 1, 2, 5]) }, make);
        const list = (depth) => some(() => tree(depth + 1));
        const object = (depth) => new Map(some(() => [words(), tree(depth + 1)]));
        const tree = (depth) => pick(depth > 2 ? [words, plain] : [words, plain, list, object])(depth);
        const trees = Array.from({ length: 500 }, () => tree(0));
        return trees.filter((each) => !same(readJson(writeJson(each)), each)).map((each) => writeJson(each));
    }"""
    )
    assert failures == []
