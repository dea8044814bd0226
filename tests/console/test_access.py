"""Logins, roles, tokens and the guards on every request."""

import re

import psycopg
import pytest

from rumorwatch import accounts
from rumorwatch.console import pages

PASSWORD = "correct horse battery"
# All that is not a plain read, and that a viewer may do all the same.
OWN = ("/api/session", "/api/me", "/api/tokens")


def logged_in(console, name):
    client = console.client()
    client.post("/api/session/link", json={"code": console.link(name).partition("#")[2]})
    return with_csrf(client)


def with_csrf(client):
    client.headers["x-csrf-token"] = re.search(r'data-csrf="(\w+)"', client.get("/account").text)[1]
    return client


def operations(console):
    paths = console.client("admin").get("/api/openapi.json").json()["paths"]
    return [
        (method.upper(), re.sub(r"\{\w+\}", "1", path)) for path in paths for method in paths[path]
    ]


def test_nothing_is_open_without_login_and_each_role_has_its_limits(console):
    nobody, viewer, moderator = (console.client(name) for name in (None, "viewer", "moderator"))
    known = [*operations(console), ("GET", "/api/openapi.json")]
    assert len(known) > 35
    for method, path in known:
        if (method, path) not in (("POST", "/api/session"), ("POST", "/api/session/link")):
            assert nobody.request(method, path).status_code == 401, path
        if method != "GET" and not path.startswith(OWN):
            assert viewer.request(method, path).status_code == 403, path
        if path.startswith(("/api/users", "/api/channels/", "/api/models/")):
            assert moderator.request(method, path).status_code == 403, path
    for route in pages.router.routes:
        assert (
            nobody.get(re.sub(r"\{\w+\}", "1", route.path)).headers["location"].startswith("/login")
        )
    assert [nobody.get(path).status_code for path in ("/docs", "/redoc", "/openapi.json")] == [
        404
    ] * 3
    assert [viewer.get(path).status_code for path in ("/audit", "/setup", "/users")] == [403] * 3
    policy = nobody.get("/login").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_link_works_once_and_no_secret_is_stored(console):
    client, code = console.client(), console.link("admin").partition("#")[2]
    first, second = (client.post("/api/session/link", json={"code": code}) for _ in range(2))
    assert (first.status_code, second.status_code) == (204, 401)
    assert "HttpOnly" in first.headers["set-cookie"]
    with_csrf(client).put("/api/me/password", json={"new": PASSWORD}).raise_for_status()
    token = with_csrf(client).post("/api/tokens", json={"label": "bot"}).json()["secret"]
    stored = str(
        [console.store.rows(f"TABLE store.{name}") for name in ("users", "passes", "audit")]
    )
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (code, PASSWORD, token, *client.cookies.values()))


def test_there_is_a_first_link_until_an_admin_has_a_password(store):
    assert store.do(accounts.first_link, "http://here").startswith("http://here/login#")
    assert store.rows("SELECT name, password FROM store.users") == [
        {"name": "admin", "password": None}
    ]
    store.rows("UPDATE store.users SET password = 'set'")
    assert store.do(accounts.first_link, "http://here") is None


def test_a_session_needs_its_csrf_token_and_a_login_its_own_site(console):
    client, other = logged_in(console, "moderator"), logged_in(console, "viewer")
    for token in ("", other.headers["x-csrf-token"]):
        refused = client.post("/api/targets", json={"name": "a"}, headers={"x-csrf-token": token})
        assert refused.status_code == 403
    assert client.post("/api/targets", json={"name": "a"}).status_code == 204
    login = {"code": console.link("admin").partition("#")[2]}
    for headers in ({"sec-fetch-site": "same-site"}, {"content-type": "text/plain"}):
        assert other.post("/api/session/link", json=login, headers=headers).status_code == 403


def test_login_attempts_are_limited_and_a_new_password_ends_other_sessions(console):
    owner, guest = logged_in(console, "viewer"), console.client()

    def log_in(password, name="Viewer"):
        return guest.post("/api/session", json={"name": name, "password": password})

    assert log_in("").status_code == 401
    assert owner.put("/api/me/password", json={"new": "short"}).status_code == 400
    owner.put("/api/me/password", json={"new": PASSWORD}).raise_for_status()
    assert log_in(PASSWORD).status_code == 204
    change = {"new": f"{PASSWORD}!"}
    assert with_csrf(owner).put("/api/me/password", json=change).status_code == 400
    owner.put("/api/me/password", json=change | {"old": PASSWORD}).raise_for_status()
    assert guest.get("/api/me").status_code == 401

    assert log_in("wrong").json() == log_in("wrong", "nobody").json()
    assert [log_in("wrong").status_code for _ in range(4)] == [401] * 4
    assert log_in(change["new"]).status_code == 429
    console.store.rows("UPDATE store.login_attempts SET at = at - interval '16 minutes'")
    assert log_in(change["new"]).status_code == 204


def test_tokens_are_revoked_one_by_one_or_with_their_account(console):
    admin, first, second, viewer = map(
        console.client, ("admin", "moderator", "moderator", "viewer")
    )
    number = first.get("/api/tokens").json()[0]["id"]
    assert viewer.delete(f"/api/tokens/{number}").status_code == 404
    assert first.post("/api/tokens", json={"label": "heir"}).status_code == 403
    admin.delete(f"/api/tokens/{number}").raise_for_status()
    assert [each.get("/api/me").status_code for each in (first, second)] == [401, 200]
    for disabled in (True, False):
        admin.patch("/api/users/moderator", json={"disabled": disabled}).raise_for_status()
    assert second.get("/api/me").status_code == 401
    assert "only admin" in admin.patch("/api/users/admin", json={"role": "viewer"}).json()["error"]


@pytest.mark.parametrize(
    "change", ["UPDATE store.audit SET actor = ''", "DELETE FROM audit_log", "TRUNCATE store.audit"]
)
def test_the_audit_log_is_append_only(store, change):
    store.do(accounts.add_user, "ann", "viewer", "test")
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        store.rows(change)
