import itertools
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.console.conftest import browse, chromium  # noqa: F401
from tests.releases.modules import wheel

SHOP = '''
class Till(Connection, kind="till"):
    currency: str

class Line(BaseModel):
    total: int = Field(description="What the line costs")
    {output}: str

@module.activity(title="Price a line")
def price(till: Till, count: Annotated[int, Field(description="How many pieces")], {input}: str = "") -> Line:
    """Works out what an order line costs."""
    return Line(total=count * {each}, {output}=till.currency)

@module.activity(title="Close the till")
def close() -> None:
    pass
'''
MODULE = 'Module(title="Shop", icon="🛒", categories=["Sales"], sdk=">=1.0,<2", demands={"seat": None})'
_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Two majors of a module. The second has another optional input, and another output."""
    folder = tmp_path_factory.mktemp("shop")
    majors = {"1.0.0": ("coupon", "currency", 10), "2.0.0": ("voucher", "unit", 20)}
    return [
        wheel(folder, "shop", version, SHOP.format(input=given, output=got, each=each), module=MODULE)
        for version, (given, got, each) in majors.items()
    ]


class Designer:
    def __init__(self, api, name, page):
        self.api, self.name, self.page = api, name, page
        self.list = page.get_by_role("complementary", name="Activities")
        self.drawer = page.locator(".inspector")
        self.findings = page.get_by_role("region", name="Findings")
        self.dialog = page.locator("dialog[open]")

    def node(self, node_id):
        return self.page.locator(f'[data-node="{node_id}"]')

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def add(self, title):
        self.list.get_by_role("button", name=title, exact=True).click()

    def tab(self, name):
        self.drawer.get_by_role("tab", name=name).click()

    def control(self, label):
        return self.drawer.get_by_label(label, exact=True)

    def fill(self, label, text):
        self.control(label).fill(text)
        self.control(label).blur()

    def choose(self, label, option):
        self.control(label).select_option(label=option)

    def menu(self, item):
        self.page.locator(".toolbar summary").click()
        self.click(item)

    def saved(self, state="Saved"):
        """The draft, once the page has saved it."""
        expect(self.page.locator("#saving")).to_have_text(state)
        return self.api.get(f"processes/{self.name}/export", draft=True)["source"]

    @contextmanager
    def cut_off(self):
        """Meanwhile the page neither saves, nor learns what others save."""
        self.page.context.set_offline(True)
        yield
        self.page.context.set_offline(False)

    def exported(self):
        with self.page.expect_download() as download:
            self.menu("Export")
        return download.value.path().read_bytes()


@pytest.fixture
def design(browse):  # noqa: F811
    """Opens the designer on a new draft with these lines after `process`, or on the draft of a named process."""

    def open_designer(api, lines="nodes: []\n", name=None, **options):
        if name is None:
            name = api.post("process-drafts", {"source": f"process: d{next(_numbers)}\n{lines}"})["name"]
        return Designer(api, name, browse(api, f"orgs/{api.organization}/Test/processes/{name}/design", **options))

    return open_designer
