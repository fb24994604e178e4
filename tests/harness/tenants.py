from tests.harness.api import Api


def organization(fleet, name):
    """The server administrator's view of a new organization, which has the kit."""
    fleet.post("/api/v1/orgs", {"name": name})
    api = Api(fleet.url, fleet.token, name)
    api.post("modules/kit/activate")
    return api


def user(admin, name, *permissions, server_role=None, processes=None):
    """A new user's view of the organization, in which they have a role with these permissions, if any."""
    admin.post("/api/v1/users", {"name": name, "server_role": server_role})
    if permissions:
        admin.post("roles", {"name": name, "permissions": permissions, "processes": processes})
        admin.post("members", {"name": name, "roles": [name]})
    return Api(admin.url, admin.post("/api/v1/tokens", {"name": "test", "user": name})["token"], admin.organization)


def pool(api, name, shared=False, **arrangements):
    """The new pool's path, and a token for it."""
    path = f"/api/v1/pools/{api.post('/api/v1/pools' if shared else 'pools', {'name': name} | arrangements)['id']}"
    return path, api.post(f"{path}/tokens", {"name": "test"})["token"]


def clerk(admin, name, *roles):
    """A new user who may fill in forms, has a mail address, and is in these roles, which allow nothing."""
    api = user(admin, name, "Fill in forms")
    api.call("PUT", "/api/v1/me/email", {"email": f"{name}@example.com"})
    for role in roles:
        admin.post("roles", {"name": role, "permissions": []})
    admin.post("members", {"name": name, "roles": [name, *roles]})
    return api


def member(admin, name, **roles):
    """A new user with these roles. Each is given for a list of environments, or with None for all."""
    api, limits = user(admin, name), {role: names for role, names in roles.items() if names}
    admin.post("members", {"name": name, "roles": list(roles), "environments": limits})
    return api
