"""What the docs name exists, and what exists is named in the docs."""

import json
import re
import socket

import click
import platformdirs
import pytest
from pydantic import TypeAdapter

import spider_cli
import spider_sdk
import spider_sdk.hooks
import spider_sdk.testing
from spider_agent.settings import AgentSettings
from spider_cli.settings import PackingSettings
from spider_coordinator.language.file_schema import FILE, NODE
from spider_coordinator.language.triggers import TRIGGER_KEYS
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.permissions import FIRST_ROLES, Permission
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.model.statuses import AgentStatus, Status, TaskStatus
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.table import all_routes
from spider_sdk.contracts.resources import EntryStatus
from spider_sdk.contracts.values import shown_size
from spider_sdk.hooks import AgentHooks, CoordinatorHooks, Issue, WorkerHooks
from tests.docs.pages import PAGES, blocks, prose, read, spans
from tests.harness.commands import ROOT


def documented_defaults(page):
    return dict(re.findall(r"^\| `(SPIDER_\w+)` \| (.+?) \|", read(page), re.MULTILINE))


def fields(kind):
    return {kind.model_config["env_prefix"] + name.upper(): field for name, field in kind.model_fields.items()}


def test_limits_page_has_every_limit_with_its_default():
    assert documented_defaults("docs/limits.md") == {
        name: shown_size(field.default) if name.endswith("_BYTES") else f"{field.default:,}"
        for name, field in fields(Limits).items()
    }


def test_settings_page_has_every_other_setting_with_its_default():
    data = platformdirs.user_data_path("spider", appauthor=False)
    words = {
        data / "coordinator": "`DATA/coordinator`",
        data / "agent": "`DATA/agent`",
        platformdirs.user_cache_path("spider", appauthor=False): "`CACHE`",
        socket.gethostname(): "the host name",
        None: "none",
    }

    def shown(field):
        default = field.get_default(call_default_factory=True)
        if field.is_required():
            return "required"
        return next((word for value, word in words.items() if value == default), f"`{default}`")

    settings = fields(CoordinatorSettings) | fields(AgentSettings) | fields(PackingSettings)
    expected = {name: shown(field) for name, field in settings.items() if name not in fields(Limits)}
    assert documented_defaults("docs/settings.md") == expected


def commands(command=spider_cli.spider, path="spider"):
    if not isinstance(command, click.Group):
        return {path: command}
    context = click.Context(command)
    below = (commands(command.get_command(context, name), f"{path} {name}") for name in command.list_commands(context))
    return {path: each for some in below for path, each in some.items()}


def options(command):
    return {"--help", *(name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts))}


def mentioned_commands(page):
    """Each command's name, and the options given with it."""
    typed = [line.removeprefix("$ ") for block in blocks(page) for line in block.text.splitlines() if line[:2] == "$ "]
    known = commands()
    for line in (line for line in [*spans(page), *typed] if line.startswith("spider ")):
        words = line.split()
        name = " ".join(words[:2]) if " ".join(words[:2]) in known else " ".join(words[:3])
        yield name, {word for word in words if word.startswith("-")}


@pytest.mark.parametrize("page", PAGES)
def test_commands_exist_with_their_options(page):
    known = commands()
    wrong = [
        (name, given) for name, given in mentioned_commands(page) if name not in known or given - options(known[name])
    ]
    assert wrong == []


def test_options_mentioned_alone_exist():
    known = set().union(*map(options, commands().values()))
    pages = [page for page in PAGES if page.startswith("docs/") and page != "docs/performance.md"]
    assert {span.split()[0] for page in pages for span in spans(page) if re.match(r"--[a-z]", span)} <= known


def test_command_line_page_has_every_command():
    assert {name for name, _ in mentioned_commands("docs/command-line.md")} == set(commands())


def mentioned_routes(page):
    whole = (span.replace("RUNS", "ORG/runs").replace("ORG", "/api/v1/orgs/{org}") for span in spans(page))
    return {span for span in whole if re.match(r"(GET|POST|PUT|PATCH|DELETE) ", span)}


def test_api_page_has_every_route_but_the_agents_and_no_page_has_another():
    routes = {
        f"{route.method} {route.path}" for route in all_routes() if route.needs not in (Access.AGENT, Access.POOL)
    }
    assert mentioned_routes("docs/api.md") == routes
    assert set().union(*map(mentioned_routes, PAGES)) == routes


def test_process_file_page_has_every_key():
    assert {*FILE.keys, *NODE.keys} <= set(spans("docs/process-file.md"))


def test_process_file_page_has_every_bundled_activity_with_its_inputs_and_outputs():
    manifest = json.loads(read("modules/spider/spider-manifest.json"))
    rows = {row.split("`")[1]: row.split("|") for row in read("docs/process-file.md").splitlines() if row[:3] == "| `"}
    for name, activity in manifest["activities"].items():
        documented = [re.findall(r"\w+", cell) for cell in rows[name][2:4]]
        assert documented == [list(activity[side]["properties"]) for side in ("inputs", "outputs")]


def test_authors_pages_have_every_public_name():
    kinds = (spider_sdk.Context, WorkerHooks, AgentHooks, CoordinatorHooks)
    members = {name for kind in kinds for name in vars(kind) if name[0] != "_"}
    pages = ("docs/sdk.md", "docs/testing.md", "docs/plugins.md")
    named = set(re.findall(r"\w+", " ".join(span for page in pages for span in spans(page))))
    assert {*spider_sdk.__all__, *spider_sdk.testing.__all__, *spider_sdk.hooks.__all__, *members} - named == set()


def test_triggers_page_has_every_key():
    assert set(TRIGGER_KEYS) <= set(spans("docs/triggers.md"))


def test_statuses_page_has_every_status():
    assert set(re.findall(r"^\| `(.+?)`", read("docs/statuses.md"), re.MULTILINE)) == {
        *Status,
        *TaskStatus,
        *EntryStatus,
        *AgentStatus,
    }


def test_access_page_has_every_permission_and_what_the_first_roles_allow():
    rows = dict(re.findall(r"^\| `([A-Z][^`]+)` \| (.+) \|$", read("docs/access.md"), re.MULTILINE))
    assert set(rows) == {*Permission, *FIRST_ROLES}
    for role, grants in FIRST_ROLES.items():
        named = list(Permission) if rows[role] == "Every permission" else re.findall(r"`([^`]+)`", rows[role])
        assert named == grants.permissions


def test_webhook_example_is_a_whole_issue():
    (block,) = blocks("docs/operating.md", "json")
    issues = TypeAdapter(Issue)
    assert issues.dump_python(issues.validate_json(block.text), mode="json") == json.loads(block.text)


def anchors(path):
    headings = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page))):
            file, _, anchor = link.partition("#")
            target = (ROOT / page).parent / file if file else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page, link))
    assert broken == []


def test_paths_in_the_checkout_exist():
    pattern = r"(?<![\w/])(?:scripts|tests|modules|examples|spider_[a-z]+)/[\w/.]*\w"
    named = {path for page in PAGES for span in spans(page) for path in re.findall(pattern, span)}
    assert "scripts/describe_bundled.py" in named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_readme_lists_every_page():
    assert [page for page in PAGES if f"]({page})" not in read("README.md")] == ["README.md"]
